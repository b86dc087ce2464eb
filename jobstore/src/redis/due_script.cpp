#include "lua_parts.hpp"
#include "scripts.hpp"

namespace tickwork::redis {
namespace {

constexpr const char* lua_due = R"lua(
local token, time, score, limit, most_values = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
local lane_count, lane_lines = tonumber(ARGV[6]), ARGV[7]
local reservation_micros, most_arguments = 250000, 1000
local next_score, passed_over, members, spans = math.huge, false, {}, {}

local function note_next(later) next_score = math.min(next_score, tonumber(later or math.huge)) end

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

local function is_wanted(lane) return string.find(lane_lines, '\n' .. lane .. '\n', 1, true) end

-- The first time of the wanted lanes that have nothing due, or an earlier one.
local function note_next_lane()
  local most = 16
  local later = call('ZRANGEBYSCORE', prefix .. 'lanes', '(' .. score, '+inf', 'WITHSCORES', 'LIMIT', 0, most)
  for i = 1, #later, 2 do
    if i == 2 * most - 1 or is_wanted(later[i]) then return note_next(later[i + 1]) end
  end
end

-- Of many lanes, only those that have work due are searched, unless more wait than are wanted.
local function lanes_to_search()
  local lanes, most = {}, math.floor(lane_count / 2)
  local due = most > 1 and string.sub(lane_lines, 2, 3) == '\t\t' and lanes_due(score, most)
  if due and #due < most then
    for _, lane in ipairs(due) do lanes[#lanes + 1] = is_wanted(lane) and lane or nil end
    note_next_lane()
  else
    for lane in string.gmatch(lane_lines, '[^\n]+') do lanes[#lanes + 1] = lane end
  end
  return lanes
end

-- The highest priorities of a lane that have work due, each followed by its first score: enough to fill the limit.
local function due_priorities(lane)
  local heads, most = prefix .. 'heads:' .. lane, math.min(limit, 64) + 16
  local found = call('ZRANGEBYSCORE', heads, '-inf', score, 'WITHSCORES', 'LIMIT', 0, most)
  if #found < 2 * most then return found end
  found, most = {}, limit + 64
  local count, due_count = call('ZCARD', heads), call('ZCOUNT', heads, '-inf', score)
  -- The search from the highest priority down is expected to pass over this many for each that it finds.
  if due_count <= most * count / due_count then return call('ZRANGEBYSCORE', heads, '-inf', score, 'WITHSCORES') end
  for from = 0, count - 1, most do
    for _, priority in ipairs(call('ZRANGE', prefix .. 'priorities:' .. lane, from, from + most - 1)) do
      local head = call('ZSCORE', heads, priority)
      if tonumber(head) <= tonumber(score) then found[#found + 1], found[#found + 2] = priority, head end
    end
    if #found >= 2 * most then
      note_next(score)
      break
    end
  end
  return found
end

-- Adds a cursor for each stretch of a queue's due ranks that nobody else has reserved. Gives the last due score.
local function open_cursors(queue, cursors)
  local count = count_due(queue, time, score)
  local border = call('ZRANGE', queue, math.max(count - 1, 0), count, 'WITHSCORES')
  note_next(border[count > 0 and 4 or 2])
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
  return tonumber(border[2] or score)
end

-- Opens the queues of one priority, the earliest first, until the rest can have nothing that would make the limit.
local function open_level(queues)
  table.sort(queues, function(a, b) return a.head < b.head end)
  local cursors, wanted, heads, size, latest = {}, limit - #members, 0, 0, -math.huge
  for _, queue in ipairs(queues) do
    if is_exact(queue.head) and (heads >= wanted or (size >= wanted and latest <= queue.head)) then break end
    local known = #cursors
    latest = math.max(latest, open_cursors(prefix .. 'due:' .. queue.lane .. '\t' .. queue.priority, cursors))
    for i = known + 1, #cursors do
      size = size + cursors[i].stop - cursors[i].from
      if cursors[i].from == 0 then heads = heads + 1 end
    end
  end
  return cursors
end

-- Moves a cursor on, and files it in `line`, whose last is the earliest.
local function advance(cursor, line, page_size)
  cursor.at = cursor.at + 1
  if cursor.at > #cursor.page then
    if cursor.from >= cursor.stop or #members >= limit then return end
    local size = math.min(math.max(page_size, 2 * #cursor.page), limit - #members)
    cursor.page = call('ZRANGE', cursor.queue, cursor.from, math.min(cursor.from + size, cursor.stop) - 1)
    cursor.from, cursor.at = cursor.from + #cursor.page, 1
  end
  local low, high = 1, #line + 1
  cursor.time = time_of(cursor.page[cursor.at])
  while low < high do
    local middle = math.floor((low + high) / 2)
    if line[middle].time >= cursor.time then low = middle + 1 else high = middle end
  end
  table.insert(line, low, cursor)
end

-- A long stretch of one queue that fills the limit, or is all there is, is only named: Lua is a slow way for members.
local function name_stretch(cursors, is_last_level)
  local cursor = #members == 0 and #cursors == 1 and cursors[1]
  local count = cursor and math.min(cursor.stop - cursor.from, limit)
  if not count or count <= most_values or (count < limit and not is_last_level) then return end
  spans[1] = {cursor.queue, member_at(cursor.queue, cursor.from), member_at(cursor.queue, cursor.from + count - 1)}
  return {count, unpack(spans[1])}
end

local function merge(cursors)
  local line, page_size = {}, math.ceil((limit - #members) / #cursors)
  for _, cursor in ipairs(cursors) do advance(cursor, line, page_size) end
  while #line > 0 and #members < limit do
    local cursor = table.remove(line)
    local last = math.min(#cursor.page, cursor.at + limit - #members - 1)
    if #line > 0 and time_of(cursor.page[last]) > line[#line].time then last = cursor.at end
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

local lanes, levels, queues_at = lanes_to_search(), {}, {}
for _, lane in ipairs(lanes) do
  local found = due_priorities(lane)
  for i = 1, #found, 2 do
    local level = tonumber(found[i])
    if not queues_at[level] then levels[#levels + 1], queues_at[level] = level, {} end
    table.insert(queues_at[level], {lane = lane, priority = found[i], head = tonumber(found[i + 1])})
  end
end
table.sort(levels)
local stretch
for i = #levels, 1, -1 do
  if stretch or #members >= limit then break end
  local cursors = open_level(queues_at[levels[i]])
  stretch = name_stretch(cursors, i == 1)
  if not stretch then merge(cursors) end
end
local is_full = (stretch and stretch[1] or #members) >= limit
for _, lane in ipairs(is_full and {} or lanes) do
  note_next(call('ZRANGEBYSCORE', prefix .. 'heads:' .. lane, '(' .. score, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2])
end

local values = {}
for first = 1, #members <= most_values and #members or 0, most_arguments do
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

if now and #spans > 0 then write_reservation(token, {made = now, spans = spans}) end
for other, reservation in pairs(others) do
  if reservation.is_in_the_way and not is_full then
    write_reservation(other, {made = reservation.made, spans = reservation.spans, passed_over = score})
  end
end
return {next_score < math.huge and digits(next_score), passed_over and 1 or 0, table.concat(members, '\n'), values, stretch}
)lua";

}  // namespace

const std::string& due_script() { return script_of<lua_queues, lua_reservations, lua_due>(); }

}  // namespace tickwork::redis
