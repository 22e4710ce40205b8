-- `slots` is scored by when each is free again. Returns 0 if a slot was taken, or milliseconds to wait.
local slots, hold = KEYS[1], KEYS[2]
local slot, most, window = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local held_for = redis.call('PTTL', hold)
if held_for > 0 then return held_for end

redis.call('ZREMRANGEBYSCORE', slots, 0, now)
local in_the_way = redis.call('ZRANGE', slots, -most, -most, 'WITHSCORES')
if in_the_way[1] then return in_the_way[2] - now end

redis.call('ZADD', slots, now + window, slot)
redis.call('PEXPIRE', slots, 10 * window)
return 0
