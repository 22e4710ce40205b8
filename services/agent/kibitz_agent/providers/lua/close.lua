-- Closes a breaker, once its probe has its first words.

local id, source = ARGV[3], ARGV[4]
if breaker_of(source).probe == id then
  redis.call('DEL', key('breaker', source))
  wake(source)
end
