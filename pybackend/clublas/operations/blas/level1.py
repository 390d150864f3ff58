"""Vector operations. A function's last operand is where its result goes."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from clublas.launchers.vectors import apply, member_table, reduce
from clublas.scalar import is_complex, is_placed
from clublas.view import View


def copy(x: View, y: View) -> None:
    apply("copy", (x, y))


def swap(x: View, y: View) -> None:
    apply("swap", (x, y))


def scal(alpha: complex, x: View) -> None:
    """Arithmetic even when alpha is 0: a NaN stays."""
    if alpha != 1:
        apply("scale" if is_complex(alpha) else "scale_by_real", (x,), (alpha,))


def rescale(beta: complex, y: View) -> None:
    """y = beta y, where beta = 0 does not read y."""
    if beta == 0:
        apply("zero", (y,))
    elif is_placed(beta):
        apply("rescale", (y,), (beta,))
    else:
        scal(beta, y)


def axpy(alpha: complex, x: View, y: View) -> None:
    if alpha != 0:
        apply("axpy", (x, y), (alpha,))


def axpy_batched(alphas: NDArray[Any], x: View, y: View) -> None:
    apply("axpy", (x, y), (1,), member_table((x, y), alphas, alphas))


def had(alpha: complex, x: View, y: View, beta: complex, z: View) -> None:
    if alpha == 0:
        rescale(beta, z)
    elif beta == 0:
        apply("product", (x, y, z), (alpha,))
    else:
        apply("add_product", (x, y, z), (alpha, beta))


def rot(x: View, y: View, cosine: float, sine: complex) -> None:
    if is_complex(sine):
        apply("rotate", (x, y), (cosine, sine))
    else:
        apply("mix", (x, y), (cosine, sine, -sine, cosine))


def rotm(x: View, y: View, param: Sequence[float]) -> None:
    flag, h11, h21, h12, h22 = param
    if flag != -2:
        apply("mix", (x, y), (h11, h12, h21, h22) if flag < 0 else (1, h12, h21, 1) if flag == 0 else (h11, 1, -1, h22))


def dot(x: View, y: View, result: View) -> None:
    reduce("dot", x, y, result)


def dotc(x: View, y: View, result: View) -> None:
    reduce("dot", x.conjugate, y, result)


def sdsdot(beta: float, x: View, y: View, result: View) -> None:
    reduce("sdsdot", x, y, result, beta)


def dsdot(x: View, y: View, result: View) -> None:
    reduce("dsdot", x, y, result)


def nrm2(x: View, result: View) -> None:
    reduce("nrm2", x, x, result)


def asum(x: View, result: View) -> None:
    reduce("asum", x, x, result)


def plain_sum(x: View, result: View) -> None:
    reduce("sum", x, x, result)


def complex_sum(x: View, result: View) -> None:
    reduce("complex_sum", x, x, result)


def iamax(x: View, result: View) -> None:
    reduce("iamax", x, x, result)


def iamin(x: View, result: View) -> None:
    reduce("iamin", x, x, result)


def imax(x: View, result: View) -> None:
    reduce("imax", x, x, result)


def imin(x: View, result: View) -> None:
    reduce("imin", x, x, result)
