#include "scripts.hpp"

namespace tickwork::redis {
namespace {

constexpr const char* lua_basics = R"lua(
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

constexpr const char* lua_queues = R"lua(
local function time_of(member) return string.sub(member, 1, 18) end
local function member_at(queue, rank) return call('ZRANGE', queue, rank, rank)[1] end

-- Scores are exact from 1685 to 2255. Beyond, they are rounded down, and the members have the last word.
local function count_due(queue, time, score)
  local high = call('ZCOUNT', queue, '-inf', score)
  if math.abs(score) < 2 ^ 53 then return high end
  local low = call('ZCOUNT', queue, '-inf', '(' .. score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if time_of(member_at(queue, middle)) <= time then low = middle + 1 else high = middle end
  end
  return low
end
)lua";

constexpr const char* lua_heads = R"lua(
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
  local lanes = prefix .. 'lanes'
  if call('EXISTS', heads) == 1 then call('ZADD', lanes, 0, lane) else call('ZREM', lanes, lane) end
end
)lua";

// A reservation keeps nodes from all reading the same head of the queue. Nothing depends on it, so it is neither
// logged nor replicated, and a failure to write it is ignored.
constexpr const char* lua_reservations = R"lua(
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

constexpr const char* lua_release = "release(ARGV[1], ARGV[2])";

constexpr const char* lua_commit = R"lua(
local token, channel, hint, format, grows, id_floor, runs, history_limit = unpack(ARGV, 1, 8)

local function each_step(visit)
  local at = 9
  while at <= #ARGV do
    local last = at + 2 + ARGV[at + 2]
    if visit(ARGV[at], ARGV[at + 1], at + 3, last) == false then return false end
    at = last + 1
  end
  return true
end

-- Redis cannot roll back, so whatever could make a write fail is ruled out before the first.
local function require_access(command, key, wanted)
  local found = call('TYPE', prefix .. key).ok
  if found ~= wanted and found ~= 'none' then
    error({err = 'WRONGTYPE the key ' .. prefix .. key .. ' is a ' .. found .. ', and should be a ' .. wanted})
  end
  if redis.acl_check_cmd and not redis.acl_check_cmd(command[1], prefix .. key, unpack(command, 2)) then
    error({err = 'NOPERM this user may not run ' .. command[1] .. ' on ' .. prefix .. key})
  end
end

local function require_counter(key)
  require_access({'INCRBY', 1}, key, 'string')
  if not string.find(call('GET', prefix .. key) or '1', '^[1-9]%d*$') then
    error({err = 'ERR the key ' .. prefix .. key .. ' is not a number'})
  end
end

local function has_versions(key, first, last)
  local versions, values = ARGV[first], call('HMGET', prefix .. key, unpack(ARGV, first + 1, last))
  local sub = string.sub
  for i = 1, #values do
    local value, wanted = values[i], sub(versions, 17 * i - 16, 17 * i)
    if (value and sub(value, 1, 17) or '0000000000000000\n') ~= wanted then
      local is_unreadable = value and not string.find(value, '^' .. string.rep('[0-9a-f]', 16) .. '\n')
      if not (is_unreadable and wanted == 'ffffffffffffffff\n') then return false end
    end
  end
  return true
end

local types = {HSET = 'hash', HDEL = 'hash', ZADD = 'zset', ZREM = 'zset', RPUSH = 'list', XDEL = 'stream'}

local function check(action, key, first, last)
  if action == 'versions' then return has_versions(key, first, last) end
  if action == 'entries' then
    for i = first, last do
      if #call('XRANGE', prefix .. key, ARGV[i], ARGV[i]) == 0 then return false end
    end
  elseif action == 'heads' then
    require_access({'ZADD', 0, ''}, 'heads:' .. key, 'zset')
    require_access({'ZREM', ''}, 'priorities:' .. key, 'zset')
    require_access({'ZRANGE', 0, 0}, 'lanes', 'zset')
    require_access({'EXISTS'}, 'lanes', 'zset')
  else
    require_access({action, '', ''}, key, types[action])
  end
end

local has_written = false

local function apply(action, key, first, last)
  if action == 'heads' then
    update_heads(key, ARGV, first, last)
  elseif types[action] then
    call(action, prefix .. key, unpack(ARGV, first, last))
    has_written = true
  end
end

local function commit()
  local stored_format = call('GET', prefix .. 'format')
  if stored_format and stored_format ~= format then
    error({err = 'ERR the store is now in format ' .. stored_format .. ', and this Tickwork writes ' .. format})
  end
  if not each_step(check) then return 0 end
  if id_floor ~= '0' then require_counter('ids') end
  if runs ~= '0' then
    require_counter('runs')
    require_access({'LTRIM', 0, 0}, 'history', 'list')
  end
  local now = server_micros()

