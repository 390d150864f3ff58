"""P A = L U with partial pivoting, in LAPACK's storage. Pivots count from 1, and with None no rows are swapped."""

from clublas.integers import ceil_div, greater, lesser, rounded
from clublas.launchers import batched_lu
from clublas.launchers import lu as panels
from clublas.launchers.lu import swap_rows
from clublas.operations.blas.level3 import gemm, trsm
from clublas.plans.nested import planned, repeated
from clublas.plans.staging import Transit
from clublas.view import UNIT, View

DEEP_UPDATE, PARTS = 2048, 4  # a wide matrix is cut after a quarter of it, in multiples of so many columns


def _lower(a: View) -> View:
    return a._replace(ku=0).with_flags(UNIT)


def _upper(a: View) -> View:
    return a._replace(kl=0)


def _part(pivots: View | None, start: int, count: int) -> View | None:
    return None if pivots is None else pivots.row_range(start, count)


def _subtract(a: View, start: int, end: int, left: int, right: int) -> None:
    """Takes what columns `start` to `end` of L and those rows of U contribute from some columns below them."""
    rows, cols, depth = a.rows - end, right - left, end - start
    if rows and cols:
        gemm(-1, a.block(end, start, rows, depth), a.block(start, left, depth, cols), 1, a.block(end, left, rows, cols))


def _depth(n: int, panel: int) -> int:
    """Where to cut n columns. A deeper update is quicker, but leaves more of the work to the triangular solve."""
    return lesser(rounded(n // 2, panel), rounded(n // PARTS, DEEP_UPDATE))


@repeated
def _factor_panels(index: int, strip: panels.Strip, pivots: View | None, info: View) -> None:
    """Where that gains, only the next panel is updated before it is factored, and the rest meanwhile."""
    a, start = strip.a, index * strip.width
    end = lesser(start + strip.width, a.cols)
    strip.factor_panel(start, _part(pivots, start, end - start), info)
    a.plan.join()
    strip.follow_panel(start, _part(pivots, start, end - start))
    if not strip.looks_ahead(end):
        _subtract(a, start, end, end, a.cols)
        return
    _subtract(a, start, end, end, end + strip.width)
    with a.plan.aside():
        _subtract(a, start, end, end + strip.width, a.cols)


@planned
def _factor(a: View, pivots: View | None, info: View, first: int) -> None:
    """`a` begins at element `first` of the whole matrix's diagonal."""
    m, n = a.rows, a.cols
    if n <= m and panels.is_strip(a):
        with panels.strip(a, first) as strip:
            _factor_panels(ceil_div(n, strip.width), strip, pivots, info)
        return
    k = m if n > m else _depth(n, panels.panel_width(a))
    _factor(a.col_range(0, k), _part(pivots, 0, k), info, first)
    swap_rows(a.col_range(k, n - k), _part(pivots, 0, k), first)
    trsm(True, 1, _lower(a.block(0, 0, k, k)), a.block(0, k, k, n - k))
    if k < m:
        _subtract(a, 0, k, k, n)
        _factor(a.block(k, k, m - k, n - k), _part(pivots, k, n - k), info, first + k)
        swap_rows(a.block(k, 0, m - k, k), _part(pivots, k, n - k), first + k)


def _factor_in_transit(a: View, pivots: View | None, info: View, transit: Transit) -> None:
    """The same steps, but that each makes its swaps in the columns to its left at once, and so finishes its rows."""
    m, n, start = a.rows, a.cols, 0
    while start < n:
        rest = a.block(start, start, m - start, n - start)
        k = rest.cols if panels.is_strip(rest) else _depth(rest.cols, panels.panel_width(rest))
        end, own = start + k, _part(pivots, start, k)
        transit.need_columns(end)
        _factor(rest.col_range(0, k), own, info, start)
        transit.need_columns(n)
        if start:
            swap_rows(a.block(start, 0, m - start, start), own, start)
        if end < n:
            swap_rows(rest.col_range(k, n - end), own, start)
            trsm(True, 1, _lower(rest.block(0, 0, k, k)), rest.block(0, k, k, n - end))
        transit.release_rows(end if end < n else m)
        _subtract(a, start, end, end, n)
        transit.send_home(spared=1)
        start = end


def getrf(a: View, pivots: View | None, info: View) -> None:
    """INFO is the place of the first pivot that is zero, or 0."""
    if greater(a.rows, a.cols) <= batched_lu.LARGEST_ALONE:
        batched_lu.factor(a, pivots, info)
    elif a.plan.transit:
        _factor_in_transit(a, pivots, info, a.plan.transit)
    else:
        _factor(a, pivots, info, 0)


def getrs(trans: str, a: View, pivots: View | None, b: View) -> None:
    """Solves op(A) X = B from getrf's factors. X replaces B, whose further rows only take part in the swaps."""
    x = b.row_range(0, a.rows)
    pivots, lower, upper = _part(pivots, 0, a.rows), _lower(a), _upper(a)
    if trans == "N":
        swap_rows(b, pivots)
        trsm(True, 1, lower, x)
        trsm(True, 1, upper, x)
    else:
        for factor in upper, lower:
            trsm(True, 1, factor.T if trans == "T" else factor.adjoint, x)
        swap_rows(b, pivots, undoes=True)


def laswp(a: View, k1: int, pivots: View, increment: int) -> None:
    """Swaps the rows from number `k1` on. With a negative increment, the pivots and the swaps come last first."""
    rows = a.row_range(k1 - 1, a.rows - k1 + 1)
    swap_rows(rows, pivots.upside_down if increment < 0 else pivots, k1 - 1, undoes=increment < 0)


def gesv(a: View, pivots: View | None, b: View, info: View) -> None:
    """After a positive INFO, B holds nothing of use."""
    getrf(a, pivots, info)
    if b.cols:
        getrs("N", a, pivots, b)
