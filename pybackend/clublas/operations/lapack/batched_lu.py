"""LU for each member of a batch of small square matrices. With no pivots, no rows are exchanged."""

from clublas.launchers import batched_lu as kernels
from clublas.view import View


def getrf(a: View, pivots: View | None, info: View) -> None:
    """P A = L U, in place. INFO is 0, or the column of the first zero pivot."""
    kernels.factor(a, pivots, info)


def getrs(trans: str, a: View, pivots: View | None, b: View) -> None:
    """Solves op(A) X = B, given A's factors. X replaces B."""
    kernels.solve({"N": a, "T": a.T, "C": a.adjoint}[trans], trans != "N", pivots, b)


def getri(a: View, pivots: View | None, c: View, info: View) -> None:
    """Solves A C = I, given A's factors. INFO is 0, or the column of the first zero on U's diagonal."""
    kernels.solve(a, False, pivots, c, info)
