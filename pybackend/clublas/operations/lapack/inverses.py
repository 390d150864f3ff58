"""Inverses, in place. INFO is the place of the first zero on a factor's diagonal, and A then holds nothing of use."""

from math import isqrt

from clublas.integers import rounded
from clublas.launchers import spectral
from clublas.launchers.gemm import copy, expanded
from clublas.launchers.lu import swap_rows
from clublas.operations.blas.level3 import gemm, herk, trmm, trsm
from clublas.plans.nested import planned
from clublas.view import HERMITIAN, UNIT, View

LARGEST_LEAF = 512  # order of a triangle that is taken as a square


def _leaf(a: View) -> int:
    return min(LARGEST_LEAF, isqrt(a.plan.device.memory.workspace // a.precision.size))


def _halves(a: View) -> tuple[View, View, View]:
    return a.split(rounded(a.rows // 2, max(1, _leaf(a) // 4)))[:3]


@planned
def _invert(a: View) -> None:
    """A triangle. A unit one's diagonal is not touched."""
    if a.rows > _leaf(a):
        first, second, between = _halves(a)
        trsm(not a.is_lower, -1, first, between)
        trsm(a.is_lower, 1, second, between)
        _invert(first)
        _invert(second)
        return
    with a.plan.workspace(a.precision, a.rows, a.rows) as inverse:
        spectral.set_identity(inverse)
        trsm(True, 1, a, inverse)
        strict = a._replace(ku=-1) if a.is_lower else a._replace(kl=-1)
        copy(1, inverse, strict if a.flags & UNIT else a)


def trtri(a: View, info: View) -> None:
    spectral.first_zero(a, info)
    _invert(a)


@planned
def _gram(lower: View) -> None:
    """L^H L replaces L."""
    if lower.rows <= _leaf(lower):
        with expanded(lower) as whole:
            gemm(1, whole.adjoint, whole, 0, lower.with_flags(HERMITIAN))
        return
    first, second, between = _halves(lower)
    _gram(first)
    herk(1, between.adjoint, 1, first.with_flags(HERMITIAN))
    trmm(True, 1, second.adjoint, between)
    _gram(second)


def potri(a: View, info: View) -> None:
    """From potrf's factor."""
    trtri(a, info)
    _gram(a if a.is_lower else a.T)


def getri(a: View, pivots: View, info: View) -> None:
    """From getrf's factors: X L = U^-1, and then X P."""
    trtri(a._replace(kl=0), info)
    with expanded(a._replace(ku=0, flags=UNIT)) as lower:
        copy(0, a, a._replace(ku=-1))
        trsm(False, 1, lower._replace(ku=0, flags=UNIT), a)
    swap_rows(a.T, pivots, undoes=True)
