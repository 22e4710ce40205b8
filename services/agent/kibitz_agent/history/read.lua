-- Returns the channel's markers, the newest turns of an index, which of the given tombstones exist, and the
-- wishes of those who have any, among the turns' askers and the given authors.
local index, markers = KEYS[1], KEYS[2]
local turn_prefix, opt_out_prefix, forgotten_prefix, newest, oldest, most, reader = unpack(ARGV, 1, 7)

local wishes, seen = {}, {}
local function note_wishes(member)
  if not member or seen[member] then return end
  seen[member] = true
  local opted_out, forgotten = unpack(redis.call('MGET', opt_out_prefix .. member, forgotten_prefix .. member))
  if opted_out or forgotten then wishes[#wishes + 1] = { member, opted_out, forgotten } end
end

local turns = {}
for _, id in ipairs(redis.call('ZREVRANGEBYSCORE', index, newest, oldest, 'LIMIT', 0, most)) do
  local fields = redis.call('HGETALL', turn_prefix .. id)
  for i = 1, #fields, 2 do
    if fields[i] == 'member' then note_wishes(fields[i + 1]) end
  end
  turns[#turns + 1] = { id, fields }
end
for i = 8, #ARGV do note_wishes(ARGV[i]) end

local buried = {}
if #KEYS > 2 then buried = redis.call('MGET', unpack(KEYS, 3)) end
return { redis.call('HMGET', markers, 'everyone', reader), turns, buried, wishes }