  -- A full server refuses a script's first write and no later one. Only a commit that just erases is spared this.
  if grows == '1' then
    call('SET', prefix .. 'format', format)
    has_written = true
  end
  each_step(apply)
  if id_floor ~= '0' then raise_ids(id_floor) end
  if runs ~= '0' then
    call('SET', prefix .. 'runs', digits(now), 'NX')
    call('INCRBY', prefix .. 'runs', runs)
    if history_limit == '0' then
      call('LTRIM', prefix .. 'history', 1, 0)
    elseif history_limit ~= '' then
      call('LTRIM', prefix .. 'history', '-' .. history_limit, -1)
    end
  end
  if hint ~= '' then redis.pcall('PUBLISH', channel, hint) end
  return 1
end

local succeeded, result = pcall(commit)
release(token, channel)
if succeeded then return result end
return {err = (has_written and 'PARTIAL ' or '') .. (type(result) == 'table' and result.err or result)}
)lua";

constexpr const char* lua_due = R"lua(
local token, time, score, limit = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local reservation_micros, most_arguments = 250000, 1000
local next_score, passed_over, members, spans = math.huge, false, {}, {}

local function note_next(entry) next_score = math.min(next_score, tonumber(entry[2] or math.huge)) end

local others = {}
local now = token ~= '' and server_micros()
if now then
  local all = call('HGETALL', reservations)
  for i = 1, #all, 2 do
    local reservation = cmsgpack.unpack(all[i + 1])
    if math.abs(now - reservation.made) > reservation_micros then
      write_reservation(all[i])
    elseif all[i] ~= token then
      others[all[i]] = reservation
    end
  end
end

