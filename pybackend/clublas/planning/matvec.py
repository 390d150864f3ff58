"""Launches the matrix-vector and rank-update kernels."""

from typing import NamedTuple

from clublas.planning import vectors
from clublas.runtime.memory import rounded
from clublas.view import CONJUGATE, HERMITIAN, MIRRORED, UNIT, View

SMALL = 64  # an order that is never worth tiling


class Tiling(NamedTuple):
    """See kernels/matvec_layout.fypp."""

    stored: View
    down: bool
    across: bool
    width: int
    tall: int
    tiles: int
    across_start: int
    size: int


def _is_direct(a: View) -> bool:
    reach = 2 * max(a.kl, a.ku) if a.flags & MIRRORED else a.kl + a.ku
    longest: int = a.lane.programs.tuning["matvec_direct"][a.precision.letter]["longest"]
    return min(a.cols, reach + 1) <= longest or max(a.rows, a.cols) <= SMALL


def _suits_teams(a: View) -> bool:
    limits, reach = a.lane.programs.tuning["matvec_teams"][a.precision.letter], min(a.cols, a.kl + a.ku + 1)
    is_plain = not (a.flags & ~CONJUGATE or a.qr or a.qc)
    return bool(is_plain and reach <= limits["longest"] and a.rows * reach <= limits["most_cells"])


def _tiling(a: View) -> Tiling:
    programs = a.lane.programs
    parameters = programs.tuning["matvec"][a.precision.letter]
    height, mirrored = parameters["height"], bool(a.flags & MIRRORED)
    s = a if a.by_columns else a.adjoint if a.flags & HERMITIAN else a.T
    if a.flags & (MIRRORED | UNIT):
        s = s._replace(ku=-1) if s.is_lower else s._replace(kl=-1)
    down, across = a.by_columns or mirrored, not a.by_columns or mirrored
    reach = max(1, min(s.rows, s.kl + s.ku + 1))
    strips = max(1, programs.units * parameters["groups_per_unit"] // -(-reach // height))
    width = min(rounded(-(-s.cols // strips), parameters["narrowest"]), max(height, rounded(reach, 32)))
    tall = min(-(-s.rows // height), (width + reach - 2) // height + 2)
    tiles = tall * -(-s.cols // width)
    across_start = tiles * height * down
    return Tiling(s, down, across, width, tall, tiles, across_start, across_start + tiles * width * across)


def fits(a: View) -> bool:
    """Whether one `product` with `a` stays within the workspace."""
    return (a.cols if _is_direct(a) else _tiling(a).size) * a.precision.size <= a.lane.memory.workspace // 2


def product(alpha: complex, a: View, x: View, beta: complex, y: View) -> None:
    """y = alpha A x + beta y, where y may be x."""
    lane, precision = a.lane, a.precision
    programs = lane.programs
    if _is_direct(a):
        if x is y:
            x = lane.workspace(precision, x.rows)
            vectors.apply("copy", (y, x))
        kernel = programs.kernel("matvec_direct", precision, "matvec_direct")
        lane.launch(kernel, -(-a.rows // kernel.threads), (a, x, y), (), (alpha, beta))
        return
    if x is not y and _suits_teams(a):
        kernel = programs.kernel("matvec_teams", precision, "matvec_teams")
        groups = -(-a.rows // programs.tuning["matvec_teams"][precision.letter]["rows"])
        lane.launch(kernel, groups, (a, x, y), (), (alpha, beta))
        return
    s, down, across, width, tall, tiles, across_start, size = _tiling(a)
    parameters = programs.tuning["matvec"][precision.letter]
    sums = lane.workspace(precision, size)
    kernel = programs.kernel(parameters["kernel"], precision, "matvec", down=down, across=across)
    groups = min(tiles, programs.units) if kernel.threads == 1 else tiles
    lane.launch(kernel, groups, (s, x, sums), (width, tall, across_start))
    gather = programs.kernel("matvec_gather", precision, "gather", height=parameters["height"])
    lane.launch(gather, -(-y.rows // 32), (s, x, y, sums), (width, tall, across_start, down, across), (alpha, beta))


def update(a: View, *terms: tuple[complex, View, View]) -> None:
    """A += alpha x u^T for each of one or two terms (alpha, x, u), on the stored cells."""
    if not a.by_columns:
        a, terms = a.T, tuple((alpha, u, x) for alpha, x, u in terms)
    programs = a.lane.programs
    kernel = programs.kernel("rank_update", a.precision, "rank_update", paired=len(terms) == 2)
    strips = -(-a.cols // programs.tuning["rank_update"][a.precision.letter]["columns"])
    groups = min(strips, programs.units) if kernel.threads == 1 else strips * -(-a.rows // kernel.threads)
    (alpha, x, u), (beta, y, v) = terms[0], terms[-1]
    a.lane.launch(kernel, groups, (a, x, u, y, v), (), (alpha, beta))
