-- Drops what is past retention: never unfinished work, nor an event that a consumer group has yet to take.
local oldest = now - options.retention_ms
local dead_letters = K.status .. 'failed'

local function forget(name)
  local record, intent, generation = K.translation .. name, intent_of(name)
  local status, digest = unpack(call('HMGET', record, 'status', 'digest'))
  call('ZREM', K.finished, name)
  if not status then return call('ZREM', dead_letters, name) end
  call('ZREM', K.status .. status, name)
  call('DEL', record)
  if call('HGET', intent, 'asked:' .. digest) == generation then call('HDEL', intent, 'asked:' .. digest) end
  if call('HINCRBY', intent, 'kept', -1) <= 0 then call('DEL', intent) end
end

local function surplus(size)
  return math.min(size - options.retention_count, BATCH)
end

local function beyond_the_count(key)
  local extra = surplus(call('ZCARD', key))
  return extra > 0 and call('ZRANGE', key, 0, extra - 1) or {}
end

-- Dead letters are counted apart, so that a bulk load doesn't push them out.
for _, name in ipairs(beyond_the_count(K.finished)) do
  if call('ZSCORE', dead_letters, name) then call('ZREM', K.finished, name) else forget(name) end
end
for _, name in ipairs(beyond_the_count(dead_letters)) do forget(name) end
for _, key in ipairs({ K.finished, dead_letters }) do
  for _, name in ipairs(due(key, oldest * 1000)) do forget(name) end
end

if call('EXISTS', K.events) == 1 then
  local needed = now + 1
  for _, fields in ipairs(call('XINFO', 'GROUPS', K.events)) do
    local group = {}
    for index = 1, #fields, 2 do group[fields[index]] = fields[index + 1] end
    local first = group.pending > 0 and call('XPENDING', K.events, group.name)[2] or group['last-delivered-id']
    needed = math.min(needed, tonumber(first:match('^%d+')))
  end
  call('XTRIM', K.events, 'MINID', math.max(math.min(oldest, needed), 0))
  local length = call('XLEN', K.events)
  if surplus(length) > 0 and needed > 0 then
    call('XTRIM', K.events, 'MAXLEN', length - #call('XRANGE', K.events, '-', needed - 1, 'COUNT', surplus(length)))
  end
end

local first_open = call('ZRANGE', K.open, 0, 0, 'WITHSCORES')[2]
for _, version in ipairs(due(K.superseded, math.min(oldest, (first_open or micros) / 1000 - 1))) do
  call('DEL', K.inventory .. version)
  call('ZREM', K.superseded, version)
end
-- Only retrieval reads knowledge, so it goes as soon as no unfinished translation can be pinned to it.
for _, version in ipairs(due(K.old_knowledge, (first_open or micros) / 1000 - 1)) do
  call('DEL', K.knowledge .. version)
  call('ZREM', K.old_knowledge, version)
end
-- Likewise a lesson that a later entry replaces or forgets. The last entry always stays, as it is the pin.
local seen = call('HGET', K.last_lessons, 'seen')
local settled = string.format('%d', (first_open or micros) / 1000 - 1)
for _, entry in ipairs(call('XRANGE', K.lessons, seen and '(' .. seen or '-', settled, 'COUNT', BATCH)) do
  local lesson = entry[2][2]
  local earlier = call('HGET', K.last_lessons, lesson)
  if earlier then call('XDEL', K.lessons, earlier) end
  call('HSET', K.last_lessons, lesson, entry[1], 'seen', entry[1])
end
