"""What the hardware can do at best, measured: arithmetic, memory and the link to the host."""

from functools import partial

import numpy as np
import pyopencl as cl

from clublas.bench.engines import Bound
from clublas.bench.measure import timed
from clublas.planning import vectors
from clublas.precision import PRECISIONS, Precision
from clublas.runtime import session, tuning
from clublas.runtime.transfer import pinned_bytes
from clublas.view import dense

BYTES = 512 << 20


def _best(call: Bound, repeats: int = 3) -> float:
    return min(timed(call, session.current().lane.queue.finish, repeats) for _ in range(4))


def arithmetic(precision: Precision) -> float:
    """Flops per second."""
    lane, real = session.current().lane, precision.real
    programs = lane.programs
    tensor = tuning.is_sm_90(programs.device)
    kernel = programs.kernel("peak", real, "map", tensor=tensor)
    groups, rounds = (programs.units, 1 << 21) if kernel.threads == 1 else (programs.units * 8, 1 << 11)
    numbers = np.random.default_rng(0).uniform(-1, 1, 64 + groups * kernel.threads).astype(real.dtype)
    seconds = _best(partial(lane.launch, kernel, groups, (dense(lane, real, lane.constant(numbers), 1),), (rounds,)))
    each = 32 if tensor else programs.vector_bytes // real.size if kernel.threads == 1 else 1
    return 2 * 12 * each * rounds * groups * kernel.threads / seconds


def memory() -> float:
    """Bytes per second: the better of reading alone and of copying."""
    current, real = session.current(), PRECISIONS["s"]
    lane = current.lane
    size = min(2 * BYTES, lane.memory.limit // 8, lane.memory.largest) // 4096 * 4096
    x, y = (dense(lane, real, cl.Buffer(lane.programs.context, cl.mem_flags.READ_WRITE, size), size // 4) for _ in "xy")
    vectors.apply("zero", (x,))
    copying = _best(partial(vectors.apply, "copy", (x, y)))
    reading = _best(partial(vectors.reduce, "dot", x, y, dense(lane, real, current.result, 1)))
    return 2 * size / min(copying, reading)


def link() -> float:
    """Bytes per second from pinned host memory."""
    lane = session.current().lane
    size = min(BYTES // 4, lane.memory.largest)
    host, target = pinned_bytes(lane.queue, size), cl.Buffer(lane.programs.context, cl.mem_flags.READ_WRITE, size)
    host[:] = 1
    return size / _best(lambda: cl.enqueue_copy(lane.queue, target, host))
