-- Gives a job a new payload. If it has started, its owner can write no more and it starts afresh.
local id, payload = ARGV[1], ARGV[2]
if redis.call('EXISTS', key('job', id)) == 0 then return 0 end
redis.call('SET', payload_key(id), payload)
redis.call('DEL', tries_key(id), key('journal', id))
if redis.call('HDEL', key('job', id), 'owner') == 1 then make_ready(id) end
return 1
