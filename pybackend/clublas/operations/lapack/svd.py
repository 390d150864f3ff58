"""The singular value decomposition, A = U S V^H, of one matrix or of each member of a batch.

A tall matrix is first made square by QR. V and S come from Jacobi's method, or from the eigenproblem of H in the polar
decomposition. U is then the Q of A V, so it is unitary whatever A's rank.
"""

from clublas.device.device import Device
from clublas.integers import greater, lesser
from clublas.launchers import jacobi, spectral
from clublas.launchers.gemm import copy
from clublas.launchers.spectral import SCALE
from clublas.memory.memory import GRAIN
from clublas.operations.blas.level3 import gemm
from clublas.operations.lapack import batched_qr, eigen, polar
from clublas.plans.nested import planned, repeated
from clublas.plans.scratch import Scratch, bytes_of, run_of_bytes
from clublas.precision import Precision
from clublas.view import CONJUGATE, HERMITIAN, View

FEW_ROWS = 16  # with so few, the reflectors alone leave U more than a rounding for each row from unitary


def _arrays(precision: Precision, m: int, n: int) -> list[tuple[Precision, int, int]]:
    """For each member, where m >= n: see _decompose."""
    square, column = (precision, n, n), (precision, n, 1)
    return [(precision, m, n), column, *[square] * 3, column, (precision.real, n, 1), (SCALE, 1, 1)]


def workspace_bytes(device: Device, precision: Precision, m: int, n: int, batch: int = 1) -> int:
    """Of a `work` that is long enough."""
    m, n = greater(m, n), lesser(m, n)
    own = sum(bytes_of(kind, rows, cols * batch) for kind, rows, cols in _arrays(precision, m, n))
    inner = greater(polar.workspace_bytes(precision, n), eigen.workspace_bytes(device, precision, n, n))
    few = lesser(m, FEW_ROWS)
    polishing = 2 * bytes_of(precision, few, few * batch)
    return greater(own + greater(inner, bytes_of(precision, n, n * batch)), polishing) + GRAIN


@repeated
def _by_polar(index: int, r: View, w: View, v: View, has_vectors: bool, h: View, info: View, work: View) -> None:
    r, w, v, h, info = (view.members(index, 1) for view in (r, w, v, h, info))
    polar.unitary_factor(r, v, work)
    gemm(-1, v.adjoint, r, 0, h := h._replace(ku=0, flags=HERMITIAN))
    eigen.heev(h, w, v if has_vectors else None, info, work=work)


def _reflect(reflectors: View, tau: View, u: View) -> None:
    """U may be a conjugate view, which is not written as such."""
    if u.flags & CONJUGATE:
        reflectors, tau = reflectors.conjugate, tau.conjugate
    batched_qr.ormqr("N", reflectors, tau, u.with_flags(0))


@planned
def _decompose(a: View, s: View, u: View | None, v: View | None, info: View, work: View) -> None:
    m, n, scratch = a.rows, a.cols, Scratch(work)
    x, x_tau, r, vectors, b, b_tau, w, scale = (scratch.take(*it, a.batch) for it in _arrays(a.precision, m, n))
    spectral.clear(scale._replace(rows=a.batch))
    spectral.find_scale(a, scale)
    spectral.copy_scaled(a, x, scale)
    if m > n:
        batched_qr.geqrf(x, x_tau)
        copy(1, x.row_range(0, n)._replace(kl=0), r)
    else:
        r = x
    if jacobi.takes(r):
        jacobi.svd(r, w, vectors if u or v else None)
        if u or v:
            polar.polish(vectors, b, scratch.take(a.precision, n, n, a.batch))
    else:
        _by_polar(a.batch, r, w, vectors, bool(u or v), b, info, scratch.free)
    spectral.singular_values(w, s, scale, info)
    if v:
        copy(1, vectors.col_range(0, v.cols).with_flags(v.flags), v.with_flags(0))
    if u:
        k = lesser(n, u.cols)
        gemm(1, r, vectors.col_range(0, k), 0, b := b.col_range(0, k))
        batched_qr.geqrf(b, b_tau := b_tau.row_range(0, k))
        spectral.set_identity(u, signs=b)
        _reflect(b, b_tau, head := u.block(0, 0, n, k))
        is_polished = jacobi.LEAF < n <= eigen.LARGEST_POLISHED
        is_polished_whole = m <= FEW_ROWS or (is_polished and 2 * m <= 3 * n)  # for which `work` has room
        if is_polished and not is_polished_whole:
            polar.polish(head.with_flags(0), b, vectors.block(0, 0, k, k))
        if m > n:
            _reflect(x, x_tau, u)
        if is_polished_whole:
            again = Scratch(work)
            polar.polish(u.with_flags(0), *(again.take(a.precision, rows, u.cols, a.batch) for rows in (m, u.cols)))


def gesvd(a: View, s: View, u: View | None, v: View | None, info: View, work: View | None = None) -> None:
    """S, U and V get the first so many values and vectors as they have room for; the values descend.

    U and V may be None, or transposed or adjoint views, or be where A is. Else A is left as it is. INFO is 1 if A is
    not finite, and the values are then NaN. `work` is a caller's workspace, used if it is long enough.
    """
    if a.rows < a.cols:
        a, u, v = a.adjoint, v, u
    size = workspace_bytes(a.plan.device, a.precision, a.rows, a.cols, a.batch) - GRAIN
    with run_of_bytes(a.plan, size, work) as work:
        _decompose(a, s, u, v, info, work)
