"""A product's error against exact integer arithmetic."""

from math import hypot
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _integers(x: Array, shift: int) -> tuple[Array, Array]:
    """The real and imaginary parts of x times 2^shift, as Python's integers."""

    def of(part: Array) -> Array:
        fractions, exponents = np.frexp(part.astype(np.float64))
        digits = np.ldexp(fractions, 53).astype(np.int64).astype(object)
        return np.asarray(digits << np.where(part == 0, 0, exponents + shift - 53).astype(object))

    return of(x.real), of(x.imag)


def _shift(*arrays: Array) -> int:
    """One that makes integers of them all."""
    return 53 - min(int(np.frexp(part)[1].min()) for x in arrays for part in (x.real, x.imag))


def errors(a: Array, b: Array, *results: Array) -> list[Array]:
    """For each result c, |c - a b| element by element: exact, then rounded to a double. All values must be finite."""
    shift = max(0, _shift(a, b, *results))
    (a_re, a_im), (b_re, b_im) = _integers(a, shift), _integers(b, shift)
    re, im = (a_re @ b_re - a_im @ b_im, a_re @ b_im + a_im @ b_re) if np.iscomplexobj(a) else (a_re @ b_re, 0)
    modulus = np.vectorize(lambda x, y: hypot(x / 4**shift, y / 4**shift), [float])
    return [modulus(c_re - re, c_im - im) for c_re, c_im in (_integers(c, 2 * shift) for c in results)]
