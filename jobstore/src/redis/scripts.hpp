#pragma once

/// The Lua that runs on the server. It keeps indexes and checks versions, and knows no rule about firing. Every script
/// takes the store's key prefix as its one key, and all else as arguments: no user's text becomes code.

#include <string>

namespace tickwork::redis {

/// (format) -> the store's format, after making the store if there is none.
const std::string& create_script();

/// (count) -> the last of that many new ids.
const std::string& take_ids_script();

/// (part, token, channel, hint, format, grows, id floor, runs, history limit, steps...) -> 0 for a conflict, or else
/// by the part: a digit for each range for "check", the answer to changes_question() for "apply", and the server's time
/// for "both". A step is an action, a key, a count and that many arguments. An error that starts with PARTIAL came
/// after a write.
const std::string& commit_script();

/// (token, time, score, limit, most values, lane count, lanes) -> {the next score or nil, whether reserved work was
/// left out, members, values}. Each lane stands between two newlines, and the members are on a line each. If they are
/// more than `most values`, there are no values, and a fifth element may stand for the members: {their count, their
/// queue, the first, the last}. With a token, it leaves out what others have reserved, and reserves what it returns.
const std::string& due_script();

/// (token, channel): drops a reservation.
const std::string& release_script();

/// (member, table, lanes): takes a member out of its queue, unless its record says that it belongs there.
const std::string& unqueue_script();

/// (time, score, count limit) -> {lane, count, first time} for each ungated lane that has work due.
const std::string& backlog_script();

/// (oldest first, after, count, since, until, texts...) -> {the id of the first run that it looked at, how many it
/// looked at, the offset and text of each that may match, from the oldest}. Those have all the texts, and did not end
/// outside the times. A number that is not given is empty.
const std::string& history_script();

/// (subject, bridge, since, request, channel, hint): enqueues the request, unless another bridge already has for
/// this expiry.
const std::string& expiry_script();

}  // namespace tickwork::redis
