"""What the benchmark runs: each row's arguments, its work, and a check of its result by NumPy in double precision."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clublas.precision import Precision

Array = NDArray[Any]
Fetch = Callable[[int, int], Array]  # (start, count) of the output
Check = Callable[[Fetch, complex], tuple[Any, Any]]  # gets a function's value too; gives what is and what should be


class Pool(str):
    """Names one of the arrays that rows take their operands from. Every output is C."""


A, B, C, T = map(Pool, "abct")
ALPHA = 0.75
CHUNK = 1 << 18  # elements that one thread draws or checks at a time; they fit in its cache


@dataclass(frozen=True)
class Row:
    name: str
    routine: str
    arguments: tuple[Any, ...]
    work: float
    unit: str  # flop or byte; link for bytes that cross to or from the host
    check: Check
    in_suite: bool = True  # whether it counts in the geometric mean
    via: str = "fortran"  # or native, without the modular product; portable, for other GPUs' kernel; clblast, its API
    long_round: float = 0.25  # seconds. At its power limit a GPU's clock swings, and takes over a second to average out


class Data:
    """Random operands. T is a triangle close to the identity, so that repeated calls keep their values in range."""

    def __init__(self, precision: Precision, n: int, is_blank: bool = False) -> None:
        """Blank data costs nothing, and serves to learn the rows' names."""
        self.precision, self.n, self.length = precision, n, (n + 8) ** 2
        self.pools = {pool: np.zeros(self.length, precision.dtype) for pool in (A, B, C, T)}
        if not is_blank:
            with ThreadPoolExecutor() as threads:
                list(
                    threads.map(self._draw, [(pool, at) for pool in self.pools for at in range(0, self.length, CHUNK)])
                )
            diagonal = self.pools[T][: n * n : n + 1]
            diagonal[:] = 1 + diagonal * (n / 1000)

    def _draw(self, chunk: tuple[Pool, int]) -> None:
        pool, start = chunk
        parts = self.pools[pool][start : start + CHUNK].view(self.precision.real.dtype)
        np.random.default_rng([ord(pool), start]).random(dtype=parts.dtype, out=parts)
        parts -= 0.5
        if pool == T:
            parts /= self.n

    def matrix(self, pool: Pool, rows: int, cols: int, trans: str = "N", start: int = 0) -> Array:
        """op(the stored matrix), which is rows x cols."""
        cells = self.pools[pool][start : start + rows * cols]
        return cells.reshape(cols, rows).T if trans == "N" else cells.reshape(rows, cols)


def _wide(values: Array) -> Array:
    return values.astype(np.result_type(values, np.float64))


def _spread(count: int, many: int) -> list[int]:
    return sorted({int(index) for index in np.linspace(0, count - 1, many)})


def _sampled(m: int, n: int, want: Callable[[int, int], Any], start: int = 0) -> Check:
    def check(fetch: Fetch, _: complex) -> tuple[Any, Any]:
        rows, cols = _spread(m, 13), _spread(n, 4)
        return [fetch(start + j * m, m)[rows] for j in cols], [[want(i, j) for i in rows] for j in cols]

    return check


