"""`eni submit`: `eni translate`, by way of the service."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any
from uuid import uuid4

import click

from schemas.diagnostic import Diagnostic, InputError
from schemas.messages import Intent, Translation
from schemas.submissions import Submission
from workers.cli.intent_files import read_input
from workers.cli.job import job_options, read_job
from workers.cli.options import inventory_option
from workers.cli.service import connected


@click.command()
@job_options
@click.option("--policy", is_flag=True, help="The text is policy, not English. It is checked and read back.")
@click.option("--urgent", is_flag=True, help="Go ahead of what isn't urgent.")
@click.option("--source", help="Publish under this name, so that sending an id again is a repeat. [default: a new one]")
@click.option("--url", help="A gateway to go through, with ENI_API_KEY, in place of Redis. [default: ENI_GATEWAY_URL]")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=120,
    show_default=True,
    help="Seconds to wait for each translation.",
)
@inventory_option
def submit(
    policy: bool, urgent: bool, source: str | None, url: str | None, timeout: float, inventory: Path | None, **rest: Any
) -> None:
    """Publish intents to the service, and wait for their policies.

    Output and exit codes are those of `eni translate`. The service translates with its own inventory, and --to uses
    that too unless one is given here.
    """
    from pipeline.language.inventory import load_inventory
    from pipeline.language.names import Names
    from pipeline.settings import load_settings
    from schemas.inventory import Inventory
    from workers.client import Client
    from workers.ledger.inventories import current_names
    from workers.publisher import Publisher

    if isnan(timeout):
        raise click.BadParameter("nan is not a number of seconds.", param_hint="--timeout")
    if policy and rest["file"] and rest["text"] is None:
        # A policy file is one submission, not one a line.
        rest |= {"file": None, "text": read_input(rest["file"])}
    job = read_job(**rest)
    settings = load_settings(inventory=inventory, gateway_url=url)
    own_names = Names(load_inventory(settings.inventory)) if settings.inventory or not job.target else None
    with ExitStack() as stack:
        service: Client | Publisher
        if settings.gateway_url:
            service = client = stack.enter_context(Client(settings.gateway_url.strip(), settings.api_key, patience=0))
            # A wrong address is reported at once. After that, an outage or a full backlog is waited out.
            client.state()
            client.patience = timeout
            names = own_names or Names(client.call(Inventory, "/v1/inventory"))
        else:
            ledger = stack.enter_context(connected())
            service, names = Publisher(ledger), own_names or current_names(ledger)[1]
        shared = {"source": source or f"submit-{uuid4().hex}", "urgent": urgent}
        translate = partial(
            _translate, partial(service.translate, timeout=timeout), "policy" if policy else "text", shared
        )
        try:
            sys.exit(0 if job.run(translate, names) else 1)
        except TimeoutError as error:
            hint = "Is `eni serve` running on this Redis? What was published stays queued. --timeout waits longer."
            raise InputError(Diagnostic(code="no-answer", message=str(error), hint=hint)) from None


def _translate(
    send: Callable[[Iterable[Submission]], Iterator[Translation]],
    field: str,
    shared: dict[str, object],
    intents: Iterable[Intent],
) -> Iterator[Translation]:
    """An intent that the service would refuse is rejected here, in its place among the rest."""
    from workers.client import refused
    from workers.ledger.admission import RefusalError, read_submission

    items: list[Submission | Translation] = []
    for intent in intents:
        fields = {"id": intent.id, field: intent.text, "answers": intent.answers, "strategy": intent.strategy}
        try:
            items.append(read_submission({**fields, **shared}))
        except RefusalError as refusal:
            items.append(refused(intent.id, intent.text, str(refusal)))
    results = send(item for item in items if isinstance(item, Submission))
    return (next(results) if isinstance(item, Submission) else item for item in items)
