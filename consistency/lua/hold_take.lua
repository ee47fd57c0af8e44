-- KEYS: the index of holds, a stock. ARGV: the TTL, the holder, the mark, and PostgreSQL's count or ''.
local index, stock, ttl, holder, mark = KEYS[1], KEYS[2], ARGV[1], 'holder:' .. ARGV[2], ARGV[3]
if redis.call('EXISTS', stock) == 0 then
  if ARGV[4] == '' then
    return 'uncounted'
  end
  redis.call('HSET', stock, 'free', ARGV[4])
  redis.call('PEXPIRE', stock, ttl)
end
if redis.call('HEXISTS', stock, holder) == 1 then
  return 'held'
end
if tonumber(redis.call('HGET', stock, 'free')) <= 0 then
  return 'empty'
end
redis.call('HINCRBY', stock, 'free', -1)
redis.call('HSET', stock, holder, mark)
redis.call('ZADD', index, milliseconds(), mark)
redis.call('PEXPIRE', index, ttl)
return 'taken'