class Rows:
    def __init__(self, data: Data) -> None:
        self.data, self.n, self.p = data, data.n, data.precision.letter
        self.is_complex, self.size = data.precision.is_complex, data.precision.size

    def _row(self, family: str, note: str, arguments: tuple[Any, ...], work: float, unit: str, check: Check) -> Row:
        name = family.replace("?", self.p) if "?" in family else self.p + family
        scale = self.size if unit != "flop" else 4 if self.is_complex else 1
        return Row(f"{name} {note}".strip(), name, arguments, work * scale, unit, check)

    def gemm(self, trans: str, m: int, n: int, k: int, note: str = "", beta: int = 0, batch: int = 1) -> Row:
        last = batch - 1
        a, b = self.data.matrix(A, m, k, trans[0], last * m * k), self.data.matrix(B, k, n, trans[1], last * k * n)
        c = self.data.matrix(C, m, n, "N", last * m * n)
        check = _sampled(m, n, lambda i, j: ALPHA * _wide(a[i]) @ _wide(b[:, j]) + beta * c[i, j], last * m * n)
        lda, ldb = m if trans[0] == "N" else k, k if trans[1] == "N" else n
        operands = (A, lda, m * k, B, ldb, k * n, beta, C, m, m * n, batch) if last else (A, lda, B, ldb, beta, C, m)
        family = "gemm_strided_batched" if last else "gemm"
        return self._row(
            family, f"{trans} {note}", (*trans, m, n, k, ALPHA, *operands), 2 * m * n * k * batch, "flop", check
        )

    def _symmetric_row(self, i: int, hermitian: bool = False) -> Array:
        a = self.data.matrix(A, self.n, self.n)
        row = _wide(np.concatenate((a[i, :i], a[i:, i].conj() if hermitian else a[i:, i])))
        row[i] = row[i].real if hermitian else row[i]
        return row

    def _triangular(self, cols: int) -> tuple[Check, Check]:
        n, t, c = self.n, self.data.matrix(T, self.n, self.n), self.data.matrix(C, self.n, cols)

        def residual(fetch: Fetch, _: complex) -> tuple[Any, Any]:
            rows, x = _spread(n, 13), fetch((cols - 1) * n, n)
            return [_wide(t[i, : i + 1]) @ _wide(x[: i + 1]) for i in rows], c[rows, -1]

        return _sampled(n, cols, lambda i, j: _wide(t[i, : i + 1]) @ _wide(c[: i + 1, j])), residual

    def level_3(self) -> Iterator[Row]:
        n, odd = self.n, self.n * 4000 // 8192 | 1
        a, b, c = (self.data.matrix(pool, n, n) for pool in (A, B, C))
        yield replace(self.gemm("NN", n, n, n), long_round=1.5)
        yield self.gemm("TN", odd, odd, odd, f"n={odd}")
        yield self.gemm("NN", n // 8, n // 8, n // 8, f"n={n // 8}")
        yield self.gemm("NT", n, n, min(n, 256), f"k={min(n, 256)}", beta=1)
        yield self.gemm("TN", 64, 64, n * n // 64, f"64x64x{n * n // 64}")
        rank_k = _sampled(n, n, lambda i, j: ALPHA * _wide(a[i]) @ _wide(a[j]) if i >= j else c[i, j])
        yield self._row("syrk", "", ("L", "N", n, n, ALPHA, A, n, 0, C, n), n**3, "flop", rank_k)
        mirrored = _sampled(n, n, lambda i, j: ALPHA * self._symmetric_row(i) @ _wide(b[:, j]))
        yield self._row("symm", "", ("L", "L", n, n, ALPHA, A, n, B, n, 0, C, n), 2 * n**3, "flop", mirrored)
        for family, check in zip(("trmm", "trsm"), self._triangular(n), strict=True):
            yield self._row(family, "", (*"LLNN", n, n, 1, T, n, C, n), n**3, "flop", check)

    def level_2(self) -> Iterator[Row]:
        n, pools, h = self.n, self.data.pools, self.is_complex
        x, c, tail, k = _wide(pools[B][:n]), self.data.matrix(C, n, n), (B, 1, 0, C, 1), n // 32

        def product(row: Callable[[int], Array]) -> Check:
            return _sampled(n, 1, lambda i, _: ALPHA * row(i) @ x)

        def band_row(i: int) -> Array:
            j = np.arange(n)
            return np.where(abs(i - j) <= k, pools[A][k + i + j * 2 * k], 0)

        def packed_row(i: int) -> Array:
            high, low = np.maximum(i, np.arange(n)), np.minimum(i, np.arange(n))
            row = pools[A][high * (high + 1) // 2 + low]
            return np.concatenate((row[:i].conj(), [row[i].real], row[i + 1 :]))

        for trans in "NT":
            check = product(self.data.matrix(A, n, n, trans).__getitem__)
            yield self._row("gemv", trans, (trans, n, n, ALPHA, A, n, *tail), n * n, "byte", check)
        check = product(lambda i: self._symmetric_row(i, h))
        yield self._row("hemv" if h else "symv", "", ("L", n, ALPHA, A, n, *tail), n * n / 2, "byte", check)
        check = _sampled(n, n, lambda i, j: c[i, j] + ALPHA * pools[A][i] * x[j])
        yield self._row("geru" if h else "ger", "", (n, n, ALPHA, A, 1, B, 1, C, n), 2 * n * n, "byte", check)
        for family, check in zip(("trmv", "trsv"), self._triangular(1), strict=True):
            yield self._row(family, "", (*"LNN", n, T, n, C, 1), n * n / 2, "byte", check)
        band = ("N", n, n, k, k, ALPHA, A, 2 * k + 1, *tail)
        yield self._row("gbmv", f"kl=ku={k}", band, n * (2 * k + 1), "byte", product(band_row))
        yield self._row("hpmv" if h else "spmv", "", ("U", n, ALPHA, A, *tail), n * n / 2, "byte", product(packed_row))

    def level_1(self) -> Iterator[Row]:
        n, pools = self.n**2, self.data.pools
        x, y = pools[A][:n], pools[B][:n]

        def by_chunks(term: Callable[[slice], Any]) -> list[Any]:
            with ThreadPoolExecutor() as threads:
                return list(threads.map(term, (slice(at, at + CHUNK) for at in range(0, n, CHUNK))))

        def size(values: Array) -> Array:
            return np.asarray(abs(values.real) + abs(values.imag) if self.is_complex else abs(values))

        product = cache(lambda: sum(by_chunks(lambda part: (_wide(x[part]) * y[part]).sum())))
        length = cache(lambda: sum(by_chunks(lambda part: (abs(_wide(x[part])) ** 2).sum())) ** 0.5)
        largest = cache(lambda: max(by_chunks(lambda part: size(x[part]).max())))

        def axpy(fetch: Fetch, _: complex) -> tuple[Any, Any]:
            return fetch(n - 256, 256), pools[C][n - 256 : n] + ALPHA * _wide(x[-256:])

        def dot(_: Fetch, value: complex) -> tuple[Any, Any]:
            return [value, n**0.5], [product(), n**0.5]  # on the scale of a typical sum, since this one may cancel

        def norm(_: Fetch, value: complex) -> tuple[Any, Any]:
            return value, length()

        def index(_: Fetch, value: complex) -> tuple[Any, Any]:
            return size(x[min(n, max(1, int(value.real))) - 1]), largest()

        real = self.data.precision.real.letter * self.is_complex
        yield self._row("axpy", "", (n, ALPHA, A, 1, C, 1), 3 * n, "byte", axpy)
        yield self._row("dotu" if self.is_complex else "dot", "", (n, A, 1, B, 1), 2 * n, "byte", dot)
        yield self._row(f"{real}?nrm2", "", (n, A, 1), n, "byte", norm)
        yield self._row("i?amax", "", (n, A, 1), n, "byte", index)

    def transfers(self) -> Iterator[Row]:
        n, source = self.n, self.data.pools[A]
        landing = np.zeros(n * n, source.dtype)
        sent = _sampled(n, n, lambda i, j: source[i + j * n])
        yield replace(
            self._row("set_matrix", "", (n, n, self.size, source, n, C, n), n * n, "link", sent), routine="set_matrix"
        )

        def arrived(_: Fetch, __: complex) -> tuple[Any, Any]:
            got = landing[::997].copy()
            landing[::997] = np.nan
            return got, source[: n * n : 997]

        yield replace(
            self._row("get_matrix", "", (n, n, self.size, A, n, landing, n), n * n, "link", arrived),
            routine="get_matrix",
        )

    def others(self) -> Iterator[Row]:
        n, odd = self.n, self.n * 4000 // 8192 | 1
        yield from (self.gemm(trans, n, n, n) for trans in ("NT", "TN", "TT"))
        yield from (self.gemm(trans, odd, odd, odd, f"n={odd}") for trans in ("NN", "NT", "TT"))
        yield replace(self.gemm("NN", n, n, n, "native"), via="native")
        if not self.is_complex:
            yield replace(self.gemm("NN", n, n, n, "portable"), via="portable")
        if self.p == "d":
            yield replace(self.gemm("NN", n, n, n, "CLBlast API"), via="clblast")
            batch = min(4096, n * n // 1024)
            yield replace(self.gemm("NN", 32, 32, 32, f"{batch} of 32, CLBlast API", batch=batch), via="clblast")
            sizes = sorted({int(size) | 1 for size in np.linspace(n * 2000 // 8192, n + 7, 17)})
            yield from (self.gemm("NN", size, size, size, f"odd n={size}") for size in sizes)

    def all(self) -> list[Row]:
        suite = [*self.level_3(), *self.level_2(), *self.level_1(), *self.transfers()]
        return suite + [replace(row, in_suite=False) for row in self.others()]
