"""Least squares, and solutions of least norm. B has the greater of A's sizes as its rows, and X replaces its first."""

from typing import Any

from clublas.integers import lesser
from clublas.launchers import spectral
from clublas.launchers.gemm import copy
from clublas.launchers.spectral import SCALE
from clublas.operations.blas.level3 import gemm, trsm
from clublas.operations.lapack import batched_qr, svd
from clublas.plans.scratch import Scratch, bytes_of, run_of_bytes
from clublas.view import View


def _solve(f: View, is_adjoint: bool, tau: View, b: View) -> None:
    """With a tall F = Q R, or with its adjoint."""
    n = f.cols
    batched_qr.geqrf(f, tau)
    r, head = f.row_range(0, n)._replace(kl=0), b.row_range(0, n)
    if not b.cols:
        return
    if not is_adjoint:
        batched_qr.ormqr("C", f, tau, b)
        trsm(True, 1, r, head)
        return
    trsm(True, 1, r.adjoint, head)
    if f.rows > n:
        copy(0, b, b.row_range(n, f.rows - n))
    batched_qr.ormqr("N", f, tau, b)


def gels(trans: str, a: View, b: View, info: View) -> None:
    """For op(A) of full rank, in each member of a batch. A's QR factors replace it, or if it is wide its LQ factors.
    INFO is the place of the first zero on their diagonal, or 0. A matrix of zeros gives X = 0."""
    m, n, batch = a.rows, a.cols, a.batch
    is_wide, k = m < n, lesser(m, n)
    arrays = (a.precision, k, 1), (SCALE, 1, 1), (a.precision, n, m if is_wide else 0)
    with run_of_bytes(a.plan, sum(bytes_of(kind, rows, cols * batch) for kind, rows, cols in arrays)) as work:
        scratch = Scratch(work)
        tau, scale, adjoint = (scratch.take(*array, batch) for array in arrays)
        spectral.clear(scale._replace(rows=batch))
        spectral.find_scale(a, scale)
        if is_wide:
            copy(1, a.adjoint, adjoint)
        _solve(adjoint if is_wide else a, is_wide == (trans == "N"), tau, b)
        if is_wide:
            copy(1, adjoint.adjoint, a)
        spectral.first_zero(a.block(0, 0, k, k), info, scale, b)


def gelsd(a: View, b: View, s: View, rcond: Any, rank: View, info: View) -> None:
    """For any A, which is destroyed. Its singular values S count as zero up to the real scalar `rcond` times the first.
    If A is tall, B's further rows have the norm of what no X could fit."""
    m, n, precision = a.rows, a.cols, a.precision
    k = lesser(m, n)
    arrays = (precision, k, 1), (precision, k, k), (precision, n, k), (precision, k, b.cols)
    with run_of_bytes(a.plan, sum(bytes_of(*array) for array in arrays)) as work:
        scratch = Scratch(work)
        tau, u, v, c = (scratch.take(*array) for array in arrays)
        if m > n:
            batched_qr.geqrf(a, tau)
            if b.cols:
                batched_qr.ormqr("C", a, tau, b)
            a = a.row_range(0, n)._replace(kl=0)
        svd.gesvd(a, s, u, v, info)
        if b.cols:
            gemm(1, u.adjoint, b.row_range(0, k), 0, c)
        spectral.pseudo_divide(s, c, rcond, rank)
        if b.cols:
            gemm(1, v, c, 0, b.row_range(0, n))
