"""Launches the kernels that reduce a Hermitian matrix to tridiagonal form (kernels/eigen/reduce_*.fypp)."""

from typing import NamedTuple

from clublas.device.device import Device
from clublas.device.tuning import Parameters
from clublas.integers import ceil_div, greater, lesser, rounded
from clublas.launchers import vectors
from clublas.plans.nested import repeated
from clublas.plans.scratch import Scratch, bytes_of
from clublas.precision import Precision, record
from clublas.view import View

WIDTH = 32  # columns of a panel
MARGIN = 160  # zero rows and columns beyond the matrix: a strip's, and enough to keep columns off one memory channel
PATIENCE = 1 << 18  # looks at the roll: about a tenth of a second on an H100
WORTH_A_CORE = 1 << 17  # cells, on a CPU
FEWEST_RESIDENT_COLUMNS = 5  # of a work-group
FLAG = record(4)
FLAGS_APART = 32  # words from one panel's roll and barrier to the next one's


class Reduction(NamedTuple):
    """A = Q T Q^H, in workspace. Reflectors replace the lower triangle of `a`, below its subdiagonal."""

    a: View
    d: View
    e: View
    tau: View
    vw: View  # [V W V], of the latest panel
    sums: View
    flags: View  # zeros: the matrix's scale, and then each launch's
    mailbox: View  # zeros

    def after(self, done: int) -> "Reduction":
        """What is left once so many columns are reduced."""
        n, at = self.a.rows - done, done // WIDTH * FLAGS_APART
        d, e, tau = (it.row_range(done, it.rows - done) for it in (self.d, self.e, self.tau))
        return self._replace(a=self.a.block(done, done, n, n), d=d, e=e, tau=tau, flags=self.flags.row_range(at, 1))

    @property
    def padded(self) -> View:
        return self.a._replace(rows=self.a.cs, cols=self.a.cs, kl=self.a.cs)


def _panel(device: Device, precision: Precision) -> Parameters:
    return device.tuning["reduce_panel"][precision.letter]


def _strip(parameters: Parameters) -> int:
    return int(parameters["threads"] // parameters["lanes"] * parameters["cols"])


def resident_order(device: Device, precision: Precision) -> int:
    """The highest that `reduce_resident` takes."""
    parameters = device.tuning["reduce_resident"][precision.letter]
    return int(parameters["order"] and min(parameters["order"], parameters["columns"] * device.units))


def _arrays(device: Device, precision: Precision, n: int) -> list[tuple[Precision, int, int]]:
    """The fields of a Reduction."""
    ld, parameters = rounded(n, WIDTH) + MARGIN, _panel(device, precision)
    strips, workers = ceil_div(n, _strip(parameters)), device.units * parameters["groups_per_unit"]
    sums = (1 + strips) * ld + (workers + strips) * _strip(parameters) + workers + 2 * WIDTH + 3
    return [
        (precision, ld, ld),
        (precision.real, n, 1),
        (precision.real, n, 1),
        (precision, n, 1),
        (precision, ld, 3 * WIDTH),
        (precision, sums, 1),
        (FLAG, (ceil_div(n, WIDTH) + 2) * FLAGS_APART, 1),
        (record(2 * precision.real.size), 4 * resident_order(device, precision), 1),
    ]


def workspace_bytes(device: Device, precision: Precision, n: int) -> int:
    return sum(bytes_of(*array) for array in _arrays(device, precision, n))


def begin(scratch: Scratch, precision: Precision, n: int) -> Reduction:
    a, d, e, tau, vw, sums, flags, mailbox = (
        scratch.take(*array) for array in _arrays(scratch.free.plan.device, precision, n)
    )
    start = flags.offset * FLAG.size
    vectors.clear(flags._replace(rows=(scratch.free.offset - start) // FLAG.size), start)
    lower = a._replace(rows=n, cols=n, ku=0)
    return Reduction(lower, d, e.row_range(0, n - 1), tau.row_range(0, n - 1), vw, sums, flags, mailbox)


def _launch_phases(first: int, last: int, workers: int, rest: Reduction) -> None:
    a, d, e, tau, vw, sums, flags, _ = rest
    kernel = a.plan.device.kernel("reduce_panel", a.precision, "reduce_panel", width=WIDTH)
    views = a, vw, sums, d, e, tau, flags.row_range(FLAGS_APART, 2)
    a.plan.launch(kernel, workers, views, (first, last, workers, PATIENCE))


@repeated
def _launch_each_phase(phase: int, workers: int, rest: Reduction) -> None:
    _launch_phases(phase, phase, workers, rest)


def reduce_panel(rest: Reduction) -> None:
    """Of up to WIDTH columns, but for the matrix's last."""
    device, n, parameters = rest.a.plan.device, rest.a.rows, _panel(rest.a.plan.device, rest.a.precision)
    wanted = n * n // WORTH_A_CORE if device.has_cpu_kernels else ceil_div(n, parameters["rows_per_group"])
    workers, last = greater(1, lesser(wanted, device.units * parameters["groups_per_unit"])), 2 * lesser(WIDTH, n - 1)
    if device.groups_run_together or workers == 1:
        _launch_phases(0, last, workers, rest)
    else:
        _launch_each_phase(last + 1, workers, rest)


def reduce_resident(rest: Reduction) -> None:
    """Of all the columns."""
    a, d, e, tau, _, _, flags, mailbox = rest
    device = a.plan.device
    way = {} if device.has_warps else {"threads": 16}  # each of the stand-in's work-items is a warp
    kernel = device.kernel(
        "reduce_resident", a.precision, "reduce_resident", order=resident_order(device, a.precision), **way
    )
    groups = lesser(device.units, ceil_div(a.rows, FEWEST_RESIDENT_COLUMNS))
    a.plan.launch(kernel, groups, (a, d, e, tau, mailbox, flags.row_range(FLAGS_APART, 1)), (PATIENCE,))
