"""What NVIDIA's routines offer beside LAPACK's results."""

from clublas.launchers.gemm import copy
from clublas.operations.blas.extensions import dgmm
from clublas.operations.blas.level1 import nrm2
from clublas.operations.blas.level3 import gemm
from clublas.operations.lapack import inverses, least_squares
from clublas.plans.nested import repeated
from clublas.precision import record
from clublas.view import UNIT, View, dense


def gels(trans: str, a: View, b: View, info: View | None) -> None:
    with a.plan.workspace(record(4), 1, a.batch) as unread:
        least_squares.gels(trans, a, b, info or unread._replace(cols=1, stride=1, batch=a.batch))


def trtri(a: View, info: View) -> None:
    inverses.trtri(a, info)
    if a.flags & UNIT:
        copy(1, diagonal := a._replace(kl=0, ku=0), diagonal.with_flags(0))


@repeated
def svd_norms(index: int, a: View, s: View, u: View, v: View, subtracts_a: bool, norms: View) -> None:
    """A member's column of `norms` gets the Frobenius norms of U S V^H, or of that less A, and of S."""
    a, s, u, v = (view.members(index, 1) for view in (a, s, u, v))
    plan, precision, real = a.plan, a.precision, s.precision
    with plan.workspace(precision, v.rows, v.cols) as scaled, plan.workspace(precision, a.rows, a.cols) as product:
        parts = dense(plan, real, scaled.data, v.rows * (precision.size // real.size), v.cols)
        copy(1, v, scaled)
        dgmm(False, parts, s, parts)
        copy(-1 if subtracts_a else 0, a, product)
        gemm(1, u, scaled.adjoint, 1, product)
        for row, x in enumerate((dense(plan, precision, product.data, a.rows * a.cols), s)):
            nrm2(x, norms._replace(offset=norms.address(row, index) * real.size, rows=1, cols=1))
