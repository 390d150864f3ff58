"""Launches the kernels for batches of small products. As in gemm.py, B arrives transposed: C = alpha A B^T + beta C."""

from clublas.integers import ceil_div, greater, lesser
from clublas.launchers.gemm_tiling import copy_width
from clublas.launchers.matvec import BUSY_UNIT, FULL_UNIT, SEGMENT, WARP
from clublas.view import View

SHALLOW = 64  # depth. A warp waits for each slab, and beyond this needs a device full of others to hide that


def product(alpha: complex, a: View, b: View, beta: complex, c: View, members: View | None) -> bool:
    """Returns False, with nothing done, if the members are too large."""
    most = c.plan.device.tuning["gemm_direct"][c.precision.letter]["most_cells"]
    if not most or c.flags or not c.is_dense:
        return False
    if c.rows * c.cols <= most or lesser(c.rows, c.cols) == 1:
        direct(alpha, a, b, beta, c, members)
        return True
    return _by_warps(alpha, a, b, beta, c, members)


def _by_warps(alpha: complex, a: View, b: View, beta: complex, c: View, members: View | None) -> bool:
    device, m, n, k = c.plan.device, c.rows, c.cols, a.cols
    tiles = device.tuning["gemm_warp"][c.precision.letter]["tiles"]
    tile = next((tile for tile in tiles if greater(m, n) <= tile["order"]), None)
    if not tile:
        return False
    warps = ceil_div(m, tile["wm"]) * ceil_div(n, tile["wn"]) * c.batch
    if k > SHALLOW and warps * WARP < device.units * BUSY_UNIT:
        return False
    variant = {size: tile[size] for size in ("wm", "wn", "bk")} | {"streams": tile.get("streams", False)}
    variant["pack"] = 1 if (m | n | k) % tile["pack"] else copy_width(a, b, c, size=tile["pack"] * c.precision.size)
    variant |= {"a_by_columns": a.rs == 1, "b_by_columns": b.rs == 1, "listed": members is not None}
    kernel = device.kernel("gemm_warp", c.precision, "gemm_warp", **variant)
    views = a, b, c, members or c.unused
    c.plan.launch(kernel, ceil_div(warps * WARP, kernel.threads), views, (k, 0, warps), (alpha, beta))
    return True


def direct(alpha: complex, a: View, b: View, beta: complex, c: View, members: View | None = None) -> None:
    """For operands with any spacing. A sum is shared out if that fills the device, or makes the loads adjacent."""
    device, k, cells = c.plan.device, a.cols, c.rows * c.cols * c.batch
    parameters = device.tuning["gemm_direct"][c.precision.letter]
    threads, most, adjacent = parameters["threads"], parameters["at_once"], SEGMENT // c.precision.size
    along_k = (c.cols == 1 and (a.rs != 1 or c.rows == 1)) or (c.rows == 1 and b.rs != 1)
    wanted = 1 if device.has_cpu_kernels else greater(device.units * FULL_UNIT // cells, adjacent if along_k else 1)
    lanes = greater(1, lesser(lesser(wanted, k // most), threads if along_k else threads // adjacent))
    variant = {"at_once": most if k > most // 2 else most // 2, "has_teams": lanes > 1, "listed": members is not None}
    kernel = device.kernel("gemm_direct", c.precision, "gemm_direct", **variant)
    views, integers = (a, b, c, members or c.unused), (k, 0, cells, lanes, int(along_k))
    c.plan.launch(kernel, ceil_div(cells, threads // lanes), views, integers, (alpha, beta))
