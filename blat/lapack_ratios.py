"""`python -m blat.lapack_ratios`: LAPACK's test ratios at any order, for blas mode's routines and the reference's.

Each is a residual's 1-norm over what rounding explains, as in LAPACK's testers, but taken on a sample of the columns.
A ratio passes if it is at most 1, or at most twice the reference's.
"""

import argparse
import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from blat.testers import installed_folder
from clublas import settings
from clublas.build import libraries
from clublas.build.variants import Variant
from clublas.precision import PRECISIONS

Matrix = Any
Ratios = Iterator[tuple[str, float]]
KINDS = ("random", "graded", "nearly singular")
SAMPLE = 24  # columns of a residual, and right-hand sides


class Lapack:
    """One library's routines in one precision. A matrix brings its leading dimension, and `...` a workspace."""

    def __init__(self, path: Path, letter: str) -> None:
        self._library, self.precision = ctypes.CDLL(str(path)), PRECISIONS[letter]
        self.eps = float(np.finfo(self.precision.dtype).eps) / 2
        self.adjoint = "C" if self.precision.is_complex else "T"

    def copy(self, a: Matrix) -> Matrix:
        return np.array(a, self.precision.dtype, order="F")

    def __call__(self, family: str, *arguments: Any) -> None:
        if arguments[-1] is ...:
            self(family, *arguments[:-1], size := self.copy([0]), -1)
            arguments = *arguments[:-1], self.copy(np.zeros(count := int(size[0].real))), count
        name = self.precision.letter + (family.replace("or", "un") if self.precision.is_complex else family)
        words = [word for a in arguments for word in ((a, len(a)) if np.ndim(a) == 2 else (a,))] + [0]
        held = [
            np.array(w, np.int32) if isinstance(w, int) else np.asarray(w.encode() if isinstance(w, str) else w)
            for w in words
        ]
        lengths = [ctypes.c_size_t(1) for word in words if isinstance(word, str)]
        self._library[f"{name}_"](*(ctypes.c_void_p(array.ctypes.data) for array in held), *lengths)
        if held[-1]:
            raise ArithmeticError(f"{name} gave INFO = {held[-1]}")


def _wide(a: Matrix) -> Matrix:
    return a.astype(np.promote_types(a.dtype, np.float64), copy=False)


def _norm(a: Matrix) -> float:
    return float(np.abs(a).sum(0).max())


def _random(rows: int, cols: int, is_complex: bool, seed: int) -> Matrix:
    numbers = np.random.default_rng(seed).random((cols, rows * (1 + is_complex))) - 0.5
    return numbers.view(complex if is_complex else float).T


def _sample(n: int) -> Matrix:
    return np.unique(np.linspace(0, n - 1, SAMPLE).astype(int))


