#!/bin/sh
# Starts Redis 7 or newer, durable and with two users. Arguments go to redis-server.
#
#   eni        the service's own processes, with ENI_REDIS_PASSWORD
#   publisher  can add intents and read events, and nothing else, with ENI_PUBLISHER_PASSWORD
set -eu
: "${ENI_REDIS_PASSWORD:?}" "${ENI_PUBLISHER_PASSWORD:?}"
prefix=${ENI_REDIS_PREFIX:-eni}

digest() {
    printf %s "$1" | sha256sum | cut -d ' ' -f 1
}

# Nobody can log in as the default user, but it needs its rights: Redis replays its log as that user at a restart, and
# without them drops all that scripts wrote, which is the whole ledger.
exec redis-server - "$@" <<CONFIGURATION
appendonly yes
appendfsync always
save ""
maxmemory-policy noeviction
user default off resetpass ~* +@all
user eni on #$(digest "$ENI_REDIS_PASSWORD") ~$prefix:* resetchannels +@all -@dangerous +info +config|get
user publisher on #$(digest "$ENI_PUBLISHER_PASSWORD") resetchannels -@all +ping (~$prefix:intents +xadd) (~$prefix:events +xread +xrange +xrevrange)
CONFIGURATION
