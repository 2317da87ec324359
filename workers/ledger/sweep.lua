-- Re-sends what was dropped. Every process calls it, and one call a second counts.
-- Gives the NAMEs whose leases ran out.
local last, calm_from = unpack(call('HMGET', K.sweeper, 'last', 'calm_from'))
local gap = now - (last or 0)
if gap >= 0 and gap < 900 then return {} end
-- If nobody has swept, Redis was away, and live workers need a moment to renew their leases.
if gap > options.lease_ms / 2 then calm_from = now + options.lease_ms / 2 end
call('HSET', K.sweeper, 'last', now, 'calm_from', calm_from)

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
return expired
