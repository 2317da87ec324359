import pytest

from pipeline.blocks import Blocks
from pipeline.routing import Block
from pipeline.settings import Settings
from schemas.messages import Intent


@pytest.fixture(scope="session")
def ferry_requests(ferry_inventory, ferry_policies):
    """Real requests, of several lengths and grammars."""
    blocks = Blocks(Settings(inventory=ferry_inventory))
    texts = [*ferry_policies, "Block telnet", "Good morning, how is the weather at sea?"]
    grounded = blocks.load(Block.RETRIEVAL)([Intent(id="1", text=text) for text in texts])
    return [request for prompt in blocks.load(Block.PROMPTING)(grounded) for request in prompt.requests]
