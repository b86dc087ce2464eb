#pragma once

#include <string>
#include <tickwork/scheduler_factory.hpp>

#include "properties.hpp"

namespace tickwork::config {

/// What the properties have said so far.
struct Draft {
  SchedulerFactory factory;
  bool has_store_url = false;
  bool has_lease = false;
  bool names_ram_store = false;
  /// The place and key of a property that RAM cannot satisfy, and of one that only makes sense with a database.
  std::string needs_database;
  std::string suggests_database;
};

/// Throws InvalidArgument, naming the property's place.
void apply(const Property& property, Draft& draft);

bool is_known_key(const std::string& key);

}  // namespace tickwork::config
