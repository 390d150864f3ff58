"""What clublas adds to the driver's launch: a 256-element saxpy, queued, beside pyopencl's call of such a kernel."""

import statistics
import warnings
from functools import partial

import numpy as np
import pyopencl as cl

from clublas.bench.engines import Bound, Engine
from clublas.bench.measure import timed
from clublas.errors import Failure, Status
from clublas.runtime import session

BARE = "a bare pyopencl launch"
SOURCE = "kernel void f(float a, global float *x, global float *y) { int i = get_global_id(0); y[i] += a * x[i]; }"
LENGTH, CALLS, ROUNDS = 256, 1000, 9


def _bare_launch(x: cl.Buffer, y: cl.Buffer) -> Bound:
    lane = session.current().lane
    with warnings.catch_warnings(action="ignore"):
        kernel = cl.Kernel(cl.Program(lane.programs.context, SOURCE).build(), "f")
    kernel.set_scalar_arg_dtypes([np.dtype(np.float32), None, None])
    return partial(kernel, lane.queue, (LENGTH,), None, 0.5, x, y)


def seconds(ours: Engine) -> dict[str, float]:
    """Per call, the median of rounds that take turns."""
    lane, alphas = session.current().lane, [2 + index % 7 for index in range(CALLS)]
    values = np.random.default_rng(0).integers(-9, 10, LENGTH).astype(np.float32)  # whole, so that sums are exact
    x, y = ours.put(values), ours.put(0 * values)
    ours.bind("saxpy", LENGTH, -1, x, 1, y, 1)()  # the call that is planned; the others differ from it in alpha
    loops = {
        BARE: [_bare_launch(lane.constant(values), lane.constant(values))] * CALLS,
        "the same call again": [ours.bind("saxpy", LENGTH, -1, x, 1, y, 1)] * CALLS,
        "with a new alpha": [ours.bind("saxpy", LENGTH, alpha, x, 1, y, 1) for alpha in alphas],
    }

    def run(calls: list[Bound]) -> None:
        for call in calls:
            call()

    rounds = [[timed(partial(run, calls), lane.queue.finish, 1) for calls in loops.values()] for _ in range(ROUNDS)]
    got = ours.get(y, 0, LENGTH, "float32")
    for pointer in (x, y):
        ours.free(pointer)
    if not np.array_equal(got, (ROUNDS * (sum(alphas) - CALLS) - 1) * values):
        raise Failure(Status.INTERNAL_ERROR, "the small saxpy gave a wrong result; please report it")
    return {name: statistics.median(times) / CALLS for name, *times in zip(loops, *rounds, strict=True)}
