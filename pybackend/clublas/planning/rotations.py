"""Launches kernels/rotations.fypp."""

from clublas.planning.vectors import WORTH_A_THREAD
from clublas.view import View


def make(operation: str, *cells: View) -> None:
    lane = cells[0].lane
    lane.launch(lane.programs.kernel("rotations", cells[0].precision, "map", operation=operation, threads=1), 1, cells)


def apply_modified(x: View, y: View, param: View) -> None:
    kernel = x.lane.programs.kernel("rotations", x.precision, "map", operation="rotm")
    share = kernel.threads if kernel.threads > 1 else WORTH_A_THREAD // x.precision.size
    x.lane.launch(kernel, -(-x.rows // share), (x, y, param), (share,))
