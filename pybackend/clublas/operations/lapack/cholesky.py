"""The Cholesky factorisation of a Hermitian positive definite matrix, and solving with it. Each takes a batch too."""

from clublas.integers import rounded
from clublas.launchers import cholesky as kernels
from clublas.operations.blas.level3 import gemm, trsm
from clublas.plans.nested import planned
from clublas.view import View


@planned
def _factor(a: View, info: View, first: int) -> None:
    """Columns of L, from the diagonal down. Those before column `first` have been subtracted from them."""
    m, n = a.rows, a.cols
    if n > kernels.widest_panel(a):
        half = rounded(n // 2, kernels.grain(a))
        below, rest = a.block(half, 0, m - half, half), a.block(half, half, m - half, n - half)
        _factor(a.col_range(0, half), info, first)
        gemm(-1, below, below.row_range(0, n - half).adjoint, 1, rest)
        _factor(rest, info, first + half)
    elif kernels.goes_by_tiles(a) and first + m > kernels.BLOCK_ORDER:
        kernels.factor_panel(a, info, first)
    elif kernels.panel_width(a) and first + m > kernels.BLOCK_ORDER:
        kernels.solve_panel(a, info, first)
    else:
        kernels.factor_block(top := a.row_range(0, n), info, first)
        if m > n:
            trsm(False, 1, top.adjoint, a.row_range(n, m - n))


def potrf(a: View, info: View) -> None:
    """A = L L^H or U^H U, in place. INFO is 0, or the order of the first minor that is not positive."""
    n = a.rows
    lower = a if a.is_lower else a.T  # U^T is the lower factor of A^T
    _factor(lower := lower._replace(kl=n, ku=0, flags=0), info, 0)
    if kernels.panel_width(a) and n > kernels.BLOCK_ORDER:
        kernels.finish_panels(lower)


def potrs(a: View, b: View) -> None:
    """Solves A X = B, given A's factor. X replaces B."""
    lower = a.with_flags(0) if a.is_lower else a.with_flags(0).adjoint
    trsm(True, 1, lower, b)
    trsm(True, 1, lower.adjoint, b)


def posv(a: View, b: View, info: View) -> None:
    potrf(a, info)
    if b.cols:
        potrs(a, b)
