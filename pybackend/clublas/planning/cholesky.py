"""Launches the Cholesky kernels. They see only lower triangles, which begin at column `first` of the whole matrix."""

from clublas.integers import ceil_div
from clublas.planning.gemm_tiling import copy_width
from clublas.view import View

BLOCK_ORDER = 32  # in Z it takes half of the local memory that any GPU has
TILES = {
    "s": {"tile": 64, "bk": 32, "wm": 32, "wn": 32, "stages": 3},
    "d": {"tile": 64, "bk": 32, "wm": 32, "wn": 32, "stages": 3},
    "c": {"tile": 32, "bk": 8, "wm": 16, "wn": 16, "stages": 3},
    "z": {"tile": 32, "bk": 8, "wm": 16, "wn": 16, "stages": 3},
}
WIDEST = {"s": 2048, "d": 2048, "c": 2048, "z": 2048}
GRAIN = 256


def takes_panels(a: View) -> bool:
    """Whether `factor_panel` can run: it needs tensor cores, and work-groups that wait for each other."""
    return bool(a.plan.device.tuning["gemm"][a.precision.letter]["kernel"] == "gemm_tensor")


def widest_panel(a: View) -> int:
    return WIDEST[a.precision.letter] if takes_panels(a) else BLOCK_ORDER


def grain(a: View) -> int:
    return min(GRAIN, widest_panel(a))


def factor_block(a: View, info: View, first: int) -> None:
    kernel = a.plan.device.kernel("cholesky_block", a.precision, "map", order=BLOCK_ORDER)
    a.plan.launch(kernel, 1, (a, info), (first, info.precision.size // 4))


def factor_panel(a: View, info: View, first: int) -> None:
    plan, shape = a.plan, TILES[a.precision.letter]
    tile = shape["tile"]
    variant = {"threads": 32 * tile * tile // (shape["wm"] * shape["wn"]), "by_columns": a.rs == 1}
    variant |= {"copy": copy_width(a), "mma_k": 8, "is_deep": False, "may_spill_sums": False}
    kernel = plan.device.kernel("cholesky_tiles", a.precision, "map", **variant | shape)
    tall, wide = ceil_div(a.rows, tile), ceil_div(a.cols, tile)
    views = a, info, plan.counters(2 + tall)
    plan.launch(kernel, tall * wide - wide * (wide - 1) // 2, views, (first, info.precision.size // 4))
