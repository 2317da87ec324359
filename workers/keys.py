"""Every Redis key that the service uses. The ledger's scripts get them from here too, as the table `K`.

A NAME is `SOURCE:ID:GENERATION`, percent-encoded. With the default prefix, each key starts with `eni:`.

    intents                stream   what publishers add; intake reads it in the group `intake`
    events                 stream   CloudEvents in the field `event`; each durable subscriber is a group
    intent:SOURCE:ID       hash     its text's digest, its latest generation, and each submission's generation
    translation:NAME       hash     the ticket, the pins, then the message in hand or the outcome
    open                   zset     unfinished NAMEs, by arrival. Each is also in exactly one of the next three.
    ready:BLOCK            zset     NAMEs that wait for a block, urgent ones first and then by arrival
    leases                 zset     NAMEs that a worker is running, by deadline
    deferred               zset     NAMEs put aside, by when they are ready again
    holding:WORKER         set      the NAMEs that one worker has leased
    finished               zset     NAMEs by time of finishing
    status:STATUS          zset     the same, for latest generations only. `status:failed` is the dead-letter list.
    workers                zset     live workers, by deadline
    current                hash     the inventory, knowledge, template and model that new translations are pinned to
    inventory:VERSION      string   an inventory, as JSON
    inventory-keeper       string   there while an intake watches an inventory file
    superseded             zset     inventory versions, by when they stopped being current
    knowledge:VERSION      string   the passages, examples and aliases of the site's files, as JSON
    old-knowledge          zset     those versions, by when they stopped being current
    lessons                stream   each lesson that was taught, and the id of each that was forgotten
    last-lessons           hash     by lesson, its latest entry that retention has seen, and `seen`, the last of all
    counts                 hash     the counters behind the metrics
    signs                  list     for each of the latest intents, whether it was accepted and had unknown words
    sweeper                hash     what one sweep tells the next
    relay:GROUP            string   the lock of the one process that delivers to a subscriber
    celery:eni.BLOCK       list     Celery's queue: a task for each NAME in `ready:BLOCK`

The policy store's keys are never past retention. A translation that has been proposed has the field `proposal`.

    store                  hash     the stored format, and the number and id of the version in force
    store:steps            list     what each version adds and removes. Only ever added to.
    store:history          list     who asked for each version, in what words, and who approved it. The same.
    store:inventories      hash     each inventory that a version pins, as JSON
    store:last-proposal    string   the highest number so far
    store:proposal:NUMBER  hash     a proposal, and its change
    store:proposals:STATUS zset     numbers, by when they got that status
    store:repeats          hash     the number of each open proposal, by the digest of its submitter and change
    store:upload:DIGEST    string   a piece of a large change. It expires.
"""

from urllib.parse import quote, unquote

INTAKE_GROUP = "intake"


class Keys:
    """An attribute that ends in a colon is the start of many keys."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.intents = f"{prefix}:intents"
        self.events = f"{prefix}:events"
        self.intent = f"{prefix}:intent:"
        self.translation = f"{prefix}:translation:"
        self.open = f"{prefix}:open"
        self.ready = f"{prefix}:ready:"
        self.leases = f"{prefix}:leases"
        self.deferred = f"{prefix}:deferred"
        self.holding = f"{prefix}:holding:"
        self.finished = f"{prefix}:finished"
        self.status = f"{prefix}:status:"
        self.workers = f"{prefix}:workers"
        self.current = f"{prefix}:current"
        self.inventory = f"{prefix}:inventory:"
        self.inventory_keeper = f"{prefix}:inventory-keeper"
        self.superseded = f"{prefix}:superseded"
        self.knowledge = f"{prefix}:knowledge:"
        self.old_knowledge = f"{prefix}:old-knowledge"
        self.lessons = f"{prefix}:lessons"
        self.last_lessons = f"{prefix}:last-lessons"
        self.counts = f"{prefix}:counts"
        self.signs = f"{prefix}:signs"
        self.sweeper = f"{prefix}:sweeper"
        self.relay = f"{prefix}:relay:"
        self.celery = f"{prefix}:celery:"
        self.store = f"{prefix}:store"
        self.steps = f"{prefix}:store:steps"
        self.history = f"{prefix}:store:history"
        self.pinned = f"{prefix}:store:inventories"
        self.last_proposal = f"{prefix}:store:last-proposal"
        self.proposal = f"{prefix}:store:proposal:"
        self.proposals = f"{prefix}:store:proposals:"
        self.repeats = f"{prefix}:store:repeats"
        self.upload = f"{prefix}:store:upload:"


def intent_name(source: str, intent_id: str) -> str:
    return f"{quote(source)}:{quote(intent_id)}"


def translation_name(source: str, intent_id: str, generation: int) -> str:
    return f"{intent_name(source, intent_id)}:{generation}"


def split_name(name: str) -> tuple[str, str, int]:
    source, intent_id, generation = name.split(":")
    return unquote(source), unquote(intent_id), int(generation)
