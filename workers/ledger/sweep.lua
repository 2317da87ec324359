-- Re-sends what was dropped, and forgets what is past retention. Every process calls it, and one call a second counts.
-- Gives the NAMEs whose leases ran out.
local BATCH = 1000

local last, calm_from = unpack(call('HMGET', K.sweeper, 'last', 'calm_from'))
local gap = now - (last or 0)
if gap >= 0 and gap < 900 then return {} end
-- If nobody has swept, Redis was away, and live workers need a moment to renew their leases.
if gap > options.lease_ms / 2 then calm_from = now + options.lease_ms / 2 end
call('HSET', K.sweeper, 'last', now, 'calm_from', calm_from)

local function due(key, time)
  return call('ZRANGE', key, '-inf', time, 'BYSCORE', 'LIMIT', 0, BATCH)
end

local expired = {}
if now >= tonumber(calm_from) then
  expired = due(K.leases, now)
  call('ZREMRANGEBYSCORE', K.workers, '-inf', now)
end
for _, name in ipairs(expired) do
  release(name)
  call('HINCRBY', K.translation .. name, 'crashes', 1)
  enqueue(name, call('HGET', K.translation .. name, 'block'))
  count('resent')
end

for _, name in ipairs(due(K.deferred, now)) do
  call('ZREM', K.deferred, name)
  enqueue(name, call('HGET', K.translation .. name, 'block'))
end

-- A task is lost if a worker dies as it pops it. That shows as the same work waiting, with no task, at two sweeps.
for _, block in ipairs(options.blocks) do
  local stranded = call('LLEN', queue_of(block)) == 0 and call('ZRANGE', K.ready .. block, 0, 0)[1] or ''
  if stranded ~= '' and stranded == call('HGET', K.sweeper, block) then
    for _ = 1, math.min(call('ZCARD', K.ready .. block), BATCH) do
      send_task(block)
      count('resent')
    end
    stranded = ''
  end
  call('HSET', K.sweeper, block, stranded)
end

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
return expired
