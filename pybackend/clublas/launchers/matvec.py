"""Launches the matrix-vector and rank-update kernels."""

from typing import NamedTuple

from clublas.integers import ceil_div, greater, lesser, power_of_two, rounded
from clublas.launchers import lists, vectors
from clublas.view import CONJUGATE, HERMITIAN, MIRRORED, UNIT, View

SMALL = 64  # an order that is never worth tiling
# For matvec_dense, from sweeps on an H100 and an H200.
BYTES_IN_FLIGHT, MOST_IN_FLIGHT = 64, 8  # of A, and loads of it, for one work-item
SEGMENT = 128  # bytes: work-groups share out a column in multiples of this
BUSY_UNIT, FULL_UNIT = 384, 1024  # work-items: enough to beat tiles, and what a compute unit holds at once
WARP = 32
TURNS_PER_SUM = 4  # enough waits for memory to hide the adding up of a subgroup's sums
MOST_COLUMNS = 1 << 31  # it counts them in 32 bits


class Tiling(NamedTuple):
    """See kernels/matvec/matvec_layout.fypp."""

    stored: View
    down: bool
    across: bool
    width: int
    tall: int
    tiles: int
    across_start: int
    size: int


class Grid(NamedTuple):
    """See kernels/matvec/matvec_dense.fypp."""

    variant: dict[str, int]
    groups: int
    lanes: int


def _reach(a: View) -> int:
    """The most elements in a row."""
    return lesser(a.cols, 1 + (2 * greater(a.kl, a.ku) if a.flags & MIRRORED else a.kl + a.ku))


def _is_direct(a: View) -> bool:
    longest: int = a.plan.device.tuning["matvec_direct"][a.precision.letter]["longest"]
    return _reach(a) <= longest or greater(a.rows, a.cols) <= SMALL


def _suits_subgroups(a: View) -> bool:
    limits = a.plan.device.tuning["matvec_subgroups"][a.precision.letter]
    if not limits["longest"] or a.flags & UNIT or a.qr or a.qc:
        return False
    if a.rows > limits["longest"] and _is_direct(a):
        return False
    reach = _reach(a)
    return bool(reach <= limits["longest"] and a.rows * reach <= limits["most_cells"])


def _pack(a: View, x: View) -> int:
    """Elements per load. A pack may not straddle the end of a line, or a multiple of its size."""
    pack: int = a.plan.device.tuning["matvec_dense"][a.precision.letter]["pack"]
    if pack == 1:
        return 1
    places = a.offset | a.cs | a.rows if a.by_columns else a.offset | a.rs | a.cols | x.offset
    return pack if places % pack == 0 and (a.by_columns or x.rs == 1) else 1


