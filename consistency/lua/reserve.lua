-- KEYS: the index, then fences. ARGV: the TTL, a nonce, then the version reserved for each fence.
local fences = {}
for i = 1, #KEYS - 1 do
  fences[i] = make_pending(KEYS[1 + i], ARGV[2], ARGV[2 + i])
end
return {replid, fences}
