-- `expiry` holds "<size> <key>" for each blob, scored by when it expires; `total` is the sum of the sizes.
local blob, expiry, total = unpack(KEYS)
local data, stay, quota = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

for _, expired in ipairs(redis.call('ZRANGEBYSCORE', expiry, 0, now, 'LIMIT', 0, 1000)) do
  redis.call('DECRBY', total, string.match(expired, '^%d+'))
  redis.call('ZREM', expiry, expired)
end

local entry = #data .. ' ' .. blob
if not redis.call('ZSCORE', expiry, entry) then
  if (redis.call('GET', total) or 0) + #data > quota then return 0 end
  redis.call('INCRBY', total, #data)
end
redis.call('ZADD', expiry, now + stay, entry)
redis.call('SET', blob, data, 'PX', stay)
return 1
