"""Householder QR in LAPACK's storage. A block of reflectors is I - V T V^H, and `t` holds T^H, zeros included."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from clublas.integers import ceil_div, lesser
from clublas.launchers import qr
from clublas.launchers.gemm import copy, expanded
from clublas.operations.blas.level3 import accumulate, gemm, trmm, trsm
from clublas.plans.nested import planned, repeated
from clublas.view import UNIT, View


def _from(a: View, i: int, j: int) -> View:
    return a.block(i, j, a.rows - i, a.cols - j)


def _span(index: int, total: int, most: int) -> tuple[int, int]:
    """The start and length of a piece."""
    return index * most, lesser(most, total - index * most)


def _set_identity(a: View, first: int) -> None:
    """To its columns from `first` on."""
    if first:
        copy(0, a, a.row_range(0, first))
    below = _from(a, first, 0)
    copy(1, below._replace(kl=0, ku=0, flags=UNIT), below)


@repeated
def _reflect_strips(index: int, most: int, v: Sequence[View], t: View, whole: View, is_adjoint: bool) -> None:
    c, width = whole.col_range(*_span(index, whole.cols, most)), t.rows
    square, triangle = (x if is_adjoint else x.adjoint for x in (t, t._replace(ku=0)))
    runs = [(run, c.row_range(top, run.rows)) for run, top in zip(v, (0, width), strict=False) if run.rows]
    with c.plan.workspace(c.precision, width, c.cols) as products, ExitStack() as more:
        accumulate([(1, run.adjoint, rows) for run, rows in runs], 0, products)
        if width > qr.IN_PLACE:
            trmm(True, 1, triangle, weights := products)
        else:
            gemm(1, square, products, 0, weights := more.enter_context(c.plan.workspace(c.precision, width, c.cols)))
        for run, rows in runs:
            gemm(-1, run, weights, 1, rows)


def _reflect(v: Sequence[View], t: View, c: View, is_adjoint: bool) -> None:
    """Multiplies C by the block or its adjoint. V comes as one or two runs of rows."""
    if c.cols:
        most = qr.strip_width(t, c)
        _reflect_strips(ceil_div(c.cols, most), most, v, t, c, is_adjoint)


@repeated
def _factor_parts(index: int, most: int, block: qr.Block) -> None:
    """One product with the whole block serves both the update to the right and T to the left."""
    v, t, (at, width) = block.v, block.t, _span(index, block.v.cols, most)
    _factor(part := block.part(at, width))
    end = at + width
    first, last = 0 if at else end, v.cols if end < v.cols else at  # at either end, its own columns are left out
    rows = v.block(at, first, v.rows - at, last - first)
    with (
        v.plan.workspace(v.precision, width, rows.cols) as products,
        v.plan.workspace(v.precision, width, rows.cols) as weights,
    ):
        gemm(1, part.v.adjoint, rows, 0, products)
        gemm(1, part.t, products, 0, weights)
        if end < v.cols:
            gemm(-1, part.v, _from(weights, 0, end - first), 1, _from(v, at, end))
        if at:
            gemm(-1, weights.col_range(0, at), t.block(0, 0, at, at), 0, t.block(at, 0, width, at))


@planned
def _factor(block: qr.Block) -> None:
    if most := qr.part_width(block.v):
        _factor_parts(ceil_div(block.v.cols, most), most, block)
    else:
        qr.factor_panel(block)


def _factor_block(block: qr.Block) -> None:
    qr.prepare(block)
    _factor(block)


@planned
def _go_on(a: View, tau: View, block: qr.Block, spare: qr.Block | None) -> None:
    """From a `block` at the start of `a` that is factored. With a `spare`, so is the next while the rest is updated."""
    done = block.v.cols
    rest, corner, taus = _from(a, 0, done), _from(a, done, done), _from(tau, done, 0)
    width = lesser(qr.block_width(corner), taus.rows) if taus.rows else 0
    following = (spare or block).moved(corner.col_range(0, width), taus.row_range(0, width))
    if is_ahead := bool(spare and width and qr.is_worth_looking_ahead(corner, width)):
        _reflect([block.v], block.t, rest.col_range(0, width), is_adjoint=True)
        with a.plan.aside():
            _factor_block(following)
    _reflect([block.v], block.t, _from(rest, 0, width) if is_ahead else rest, is_adjoint=True)
    copy(1, block.head, block.v.row_range(0, done))
    if is_ahead:
        a.plan.join()
    elif width:
        _factor_block(following)
    if width:
        _go_on(corner, taus, following, spare and block)


def geqrf(a: View, tau: View) -> None:
    """A = Q R. R replaces the upper triangle, and the reflectors whose product is Q go below it."""
    width = lesser(qr.block_width(a), tau.rows)
    with ExitStack() as held:
        block = held.enter_context(qr.block(a.col_range(0, width), tau.row_range(0, width)))
        spare = held.enter_context(qr.block(block.v, block.tau)) if qr.is_worth_looking_ahead(a, width) else None
        _factor_block(block)
        _go_on(a, tau, block, spare)


@contextmanager
def _compact(a: View, tau: View, at: int, width: int) -> Iterator[tuple[View, View, View]]:
    """V's square head, the rest of V, and T^H, for `width` reflectors from number `at`.

    With D = diag(tau), T solves (I + D U) T = D, where U is V^H V above its diagonal.
    """
    plan, precision, square = a.plan, a.precision, a.block(at, at, width, width)
    tail = a.block(at + width, at, a.rows - at - width, width)
    with (
        expanded(square._replace(ku=0, flags=square.flags | UNIT)) as head,
        expanded(tau.row_range(at, width)._replace(cols=width, cs=0, kl=0, ku=0)) as t,
    ):
        with plan.workspace(precision, width, width) as gram, plan.workspace(precision, width, width) as system:
            accumulate([(1, head.adjoint, head), (1, tail.adjoint, tail)], 0, gram)
            gemm(1, t, gram, 0, system)
            trsm(True, 1, system._replace(kl=0, flags=UNIT), t)
        yield head, tail, t.adjoint


@repeated
def _apply_blocks(index: int, most: int, a: View, tau: View, c: View, is_adjoint: bool) -> None:
    at, width = _span(index if is_adjoint else ceil_div(a.cols, most) - 1 - index, a.cols, most)
    with _compact(a, tau, at, width) as (head, tail, t):
        _reflect([head, tail], t, _from(c, at, 0), is_adjoint)


def ormqr(left: bool, trans: str, a: View, tau: View, c: View) -> None:
    """C = Q C, or on the right C Q. Unless `trans` is "N", Q^H stands for Q."""
    is_adjoint = trans != "N"
    if not left:
        a, tau, c, is_adjoint = a.conjugate, tau.conjugate, c.T, not is_adjoint
    most = qr.block_width(c)
    _apply_blocks(ceil_div(a.cols, most), most, a, tau, c, is_adjoint)


@repeated
def _form_blocks(index: int, most: int, a: View, tau: View) -> None:
    """From the last to the first."""
    at, width = _span(ceil_div(tau.rows, most) - 1 - index, tau.rows, most)
    with _compact(a, tau, at, width) as (head, tail, t):
        _reflect([head, tail], t, _from(a, at, at + width), is_adjoint=False)
        _set_identity(a.block(0, at, at + width, width), at)
        with a.plan.workspace(a.precision, width, width) as weights:
            gemm(1, t.adjoint, head.adjoint, 0, weights)
            gemm(-1, head, weights, 1, a.block(at, at, width, width))
            if tail.rows:
                trmm(False, -1, weights._replace(kl=0), tail)


def orgqr(a: View, tau: View) -> None:
    """The first columns of Q replace its reflectors."""
    if tau.rows < a.cols:
        _set_identity(_from(a, 0, tau.rows), tau.rows)
    most = qr.orthogonal_width(a)
    _form_blocks(ceil_div(tau.rows, most), most, a, tau)
