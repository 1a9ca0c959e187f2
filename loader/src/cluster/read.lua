-- What has changed in a world since the version ARGV[1]: {its version, whether these are all rows, names and values}.
-- An empty value is a row that was deleted.
local rows, changes = KEYS[1], KEYS[2]
local version = tonumber(redis.call('HGET', rows, 'version')) or 0
local floor = tonumber(redis.call('HGET', rows, 'floor')) or 0
local since = tonumber(ARGV[1])

if since < floor or since > version or (since < version and redis.call('EXISTS', changes) == 0) then
  return {version, 1, redis.call('HGETALL', rows)}
end
local found = {}
for _, name in ipairs(redis.call('ZRANGEBYSCORE', changes, '(' .. ARGV[1], '+inf')) do
  found[#found + 1] = name
  found[#found + 1] = redis.call('HGET', rows, name) or ''
end
return {version, 0, found}
