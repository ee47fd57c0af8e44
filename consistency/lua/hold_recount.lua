-- KEYS: a stock. ARGV: PostgreSQL's count, which does not include the holds that are still out.
local fields = redis.call('HLEN', KEYS[1])
if fields > 0 then
  redis.call('HSET', KEYS[1], 'free', ARGV[1] - (fields - 1))
end
return 1
