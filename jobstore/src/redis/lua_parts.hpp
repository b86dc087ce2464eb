#pragma once

/// The Lua that several scripts share.

#include <string>

namespace tickwork::redis {

inline constexpr const char* lua_basics = R"lua(
local prefix, call = KEYS[1], redis.call

local function digits(number) return string.format('%.0f', number) end

local function server_micros()
  local time = call('TIME')
  return time[1] * 1000000 + time[2]
end

-- Ids are too long for Lua's numbers, so they are compared as text.
local function raise_ids(floor)
  local ids = call('GET', prefix .. 'ids')
  if not ids or #ids < #floor or (#ids == #floor and ids < floor) then call('SET', prefix .. 'ids', floor) end
end
)lua";

inline constexpr const char* lua_queues = R"lua(
local function time_of(member) return string.sub(member, 1, 18) end
local function member_at(queue, rank) return call('ZRANGE', queue, rank, rank)[1] end

-- Up to `most` of the ungated lanes that may have work due. A lane's score is its first time, or 0 for any time.
local function lanes_due(score, most)
  return call('ZRANGEBYSCORE', prefix .. 'lanes', '-inf', tonumber(score) > 0 and score or 0, 'LIMIT', 0, most)
end

-- Scores are exact from 1685 to 2255. Beyond, they are rounded down, and the members have the last word.
local function is_exact(score) return math.abs(score) < 2 ^ 53 end

local function count_due(queue, time, score)
  local high = call('ZCOUNT', queue, '-inf', score)
  if is_exact(score) then return high end
  local low = call('ZCOUNT', queue, '-inf', '(' .. score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if time_of(member_at(queue, middle)) <= time then low = middle + 1 else high = middle end
  end
  return low
end
)lua";

inline constexpr const char* lua_heads = R"lua(
-- A lane lists its queues by their first time and by priority, so that neither search meets what the other rules out.
local function update_heads(lane, touched, first, last)
  local heads, priorities = prefix .. 'heads:' .. lane, prefix .. 'priorities:' .. lane
  for i = first, last do
    local priority = touched[i]
    local score = call('ZRANGE', prefix .. 'due:' .. lane .. '\t' .. priority, 0, 0, 'WITHSCORES')[2]
    if not score then
      call('ZREM', heads, priority)
      call('ZREM', priorities, priority)
    elseif call('ZADD', heads, score, priority) == 1 then
      call('ZADD', priorities, -priority, priority)
    end
  end
  if string.sub(lane, 1, 2) ~= '\t\t' then return end
  local lanes, score = prefix .. 'lanes', call('ZRANGE', heads, 0, 0, 'WITHSCORES')[2]
  if score then call('ZADD', lanes, score, lane) else call('ZREM', lanes, lane) end
end
)lua";

// A reservation keeps nodes from all reading the same head of the queue. Nothing depends on it, so it is neither
// logged nor replicated, and a failure to write it is ignored.
inline constexpr const char* lua_reservations = R"lua(
local reservations = prefix .. 'reservations'

local function write_reservation(token, reservation)
  redis.set_repl(redis.REPL_NONE)
  if reservation then
    redis.pcall('HSET', reservations, token, cmsgpack.pack(reservation))
  else
    redis.pcall('HDEL', reservations, token)
  end
  redis.set_repl(redis.REPL_ALL)
end

-- Whoever had to pass over the reserved work is told to look again, since not all of it may have been claimed.
local function release(token, channel)
  local packed = token ~= '' and redis.pcall('HGET', reservations, token)
  if type(packed) ~= 'string' then return end
  write_reservation(token)
  local passed_over = cmsgpack.unpack(packed).passed_over
  if passed_over then redis.pcall('PUBLISH', channel, '0 ' .. passed_over) end
end
)lua";

template <const char* const&... Parts>
const std::string& script_of() {
  // Never destroyed, because a scheduler with static storage may still commit at exit.
  static const std::string& script = *new std::string{(std::string{lua_basics} + ... + Parts)};
  return script;
}

}  // namespace tickwork::redis
