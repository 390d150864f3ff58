"""Runs a card's own kernel and the portable ones on the same data, and compares (device/self_check.py)."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clublas.core.faults import Fault
from clublas.device import process, tuning
from clublas.device.compiler import Compiler, DoesNotBuild
from clublas.device.device import Device
from clublas.device.kernels import Kernels
from clublas.device.self_check import FailsCheck, SelfCheck
from clublas.errors import Failure
from clublas.operations.blas import level1, level2, level3
from clublas.operations.lapack import cholesky, eigen, lu, qr
from clublas.plans.plan import Plan
from clublas.precision import Precision, record
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream
from clublas.view import HERMITIAN, View, dense

TOLERANCE = 2000  # roundings of an operand's largest element. All of the problems are well conditioned
ORDER, TALL, NARROW = 200, 700, 70  # several work-groups, and edges


class Operands:
    """Random ones, which are the same each time."""

    def __init__(self, plan: Plan, precision: Precision) -> None:
        self.plan, self.precision, self._random = plan, precision, np.random.default_rng(0)
        self._made: list[tuple[NDArray[Any], cl.Buffer]] = []

    def holding(self, values: NDArray[Any], precision: Precision) -> View:
        cells = np.ascontiguousarray(values.T, precision.dtype)
        self._made.append((cells, self.plan.device.memory.holding(cells)))
        return dense(self.plan, precision, self._made[-1][1], *values.shape)

    def values(self, rows: int, cols: int) -> NDArray[Any]:
        real, imaginary = self._random.uniform(-1, 1, (2, rows, cols))
        return np.asarray(real + 1j * imaginary if self.precision.is_complex else real)

    def matrix(self, rows: int, cols: int = 1) -> View:
        return self.holding(self.values(rows, cols), self.precision)

    def dominant(self, rows: int, cols: int, is_shuffled: bool = False) -> View:
        """With one element in each column that is clearly its pivot."""
        large = self._random.permutation(np.eye(rows, cols)) if is_shuffled else np.eye(rows, cols)
        return self.holding(self.values(rows, cols) + 4 * rows**0.5 * large, self.precision)

    def triangle(self) -> View:
        return self.dominant(ORDER, ORDER)._replace(ku=0)

    def integers(self, count: int = 1) -> View:
        self._made.append((cells := np.zeros(count, np.int32), self.plan.device.memory.holding(cells)))
        return dense(self.plan, record(4), self._made[-1][1], count)

    def fetched(self) -> list[NDArray[Any]]:
        for cells, buffer in self._made:
            cl.enqueue_copy(self.plan.stream.queue, cells, buffer)
        return [cells for cells, _ in self._made]


def _products(make: Operands) -> None:
    """With each tile in turn."""
    entry = make.plan.device.tuning["gemm"][make.precision.letter]
    tiles = entry["tiles"]
    for index in range(4):
        entry["tiles"] = [tiles[index % len(tiles)]]
        a, b = make.matrix(ORDER, ORDER), make.matrix(ORDER, ORDER)
        level3.gemm(1, a.adjoint if index % 2 else a, b.T if index // 2 else b, 1, make.matrix(ORDER, ORDER))


def _small_products(make: Operands) -> None:
    for n in 7, 15, 30:
        a, b, c = (make.matrix(n, 3 * n)._replace(cols=n, stride=n * n, batch=3) for _ in "abc")
        level3.gemm(1, a, b, 1, c)


def _modular_product(make: Operands) -> None:
    """Deep enough to go round the stages, and with several tiles for a work-group. The guard must refuse the second."""
    device = make.plan.device
    device.gemm_way, device.units = "modular" if device.self_check else "native", min(4, device.units)
    for grades in np.ones(TALL), 2.0 ** (np.arange(TALL) % 81 - 40):
        a = make.holding(make.values(300, TALL) * grades, make.precision)
        b = make.holding(make.values(TALL, ORDER) / grades[:, None], make.precision)
        level3.gemm(1, a, b, 1, make.matrix(300, ORDER))


def _eigenvalues(make: Operands) -> None:
    values = make.holding(np.zeros((ORDER, 1)), make.precision.real)
    eigen.heev(make.matrix(ORDER, ORDER)._replace(ku=0, flags=HERMITIAN), values, None, make.integers())


def _eigenvalues_by_panels(make: Operands) -> None:
    make.plan.device.tuning["reduce_resident"][make.precision.letter]["order"] = 0
    _eigenvalues(make)


def _sum_of_squares(make: Operands) -> None:
    x = make.matrix(1 << 16)
    level1.dotc(x, x._replace(), make.matrix(1))  # the same view twice would mean one operand


TRIALS: dict[str, Callable[[Operands], None]] = {
    "gemm_tensor": _products,
    "gemm_warp": _small_products,
    "cholesky_tiles": lambda make: cholesky.potrf(make.triangle(), make.integers()),
    "solve_tiles": lambda make: level3.trsm(True, 1, make.triangle(), make.matrix(ORDER, NARROW)),
    "lu_panel": lambda make: lu.getrf(make.dominant(TALL, NARROW, True), make.integers(NARROW), make.integers()),
    "qr_gpu": lambda make: qr.geqrf(make.dominant(TALL, NARROW), make.matrix(NARROW)),
    "solve_gpu": lambda make: level2.trsv(make.triangle(), make.matrix(ORDER)),
    "reduce": _sum_of_squares,
    "reduce_resident": _eigenvalues,
    "reduce_panel": _eigenvalues_by_panels,
    "modular_multiply": _modular_product,
}


def _results(device: Device, template: str, precision: Precision) -> list[NDArray[Any]]:
    device.gemm_way, device.is_profiled, stream = "native", False, Stream(device)
    stream.replays = False
    with closing(Plan(Handle(stream))) as plan:
        TRIALS[template](make := Operands(plan, precision))
        plan.run()
        plan.conclude(must_finish=True)
        return make.fetched()


def _agree(ours: NDArray[Any], portable: NDArray[Any]) -> bool:
    if ours.dtype.kind == "i":
        return np.array_equal(ours, portable)
    with np.errstate(all="ignore"):
        return bool(np.abs(ours - portable).max() <= TOLERANCE * np.finfo(ours.dtype).eps * np.abs(portable).max())


def run(check: SelfCheck, precision: Precision, compiler: Compiler) -> bool:
    """In a context of its own, which a faulty kernel may end."""
    template = check.on_trial[-1]
    try:
        with process.starting_driver():
            context = cl.Context([check.device])
        own, portable = (Device(context, check.device, None, it) for it in (check.parameters(), tuning.built_in("gpu")))
        own.self_check = check
        own.kernels = portable.kernels = Kernels(compiler.for_context(context))
        return all(map(_agree, *(_results(device, template, precision) for device in (own, portable))))
    except DoesNotBuild:
        raise
    except (Failure, Fault, cl.Error) as error:
        raise FailsCheck(template, check.device.name.strip(), str(error)) from error
