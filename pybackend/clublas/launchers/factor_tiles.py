"""The kernels whose work-groups each finish a tile and hand it on (kernels/factor/tiles.fypp)."""

from typing import Any

from clublas.device.kernels import Kernel
from clublas.view import View


def tile_kernel(template: str, a: View, real_depth: int, **variant: Any) -> tuple[Kernel, int]:
    """And the order of its tiles, which four warps share. K-tiles of real numbers are `real_depth` deep."""
    tile, depth = (32, 8) if a.precision.is_complex else (64, real_depth)
    shape = {"threads": 128, "tile": tile, "bk": depth, "wm": tile // 2, "wn": tile // 2, "stages": 3, "mma_k": 8}
    way = {"is_deep": False, "may_spill_sums": not a.plan.device.is_proven}
    return a.plan.device.kernel(template, a.precision, "map", **shape | way | variant), tile
