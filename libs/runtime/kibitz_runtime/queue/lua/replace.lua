-- Gives a job a new payload. If it has started, its owner can write no more and it starts afresh,
-- with only those steps of its journal that are named.
local id, payload = ARGV[1], ARGV[2]
if redis.call('EXISTS', key('job', id)) == 0 then return 0 end
redis.call('SET', payload_key(id), payload)
redis.call('DEL', tries_key(id))
local kept = {}
for index = 3, #ARGV do kept[ARGV[index]] = true end
for _, step in ipairs(redis.call('HKEYS', key('journal', id))) do
  if not kept[step] then redis.call('HDEL', key('journal', id), step) end
end
if redis.call('HDEL', key('job', id), 'owner') == 1 then make_ready(id) end
return 1
