-- Gives a job back, to run again after a delay. Without a delay it is not to blame, and keeps its try.
local id, token, delay = ARGV[1], ARGV[2], tonumber(ARGV[3])
if not owns(id, token) then return end
redis.call('HDEL', key('job', id), 'owner')
if delay > 0 then
  redis.call('ZADD', queue, now + delay, id)
else
  if redis.call('EXISTS', tries_key(id)) == 1 then redis.call('DECR', tries_key(id)) end
  make_ready(id)
end
