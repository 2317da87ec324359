-- A worker's heartbeat: it is alive, and still running these leases.
call('ZADD', K.workers, now + options.lease_ms, options.member)
for lease, name in pairs(options.leases) do
  if call('HGET', K.translation .. name, 'lease') == lease then call('ZADD', K.leases, now + options.lease_ms, name) end
end
