#pragma once

#include <tickwork/record_key.hpp>
#include <tickwork/text.hpp>

namespace tickwork::detail {

/// A caller's key, on its way to a store. Throws InvalidArgument for one that no store can hold.
inline RecordKey checked_key(const Key& key) {
  check_name("the key's name", key.name);
  check_name("the key's group", key.group);
  return RecordKey::of(key);
}

inline RecordKey checked_name(std::string_view what, std::string_view name) {
  check_name(what, name);
  return RecordKey{name};
}

}  // namespace tickwork::detail
