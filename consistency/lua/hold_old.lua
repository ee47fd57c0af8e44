-- KEYS: the index of holds. ARGV: an age in milliseconds, a limit. Returns the marks at least that old.
return redis.call('ZRANGEBYSCORE', KEYS[1], 0, milliseconds() - ARGV[1], 'LIMIT', 0, ARGV[2])
