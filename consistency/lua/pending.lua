-- KEYS: the index. ARGV: the TTL, an age in milliseconds, a limit. Returns the key and state of the
-- fences that have been pending for that long, and drops from the index those that no longer are.
local found = {}
for _, key in ipairs(redis.call('ZRANGEBYSCORE', index, 0, milliseconds() - ARGV[2], 'LIMIT', 0, ARGV[3])) do
  local state = get_fence(key)
  if state and string.sub(state, 1, 1) == 'p' then
    found[#found + 1] = {key, state}
  else
    redis.call('ZREM', index, key)
  end
end
return found
