-- Announces a refusal, ARGV[2]. An entry of the stream is refused once, however many readers have seen it.
if options.entry then
  if call('XACK', K.intents, options.group, options.entry) == 0 then return end
  call('XDEL', K.intents, options.entry)
end
call('XADD', K.events, '*', 'event', ARGV[2])
count('refused')
