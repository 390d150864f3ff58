"""Launches the kernels for batches of small products. As in gemm.py, B arrives transposed: C = alpha A B^T + beta C."""

from clublas.device.kernels import Choice
from clublas.integers import ceil_div, greater, is_equal, is_less, lesser, nth
from clublas.launchers.gemm_tiling import is_aligned
from clublas.launchers.matvec import BUSY_UNIT, FULL_UNIT, SEGMENT, WARP
from clublas.launchers.pointers import Lists
from clublas.view import View

SHALLOW = 64  # depth. A warp waits for each k-tile, and beyond this needs a device full of others to hide that

Members = View | Lists | None  # of a batch that is not strided


def listing(members: Members, c: View) -> tuple[str, tuple[View, ...], tuple[int, ...]]:
    """Its kind (kernels/gemm/gemm_common.fypp), and the views and integers that a kernel takes for it."""
    if isinstance(members, Lists):
        return "pointers", *members
    return ("", (c.unused,), ()) if members is None else ("members", (members,), ())


def layouts(a: View, b: View) -> dict[str, Choice]:
    return {f"{name}_by_columns": Choice((False, True), is_equal(view.rs, 1)) for name, view in (("a", a), ("b", b))}


def product(alpha: complex, a: View, b: View, beta: complex, c: View, members: Members) -> bool:
    """Returns False, with nothing done, if the members are too large."""
    most = c.plan.device.tuning["gemm_direct"][c.precision.letter]["most_cells"]
    if not most or c.flags or not c.is_dense:
        return False
    if c.rows * c.cols <= most or lesser(c.rows, c.cols) == 1:
        direct(alpha, a, b, beta, c, members)
        return True
    return _by_warps(alpha, a, b, beta, c, members)


def _by_warps(alpha: complex, a: View, b: View, beta: complex, c: View, members: Members) -> bool:
    device, m, n, k = c.plan.device, c.rows, c.cols, a.cols
    tiles = device.tuning["gemm_warp"][c.precision.letter]["tiles"]
    if not tiles or greater(m, n) > tiles[-1]["order"]:
        return False
    chosen = sum(is_less(tile["order"], greater(m, n)) for tile in tiles[:-1])
    wm, wn = (nth([tile[size] for tile in tiles], chosen) for size in ("wm", "wn"))
    warps = ceil_div(m, wm) * ceil_div(n, wn) * c.batch
    if k > SHALLOW and warps * WARP < device.units * BUSY_UNIT:
        return False
    pack = max(tile["pack"] for tile in tiles)
    options = [
        {size: tile[size] for size in ("wm", "wn", "bk")}
        | {"streams": tile.get("streams", False), "pack": min(tile["pack"], most)}
        for most in sorted({1, pack})
        for tile in tiles
    ]
    if pack > 1:
        chosen += len(tiles) * is_equal((m | n | k) % pack, 0) * is_aligned(a, b, c, size=pack * c.precision.size)
    variant = {"tile": Choice(options, chosen), "a_by_columns": a.rs == 1, "b_by_columns": b.rs == 1}
    listed, views, integers = listing(members, c)
    kernel = device.kernel("gemm_warp", c.precision, "gemm_warp", listed=listed, **variant)
    groups = ceil_div(warps * WARP, kernel.threads)
    c.plan.launch(kernel, groups, (a, b, c, *views), (k, 0, warps, *integers), (alpha, beta))
    return True


def direct(alpha: complex, a: View, b: View, beta: complex, c: View, members: Members = None) -> None:
    """For operands with any spacing. A sum is shared out if that fills the device, or makes the loads adjacent."""
    device, k, cells = c.plan.device, a.cols, c.rows * c.cols * c.batch
    parameters = device.tuning["gemm_direct"][c.precision.letter]
    threads, most, adjacent = parameters["threads"], parameters["at_once"], SEGMENT // c.precision.size
    along_k = (c.cols == 1 and (a.rs != 1 or c.rows == 1)) or (c.rows == 1 and b.rs != 1)
    wanted = 1 if device.has_cpu_kernels else greater(device.units * FULL_UNIT // cells, adjacent if along_k else 1)
    lanes = greater(1, lesser(lesser(wanted, k // most), threads if along_k else threads // adjacent))
    variant = {
        "at_once": Choice((most // 2, most), is_less(most // 2, k)),
        "has_subgroups": Choice((False, True), is_less(1, lanes)),
    }
    listed, views, integers = listing(members, c)
    kernel = device.kernel("gemm_direct", c.precision, "gemm_direct", listed=listed, **variant)
    views, integers = (a, b, c, *views), (k, 0, cells, lanes, int(along_k), *integers)
    c.plan.launch(kernel, ceil_div(cells, threads // lanes), views, integers, (alpha, beta))
