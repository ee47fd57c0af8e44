-- Shared by the fence scripts. A fence holds the replid, then 'c' and a version or 'p' and a token.
-- KEYS[1] is the index of pending fences, and ARGV[1] the TTL of every key.
local index, ttl = KEYS[1], ARGV[1]

local function get_fence(key)
  local value = redis.call('GET', key)
  -- A value from another history, such as an old snapshot, counts as missing.
  if value and string.sub(value, 1, #replid) == replid then
    return string.sub(value, #replid + 1)
  end
  return false
end

local function make_pending(key, nonce, version)
  -- The time is in the token so that a call which runs twice makes two different ones.
  local time = redis.call('TIME')
  local state = 'p' .. nonce .. ':' .. time[1] .. '.' .. time[2] .. ':' .. version
  redis.call('SET', key, replid .. state, 'PX', ttl)
  redis.call('ZADD', index, milliseconds(), key)
  redis.call('PEXPIRE', index, ttl)
  return state
end
