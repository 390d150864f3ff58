"""Launches kernels/vector/rotations.fypp."""

from clublas.integers import ceil_div
from clublas.launchers.vectors import WORTH_A_THREAD
from clublas.view import View


def make(operation: str, *cells: View) -> None:
    plan = cells[0].plan
    plan.launch(plan.device.kernel("rotations", cells[0].precision, "map", operation=operation, threads=1), 1, cells)


def apply_modified(x: View, y: View, param: View) -> None:
    kernel = x.plan.device.kernel("rotations", x.precision, "map", operation="rotm")
    share = kernel.threads if kernel.threads > 1 else WORTH_A_THREAD // x.precision.size
    x.plan.launch(kernel, ceil_div(x.rows, share), (x, y, param), (share,))
