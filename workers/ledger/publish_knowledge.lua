-- Makes some files' knowledge, ARGV[2], what new translations are pinned to. No knowledge has the version ''.
local previous = call('HGET', K.current, 'knowledge')
if previous then call('ZADD', K.old_knowledge, now, previous) end
call('ZREM', K.old_knowledge, options.version)
if options.version ~= '' then call('SET', K.knowledge .. options.version, ARGV[2]) end
call('HSET', K.current, 'knowledge', options.version)
