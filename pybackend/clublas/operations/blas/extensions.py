"""What cuBLAS offers beyond the BLAS."""

from clublas.errors import Failure, Status
from clublas.integers import greater, lesser
from clublas.launchers import gemm as products
from clublas.launchers import matrices, matvec, small_products
from clublas.operations.blas import level2, level3
from clublas.operations.lapack import batched_lu
from clublas.plans import staging
from clublas.precision import record
from clublas.view import View, dense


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


def syr(alpha: complex, x: View, a: View) -> None:
    """A += alpha x x^T, on the stored triangle."""
    level2.ger(alpha, x, x, a)


def syr2(alpha: complex, x: View, y: View, a: View) -> None:
    """A += alpha x y^T + alpha y x^T, on the stored triangle."""
    if alpha != 0:
        matvec.update(a, (alpha, x, y), (alpha, y, x))


def copy_triangle(a: View, c: View) -> None:
    """C = A, where either may be packed."""
    matrices.copy_stored(a, c)


def spmm(left: bool, alpha: complex, a: View, b: View, beta: complex, c: View) -> None:
    """As symm, where A is packed. One that is too large for the workspace is unpacked for the call, which must wait."""
    if alpha != 0 and a.rows > products.largest_expansion(a):
        plan, packed = a.plan, a
        plan.decline()
        buffer = plan.device.memory.create_for(plan.held, a.rows * a.cols * a.precision.size)
        a = dense(plan, a.precision, buffer, a.rows, a.cols)._replace(kl=a.kl, ku=a.ku, flags=a.flags)
        copy_triangle(packed, a)
    level3.symm(left, alpha, a, b, beta, c)


def syrkx(alpha: complex, a: View, b: View, beta: complex, c: View) -> None:
    """C = alpha A B^T + beta C."""
    level3.gemm(alpha, a, b.T, beta, c)


def herkx(alpha: complex, a: View, b: View, beta: float, c: View) -> None:
    """C = alpha A B^H + beta C."""
    level3.gemm(alpha, a, b.adjoint, beta, c)


def _copy(b: View, c: View) -> None:
    if c.on_host:  # it has yet to stream through the device
        size, cells = c.precision.size, staging.packed_matrix(b, b.data).cells
        c.plan.commands.append(cells.copy(c.data + c.offset * size, c.cs * size, upload=True))
        c.plan.run()
    else:
        matrices.add(1, b, 0, b.unused, c)


def trmm_into(left: bool, alpha: complex, a: View, b: View, c: View) -> None:
    """C = alpha A B, or on the right alpha B A. C may be B."""
    if alpha != 0 and not (_start_together(b, c) and b.cs == c.cs):
        _copy(b, c)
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


def _members(view: View, first: int, count: int) -> View:
    return view._replace(offset=view.offset + first * view.stride, batch=count)


def matinv(a: View, c: View, info: View) -> None:
    """C = the inverse of A, for each member. The factors are in the workspace, as many at a time as fit."""
    plan, n, first = a.plan, a.rows, 0
    most = greater(1, plan.device.memory.workspace // 2 // (n * n * a.precision.size))
    while first < a.batch:
        count = lesser(most, a.batch - first)
        with plan.workspace(a.precision, n, n * count) as cells, plan.workspace(record(4), n * count) as numbers:
            factors = cells.col_range(0, n)._replace(kl=n, ku=n, stride=n * n, batch=count)
            pivots, outcomes = numbers.row_range(0, n)._replace(stride=n, batch=count), _members(info, first, count)
            _copy(_members(a, first, count), factors)
            batched_lu.getrf(factors, pivots, outcomes)
            batched_lu.getri(factors, pivots, _members(c, first, count), outcomes)
        first += count
