-- Makes an inventory, ARGV[2], the one that new translations are pinned to.
local previous = call('HGET', K.current, 'inventory')
if previous then call('ZADD', K.superseded, now, previous) end
call('ZREM', K.superseded, options.version)
call('SET', K.inventory .. options.version, ARGV[2])
call('HSET', K.current, 'inventory', options.version)
