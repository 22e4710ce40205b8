local outbox, receipts = KEYS[1], KEYS[2]
local id, revision, receipt, receipt_seconds = unpack(ARGV)

local newest = redis.call('HGET', outbox, id)
if newest and cjson.decode(newest).revision == revision then redis.call('HDEL', outbox, id) end
if receipt ~= '' then
  redis.call('RPUSH', receipts, receipt)
  redis.call('EXPIRE', receipts, receipt_seconds)
end
