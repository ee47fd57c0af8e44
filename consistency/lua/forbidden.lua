-- Returns the commands that this library needs and the user's ACL forbids. Runs none of them.
-- Any epoch may prefix a key, so this one is as good as any.
local key = '0123456789abcdef:probe'
local needed = {
  {'DEL', key}, {'EVAL', '', 0}, {'EVALSHA', '', 0}, {'EXISTS', key}, {'GET', key}, {'HDEL', key, 0},
  {'HEXISTS', key, 0}, {'HGET', key, 0}, {'HINCRBY', key, 0, 0}, {'HLEN', key}, {'HSET', key, 0, 0}, {'INFO'},
  {'PEXPIRE', key, 0}, {'SET', key, 0}, {'TIME'}, {'XADD', key, '*', 0, 0}, {'XREAD', 'STREAMS', key, 0},
  {'XREVRANGE', key, '+', '-'}, {'ZADD', key, 0, 0}, {'ZRANGEBYSCORE', key, 0, 0}, {'ZREM', key, 0},
}
local forbidden = {}
for _, command in ipairs(needed) do
  if not redis.acl_check_cmd(unpack(command)) then
    table.insert(forbidden, command[1])
  end
end
return forbidden
