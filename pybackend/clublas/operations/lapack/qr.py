"""Householder QR in LAPACK's storage. A block of reflectors is I - V T V^H, and `t` holds T^H, zeros included."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from clublas.integers import fixed
from clublas.launchers import qr
from clublas.launchers.blocking import spans
from clublas.launchers.gemm import copy, expanded
from clublas.operations.blas.level3 import accumulate, gemm, trmm, trsm
from clublas.view import UNIT, View, fixed_shape


def _from(a: View, i: int, j: int) -> View:
    return a.block(i, j, a.rows - i, a.cols - j)


def _set_identity(a: View, first: int) -> None:
    """To its columns from `first` on."""
    if first:
        copy(0, a, a.row_range(0, first))
    below = _from(a, first, 0)
    copy(1, below._replace(kl=0, ku=0, flags=UNIT), below)


def _reflect(v: Sequence[View], t: View, c: View, is_adjoint: bool) -> None:
    """Multiplies C by the block or its adjoint. V comes as one or two runs of rows."""
    plan, precision, width = c.plan, c.precision, t.rows
    square, triangle = (x if is_adjoint else x.adjoint for x in (t, t._replace(ku=0)))
    for left, cols in spans(c.cols, qr.strip_width(t, c) if c.cols else 1):
        runs = [(run, c.block(top, left, run.rows, cols)) for run, top in zip(v, (0, width), strict=False) if run.rows]
        with (
            plan.workspace(precision, width, cols) as products,
            plan.workspace(precision, width, cols * (width <= qr.IN_PLACE)) as weights,
        ):
            accumulate([(1, run.adjoint, rows) for run, rows in runs], 0, products)
            if width > qr.IN_PLACE:
                trmm(True, 1, triangle, weights := products)
            else:
                gemm(1, square, products, 0, weights)
            for run, rows in runs:
                gemm(-1, run, weights, 1, rows)


def _factor(block: qr.Block) -> None:
    """Part by part. One product with the whole block serves both the update to the right and T to the left."""
    v, t, most = block.v, block.t, qr.part_width(block.v)
    if not most:
        qr.factor_panel(block)
        return
    for at, width in spans(v.cols, most):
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


def geqrf(a: View, tau: View) -> None:
    """A = Q R. R replaces the upper triangle, and the reflectors whose product is Q go below it."""
    a = fixed_shape(a)
    at, count = 0, min(a.rows, a.cols)
    while at < count:
        rest = _from(a, at, at)
        width = min(qr.block_width(rest), count - at)
        with qr.block(rest.col_range(0, width), tau.row_range(at, width)) as block:
            _factor(block)
            _reflect([block.v], block.t, _from(rest, 0, width), is_adjoint=True)
            copy(1, block.head, block.v.row_range(0, width))
        at += width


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


def ormqr(left: bool, trans: str, a: View, tau: View, c: View) -> None:
    """C = Q C, or on the right C Q. Unless `trans` is "N", Q^H stands for Q."""
    a, c, is_adjoint = fixed_shape(a), fixed_shape(c), trans != "N"
    if not left:
        a, tau, c, is_adjoint = a.conjugate, tau.conjugate, c.T, not is_adjoint
    blocks = list(spans(a.cols, qr.block_width(c)))
    for at, width in blocks if is_adjoint else reversed(blocks):
        with _compact(a, tau, at, width) as (head, tail, t):
            _reflect([head, tail], t, _from(c, at, 0), is_adjoint)


def orgqr(a: View, tau: View) -> None:
    """The first columns of Q replace its reflectors."""
    a, count = fixed_shape(a), fixed(tau.rows)
    if count < a.cols:
        _set_identity(_from(a, 0, count), count)
    for at, width in reversed(list(spans(count, qr.orthogonal_width(a)))):
        with _compact(a, tau, at, width) as (head, tail, t):
            _reflect([head, tail], t, _from(a, at, at + width), is_adjoint=False)
            _set_identity(a.block(0, at, at + width, width), at)
            with a.plan.workspace(a.precision, width, width) as weights:
                gemm(1, t.adjoint, head.adjoint, 0, weights)
                gemm(-1, head, weights, 1, a.block(at, at, width, width))
                if tail.rows:
                    trmm(False, -1, weights._replace(kl=0), tail)
