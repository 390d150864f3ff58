"""Launches the Cholesky kernels. They see only lower triangles, which begin at column `first` of the whole matrix."""

from clublas.integers import ceil_div, greater, is_less
from clublas.launchers.factor_tiles import tile_kernel
from clublas.view import View

BLOCK_ORDER = 32  # in Z it takes half of the local memory that any GPU has
WIDEST, GRAIN = 2048, 256  # columns of a panel; wider ones are cut where GEMM's tiles come out whole


def goes_by_tiles(a: View) -> bool:
    return a.plan.device.has_fp64_mma and a.batch == 1


def panel_width(a: View) -> int:
    """Of `solve_panel`; 0 where that is not the way."""
    if goes_by_tiles(a) or a.batch != 1:
        return 0
    return int(a.plan.device.tuning["cholesky"][a.precision.letter]["width"])


def widest_panel(a: View) -> int:
    """A real matrix of twice the width still waits for its diagonal more than for its products."""
    if not goes_by_tiles(a):
        return panel_width(a) or BLOCK_ORDER
    return WIDEST if a.precision.is_complex else WIDEST + WIDEST * is_less(a.rows, 2 * WIDEST + 1)


def grain(a: View) -> int:
    return GRAIN if goes_by_tiles(a) else widest_panel(a)


def solve_panel(a: View, info: View, first: int) -> None:
    """It sets INFO, but leaves the diagonal block unfactored."""
    kernel = a.plan.device.kernel("cholesky_panel", a.precision, "cholesky")
    groups = greater(1, ceil_div(a.rows - a.cols, kernel.threads - panel_width(a)))
    a.plan.launch(kernel, groups, (a, info), (first, info.precision.size // 4, 0))


def finish_panels(a: View) -> None:
    """Factors all the diagonal blocks that `solve_panel` has left."""
    kernel = a.plan.device.kernel("cholesky_panel", a.precision, "cholesky")
    a.plan.launch(kernel, ceil_div(a.cols, panel_width(a)), (a, a.unused), (0, 0, 1))


def factor_block(a: View, info: View, first: int) -> None:
    kernel = a.plan.device.kernel("cholesky_block", a.precision, "map", order=BLOCK_ORDER)
    a.plan.launch(kernel, a.batch, (a, info), (first, info.precision.size // 4))


def factor_panel(a: View, info: View, first: int) -> None:
    """It needs tensor cores."""
    kernel, tile = tile_kernel("cholesky_tiles", a, real_depth=32, by_columns=a.rs == 1)
    tall, wide = ceil_div(a.rows, tile), ceil_div(a.cols, tile)
    views = a, info, a.plan.counters(2 + tall)
    a.plan.launch(kernel, tall * wide - wide * (wide - 1) // 2, views, (first, info.precision.size // 4))
