"""What routes work with. A route asks for it as `Service`."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from pipeline.language.names import Names
from workers.gateway.feed import Feed
from workers.ledger.admission import Admission
from workers.ledger.inventories import current_names
from workers.ledger.scripts import Ledger
from workers.store.store import Store


@dataclass(frozen=True)
class Context:
    ledger: Ledger
    admission: Admission
    feed: Feed
    store: Store

    def names(self) -> tuple[str, Names]:
        """The inventory that an intent submitted now would get, and its version."""
        self.admission.refresh_inventory()
        return current_names(self.ledger)


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Service = Annotated[Context, Depends(_context)]
