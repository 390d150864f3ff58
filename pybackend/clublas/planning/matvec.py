"""Launches the matrix-vector and rank-update kernels."""

from typing import NamedTuple

from clublas.integers import ceil_div, greater, lesser, rounded
from clublas.planning import lists, vectors
from clublas.view import CONJUGATE, HERMITIAN, MIRRORED, UNIT, View

SMALL = 64  # an order that is never worth tiling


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


def _is_direct(a: View) -> bool:
    reach = 2 * greater(a.kl, a.ku) if a.flags & MIRRORED else a.kl + a.ku
    longest: int = a.plan.device.tuning["matvec_direct"][a.precision.letter]["longest"]
    return lesser(a.cols, reach + 1) <= longest or greater(a.rows, a.cols) <= SMALL


def _suits_teams(a: View) -> bool:
    limits, reach = a.plan.device.tuning["matvec_teams"][a.precision.letter], lesser(a.cols, a.kl + a.ku + 1)
    is_plain = not (a.flags & ~CONJUGATE or a.qr or a.qc)
    return bool(is_plain and reach <= limits["longest"] and a.rows * reach <= limits["most_cells"])


def _tiling(a: View) -> Tiling:
    device = a.plan.device
    parameters = device.tuning["matvec"][a.precision.letter]
    height, mirrored = parameters["height"], bool(a.flags & MIRRORED)
    s = a if a.by_columns else a.adjoint if a.flags & HERMITIAN else a.T
    if a.flags & (MIRRORED | UNIT):
        s = s._replace(ku=-1) if s.is_lower else s._replace(kl=-1)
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
    if x is not y and lists.takes_matrix(a):
        lists.product(alpha, a, x, beta, y)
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
    if x is not y and _suits_teams(a):
        kernel = device.kernel("matvec_teams", precision, "matvec_teams")
        groups = ceil_div(a.rows, device.tuning["matvec_teams"][precision.letter]["rows"])
        plan.launch(kernel, groups, (a, x, y), (), (alpha, beta))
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
    if len(terms) == 1 and lists.takes_matrix(a):
        lists.update(a, *terms[0])
        return
    device = a.plan.device
    kernel = device.kernel("rank_update", a.precision, "rank_update", paired=len(terms) == 2)
    strips = ceil_div(a.cols, device.tuning["rank_update"][a.precision.letter]["columns"])
    groups = lesser(strips, device.units) if device.has_cpu_kernels else strips * ceil_div(a.rows, kernel.threads)
    (alpha, x, u), (beta, y, v) = terms[0], terms[-1]
    a.plan.launch(kernel, groups, (a, x, u, y, v), (), (alpha, beta))
