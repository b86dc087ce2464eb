#pragma once

#include <memory>
#include <tickwork/job_store.hpp>

#include "pool.hpp"

namespace tickwork::redis {

/// It holds no lock: its commit checks that what it read is still so.
std::unique_ptr<Transaction> begin_transaction(Pool& pool, Access access, Guess most = Guess::records);

/// A name that no other transaction or bridge has, in any process.
std::string make_token();

/// A Hint as it is published: its origin, a space, and its time in microseconds. Any other text reads as news.
std::string hint_text(const Hint& hint);
Hint parse_hint(std::string_view text);

}  // namespace tickwork::redis
