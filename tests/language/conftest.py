from pathlib import Path

import pytest

from pipeline.language.inventory import load_inventory
from pipeline.language.names import Names


@pytest.fixture(scope="session")
def names():
    return Names(load_inventory(Path(__file__).with_name("inventory.yaml")))
