-- Leases up to `wanted` ready jobs that are not the flooding group's, and returns them as claim.lua does.
-- The fair order keeps other groups' jobs near its head, so only that is read.
local wanted, lease, token, flooding = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3], ARGV[4]
local HEAD = 100

local claimed = {}
local ready = redis.call('ZRANGEBYSCORE', queue, 0, DEADLINES - 1, 'WITHSCORES', 'LIMIT', 0, HEAD)
for i = 1, #ready, 2 do
  local id, place = ready[i], ready[i + 1]
  local group = redis.call('HGET', key('job', id), 'group')
  if group ~= flooding and #claimed < wanted then
    table.insert(claimed, lease_out(id, lease, token))
    -- The flood's line stands still, so this group's next job would start ever further back in it.
    if redis.call('ZSCORE', key('groups'), group) == place then redis.call('ZREM', key('groups'), group) end
  end
end
return claimed
