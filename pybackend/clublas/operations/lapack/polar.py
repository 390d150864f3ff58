"""The unitary factor of the polar decomposition A = U H, by Nakatsukasa, Bai and Gygi's QDWH.

Each step maps the singular values x of an iterate X to x (a + b x^2) / (1 + c x^2). The steps are fixed, and take every
x above the rounding error to 1. So nothing is read back, and U is unitary only where A is not singular to that degree.
"""

from functools import cache
from math import cbrt, sqrt
from typing import NamedTuple

from clublas.launchers import matrices, spectral, vectors
from clublas.launchers.gemm import copy
from clublas.launchers.spectral import SCALE
from clublas.operations.blas.level3 import gemm, herk, trsm
from clublas.operations.lapack import cholesky
from clublas.plans.nested import planned
from clublas.plans.scratch import Scratch, bytes_of
from clublas.precision import Precision
from clublas.view import HERMITIAN, View

MOST_FOR_CHOLESKY = 150  # of c, which is the condition of I + c X^H X
MOST_ERROR = 4e-3  # of c times the rounding error


class Step(NamedTuple):
    a: float
    b: float
    c: float


def _ulp(precision: Precision) -> float:
    return 2.0 ** (-52 if precision.is_double else -23)


def _step_for(least: float) -> Step:
    """The best for singular values from `least` to 1."""
    d = cbrt(4 * (1 - least**2) / least**4)
    a = sqrt(1 + d) + sqrt(8 - 4 * d + 8 * (2 - least**2) / (least**2 * sqrt(1 + d))) / 2
    b = (a - 1) ** 2 / 4
    return Step(a, b, a + b - 1)


@cache
def _steps(ulp: float) -> list[Step]:
    """They begin with singular values below 2, and end where one step of Newton and Schulz will do.
    None has so large a c that Cholesky's factorisation could fail."""
    steps, least, boldest = [], ulp / 4, 2 * (ulp / MOST_ERROR) ** 0.75
    while 1 - least > sqrt(ulp) / 4:
        steps.append(_step_for(max(least, boldest)))
        a, b, c = steps[-1]
        least *= (a + b * least**2) / (1 + c * least**2)
    a, b, c = steps[0]
    return [Step(a / 2, b / 8, c / 4), *steps[1:]]


class Room(NamedTuple):
    stack: View  # 2 n rows
    square: View
    info: View


def _arrays(precision: Precision, n: int) -> list[tuple[Precision, int, int]]:
    return [(precision, 2 * n, n), (precision, n, n), (SCALE, 1, 1)]


def workspace_bytes(precision: Precision, n: int) -> int:
    return sum(bytes_of(*array) for array in _arrays(precision, n))


@planned
def _factor_gram(alpha: complex, x: View, beta: complex, room: Room) -> None:
    """L L^H = alpha X^H X + beta S, where L replaces the square S."""
    herk(alpha, x.adjoint, beta, room.square._replace(ku=0, flags=HERMITIAN))  # type: ignore[arg-type]
    cholesky.potrf(room.square._replace(ku=0), room.info)


def _step_by_qr(step: Step, x: View, room: Room) -> None:
    """[sqrt(c) X; I] M = [Q1; Q2] R, by Cholesky QR twice over. Q1 Q2^H is the same for every M, and this one puts the
    columns in general position, which does for stability what pivoting would."""
    (a, b, c), n, stack = step, x.rows, room.stack
    top, bottom = stack.row_range(0, n), stack.row_range(n, n)
    spectral.set_identity(bottom, mixes=True)
    gemm(sqrt(c), x, bottom, 0, top)
    for _ in range(2):
        _factor_gram(1, stack, 0, room)
        trsm(False, 1, room.square._replace(ku=0).adjoint, stack)
    gemm((a - b / c) / sqrt(c), top, bottom.adjoint, b / c, x)


def _step_by_cholesky(step: Step, x: View, room: Room) -> None:
    (a, b, c), lower, quotient = step, room.square._replace(ku=0), room.stack.row_range(0, x.rows)
    spectral.set_identity(room.square)
    _factor_gram(c, x, 1, room)
    copy(1, x, quotient)
    trsm(False, 1, lower.adjoint, quotient)
    trsm(False, 1, lower, quotient)
    matrices.add(b / c, x, a - b / c, quotient, x)


@planned
def polish(x: View, spare: View, square: View) -> None:
    """A step of Newton and Schulz, which squares the distance of X's columns from orthonormal."""
    copy(1, x, spare)
    spectral.set_identity(square)
    gemm(0.5, spare.adjoint, spare, -0.5, square)
    gemm(-1, spare, square, 1, x)


@planned
def unitary_factor(a: View, x: View, work: View) -> None:
    """X gets it. A is square, with no gaps between its columns."""
    n, scratch, ulp = a.rows, Scratch(work), _ulp(a.precision)
    room = Room(*(scratch.take(*array) for array in _arrays(a.precision, n)))
    norm, cells = Scratch(work).take(a.precision.real, 1), a._replace(rows=n * n, cols=1, kl=n * n)
    vectors.reduce("nrm2", cells, cells, norm._replace(offset=norm.offset * norm.precision.size))
    spectral.clear(room.info)
    spectral.find_scale(norm, room.info)
    spectral.copy_scaled(a, x, room.info)
    for step in _steps(ulp):
        if step.c > MOST_FOR_CHOLESKY:
            _step_by_qr(step, x, room)
        else:
            _step_by_cholesky(step, x, room)
    polish(x, room.stack.row_range(0, n), room.square)