-- The highest priorities of a lane that have work due: enough of them to fill the limit.
local function due_priorities(lane)
  local heads, most = prefix .. 'heads:' .. lane, limit + 64
  note_next(call('ZRANGEBYSCORE', heads, '(' .. score, '+inf', 'WITHSCORES', 'LIMIT', 0, 1))
  local found = call('ZRANGEBYSCORE', heads, '-inf', score, 'LIMIT', 0, most)
  if #found < most then return found end
  found = {}
  for from = 0, call('ZCARD', heads) - 1, most do
    for _, priority in ipairs(call('ZRANGE', prefix .. 'priorities:' .. lane, from, from + most - 1)) do
      if tonumber(call('ZSCORE', heads, priority)) <= tonumber(score) then found[#found + 1] = priority end
    end
    if #found >= most then
      next_score = tonumber(score)
      break
    end
  end
  return found
end

-- Adds a cursor for each stretch of a queue's due ranks that nobody else has reserved.
local function open_cursors(queue, cursors)
  local count = count_due(queue, time, score)
  note_next(call('ZRANGE', queue, count, count, 'WITHSCORES'))
  local taken = {{count, count}}
  for other, reservation in pairs(others) do
    for _, span in ipairs(reservation.spans) do
      local first = span[1] == queue and call('ZRANK', queue, span[2])
      local last = first and first < count and call('ZRANK', queue, span[3])
      if last then taken[#taken + 1] = {first, last, other} end
    end
  end
  table.sort(taken, function(a, b) return a[1] < b[1] end)
  local from = 0
  for _, span in ipairs(taken) do
    if from < span[1] then cursors[#cursors + 1] = {queue = queue, from = from, stop = span[1], page = {}, at = 0} end
    from = math.max(from, span[2] + 1)
    if span[3] then others[span[3]].is_in_the_way, passed_over = true, true end
  end
end

-- Moves a cursor on, and files it in `line`, whose last is the earliest.
local function advance(cursor, line, page_size)
  cursor.at = cursor.at + 1
  if cursor.at > #cursor.page then
    if cursor.from >= cursor.stop or #members >= limit then return end
    cursor.page = call('ZRANGE', cursor.queue, cursor.from, math.min(cursor.from + page_size, cursor.stop) - 1)
    cursor.from, cursor.at = cursor.from + #cursor.page, 1
  end
  local low, high = 1, #line + 1
  if high > 1 then cursor.time = time_of(cursor.page[cursor.at]) else cursor.time = nil end
  while low < high do
    local middle = math.floor((low + high) / 2)
    local other = line[middle]
    other.time = other.time or time_of(other.page[other.at])
    if other.time >= cursor.time then low = middle + 1 else high = middle end
  end
  table.insert(line, low, cursor)
end

local function merge(cursors)
  local line, page_size = {}, math.ceil((limit - #members) / #cursors)
  for _, cursor in ipairs(cursors) do advance(cursor, line, page_size) end
  while #line > 0 and #members < limit do
    local cursor = table.remove(line)
    local last = cursor.at
    if #line == 0 then last = math.min(#cursor.page, last + limit - #members - 1) end
    if not cursor.span then
      cursor.span = {cursor.queue, cursor.page[cursor.at]}
      spans[#spans + 1] = cursor.span
    end
    local page, shift = cursor.page, #members + 1 - cursor.at
    for i = cursor.at, last do members[i + shift] = page[i] end
    cursor.at, cursor.span[3] = last, page[last]
    advance(cursor, line, page_size)
  end
end

local levels, queues_at = {}, {}
for i = 5, #ARGV do
  for _, priority in ipairs(due_priorities(ARGV[i])) do
    local level = tonumber(priority)
    if not queues_at[level] then levels[#levels + 1], queues_at[level] = level, {} end
    table.insert(queues_at[level], prefix .. 'due:' .. ARGV[i] .. '\t' .. priority)
  end
end
table.sort(levels)
for i = #levels, 1, -1 do
  if #members >= limit then break end
  local cursors = {}
  for _, queue in ipairs(queues_at[levels[i]]) do open_cursors(queue, cursors) end
  merge(cursors)
end

local values = {}
for first = 1, #members, most_arguments do
  local keys, ranks = {[84] = {}, [70] = {}}, {[84] = {}, [70] = {}}
  for i = first, math.min(first + most_arguments - 1, #members) do
    local kind = string.byte(members[i], 19)
    local count = #keys[kind] + 1
    keys[kind][count], ranks[kind][count], values[i] = string.sub(members[i], 20), i, false
  end
  for kind, hash in pairs({[84] = 'records:trigger', [70] = 'records:firing'}) do
    local found, rank = #keys[kind] > 0 and call('HMGET', prefix .. hash, unpack(keys[kind])) or {}, ranks[kind]
    for i = 1, #found do values[rank[i]] = found[i] end
  end
end

if now and #members > 0 then write_reservation(token, {made = now, spans = spans}) end
for other, reservation in pairs(others) do
  if reservation.is_in_the_way and #members < limit then
    write_reservation(other, {made = reservation.made, spans = reservation.spans, passed_over = score})
  end
end
return {next_score < math.huge and digits(next_score), passed_over and 1 or 0, members, values}
)lua";

constexpr const char* lua_unqueue = R"lua(
local member, value = ARGV[1], call('HGET', prefix .. ARGV[2], string.sub(ARGV[1], 20))
if value and string.match(value, '^.-\n.-\n(.-)\n') == time_of(member) then return end
for i = 3, #ARGV do
  for _, priority in ipairs(call('ZRANGE', prefix .. 'priorities:' .. ARGV[i], 0, -1)) do
    local queue = prefix .. 'due:' .. ARGV[i] .. '\t' .. priority
    if call('ZREM', queue, member) == 1 then update_heads(ARGV[i], {priority}, 1, 1) end
  end
end
)lua";

constexpr const char* lua_backlog = R"lua(
local time, score, found = ARGV[1], ARGV[2], {}
for _, lane in ipairs(call('ZRANGE', prefix .. 'lanes', 0, -1)) do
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
if first > last then return {0, {}} end
return {first, call('LRANGE', prefix .. 'history', first - oldest, last - oldest)}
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

template <const char* const&... Parts>
const std::string& script_of() {
  // Never destroyed, because a scheduler with static storage may still commit at exit.
  static const std::string& script = *new std::string{(std::string{lua_basics} + ... + Parts)};
  return script;
}

}  // namespace

const std::string& create_script() { return script_of<lua_create>(); }
const std::string& take_ids_script() { return script_of<lua_take_ids>(); }
const std::string& commit_script() { return script_of<lua_heads, lua_reservations, lua_commit>(); }
const std::string& due_script() { return script_of<lua_queues, lua_reservations, lua_due>(); }
const std::string& release_script() { return script_of<lua_reservations, lua_release>(); }
const std::string& unqueue_script() { return script_of<lua_queues, lua_heads, lua_unqueue>(); }
const std::string& backlog_script() { return script_of<lua_queues, lua_backlog>(); }
const std::string& history_script() { return script_of<lua_history>(); }
const std::string& expiry_script() { return script_of<lua_expiry>(); }

}  // namespace tickwork::redis
