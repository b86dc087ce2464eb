#include "lua_parts.hpp"
#include "scripts.hpp"

namespace tickwork::redis {
namespace {

constexpr const char* lua_commit = R"lua(
local part, token, channel, hint, format, grows, id_floor, runs, history_limit = unpack(ARGV, 1, 9)
local now = server_micros()

local function each_step(visit)
  local at = 10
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

local function first_of_range(set, count, lowest, highest)
  local may_go = count > 4 and redis.acl_check_cmd and redis.acl_check_cmd('ZREMRANGEBYRANK', set, 0, 0)
  local first = may_go and redis.pcall('ZRANK', set, lowest)
  return type(first) == 'number' and call('ZRANK', set, highest) == first + count - 1 and first
end

local ranges = {}
local types = {HSET = 'hash', HDEL = 'hash', ZADD = 'zset', RPUSH = 'list', XDEL = 'stream'}

local function check(action, key, first, last)
  if action == 'versions' then return has_versions(key, first, last) end
  if action == 'time' then return now >= tonumber(ARGV[first]) and now <= tonumber(ARGV[last]) end
  if action == 'entries' then
    for i = first, last do
      if #call('XRANGE', prefix .. key, ARGV[i], ARGV[i]) == 0 then return false end
    end
  elseif action == 'heads' then
    require_access({'ZADD', 0, ''}, 'heads:' .. key, 'zset')
    require_access({'ZREM', ''}, 'priorities:' .. key, 'zset')
    require_access({'ZRANGE', 0, 0}, 'lanes', 'zset')
  elseif action == 'unlist' then
    require_access({'ZREM', ''}, key, 'zset')
    if part == 'check' and first <= last then
      ranges[#ranges + 1] = first_of_range(prefix .. key, tonumber(ARGV[first]), unpack(ARGV, first + 1, last)) and 1 or 0
    end
  else
    require_access({action, '', ''}, key, types[action])
  end
end

local function check_all()
  local stored_format = call('GET', prefix .. 'format')
  if stored_format and stored_format ~= format then
    error({err = 'ERR the store is now in format ' .. stored_format .. ', and this Tickwork writes ' .. format})
  end
  if not each_step(check) then return false end
  if id_floor ~= '0' then require_counter('ids') end
  if runs ~= '0' then
    require_counter('runs')
    require_access({'LTRIM', 0, 0}, 'history', 'list')
  end
  return true
end

-- Members that stand side by side go as a range, which needs no search for each. They come without `packed` if the
-- check has found that they do.
local function unlist(set, count, lowest, highest, packed)
  local first = first_of_range(set, count, lowest, highest)
  if first then return call('ZREMRANGEBYRANK', set, first, first + count - 1) end
  if not packed then error({err = 'ERR the key ' .. set .. ' was changed by hand during a commit'}) end
  call('ZREM', set, cmsgpack.unpack(packed))
end

local has_written = false

local function apply(action, key, first, last)
  if action == 'heads' then
    update_heads(key, ARGV, first, last)
  elseif action == 'unlist' then
    unlist(prefix .. key, tonumber(ARGV[first]), unpack(ARGV, first + 1, last))
    has_written = true
  elseif types[action] then
    call(action, prefix .. key, unpack(ARGV, first, last))
    has_written = true
  end
end

local function commit()
  if part ~= 'apply' and not check_all() then return 0 end
  if part == 'check' then return table.concat(ranges) end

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
  return digits(now)
end

local succeeded, result = pcall(commit)
if part ~= 'check' then release(token, channel) end
if succeeded and part == 'apply' then
  local changes = redis.pcall('INFO', 'persistence')
  return type(changes) == 'string' and changes
end
if succeeded then return result end
return {err = (has_written and 'PARTIAL ' or '') .. (type(result) == 'table' and result.err or result)}
)lua";

}  // namespace

const std::string& commit_script() { return script_of<lua_heads, lua_reservations, lua_commit>(); }

}  // namespace tickwork::redis
