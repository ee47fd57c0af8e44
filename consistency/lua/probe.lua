-- KEYS: a scratch key. A Redis that is full or cannot save still answers reads, so try a write.
redis.call('SET', KEYS[1], milliseconds(), 'PX', 10000)
return replid
