"""On a new machine a program would wait for one kernel after another. So idle cores build the commonest meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from weakref import WeakKeyDictionary

from clublas.api.rehearsal import Rehearsal
from clublas.device.device import Device
from clublas.errors import Failure
from clublas.launchers import bytes_on_device
from clublas.operations.blas import level1, level2, level3
from clublas.operations.lapack import cholesky
from clublas.plans.plan import Plan
from clublas.precision import Precision, record
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream
from clublas.view import dense

_foreseen: WeakKeyDictionary[Device, set[Precision]] = WeakKeyDictionary()


def _common_calls(plan: Plan, precision: Precision) -> Iterator[Callable[[], None]]:
    """Commonest first. Their operands have no memory."""
    matrix, lines = partial(dense, plan, precision, None), bytes_on_device.Lines(None, 0, 0)
    yield partial(bytes_on_device.fill, plan, lines, 1024, 1, 0)
    yield partial(level1.axpy, 2, matrix(100), matrix(100))
    yield from (partial(bytes_on_device.copy, plan, lines, lines, width, 1) for width in (1024, 1000))
    for square in matrix(100, 100), matrix(1000, 1000):
        for a, b in (square, square), (square, square.T), (square.T, square):
            yield partial(level3.gemm, 2, a, b, 1, square)
        yield partial(level3.trsm, True, 1, square._replace(ku=0), square)
        yield partial(cholesky.potrf, square._replace(ku=0), dense(plan, record(4), None, 1))
    yield partial(level3.gemm, 2, matrix(100, 10_000), matrix(10_000, 100), 1, matrix(100, 100))
    yield partial(level1.axpy, 2, matrix(1 << 20), matrix(1 << 20))
    yield from (partial(level2.gemv, 2, a, matrix(1000), 1, matrix(1000)) for a in (square, square.T))


def expect(stream: Stream, precision: Precision) -> None:
    """Once for each precision."""
    device, foreseen = stream.device, _foreseen.setdefault(stream.device, set())
    if precision in foreseen or (precision.is_double and not device.has_fp64):
        return
    foreseen.add(precision)
    rehearsal, recipes = Rehearsal(stream), []
    with closing(Plan(Handle(rehearsal))) as plan, suppress(Failure):
        for call in _common_calls(plan, precision):
            call()
            plan.run()
            plan.conclude(must_finish=False)
            recipes += rehearsal.recipes()
            rehearsal.unbuilt.clear()
    device.kernels.compiler.expect(recipes)
