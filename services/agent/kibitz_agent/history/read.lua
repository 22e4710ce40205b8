-- Returns the channel's markers, the newest turns of an index, and which of the given tombstones exist.
local index, markers = KEYS[1], KEYS[2]
local turn_prefix, before, most, member = unpack(ARGV)

local turns = {}
for _, id in ipairs(redis.call('ZREVRANGEBYSCORE', index, before, 0, 'LIMIT', 0, most)) do
  turns[#turns + 1] = { id, redis.call('HGETALL', turn_prefix .. id) }
end

local buried = {}
if #KEYS > 2 then buried = redis.call('MGET', unpack(KEYS, 3)) end
return { redis.call('HMGET', markers, 'everyone', member), turns, buried }
