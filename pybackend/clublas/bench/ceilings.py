"""What the hardware can do at best, measured: arithmetic, memory and the link to the host."""

from collections.abc import Callable, Iterable

import numpy as np
import pyopencl as cl

from clublas.bench.engines import Bound, planned
from clublas.bench.measure import timed
from clublas.launchers import vectors
from clublas.memory.pinned import pinned_bytes
from clublas.plans.plan import Plan
from clublas.precision import PRECISIONS, Precision
from clublas.streams.handle import legacy
from clublas.view import View, dense

BYTES = 512 << 20


def _best(call: Bound, repeats: int = 3) -> float:
    return min(timed(call, legacy.stream.finish, repeats) for _ in range(4))


def arithmetic(precision: Precision) -> float:
    """Flops per second."""
    device, real = legacy.stream.device, precision.real
    tensor = device.has_fp64_mma
    kernel = device.kernel("peak", real, "map", tensor=tensor)
    groups, rounds = (device.units, 1 << 21) if device.has_cpu_kernels else (device.units * 8, 1 << 11)
    numbers = np.random.default_rng(0).uniform(-1, 1, 64 + groups * kernel.threads).astype(real.dtype)
    seconds = _best(planned(lambda plan: plan.launch(kernel, groups, (plan.table(real, numbers),), (rounds,))))
    each = 32 if tensor else device.vector_bytes // real.size if device.has_cpu_kernels else 1
    return 2 * 12 * each * rounds * groups * kernel.threads / seconds


def memory() -> float:
    """Bytes per second: the better of reading alone and of copying."""
    device, real = legacy.stream.device, PRECISIONS["s"]
    size = min(2 * BYTES, device.memory.limit // 8, device.memory.largest) // 4096 * 4096
    buffers = [cl.Buffer(device.context, cl.mem_flags.READ_WRITE, each) for each in (size, size, 16)]

    def seconds(operation: Callable[[View, View, View], None]) -> float:
        def planner(plan: Plan) -> None:
            operation(*(dense(plan, real, buffer, buffer.size // real.size) for buffer in buffers))

        return _best(planned(planner))

    seconds(lambda x, y, result: vectors.apply("zero", (x,)))
    copying = seconds(lambda x, y, result: vectors.apply("copy", (x, y)))
    reading = seconds(lambda x, y, result: vectors.reduce("dot", x, y, result))
    return 2 * size / min(copying, reading)


def link() -> float:
    """Bytes per second from pinned host memory."""
    stream = legacy.stream
    size = min(BYTES // 4, stream.device.memory.largest)
    host, target = pinned_bytes(stream.queue, size), cl.Buffer(stream.device.context, cl.mem_flags.READ_WRITE, size)
    host[:] = 1
    return size / _best(lambda: cl.enqueue_copy(stream.queue, target, host))


def measured(letters: Iterable[str]) -> dict[str, float]:
    return {f"flop {letter}": arithmetic(PRECISIONS[letter]) for letter in letters} | {"byte": memory(), "link": link()}
