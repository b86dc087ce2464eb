#pragma once

/// A session that watches the store's tables learns whether anyone has written to them, whatever program that was.

#include "connection.hpp"

namespace tickwork::redis {

Words watch_command(const Address& address);

enum class Watch : std::uint8_t { clean, broken, unknown };

inline Words watch_question() { return {"CLIENT", "INFO"}; }
Watch state_of_watch(ReplyView answer);

/// EXEC ends a watch. The next one carries on from it if the server changed nothing between two of these.
inline Words changes_question() { return {"INFO", "persistence"}; }
bool shows_no_change(std::string_view first_answer, std::string_view second_answer);

}  // namespace tickwork::redis
