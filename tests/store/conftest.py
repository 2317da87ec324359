"""The store behind a real gateway on real Redis. Of the keys, ann and bo submit, cy approves and di is the admin."""

import shutil

import pytest

from tests.service.conftest import as_, configure, events, gateway, key_of, simulated_engine, worker  # noqa: F401
from workers.store_client import StoreClient


class Desk:
    """Each person's client, and the steps that most tests take on the way to their point."""

    def __init__(self, http):
        self.http, self.url = http, str(http.base_url)
        self.ann, self.bo, self.cy, self.di = (StoreClient(self.url, key_of(n), 0) for n in ("ann", "bo", "cy", "di"))

    def approve(self, review, by=None):
        return (by or self.cy).approve(review.proposal.number, review.preview.plan_id)

    def enact(self, policy=None, **change):
        return self.approve(self.di.propose(policy=policy, **change))

    def rules(self, status="active"):
        return sorted(rule.text for rule in self.ann.rules(status))


@pytest.fixture
def inventory_file(ferry_inventory, tmp_path):
    return shutil.copy(ferry_inventory, tmp_path / "ferry.yaml")


@pytest.fixture
def open_desk(gateway, inventory_file):  # noqa: F811
    return lambda workers=False, keys=True, **settings: Desk(
        gateway(workers, keys, inventory=inventory_file, **settings)
    )


@pytest.fixture
def desk(open_desk):
    return open_desk()


@pytest.fixture
def refusal():
    """Calls something that has to be refused, and gives the status, the code and all that was said."""
    from workers.client import GatewayError

    def call(function, *arguments, **keywords):
        with pytest.raises(GatewayError) as caught:
            function(*arguments, **keywords)
        return caught.value.status, caught.value.diagnostics[0].code, str(caught.value)

    return call
