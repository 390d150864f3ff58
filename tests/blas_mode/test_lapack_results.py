"""LAPACK's and LAPACKE's names, always on the device, against the reference: every array, padding included."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from unittest import mock

import numpy as np
import pytest

from clublas.build import libraries
from clublas.build.variants import Variant
from clublas.launchers import cholesky
from clublas.settings import home
from clublas.streams.handle import legacy
from support.factor import lapack
from support.libraries import DTYPES, Library

ROW_MAJOR, COLUMN_MAJOR = 101, 102
SMALL, LARGE = 7, 190  # on a CPU, only the first passes through one block of pinned memory
HUGE = 2309  # beyond every width at which a factorisation changes its method
PRECISIONS = ["d", *(pytest.param(letter, marks=pytest.mark.long) for letter in "scz")]


@pytest.fixture(scope="module")
def path():
    libraries.build(home(), variant := Variant("blas"))
    with mock.patch.dict(os.environ, CLUBLAS_OFFLOAD="always"):  # read at the first call
        Library(path := home() / "lib" / variant.soname, "{}_")("dpotrf", "L", 0, np.zeros(1), 1, 0)
    return path


def padded(matrix, order):
    cells = np.full(np.add(matrix.shape, (3, 0) if order == "F" else (0, 3)), np.nan, matrix.dtype, order)
    cells[: len(matrix), : matrix.shape[1]] = matrix
    return cells


def outcome(routine, name, arguments, order="F"):
    """INFO and the arrays, each matrix followed by its padding. A list stands for a workspace."""
    words, arrays = [], []
    for argument in arguments:
        if isinstance(argument, list):
            words += argument[0].copy(), len(argument[0])
        elif np.ndim(argument) == 2:
            words += (cells := padded(argument, order)), cells.shape[order == "C"]
            arrays.append(cells[: len(argument), : argument.shape[1]])
            arrays.append(cells[-3:] if order == "F" else cells[:, -3:])
        else:
            words.append(argument.copy() if np.ndim(argument) else argument)
            arrays += words[-1:] * np.ndim(argument)
    return routine(name, words), arrays


def fortran(library):
    def routine(name, words):
        library(name, *words, info := np.array(-99, np.int32))
        return int(info)

    return routine


def lapacke(path, layout):
    def routine(name, words):
        passed = [
            ctypes.c_void_p(word.ctypes.data) if np.ndim(word) else ord(word) if isinstance(word, str) else word
            for word in words
        ]
        return ctypes.CDLL(str(path))[f"LAPACKE_{name}_work"](layout, *passed)

    return routine


def interfaces(path):
    return [
        (fortran(Library(path, "{}_")), "F"),
        (lapacke(path, COLUMN_MAJOR), "F"),
        (lapacke(path, ROW_MAJOR), "C"),
    ]


def agree(path, name, *arguments):
    """Returns the reference's arrays."""
    info, expected = outcome(fortran(lapack()), name, arguments)
    for routine, order in interfaces(path):
        found_info, found = outcome(routine, name, arguments, order)
        assert found_info == info == 0
        for mine, theirs in zip(found, expected, strict=True):
            eps = 0 if mine.dtype.kind == "i" else np.finfo(mine.dtype).eps
            if np.isnan(theirs).all():
                assert np.isnan(mine).all()
            else:
                np.testing.assert_allclose(mine, theirs, rtol=0, atol=2000 * eps * np.nanmax(abs(theirs)))
    return expected


def random(letter, rows, cols):
    parts = np.random.default_rng([rows, cols]).uniform(-1, 1, (2, rows, cols))
    return (parts[0] + 1j * parts[1] if letter in "cz" else parts[0]).astype(DTYPES[letter])


def needs_pivots(letter, rows, cols):
    """Well conditioned, with no pivot near a tie."""
    strong = random(letter, rows, cols) + 3 * rows**0.5 * np.eye(rows, cols, dtype=DTYPES[letter])
    return np.random.default_rng(1).permutation(strong)


def definite(letter, n, uplo):
    a = random(letter, n, n)
    stored = np.tri(n, dtype=bool)
    return np.where(stored if uplo in "Ll" else stored.T, a + a.conj().T + n * np.eye(n, dtype=a.dtype), np.nan)


@pytest.mark.parametrize("n", [SMALL, LARGE, pytest.param(HUGE, marks=pytest.mark.long)])
@pytest.mark.parametrize("p", PRECISIONS)
def test_lu(path, p, n):
    a, b, pivots = needs_pivots(p, n, n), random(p, n, 3), np.zeros(n, np.int32)
    agree(path, f"{p}getrf", n + 2, n, needs_pivots(p, n + 2, n), pivots)
    agree(path, f"{p}gesv", n, 0, a, pivots, b)
    factors, _, pivots, *_ = agree(path, f"{p}gesv", n, 3, a, pivots, b)
    for trans in "nC":
        agree(path, f"{p}getrs", trans, n, 3, factors, pivots, b)


@pytest.mark.parametrize("n", [SMALL, LARGE, pytest.param(HUGE, marks=pytest.mark.long)])
@pytest.mark.parametrize("p", PRECISIONS)
def test_cholesky(path, p, n):
    b = random(p, n, 2)
    for uplo in "lU":
        agree(path, f"{p}posv", uplo, n, 2, definite(p, n, uplo), b)
        factor, _ = agree(path, f"{p}potrf", uplo, n, definite(p, n, uplo))
        agree(path, f"{p}potrs", uplo, n, 2, factor, b)


