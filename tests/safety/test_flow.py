"""Short calls share a launch, none is held back for good, and a thread that waits stalls no other."""

import pytest

from support.programs import messages, succeed


@pytest.mark.parametrize("case", ["together", "unprompted", "past_waiters"])
def test_flow(program, faulty, case):
    done = succeed(program("flow.c"), case, env=faulty, timeout=120)
    assert (done.stdout, messages(done)) == ("done\n", [])
