-- Records submissions and queues them. For each, gives a verdict and a generation. Gives nil if the backlog is full.
-- ARGV[2..] are their tickets.
local URGENT = 2 ^ 52

local function known_generation(item)
  return not item.replays and call('HGET', K.intent .. item.intent, 'asked:' .. item.digest)
end

if options.limit then
  local unfinished = call('ZCARD', K.open)
  for _, item in ipairs(options.items) do
    -- A bulk load must leave room for what is urgent.
    if unfinished >= options.limit * (item.urgent and 1.1 or 1) and not known_generation(item) then return nil end
  end
end

local current = call('HMGET', K.current, 'inventory', 'template', 'model')
local knowledge = knowledge_pin()

-- Lists by status hold only latest generations, so an answer or a replay takes its intent off them.
local function supersede(name)
  local status = call('HGET', K.translation .. name, 'status')
  local finished = status and call('ZSCORE', K.status .. status, name)
  if finished then
    call('ZREM', K.status .. status, name)
    call('ZADD', K.finished, finished, name)
  end
end

local function admit(item, ticket, arrival)
  local intent = K.intent .. item.intent
  local text, latest = unpack(call('HMGET', intent, 'text', 'latest'))
  if text and text ~= item.text then return { 'clash', 0 } end
  if item.entry then
    call('XACK', K.intents, options.group, item.entry)
    call('XDEL', K.intents, item.entry)
  end
  local known = known_generation(item)
  if known then return { 'repeat', tonumber(known) } end
  if item.replays and latest and item.replays ~= tonumber(latest) then return { 'repeat', tonumber(latest) } end
  if latest then supersede(item.intent .. ':' .. latest) end

  local generation = (latest or 0) + 1
  local name = item.intent .. ':' .. generation
  call('HSET', intent, 'text', item.text, 'latest', generation, 'asked:' .. item.digest, generation)
  call('HINCRBY', intent, 'kept', 1)
  -- A publisher can choose an entry's id, so its time counts only if it is plausible.
  local published = item.entry and tonumber(item.entry:match('^%d+'))
  local received = published and published <= now and published > now - options.retention_ms and published or now
  call('HSET', K.translation .. name, 'ticket', ticket, 'digest', item.digest, 'received', received,
    'first', item.block, 'rank', item.urgent and arrival - URGENT or arrival,
    'inventory', current[1] or options.inventory,
    'template', current[2] or options.template, 'model', current[3] or options.model)
  if knowledge then call('HSET', K.translation .. name, 'knowledge', knowledge) end
  call('ZADD', K.open, arrival, name)
  enqueue(name, item.block)
  count('admitted')
  return { 'new', generation }
end

local verdicts = {}
for index, item in ipairs(options.items) do
  verdicts[index] = admit(item, ARGV[index + 1], micros + index)
end
return verdicts
