"""How long a read waits for the Hub, and when it gives up."""

import pytest

from runner.checkpoint import ranges
from runner.checkpoint.hub import HubSource
from runner.errors import ModelyardError
from runner.runtime.retries import seconds_to_wait


@pytest.fixture
def source(hub, write):
    hub.repos["org/model"] = write("repo/model.safetensors", b"0123456789").parent
    return HubSource("org/model", None)


@pytest.mark.parametrize("fault", ["cut", 429, 503])
def test_a_read_outlasts_nine_failures_and_twenty_five_seconds(hub, source, waits, fault):
    faults = [fault] * 9
    hub.fault = lambda name, start: faults.pop() if faults else None
    assert source.read("model.safetensors", 2, 6) == b"234567"
    assert len(waits) == 9
    assert 25 < sum(waits) < 52


@pytest.mark.parametrize(("fault", "cause"), [("cut", "the connection broke"), (503, "HTTP 503")])
def test_the_tenth_failure_names_the_file_and_the_cause(hub, source, waits, fault, cause):
    hub.fault = lambda name, start: fault
    with pytest.raises(ModelyardError, match=rf"model\.safetensors from the Hub failed 10 times: {cause}\.$"):
        source.read("model.safetensors", 2, 6)
    assert len(waits) == 9


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"RateLimit": '"resolvers";r=0;t=55'}, 56, 56),
        ({"RateLimit": '"resolvers";r=0;t=0'}, 1.6, 3.2),
        ({"RateLimit": '"resolvers";r=9;t=55'}, 1.6, 3.2),
    ],
)
def test_the_hubs_rate_limit_can_lengthen_a_wait_but_not_shorten_it(headers, least, most):
    assert least <= seconds_to_wait(5, headers, ranges.rate_limit_wait(headers)) <= most