@pytest.mark.parametrize("n", [SMALL, LARGE, pytest.param(HUGE, marks=pytest.mark.long)])
@pytest.mark.parametrize("p", PRECISIONS)
def test_qr(path, p, n):
    m, q, adjoint = n + 20, *(("un", "C") if p in "cz" else ("or", "T"))
    work = [np.zeros(m if n < HUGE else 32 * m, DTYPES[p])]
    factors, _, tau = agree(path, f"{p}geqrf", m, n, random(p, m, n), np.full(n, np.nan, DTYPES[p]), work)
    agree(path, f"{p}{q}mqr", "L", adjoint, m, 4, n, factors, tau, random(p, m, 4), work)
    agree(path, f"{p}{q}mqr", "R", "N", 4, m, n, factors, tau, random(p, 4, m), work)
    for k in (0, n):
        agree(path, f"{p}{q}gqr", m, n, k, factors, tau, work)


@pytest.mark.long
@pytest.mark.parametrize("p", "sdcz")
@pytest.mark.parametrize(("m", "n"), [(HUGE, HUGE + 700), (40_001, 300), (300, 40_001)])
def test_shapes_far_from_square(path, p, m, n):
    agree(path, f"{p}getrf", m, n, needs_pivots(p, m, n), np.zeros(min(m, n), np.int32))
    agree(path, f"{p}geqrf", m, n, needs_pivots(p, m, n), np.zeros(min(m, n), DTYPES[p]), [np.zeros(32 * n, DTYPES[p])])


@pytest.mark.long
@pytest.mark.parametrize("p", "sdcz")
def test_q_in_its_widest_blocks_on_either_side(path, p):
    k, q, adjoint = 600, *(("un", "C") if p in "cz" else ("or", "T"))
    work, c = [np.zeros(64 * HUGE, DTYPES[p])], random(p, HUGE, HUGE)
    factors, _, tau = agree(path, f"{p}geqrf", HUGE, k, random(p, HUGE, k), np.zeros(k, DTYPES[p]), work)
    for side, trans in product("LR", ("N", adjoint)):
        agree(path, f"{p}{q}mqr", side, trans, HUGE, HUGE, k, factors, tau, c, work)


@pytest.mark.parametrize("n", [SMALL, LARGE])
def test_a_failure_is_placed_and_leaves_b_alone(path, n):
    singular, b = needs_pivots("d", n, n), random("d", n, 2)
    singular[:, [4, 6]] = 0
    failures = [("dgesv", (n, 2, singular, np.zeros(n, np.int32), b))]
    for value in (-1, np.nan):
        failures.append(("dposv", ("L", n, 2, indefinite := definite("d", n, "L"), b)))
        indefinite[4, 4] = value
    for routine, order in [(fortran(lapack()), "F"), *interfaces(path)]:
        for name, arguments in failures:
            info, arrays = outcome(routine, name, arguments, order)
            assert info == 5 and np.array_equal(arrays[-2], b)
            np.testing.assert_allclose(arrays[0][:4, :4], outcome(fortran(lapack()), name, arguments)[1][0][:4, :4])


@pytest.mark.parametrize("n", [SMALL, LARGE])
def test_nan_is_no_zero_pivot_and_reaches_the_solution(path, n):
    a = needs_pivots("d", n, n)
    a[2, 3] = np.nan
    arguments = n, 1, a, np.zeros(n, np.int32), random("d", n, 1)
    for routine, order in [(fortran(lapack()), "F"), *interfaces(path)]:
        info, (_, _, pivots, x, _) = outcome(routine, "dgesv", arguments, order)
        assert info == 0 and np.isnan(x).all()
        assert (np.arange(n) < pivots).all() and (pivots <= n).all()


def test_a_size_is_planned_once_whatever_its_data_and_buffers(path):
    n = LARGE + 1
    agree(path, "dposv", "L", n, 1, definite("d", n, "L"), random("d", n, 1))
    legacy.stream.device.memory._idle_staging = []
    with mock.patch.object(cholesky, "widest_panel", side_effect=AssertionError):
        agree(path, "dposv", "L", n, 1, 2 * definite("d", n, "L"), -random("d", n, 1))


def test_threads_each_get_their_own_solution(path):
    def solve(seed):
        n = (SMALL, LARGE)[seed % 2]
        a, x = needs_pivots("d", n, n) * (1 + seed), random("d", n, 3) + seed
        info, arrays = outcome(fortran(Library(path, "{}_")), "dgesv", (n, 3, a, np.zeros(n, np.int32), a @ x))
        return info == 0 and np.allclose(arrays[-2], x, rtol=0, atol=1e-11)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(solve, range(24)))


@pytest.mark.parametrize("n", [SMALL, LARGE])
@pytest.mark.parametrize("trans", "NT")
def test_getrs_swaps_with_the_rows_that_a_tall_matrixs_pivots_name(path, n, trans):
    rng, m, info = np.random.default_rng(n), 2 * n, np.array(-99, np.int32)
    for _ in range(3):
        a, pivots = np.asfortranarray(rng.standard_normal((m, n))), np.zeros(n, np.int32)
        lapack()("dgetrf", m, n, a, m, pivots, info)
        found = (expected := np.asfortranarray(rng.standard_normal((m, 2)))).copy("F")
        lapack()("dgetrs", trans, n, 2, a, m, pivots, expected, m, info)
        Library(path, "{}_")("dgetrs", trans, n, 2, a, m, pivots, found, m, info)
        assert pivots.max() > n and info == 0
        assert abs(found - expected).max() < 1e-10 * abs(expected).max()
