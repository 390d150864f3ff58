"""What a stream is like after the driver has refused a launch in the middle of a plan."""

import numpy as np
import pyopencl as cl
import pytest

from clublas.core.commands import Once
from clublas.core.faults import Fault
from clublas.launchers import vectors
from clublas.plans.plan import Plan
from clublas.precision import PRECISIONS
from clublas.streams.handle import Handle
from clublas.view import dense
from support.libraries import kinds, new_stream

N, ROUNDS = 1 << 20, 100  # too long for a list, and enough that a wait which misses them is over first


def add_to_itself(plan, buffer):
    x = dense(plan, PRECISIONS["d"], buffer, N)
    vectors.apply("axpy", (x, x), (1,))


def spoil(plan):
    """The last launch gets more arguments than its kernel has."""
    last = plan.commands.pop()
    plan.commands.append(last._replace(buffer_count=last.buffer_count + 1, rest=[None, *last.rest]))


def content(stream, buffer):
    stream.finish()
    cl.enqueue_copy(stream.queue, found := np.empty(N), buffer)
    return set(found)


@pytest.mark.parametrize("fails_aside", [True, False])
def test_a_wait_covers_launches_that_were_aside(fails_aside):
    stream = new_stream(kinds()[0], transfer={"overlaps": True})
    buffer = stream.device.memory.holding(np.ones(N))
    add_to_itself(plan := Plan(Handle(stream)), buffer)
    plan.run()
    with plan.aside():
        for _ in range(ROUNDS + fails_aside):
            add_to_itself(plan, buffer)
        if fails_aside:
            spoil(plan)
    if not fails_aside:
        add_to_itself(plan, buffer)
        spoil(plan)
    plan.join()
    with pytest.raises(Fault):
        plan.run()
    assert content(stream, buffer) == {2.0 ** (1 + ROUNDS)}


def test_a_launch_that_was_refused_is_no_repeat():
    stream = new_stream(kinds()[0])
    buffer = stream.device.memory.holding(np.ones(N))
    for _ in range(2):
        add_to_itself(plan := Plan(Handle(stream)), buffer)
        spoil(plan)
        plan.commands.append(Once(*plan.commands.pop()))
        with pytest.raises(Fault):
            plan.run()
