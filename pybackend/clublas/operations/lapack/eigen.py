"""The Hermitian eigenproblem, A z = w z, and the generalised ones with a positive definite B.

A and B are Hermitian views of one triangle. W gets the wanted values in ascending order, and Z, unless it is None,
their vectors. Z may be where A is. `found` gets their count; with an interval, its further columns are of no use.
INFO is 1 if A is not finite, and the values are then NaN. `work` is a caller's workspace, used if it is long enough.
"""

from clublas.device.device import Device
from clublas.integers import greater
from clublas.launchers import jacobi, merges, spectral
from clublas.launchers import tridiagonal as reductions
from clublas.launchers.gemm import copy
from clublas.launchers.merges import Wanted
from clublas.memory.memory import GRAIN
from clublas.operations.blas.level3 import trmm, trsm
from clublas.operations.lapack import cholesky, polar, qr, tridiagonal
from clublas.plans.nested import planned, repeated
from clublas.plans.scratch import Scratch, bytes_of, run_of_bytes
from clublas.precision import Precision
from clublas.view import View

LARGEST_POLISHED = 1536  # order. Beyond it, the vectors are orthonormal to well within n roundings as they come


def workspace_bytes(device: Device, precision: Precision, n: int, count: int | None, is_general: bool = False) -> int:
    """Of a `work` that is long enough for `count` vectors, or with None for values alone."""
    later = tridiagonal.workspace_bytes(precision.real, n, count)
    if count is not None and precision.is_complex:
        later += bytes_of(precision.real, n, count)
    first = reductions.workspace_bytes(device, precision, n)
    return first + (greater(later, bytes_of(precision, n, n)) if is_general else later) + GRAIN


def _widen(real: View, z: View) -> None:
    copy(0, z, z)
    copy(1, real, z._replace(precision=real.precision, offset=2 * z.offset, rs=2, cs=2 * z.cs))


@planned
def _solve(
    a: View, w: View, z: View | None, outcome: tuple[View, View | None, bool], wanted: Wanted, work: View
) -> None:
    """A = Q T Q^H, and T = Y W Y^T. So Z = Q Y."""
    n, real, scratch, (info, found, follows_cholesky) = a.rows, w.precision, Scratch(work), outcome
    reduction = reductions.begin(scratch, a.precision, n)
    scale, chosen = reduction.flags, reduction.flags.row_range(1, 1)
    spectral.find_scale(a, scale)
    spectral.copy_scaled(a, reduction.padded, scale)
    tridiagonal.reduce(reduction)
    tree = tridiagonal.plant(scratch, real, n, z.cols if z else None)
    values = tridiagonal.find_values(reduction.d, reduction.e, tree)
    merges.choose(values, wanted, w, scale, chosen, found, info, follows_cholesky)
    if not z:
        return
    tridiagonal.find_vectors(tree, chosen, y := scratch.take(real, n, z.cols) if a.precision.is_complex else z)
    if y is not z:
        _widen(y, z)
    if n > 1:
        reflectors = reduction.a._replace(ku=n).block(1, 0, n - 1, n - 1)
        qr.ormqr(True, "N", reflectors, reduction.tau, z.row_range(1, n - 1))
    if n <= LARGEST_POLISHED:
        again = Scratch(work)
        polar.polish(z, again.take(z.precision, n, z.cols), again.take(z.precision, z.cols, z.cols))


@repeated
def _solve_members(index: int, a: View, w: View, z: View | None, info: View, work: View) -> None:
    a, w, info = (view.members(index, 1) for view in (a, w, info))
    _solve(a, w, z and z.members(index, 1), (info, None, False), Wanted(0, a.rows), work)


def heev(
    a: View,
    w: View,
    z: View | None,
    info: View,
    wanted: Wanted | None = None,
    found: View | None = None,
    work: View | None = None,
) -> None:
    """A is left as it is. A batch has neither `wanted` nor `found`."""
    if not wanted and not found and jacobi.takes(a):
        jacobi.eigen(a, w, z, info)
        return
    size = workspace_bytes(a.plan.device, a.precision, a.rows, z.cols if z else None) - GRAIN
    with run_of_bytes(a.plan, size, work) as work:
        if a.batch > 1:
            _solve_members(a.batch, a, w, z, info, work)
        else:
            _solve(a, w, z, (info, found, False), wanted or Wanted(0, a.rows), work)


def _lower_factor(b: View) -> View:
    return b.with_flags(0) if b.is_lower else b.with_flags(0).adjoint


def _standard_form(kind: int, a: View, b: View, c: View) -> None:
    """C = L^-1 A L^-H for the first kind of problem, and else L^H A L."""
    lower = _lower_factor(b)
    copy(1, a, c)
    if kind == 1:
        trsm(True, 1, lower, c)
        trsm(False, 1, lower.adjoint, c)
    else:
        trmm(True, 1, lower.adjoint, c)
        trmm(False, 1, lower, c)


def hegst(kind: int, a: View, b: View) -> None:
    """The standard form of a generalised problem replaces A, given the Cholesky factor of B."""
    with a.plan.workspace(a.precision, a.rows, a.cols) as c:
        _standard_form(kind, a, b, c)
        copy(1, c._replace(kl=a.kl, ku=a.ku, flags=a.flags), a)


def hegv(
    kind: int,
    a: View,
    b: View,
    w: View,
    z: View | None,
    info: View,
    wanted: Wanted | None = None,
    found: View | None = None,
    work: View | None = None,
) -> None:
    """A z = w B z, A B z = w z or B A z = w z, for kinds 1 to 3. B's Cholesky factor replaces it.
    If there is none, INFO is the order plus potrf's, no value is found, and Z holds nothing of use."""
    plan, precision, n = a.plan, a.precision, a.rows
    size = workspace_bytes(plan.device, precision, n, z.cols if z else None, is_general=True) - GRAIN
    cholesky.potrf(b.with_flags(0), info)
    with run_of_bytes(plan, size, work) as work:
        c = Scratch(work.row_range(size - bytes_of(precision, n, n), 0)).take(precision, n, n)  # until it is scaled
        _standard_form(kind, a, b, c)
        _solve(c._replace(ku=0, flags=a.flags), w, z, (info, found, True), wanted or Wanted(0, n), work)
    if z and kind == 3:
        trmm(True, 1, _lower_factor(b), z)
    elif z:
        trsm(True, 1, _lower_factor(b).adjoint, z)
