-- Comes before every script, after the keys (K) and the text of a Celery task (TASK).
-- ARGV[1] is a JSON object of options. Large values follow it, so that they are never parsed.
local options = cjson.decode(ARGV[1])
local call = redis.call

-- Redis's clock is the only one that deadlines use, so hosts need not agree on the time.
local clock = call('TIME')
local micros = clock[1] * 1000000 + clock[2]
local now = math.floor(micros / 1000)

local function count(counter, amount)
  return call('HINCRBY', K.counts, counter, amount or 1)
end

-- The most that one call does of any chore, so that no script holds Redis up.
local BATCH = 1000

local function due(key, time)
  return call('ZRANGE', key, '-inf', time, 'BYSCORE', 'LIMIT', 0, BATCH)
end

local function queue_of(block)
  return K.celery .. 'eni.' .. block
end

local function send_task(block)
  local task = TASK:gsub('{queue}', 'eni.' .. block):gsub('{id}', count('tasks'))
  call('LPUSH', queue_of(block), task)
end

local function enqueue(name, block)
  local record = K.translation .. name
  call('HSET', record, 'block', block)
  call('ZADD', K.ready .. block, call('HGET', record, 'rank'), name)
  send_task(block)
end

-- In a worker's holding set while it runs a suspect.
local ALONE = '!'

local function release(name)
  local record = K.translation .. name
  call('SREM', K.holding .. (call('HGET', record, 'worker') or ''), name, ALONE)
  call('HDEL', record, 'lease', 'worker')
  call('ZREM', K.leases, name)
end

-- The published files' version and the last lesson's id, or nil if there is neither.
local function knowledge_pin()
  local lesson = call('XREVRANGE', K.lessons, '+', '-', 'COUNT', 1)[1]
  local pin = (call('HGET', K.current, 'knowledge') or '') .. '+' .. (lesson and lesson[1] or '')
  return pin ~= '+' and pin or nil
end

local function intent_of(name)
  local intent, generation = name:match('^(.*):(%d+)$')
  return K.intent .. intent, generation
end
