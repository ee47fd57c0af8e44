-- KEYS: a bucket, which holds the time at which it will be full again. ARGV, in milliseconds: what this
-- request adds to that time, and how far ahead it may get. Returns 0, or how long to wait.
local now = milliseconds()
local full_at = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + ARGV[1]
local wait = full_at - now - ARGV[2]
if wait > 0 and tonumber(ARGV[1]) > 0 then
  return wait
end
redis.call('SET', KEYS[1], string.format('%d', full_at), 'PX', math.max(full_at - now, 1))
return 0
