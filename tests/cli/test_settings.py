import pytest

from pipeline.settings import load_settings
from schemas.diagnostic import InputError


@pytest.mark.parametrize(
    "flags",
    [
        {"redis_url": "redis://eni:hush/x@127.0.0.1:6379/0"},
        {"gateway_url": "http://eni:hush@127.0.0.1:abc"},
        {"vllm_url": "http://127.0.0.1:1, http://eni:hush@127.0.0.1:99999"},
    ],
)
def test_a_url_with_a_bad_port_is_refused_without_showing_its_password(flags):
    with pytest.raises(InputError, match="check its port") as caught:
        load_settings(**flags)
    assert "hush" not in str(caught.value)
