"""What cuBLAS offers beyond the BLAS."""

from clublas.errors import Failure, Status
from clublas.launchers import matrices, small_products
from clublas.operations.blas import level2, level3
from clublas.view import View


def _start_together(a: View, c: View) -> bool:
    return (a.data is None) == (c.data is None) and (a.offset, a.data) == (c.offset, c.data)


def geam(alpha: complex, a: View, beta: complex, b: View, c: View) -> None:
    """C = alpha A + beta B. C may be A or B."""
    for name, view in ("a", a), ("b", b):
        if _start_together(view, c) and (view.rs, view.cs, view.flags) != (c.rs, c.cs, c.flags):
            raise Failure(Status.INVALID_VALUE, f"c is {name}, so trans{name} must be N and ld{name} must equal ldc")
    matrices.add(alpha, a, beta, b, c)


def dgmm(left: bool, a: View, x: View, c: View) -> None:
    """C = diag(x) A, or on the right A diag(x). C may be A."""
    matrices.multiply(a, x._replace(cs=0) if left else x.T._replace(rs=0), c)


def syrkx(alpha: complex, a: View, b: View, beta: complex, c: View) -> None:
    """C = alpha A B^T + beta C."""
    level3.gemm(alpha, a, b.T, beta, c)


def herkx(alpha: complex, a: View, b: View, beta: float, c: View) -> None:
    """C = alpha A B^H + beta C."""
    level3.gemm(alpha, a, b.adjoint, beta, c)


def trmm_into(left: bool, alpha: complex, a: View, b: View, c: View) -> None:
    """C = alpha A B, or on the right alpha B A. C may be B."""
    if alpha != 0 and not (_start_together(b, c) and b.cs == c.cs):
        matrices.add(1, b, 0, b.unused, c)
    level3.trmm(left, alpha, a, c)


def gemv_batch(alpha: complex, a: View, x: View, beta: complex, y: View) -> None:
    """y = alpha A x + beta y, for each member."""
    if y.batch == 1:
        level2.gemv(alpha, a, x, beta, y)
    elif alpha != 0 or beta != 1:
        small_products.direct(alpha, a, x.T, beta, y)


def trsm_batch(left: bool, alpha: complex, a: View, b: View) -> None:
    """Solves A X = alpha B, or on the right X A = alpha B, for each member."""
    level3.trsm(left, alpha, a, b)
