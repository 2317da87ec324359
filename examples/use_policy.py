"""Puts questions to the module that `make demo` compiles from intents.txt."""

from datetime import UTC, datetime

import network_policy

TUESDAY = datetime(2031, 6, 3, 10, tzinfo=UTC)
SUNDAY = datetime(2031, 6, 8, 10, tzinfo=UTC)
PASSENGER, PURSER, FARE_SERVER, MANIFEST_DB = "10.70.4.2", "10.71.2.9", "10.73.0.10", "10.73.0.20"

for question, connection in {
    "SSH from a passenger to the fare server": (PASSENGER, FARE_SERVER, "tcp", 22, TUESDAY),
    "HTTPS from a purser to the manifest on a Tuesday": (PURSER, MANIFEST_DB, "tcp", 443, TUESDAY),
    "The same on a Sunday": (PURSER, MANIFEST_DB, "tcp", 443, SUNDAY),
}.items():
    print(f"{question}: {network_policy.decide(*connection).action or 'no rule'}")

for bucket in network_policy.treatment("198.51.100.7", PASSENGER, "tcp", 443, TUESDAY).limits:
    print(f"A download to {bucket.host}: at most {bucket.rule.bps:,} bits a second")

for goal in network_policy.check_goals({"turnstiles": {"latency": 55}}, TUESDAY):
    print(f"55 ms of latency at the {goal.subject}: goal {'met' if goal.met else 'missed'}")

reactor = network_policy.Reactor(lambda action: print(f"The fare server is down: {action.verb} {action.subject}"))
reactor.observe({"fare-server": {"up": False}}, TUESDAY)
