"""The kernels whose work-groups each finish a tile and hand it on (kernels/factor/tiles.fypp)."""

from collections.abc import Sequence

from clublas.device.kernels import Choice, Kernel
from clublas.launchers.gemm_tiling import is_aligned
from clublas.view import View


def has_tensor_cores(a: View) -> bool:
    """Such a device also lets work-groups wait for each other."""
    return bool(a.plan.device.tuning["gemm"][a.precision.letter]["kernel"] == "gemm_tensor")


def tile_kernel(template: str, operands: Sequence[View], real_depth: int, **variant: bool) -> tuple[Kernel, int]:
    """And the order of its tiles, which four warps share. Slabs of real numbers are `real_depth` deep."""
    plan, precision = operands[0].plan, operands[0].precision
    tile, depth = (32, 8) if precision.is_complex else (64, real_depth)
    shape = {"threads": 128, "tile": tile, "bk": depth, "wm": tile // 2, "wn": tile // 2, "stages": 3, "mma_k": 8}
    widths = sorted({1, 16 // precision.size})
    way = {"copy": Choice(widths, is_aligned(*operands) * (len(widths) - 1)), "is_deep": False, "may_spill_sums": False}
    return plan.device.kernel(template, precision, "map", **shape | way | variant), tile
