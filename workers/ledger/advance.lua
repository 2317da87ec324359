-- A worker's one call for each turn: it settles the leases that it held, and takes more.
-- Gives each new lease, with its NAME and record; or 'busy' if there is work, but the worker must wait its turn.
local DEFER_MS = 2000

local function defer(name)
  call('ZADD', K.deferred, now + DEFER_MS, name)
  count('deferred')
end

-- ARGV[2..] are the settlements' values, in order.
local settle = {}

function settle.forward(name, record, how, message)
  call('HSET', record, 'kind', how.kind, 'message', message)
  call('HDEL', record, 'errors', 'crashes')
  enqueue(name, how.block)
end

function settle.finish(name, record, how, outcome, event)
  call('HSET', record, 'outcome', outcome, 'status', how.status, 'finished', now)
  call('HDEL', record, 'block', 'first', 'rank', 'kind', 'message', 'errors', 'crashes')
  call('ZREM', K.open, name)
  -- A page's cursor is a score, so no two may be equal.
  micros = micros + 1
  call('ZADD', K.finished, micros, name)
  local intent, generation = intent_of(name)
  if call('HGET', intent, 'latest') == generation then call('ZADD', K.status .. how.status, micros, name) end
  call('XADD', K.events, '*', 'event', event)
  count('finished:' .. how.status)
  if how.signs and call('LPUSH', K.signs, how.signs) > tonumber(how.signs_kept) then call('RPOP', K.signs) end
end

function settle.retry(name, record)
  call('HINCRBY', record, 'errors', 1)
  count('retried')
  defer(name)
end

function settle.put_back(name)
  enqueue(name, options.block)
end

settle.defer = defer

-- The worker lacks a pinned version. If that is gone for good, the translation starts again with what there is now.
function settle.repin(name, record)
  local pins = call('HMGET', record, 'inventory', 'template', 'model')
  local inventory, template, model = unpack(pins)
  if inventory ~= options.no_inventory and call('EXISTS', K.inventory .. inventory) == 0 then
    inventory = call('HGET', K.current, 'inventory') or inventory
  end
  for _, member in ipairs(call('ZRANGE', K.workers, now, '+inf', 'BYSCORE')) do
    local worker = cjson.decode(member)
    if worker.model then template, model = worker.template, worker.model end
    if worker.template == pins[2] and worker.model == pins[3] then break end
  end
  local files = (call('HGET', record, 'knowledge') or ''):match('^%x+')
  local lost = files and files ~= call('HGET', K.current, 'knowledge') and call('EXISTS', K.knowledge .. files) == 0
  if lost then call('HSET', record, 'knowledge', knowledge_pin() or '') end
  if not lost and inventory == pins[1] and template == pins[2] and model == pins[3] then return defer(name) end
  local current = call('HMGET', K.current, 'template', 'model')
  if current[1] == pins[2] and current[2] == pins[3] then call('HSET', K.current, 'template', template, 'model', model) end
  call('HSET', record, 'inventory', inventory, 'template', template, 'model', model)
  call('HDEL', record, 'kind', 'message')
  count('restarted')
  enqueue(name, call('HGET', record, 'first'))
end

local function take(lease)
  local ready, holding = K.ready .. options.block, K.holding .. options.worker
  local name = call('ZRANGE', ready, 0, 0)[1]
  if not name then return nil end
  local record = K.translation .. name
  local crashes, inventory = unpack(call('HMGET', record, 'crashes', 'inventory'))
  local suspect = tonumber(crashes or 0) >= options.suspect_from
  if call('SISMEMBER', holding, ALONE) == 1 or suspect and call('EXISTS', holding) == 1 then return 'busy' end
  if suspect then call('SADD', holding, ALONE) end
  call('SADD', holding, name)
  call('ZREM', ready, name)
  call('ZADD', K.leases, now + options.lease_ms, name)
  -- Before any inventory was known there was none to pin. The first block settles which it is.
  if inventory == '' then inventory = call('HGET', K.current, 'inventory') or options.no_inventory end
  call('HSET', record, 'lease', lease, 'worker', options.worker, 'inventory', inventory)
  -- A task goes on taking work while there is some, which leaves the tasks that were sent for that work spare.
  local queue = queue_of(options.block)
  if call('LLEN', queue) > call('ZCARD', ready) then call('RPOP', queue) end
  return { lease, name, unpack(call('HMGET', record, unpack(options.fields))) }
end

local value = 2
for _, how in ipairs(options.settle) do
  local record = K.translation .. how.name
  -- Compare and set: a worker whose lease ran out changes nothing.
  if call('HGET', record, 'lease') == how.lease then
    release(how.name)
    settle[how.verb](how.name, record, how, unpack(ARGV, value, value + how.values - 1))
    for counter, amount in pairs(how.counts) do count(counter, amount) end
  end
  value = value + how.values
end

local taken = {}
for index = 1, options.take do
  local lease = take(options.token .. index)
  if lease == 'busy' and index == 1 then return lease end
  if type(lease) ~= 'table' then break end
  taken[index] = lease
end
return taken
