-- Takes a world from one version to another, unless someone else has changed it. Returns whether it did.
-- Names and values follow the five arguments, and an empty value deletes.
local rows, changes, turn = KEYS[1], KEYS[2], KEYS[3]
local writer, lease_ms, from, to, replaces_all = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5] == '1'
local CHANGES_KEPT = 100000

-- One that loses gets the next turn, or a loader nearer to Redis could overtake it for ever.
local holder = redis.call('GET', turn)
if (redis.call('HGET', rows, 'version') or '0') ~= from or (holder and holder ~= writer) then
  redis.call('SET', turn, writer, 'PX', lease_ms, 'NX')
  return 0
end

-- A Redis that is out of memory refuses only a script's first write, so this makes it all or nothing.
redis.call('HSET', rows, 'version', to)
redis.call('DEL', turn)
if replaces_all then
  redis.call('DEL', rows, changes)
  redis.call('HSET', rows, 'version', to, 'floor', to)
elseif redis.call('EXISTS', changes) == 0 then
  redis.call('HSET', rows, 'floor', from)
end

for index = 6, #ARGV, 2 do
  local name, value = ARGV[index], ARGV[index + 1]
  if value == '' then redis.call('HDEL', rows, name) else redis.call('HSET', rows, name, value) end
  if not replaces_all then redis.call('ZADD', changes, to, name) end
end

-- A reader from before the floor has to read all rows.
local last = redis.call('ZCARD', changes) - CHANGES_KEPT - 1
if last >= 0 then
  redis.call('HSET', rows, 'floor', redis.call('ZRANGE', changes, last, last, 'WITHSCORES')[2])
  redis.call('ZREMRANGEBYRANK', changes, 0, last)
end
return 1