def matrix(lapack: Lapack, kind: str, m: int, n: int, is_definite: bool) -> Matrix:
    """Graded: scaled on both sides, by a range of 1 / eps in all. Nearly singular: of half rank, but for a few eps."""
    a = _random(m, n, lapack.precision.is_complex, 1)
    if kind == "nearly singular":
        half = a[:, : n // 2]
        low = half @ half[:n].conj().T if is_definite else half @ a[: n // 2]
        rest = 4 * n**0.5 * np.eye(n) if is_definite else a
        a = low + 10 * lapack.eps * np.abs(low[0]).max() * rest
    elif is_definite:
        a = a + a.conj().T + 2 * n**0.5 * np.eye(n)
    if kind == "graded":
        a = np.geomspace(1, lapack.eps**0.5, m)[:, None] * a * np.geomspace(1, lapack.eps**0.5, n)
    return lapack.copy((a + a.conj().T) / 2 if is_definite else a)


def _solve_ratio(lapack: Lapack, a: Matrix, solve: Callable[[Matrix], None]) -> float:
    b = lapack.copy(a @ _random(len(a), SAMPLE, lapack.precision.is_complex, 2))
    solve(x := lapack.copy(b))
    return float((np.abs(b - a @ x).sum(0) / np.abs(x).sum(0)).max()) / (_norm(a) * lapack.eps)


def lu(lapack: Lapack, given: Matrix) -> Ratios:
    a, f, n = _wide(given), lapack.copy(given), len(given)
    pivots, rows, cols = np.zeros(n, np.int32), np.arange(n), _sample(n)
    lapack("getrf", n, n, f, pivots)
    for i, other in enumerate(pivots - 1):
        rows[i], rows[other] = rows[other], rows[i]
    u = _wide(f[:, cols]) * (np.arange(n)[:, None] <= cols)
    yield "getrf", _norm(a[:, cols][rows] - u - np.tril(f, -1) @ u) / (n * _norm(a) * lapack.eps)
    yield "getrs", _solve_ratio(lapack, a.conj().T, lambda b: lapack("getrs", "C", n, SAMPLE, f, pivots, b))
    yield "gesv", _solve_ratio(lapack, a, lambda b: lapack("gesv", n, SAMPLE, lapack.copy(given), pivots, b))


def cholesky(lapack: Lapack, given: Matrix) -> Ratios:
    a, f, n, cols = _wide(given), lapack.copy(given), len(given), _sample(len(given))
    lapack("potrf", "L", n, f)
    lower = _wide(np.tril(f))
    yield "potrf", _norm(a[:, cols] - lower @ lower[cols].conj().T) / (n * _norm(a) * lapack.eps)
    yield "potrs", _solve_ratio(lapack, a, lambda b: lapack("potrs", "L", n, SAMPLE, f, b))
    yield "posv", _solve_ratio(lapack, a, lambda b: lapack("posv", "U", n, SAMPLE, lapack.copy(given), b))


def qr(lapack: Lapack, given: Matrix) -> Ratios:
    (m, n), a, f = given.shape, _wide(given), lapack.copy(given)
    tau, cols, unit = lapack.copy(np.zeros(n)), _sample(n), m * lapack.eps
    lapack("geqrf", m, n, f, tau, ...)
    lapack("orgqr", m, n, n, q := lapack.copy(f), tau, ...)
    q, r = _wide(q), f[:n, cols] * (np.arange(n)[:, None] <= cols)
    yield "geqrf", _norm(a[:, cols] - q @ r) / (_norm(a) * unit)
    yield "orgqr", _norm((np.arange(n)[:, None] == cols) - (q[:, cols].conj().T @ q).conj().T) / unit
    lapack("ormqr", "L", lapack.adjoint, m, len(cols), n, f, tau, c := lapack.copy(a[:, cols]), ...)
    yield "ormqr", _norm(c - np.pad(r, ((0, m - n), (0, 0)))) / (_norm(a) * unit)


def rows(ours: Lapack, reference: Lapack, n: int, is_sparing: bool) -> Iterator[tuple[str, str, float, float]]:
    """Routine, kind of matrix, our ratio and the reference's. If `is_sparing`, that is NaN unless it matters."""
    for ratios in (lu, cholesky, qr):
        for kind in KINDS:
            a = matrix(ours, kind, n + n // 8 * (ratios is qr), n, ratios is cholesky)
            mine = dict(ratios(ours, a))
            theirs = {} if is_sparing and all(ratio <= 1 for ratio in mine.values()) else dict(ratios(reference, a))
            yield from ((name, kind, ratio, theirs.get(name, np.nan)) for name, ratio in mine.items())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m blat.lapack_ratios", description=__doc__)
    parser.add_argument("precisions", type=str.lower, nargs="?", default="sdcz", help="default: sdcz")
    parser.add_argument("--sizes", type=int, nargs="+", default=(200, 700), metavar="N", help="default: 200 700")
    parser.add_argument("--lapack", type=Path, metavar="FILE", help="the reference (default: Debian's)")
    parser.add_argument("--blas", type=Path, metavar="FILE", help="its libblas.so.3 (default: Debian's reference)")
    parser.add_argument("--sparing", action="store_true", help="run the reference only where a ratio is above 1")
    given, ours, failures = parser.parse_args(), Variant("blas"), 0
    reference = given.lapack or installed_folder().with_name("lapack") / "liblapack.so.3"
    ctypes.CDLL(str(given.blas or installed_folder() / "libblas.so.3"))  # so that it finds this one loaded
    libraries.build(settings.home(), ours)
    os.environ["CLUBLAS_OFFLOAD"] = "always"
    print(f"{'ours (reference)':16}", *(f"{kind:>22}" for kind in KINDS))
    for letter in given.precisions:
        for n in given.sizes:
            table: dict[str, list[str]] = {}
            both = Lapack(settings.home() / "lib" / ours.soname, letter), Lapack(reference, letter)
            for name, _, mine, theirs in rows(*both, n, given.sparing):
                passes = mine <= 1 or mine <= 2 * theirs
                table.setdefault(name, []).append(f"{'FAIL ' * (not passes)}{mine:.2g} ({theirs:.2g})")
                failures += not passes
            for name, cells in table.items():
                print(f"{letter + name:7}{n:9}", *(f"{cell.replace('nan)', '-)'):>22}" for cell in cells), flush=True)
    print(f"{failures} ratios are above 1 and above twice the reference's")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
