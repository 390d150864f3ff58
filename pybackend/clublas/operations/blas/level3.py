"""Matrix-matrix operations. All of them come down to GEMM and to small diagonal blocks."""

from typing import Any

from numpy.typing import NDArray

from clublas.integers import rounded
from clublas.launchers import gemm as products
from clublas.launchers import matrices, triangles
from clublas.launchers.pointers import Lists
from clublas.launchers.vectors import member_table
from clublas.operations.blas import level2, streaming
from clublas.operations.blas.streaming import Term
from clublas.plans.nested import planned
from clublas.scalar import is_placed
from clublas.view import View

GRAIN = 128  # a square is cut at a multiple of it, where GEMM's tiles come out whole


def accumulate(terms: list[Term], beta: complex, c: View) -> None:
    """C = beta C + the sum of alpha A B over the terms, on the stored cells of C."""
    terms = [(alpha, a, b) for alpha, a, b in terms if alpha != 0 and a.cols]
    if not terms and beta == 1:
        return
    if c.on_host:
        streaming.accumulate(accumulate, terms, beta, c)
        return
    for alpha, a, b in terms or [(0, c, c)]:
        products.product(alpha, a, b, beta, c)
        beta = 1


def gemm(alpha: complex, a: View, b: View, beta: complex, c: View) -> None:
    """C = alpha A B + beta C, on the stored cells of C."""
    accumulate([(alpha, a, b)], beta, c)


def gemm_listed(members: Lists, alpha: complex, a: View, b: View, beta: complex, c: View) -> None:
    """The same for each member of a batch, whose operands are where `members` says. C is held by columns."""
    if (alpha != 0 and a.cols) or beta != 1:
        products.product(alpha, a, b, beta, c, members)


def gemm_batched(alphas: NDArray[Any], a: View, b: View, betas: NDArray[Any], c: View) -> None:
    if not c.by_columns:
        a, b, c = b.T, a.T, c.T
    products.product(1, a, b, 1, c, member_table((a, b, c), alphas, betas))


def omatcopy(alpha: complex, a: View, b: View) -> None:
    products.copy(alpha, a, b)


def syrk(alpha: complex, a: View, beta: complex, c: View) -> None:
    """C = alpha A A^T + beta C."""
    gemm(alpha, a, a.T, beta, c)


def herk(alpha: float, a: View, beta: float, c: View) -> None:
    """C = alpha A A^H + beta C."""
    gemm(alpha, a, a.adjoint, beta, c)


def syr2k(alpha: complex, a: View, b: View, beta: complex, c: View) -> None:
    """C = alpha A B^T + alpha B A^T + beta C."""
    accumulate([(alpha, a, b.T), (alpha, b, a.T)], beta, c)


def her2k(alpha: complex, a: View, b: View, beta: float, c: View) -> None:
    """C = alpha A B^H + conj(alpha) B A^H + beta C."""
    accumulate([(alpha, a, b.adjoint), (alpha.conjugate(), b, a.adjoint)], beta, c)


def _halves(a: View, grain: int) -> tuple[View, View, View]:
    """The diagonal blocks of a structured square, cut at a multiple of `grain`, and the stored block between them."""
    return a.split(rounded(a.rows // 2, grain) if a.rows > grain else a.rows // 2)[:3]


def _rows(b: View, first: View) -> tuple[View, View]:
    return b.row_range(0, first.rows), b.row_range(first.rows, b.rows - first.rows)


@planned
def symm(left: bool, alpha: complex, a: View, b: View, beta: complex, c: View) -> None:
    """C = alpha A B + beta C, or on the right alpha B A + beta C, where A is symmetric or Hermitian."""
    if not left:
        a, b, c = a.T, b.T, c.T
    if alpha == 0:
        accumulate([], beta, c)
    elif c.on_host and streaming.holds(a):
        streaming.by_columns(lambda a, b, c: symm(True, alpha, a, b, beta, c), a, [(b, True), (c, beta != 0)])
    elif not c.on_host and a.rows <= products.largest_expansion(a):
        with products.expanded(a) as whole:
            gemm(alpha, whole, b, beta, c)
    else:
        first, second, between = _halves(a, GRAIN)
        below, above = (between, a.mirror_of(between)) if a.is_lower else (a.mirror_of(between), between)
        (b1, b2), (c1, c2) = _rows(b, first), _rows(c, first)
        symm(True, alpha, first, b1, beta, c1)
        gemm(alpha, above, b2, 1, c1)
        symm(True, alpha, second, b2, beta, c2)
        gemm(alpha, below, b1, 1, c2)


@planned
def _triangular(solve: bool, alpha: complex, a: View, b: View) -> None:
    """B = alpha A B, or with `solve` the X of A X = alpha B."""
    if alpha == 0:
        accumulate([], 0, b)
    elif b.on_host and streaming.holds(a):
        streaming.by_columns(lambda a, b: _triangular(solve, alpha, a, b), a, [(b, True)])
    elif not b.on_host and a.rows <= triangles.block_order(solve, a, b):
        triangles.apply_block(solve, alpha, a, b)
    elif not b.on_host and b.cols == 1 and alpha == 1 and b.batch == 1:
        (level2.trsv if solve else level2.trmv)(a, b)
    else:
        first, second, between = _halves(a, min(GRAIN, triangles.block_order(solve, a, b)))
        b1, b2 = _rows(b, first)
        # `between` carries rows of one half of B into the other.
        (a_from, b_from), (a_to, b_to) = ((first, b1), (second, b2)) if a.is_lower else ((second, b2), (first, b1))
        if solve:
            _triangular(True, alpha, a_from, b_from)
            gemm(-1, between, b_from, alpha, b_to)
            _triangular(True, 1, a_to, b_to)
        else:
            _triangular(False, alpha, a_to, b_to)
            gemm(alpha, between, b_from, 1, b_to)
            _triangular(False, alpha, a_from, b_from)


def _on_either_side(solve: bool, left: bool, alpha: complex, a: View, b: View) -> None:
    _triangular(solve, alpha, *((a, b) if left else (a.T, b.T)))
    if is_placed(alpha):  # if it is 0, B must be too, whatever NaN has made of it
        matrices.clear_if_zero(alpha, b)


def trmm(left: bool, alpha: complex, a: View, b: View) -> None:
    """B = alpha A B, or on the right alpha B A."""
    _on_either_side(False, left, alpha, a, b)


def trsm(left: bool, alpha: complex, a: View, b: View) -> None:
    """Solves A X = alpha B, or on the right X A = alpha B. X replaces B."""
    _on_either_side(True, left, alpha, a, b)
