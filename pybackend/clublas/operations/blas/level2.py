"""Matrix-vector operations, for full, band and packed storage alike.

A matrix that is too large for one launch's workspace is cut in two.
"""

from clublas.integers import greater, lesser
from clublas.launchers import matvec, triangles, vectors
from clublas.operations.blas.level1 import rescale
from clublas.plans.nested import planned
from clublas.view import MIRRORED, View


def _halve(a: View, x: View) -> tuple[View, View, View, View, View, int, int]:
    first, second, between, i, j = a.split(a.rows // 2)
    return first, x.row_range(0, first.rows), second, x.row_range(first.rows, second.rows), between, i, j


def _add(alpha: complex, block: View, i: int, j: int, x: View, y: View) -> None:
    """Adds to y what `block`, at (i, j) of a larger matrix, contributes to alpha A x."""
    if not block.is_empty:
        gemv(alpha, block, x.row_range(j, block.cols), 1, y.row_range(i, block.rows))


def gemv(alpha: complex, a: View, x: View, beta: complex, y: View) -> None:
    """y = alpha A x + beta y."""
    if alpha == 0:
        rescale(beta, y)
    elif matvec.fits(a):
        matvec.product(alpha, a, x, beta, y)
    elif a.flags & MIRRORED:
        first, x1, second, x2, between, i, j = _halve(a, x)
        gemv(alpha, first, x1, beta, y.row_range(0, first.rows))
        gemv(alpha, second, x2, beta, y.row_range(first.rows, second.rows))
        _add(alpha, between, i, j, x, y)
        _add(alpha, a.mirror_of(between), j, i, x, y)
    else:
        rescale(beta, y)
        m, n, longer = a.rows, a.cols, greater(a.rows, a.cols)
        for start, end in ((0, longer // 2), (longer // 2, longer)):
            top, bottom = (start, end) if m >= n else (greater(0, start - a.ku), lesser(m, end + a.kl))
            left, right = (greater(0, start - a.kl), lesser(n, end + a.ku)) if m >= n else (start, end)
            _add(alpha, a.block(top, left, greater(0, bottom - top), greater(0, right - left)), top, left, x, y)


def trmv(a: View, x: View) -> None:
    """x = A x."""
    if matvec.fits(a):
        matvec.product(1, a, x, 0, x)
        return
    first, x1, second, x2, between, i, j = _halve(a, x)
    early, late = ((second, x2), (first, x1)) if a.is_lower else ((first, x1), (second, x2))
    trmv(*early)
    _add(1, between, i, j, x, x)
    trmv(*late)


def trsv(a: View, x: View) -> None:
    """Solves A x = b, where x holds b. A diagonal A is how programs divide on the device, so it is a short call."""
    if not a.flags | x.flags and lesser(a.rows - 1, greater(a.kl, a.ku)) == 0:
        vectors.apply("divide", (x._replace(data=a.data, offset=a.offset, rs=a.rs + a.cs), x))
        return
    if triangles.solves_at_once(a):
        triangles.solve_vector(a, x)
    else:
        _solve_by_halves(a, x)


@planned
def _solve_by_halves(a: View, x: View) -> None:
    first, x1, second, x2, between, i, j = _halve(a, x)
    early, late = ((first, x1), (second, x2)) if a.is_lower else ((second, x2), (first, x1))
    trsv(*early)
    _add(-1, between, i, j, x, x)
    trsv(*late)


def ger(alpha: complex, x: View, y: View, a: View) -> None:
    """A += alpha x y^T."""
    if alpha != 0:
        matvec.update(a, (alpha, x, y))


def gerc(alpha: complex, x: View, y: View, a: View) -> None:
    """A += alpha x y^H."""
    ger(alpha, x, y.conjugate, a)


def her(alpha: float, x: View, a: View) -> None:
    """A += alpha x x^H, on the stored triangle."""
    gerc(alpha, x, x, a)


def her2(alpha: complex, x: View, y: View, a: View) -> None:
    """A += alpha x y^H + conj(alpha) y x^H, on the stored triangle."""
    if alpha != 0:
        matvec.update(a, (alpha, x, y.conjugate), (alpha.conjugate(), y, x.conjugate))