def _grid(a: View, x: View) -> Grid | None:
    """For matvec_dense, unless a few work-groups would be left with long sums."""
    device, size = a.plan.device, a.precision.size
    parameters = device.tuning["matvec_dense"][a.precision.letter]
    if not parameters["most_turns"] or a.flags & ~CONJUGATE or a.qr or a.qc or not a.is_dense:
        return None
    if not (a.by_columns or a.cs == 1) or a.cols > MOST_COLUMNS:
        return None
    pack = _pack(a, x)
    at_once = min(MOST_IN_FLIGHT, BYTES_IN_FLIGHT // (pack * size))
    if a.by_columns:
        threads = parameters["threads_by_columns"]
        share = rounded(ceil_div(a.rows, device.units * parameters["groups_per_unit"]), SEGMENT // size)
        lanes = lesser(threads, share // pack)
        rows, cols = lanes * pack, threads // lanes
    else:
        threads = parameters["threads"]
        most = ceil_div(a.cols, pack * at_once)
        wanted = greater(device.units * FULL_UNIT // a.rows, most // TURNS_PER_SUM)
        lanes = lesser(most, power_of_two(lesser(greater(wanted, WARP), threads)))
        rows, cols = threads // lanes, lanes * pack
    groups = ceil_div(a.rows, rows)
    if a.cols > cols * at_once * parameters["most_turns"] and groups * threads < device.units * BUSY_UNIT:
        return None
    return Grid({"by_columns": a.by_columns, "threads": threads, "pack": pack, "at_once": at_once}, groups, lanes)


def _without_diagonal(a: View) -> View:
    return a._replace(ku=-1) if a.is_lower else a._replace(kl=-1)


def _launch_subgroups(alpha: complex, a: View, x: View, beta: complex, y: View) -> None:
    device, mirrored = a.plan.device, bool(a.flags & MIRRORED)
    parameters = device.tuning["matvec_subgroups"][a.precision.letter]
    threads = parameters["mirrored_threads" if mirrored else "threads"]
    kernel = device.kernel("matvec_subgroups", a.precision, "matvec_subgroups", mirrored=mirrored, threads=threads)
    sides = (stored := _without_diagonal(a), a.mirror_of(stored).unused) if mirrored else (a,)
    a.plan.launch(kernel, ceil_div(a.rows, parameters["rows"]), (*sides, x, y), (), (alpha, beta))


def _tiling(a: View) -> Tiling:
    device = a.plan.device
    parameters = device.tuning["matvec"][a.precision.letter]
    height, mirrored = parameters["height"], bool(a.flags & MIRRORED)
    s = a if a.by_columns else a.adjoint if a.flags & HERMITIAN else a.T
    if a.flags & (MIRRORED | UNIT):
        s = _without_diagonal(s)
    down, across = a.by_columns or mirrored, not a.by_columns or mirrored
    reach = greater(1, lesser(s.rows, s.kl + s.ku + 1))
    strips = greater(1, device.units * parameters["groups_per_unit"] // ceil_div(reach, height))
    width = lesser(rounded(ceil_div(s.cols, strips), parameters["narrowest"]), greater(height, rounded(reach, 32)))
    tall = lesser(ceil_div(s.rows, height), (width + reach - 2) // height + 2)
    tiles = tall * ceil_div(s.cols, width)
    across_start = tiles * height * down
    return Tiling(s, down, across, width, tall, tiles, across_start, across_start + tiles * width * across)


def fits(a: View) -> bool:
    """Whether one `product` with `a` stays within the workspace."""
    return (a.cols if _is_direct(a) else _tiling(a).size) * a.precision.size <= a.plan.device.memory.workspace // 2


def product(alpha: complex, a: View, x: View, beta: complex, y: View) -> None:
    """y = alpha A x + beta y, where y may be x."""
    plan, precision = a.plan, a.precision
    device = plan.device
    if x is not y and lists.takes_matrix(a, alpha, beta):
        lists.product(alpha, a, x, beta, y)
        return
    if x is not y and (grid := _grid(a, x)):
        kernel = device.kernel("matvec_dense", precision, "matvec_dense", **grid.variant)
        plan.launch(kernel, grid.groups, (a, x, y), (grid.lanes,), (alpha, beta))
        return
    if x is not y and _suits_subgroups(a):
        _launch_subgroups(alpha, a, x, beta, y)
        return
    if _is_direct(a) and x is y:
        with plan.workspace(precision, x.rows) as old:
            vectors.apply("copy", (x, old))
            product(alpha, a, old, beta, y)
        return
    if _is_direct(a):
        kernel = device.kernel("matvec_direct", precision, "matvec_direct")
        plan.launch(kernel, ceil_div(a.rows, kernel.threads), (a, x, y), (), (alpha, beta))
        return
    s, down, across, width, tall, tiles, across_start, size = _tiling(a)
    parameters = device.tuning["matvec"][precision.letter]
    kernel = device.kernel(parameters["kernel"], precision, "matvec", down=down, across=across)
    gather = device.kernel("matvec_gather", precision, "gather", height=parameters["height"])
    layout = width, tall, across_start
    with plan.workspace(precision, size) as sums:
        plan.launch(kernel, lesser(tiles, device.units) if device.has_cpu_kernels else tiles, (s, x, sums), layout)
        plan.launch(gather, ceil_div(y.rows, 32), (s, x, y, sums), (*layout, down, across), (alpha, beta))


def update(a: View, *terms: tuple[complex, View, View]) -> None:
    """A += alpha x u^T for each of one or two terms (alpha, x, u), on the stored cells."""
    if not a.by_columns:
        a, terms = a.T, tuple((alpha, u, x) for alpha, x, u in terms)
    if len(terms) == 1 and lists.takes_matrix(a, terms[0][0]):
        lists.update(a, *terms[0])
        return
    device = a.plan.device
    kernel = device.kernel("rank_update", a.precision, "rank_update", paired=len(terms) == 2)
    strips = ceil_div(a.cols, device.tuning["rank_update"][a.precision.letter]["columns"])
    groups = lesser(strips, device.units) if device.has_cpu_kernels else strips * ceil_div(a.rows, kernel.threads)
    alpha, x, u = terms[0]
    beta, y, v = terms[1] if len(terms) == 2 else (0, x.unused, u.unused)
    a.plan.launch(kernel, groups, (a, x, u, y, v), (), (alpha, beta))
