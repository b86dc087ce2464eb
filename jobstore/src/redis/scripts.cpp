#include "scripts.hpp"

#include "lua_parts.hpp"

namespace tickwork::redis {
namespace {

constexpr const char* lua_release = "release(ARGV[1], ARGV[2])";

constexpr const char* lua_unqueue = R"lua(
local member, value = ARGV[1], call('HGET', prefix .. ARGV[2], string.sub(ARGV[1], 20))
if value and string.match(value, '^.-\n.-\n(.-)\n') == time_of(member) then return end
for lane in string.gmatch(ARGV[3], '[^\n]+') do
  for _, priority in ipairs(call('ZRANGE', prefix .. 'priorities:' .. lane, 0, -1)) do
    local queue = prefix .. 'due:' .. lane .. '\t' .. priority
    if call('ZREM', queue, member) == 1 then update_heads(lane, {priority}, 1, 1) end
  end
end
)lua";

constexpr const char* lua_backlog = R"lua(
local time, score, found = ARGV[1], ARGV[2], {}
for _, lane in ipairs(lanes_due(score, -1)) do
  local total, oldest = 0, nil
  for _, priority in ipairs(call('ZRANGEBYSCORE', prefix .. 'heads:' .. lane, '-inf', score, 'LIMIT', 0, ARGV[3])) do
    local queue = prefix .. 'due:' .. lane .. '\t' .. priority
    local first = time_of(member_at(queue, 0))
    total = total + count_due(queue, time, score)
    if not oldest or first < oldest then oldest = first end
  end
  if total > 0 then found[#found + 1] = {lane, total, oldest} end
end
return found
)lua";

// Runs have consecutive ids, so the last id and the length of the list say where each is.
constexpr const char* lua_history = R"lua(
local oldest_first, after, count = ARGV[1] == '1', tonumber(ARGV[2]), tonumber(ARGV[3])
local newest = tonumber(call('GET', prefix .. 'runs') or 0)
local oldest = newest - call('LLEN', prefix .. 'history') + 1
local first, last
if oldest_first then
  first = math.max(oldest, (after or 0) + 1)
  last = math.min(newest, first + count - 1)
else
  last = math.min(newest, (after or math.huge) - 1)
  first = math.max(oldest, last - count + 1)
end
if first > last then return {0, 0, {}} end

local since, before, find = tonumber(ARGV[4]), tonumber(ARGV[5]), string.find
local function may_match(run)
  for i = 6, #ARGV do
    if not find(run, ARGV[i], 1, true) then return false end
  end
  local at = (since or before) and find(run, 'end":', 1, true)
  local time = at and tonumber(string.match(run, '^,"end":(%-?%d+)', at - 2))
  return not (time and (time < (since or time) or time > (before or time)))
end

local found = {}
for i, run in ipairs(call('LRANGE', prefix .. 'history', first - oldest, last - oldest)) do
  if may_match(run) then found[#found + 1], found[#found + 2] = i - 1, run end
end
return {first, last - first + 1, found}
)lua";

// Events have no identity, and one key can expire many times. So a sorted set holds the times at which a key fired
// and, negated, the latest of those that each bridge has matched with an event. An event with no match is a new one.
constexpr const char* lua_expiry = R"lua(
local seen, bridge, since = prefix .. 'expired:' .. redis.sha1hex(ARGV[1]), ARGV[2], ARGV[3]
local now, memory_seconds = server_micros(), 120
local forgotten = digits(now - memory_seconds * 1000000)
local matched = -(call('ZSCORE', seen, bridge) or -since)
local fired = call('ZRANGEBYSCORE', seen, '(' .. digits(math.max(matched, forgotten)), '+inf', 'LIMIT', 0, 1)[1]
if not fired then
  fired = digits(math.max(now, matched + 1))
  call('XADD', prefix .. 'inbox', '*', 'request', ARGV[4])
  call('ZADD', seen, fired, fired)
  redis.pcall('PUBLISH', ARGV[5], ARGV[6])
end
call('ZREMRANGEBYSCORE', seen, '-' .. forgotten, forgotten)
call('ZADD', seen, '-' .. fired, bridge)
call('EXPIRE', seen, memory_seconds)
)lua";

// The inbox is made at once, so that a producer who takes it for another type gets the error.
constexpr const char* lua_create = R"lua(
if call('SET', prefix .. 'format', ARGV[1], 'NX') and call('EXISTS', prefix .. 'inbox') == 0 then
  call('XADD', prefix .. 'inbox', 'MAXLEN', 0, '*', 'request', '')
end
return call('GET', prefix .. 'format')
)lua";

// Ids keep up with the clock, as first_id() does, so that a server that has lost data does not repeat them.
constexpr const char* lua_take_ids = R"lua(
raise_ids(digits(server_micros() * 16))
call('INCRBY', prefix .. 'ids', ARGV[1])
return call('GET', prefix .. 'ids')
)lua";

}  // namespace

const std::string& create_script() { return script_of<lua_create>(); }
const std::string& take_ids_script() { return script_of<lua_take_ids>(); }
const std::string& release_script() { return script_of<lua_reservations, lua_release>(); }
const std::string& unqueue_script() { return script_of<lua_queues, lua_heads, lua_unqueue>(); }
const std::string& backlog_script() { return script_of<lua_queues, lua_backlog>(); }
const std::string& history_script() { return script_of<lua_history>(); }
const std::string& expiry_script() { return script_of<lua_expiry>(); }

}  // namespace tickwork::redis
