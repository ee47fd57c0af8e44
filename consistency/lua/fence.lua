-- Shared by the fence scripts. A fence holds the replid, then 'c' and a version or 'p' and a token.
-- KEYS[1] is the index of pending fences, and ARGV[1] the TTL of every key.
local index, ttl = KEYS[1], ARGV[1]

-- A value from another history, such as an old snapshot, counts as missing.
local function has_own_stamp(value)
  return string.sub(value, 1, #replid) == replid
end

local function get_fence(key)
  local value = redis.call('GET', key)
  if value and has_own_stamp(value) then
    return string.sub(value, #replid + 1)
  end
  return false
end

-- The time is in a token so that a call which runs twice makes two different ones.
local function token_time()
  local time = redis.call('TIME')
  return time[1] .. '.' .. time[2]
end

-- It expires soon, in case nobody reads it and Redis evicts the index, by which the sweep would find it.
local function make_pending(key, nonce, version)
  local state = 'p' .. nonce .. ':' .. token_time() .. ':' .. version
  redis.call('SET', key, replid .. state, 'PX', math.min(ttl, 30000))
  redis.call('ZADD', index, milliseconds(), key)
  redis.call('PEXPIRE', index, ttl)
  return state
end
