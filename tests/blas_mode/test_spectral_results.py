"""LAPACK's and LAPACKE's eigensolvers, SVDs, least squares and inverses, always on the device: what each one writes."""

import ctypes
import os
from itertools import product
from unittest import mock

import numpy as np
import pytest

from clublas.api.lapack import resident
from clublas.build import libraries
from clublas.build.variants import Variant
from clublas.plans.staging import Transit
from clublas.settings import home
from support.libraries import DTYPES, kinds, running_as
from support.spectra import normal

ROW_MAJOR, COLUMN_MAJOR, AMPLE, UNSET = 101, 102, 1 << 15, -7
WAYS = ["Fortran", "8-byte", "LAPACKE", "row-major"]
pytestmark = pytest.mark.parametrize("way", WAYS)
precisions = pytest.mark.parametrize("p", ["d", *(pytest.param(letter, marks=pytest.mark.long) for letter in "scz")])


class Caller:
    """A matrix stands for itself and its leading dimension. It has NaN beyond its edge, which must stay."""

    def __init__(self, way, p="d"):
        libraries.build(home(), variant := Variant("blas"))
        self._library, self._way, self._p = ctypes.CDLL(str(home() / "lib" / variant.soname)), way, p
        self.integer, self.real = np.int64 if way == "8-byte" else np.int32, np.finfo(DTYPES[p]).dtype.type

    def blank(self, *shape):
        return np.full(shape, np.nan, DTYPES[self._p] if len(shape) == 2 else self.real)

    def integers(self, count):
        return np.full(count, UNSET, self.integer)

    def workspaces(self, kinds):
        """w, r and i are WORK, RWORK and IWORK, and a capital has its size after it."""
        for kind in kinds.replace("r", "").replace("R", "") if self._p in "sd" else kinds:
            yield from (np.zeros(2 * AMPLE), AMPLE)[: 1 + kind.isupper()]

    def _word(self, value):
        if value is None or isinstance(value, np.ndarray):
            return ctypes.c_void_p(None if value is None else value.ctypes.data)
        kind = ctypes.c_char if isinstance(value, str) else self.real if isinstance(value, float) else self.integer
        number = kind(value.encode()) if isinstance(value, str) else np.ctypeslib.as_ctypes_type(kind)(value)
        return ctypes.pointer(number) if self._way in WAYS[:2] else number

    def __call__(self, family, *arguments):
        name = self._p + (family.replace("sy", "he") if self._p in "cz" else family)
        passed, matrices, by_rows = [], [], self._way == "row-major"
        for it in arguments:
            if np.ndim(it) == 2:
                cells = np.full(np.add(it.shape, 2), np.nan, it.dtype, "C" if by_rows else "F")
                cells[:-2, :-2] = it
                matrices.append((it, cells))
            passed += (cells, cells.shape[by_rows]) if np.ndim(it) == 2 else [it]
        words, info = list(map(self._word, passed)), self.integers(1)
        with mock.patch.dict(os.environ, CLUBLAS_OFFLOAD="always"):  # read at the first call
            if self._way in WAYS[:2]:
                self._library[name + ("_64_" if self._way == "8-byte" else "_")](*words, self._word(info))
            else:
                info[0] = self._library[f"LAPACKE_{name}_work"](ROW_MAJOR if by_rows else COLUMN_MAJOR, *words)
        for it, cells in matrices:
            assert np.isnan(cells[-2:]).all() and np.isnan(cells[:, -2:]).all()
            it[...] = cells[:-2, :-2]
        return info[0]


def general(p, *shape):
    return normal(np.random.default_rng(shape), p, *shape).astype(DTYPES[p])


def pair(p, n):
    """A Hermitian matrix and a positive definite one."""
    a, b = general(p, n, n), general(p, n, 3 * n)
    return a + a.conj().T, b @ b.conj().T / n


def half(a, uplo):
    kept = np.tri(len(a), dtype=bool)
    return np.where(kept if uplo == "L" else kept.T, a, np.nan)


def assert_close(got, wanted):
    tolerance = 100 * max(got.shape) * np.finfo(got.dtype).eps * np.nanmax(abs(wanted))
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance)


@precisions
@pytest.mark.parametrize(("family", "works"), [("syev", "Wr"), ("syevd", "WRI"), ("sygv", "Wr"), ("sygvd", "WRI")])
def test_vectors_replace_a_and_values_leave_its_other_triangle(way, p, family, works):
    call, n, (left, right) = Caller(way, p), 45, pair(p, 45)
    standard = np.linalg.solve(right, left) if "g" in family else left
    for jobz, uplo in product("NV", "UL"):
        a, b, w = half(left, uplo), half(right, uplo), call.blank(n)
        arguments = (1, jobz, uplo, n, a, b) if "g" in family else (jobz, uplo, n, a)
        assert call(family, *arguments, w, *call.workspaces(works)) == 0
        assert_close(w, np.sort(np.linalg.eigvals(standard).real))
        if jobz == "V":
            assert_close(standard @ a, a * w)
        else:
            assert (np.isnan(a) == np.isnan(half(left, uplo))).all()
        if "g" in family:
            assert_close(b if uplo == "L" else b.conj().T, half(np.linalg.cholesky(right), "L"))


@precisions
@pytest.mark.parametrize("family", ["syevx", "syevr", "sygvx"])
def test_a_range_writes_only_what_it_finds(way, p, family):
    call, n, (left, right) = Caller(way, p), 45, pair(p, 45)
    standard = right @ left if "g" in family else left
    every = np.sort(np.linalg.eigvals(standard).real)
    low, high = (float(every[at] + every[at + 1]) / 2 for at in (3, 9))
    unused = (None,) * 4 if way in WAYS[:2] else (0.0, 0.0, 0, 0)
    for how, bounds, chosen in (
        ("A", unused, every),
        ("I", (*unused[:2], 3, 7), every[2:7]),
        ("V", (low, high, *unused[2:]), every[4:10]),
        ("V", (1e6, 2e6, *unused[2:]), every[:0]),
    ):
        a, m, w, z, marks = half(left, "U"), call.integers(1), call.blank(n), call.blank(n, n), call.integers(2 * n)
        first = (3, "V", how, "U", n, a, half(right, "U")) if "g" in family else ("V", how, "U", n, a)
        last = (marks, *call.workspaces("WRI")) if family == "syevr" else (*call.workspaces("Wri"), marks)
        assert call(family, *first, *bounds, 0.0, m, w, z, *last) == 0
        count = len(chosen)
        assert m == count and np.isnan(w[count:]).all() and np.isnan(z[:, count:]).all()
        told = [0] * count if family != "syevr" else [1, n] * n if how == "A" else []
        assert marks.tolist() == told + [UNSET] * (2 * n - len(told))
        if count:
            assert_close(w[:count], chosen)
            assert_close(standard @ z[:, :count], z[:, :count] * w[:count])


def test_a_b_that_is_not_definite_leaves_the_rest_alone(way):
    call, n, (left, right) = Caller(way), 45, pair("d", 45)
    right[6, 6] = -1
    a, m, w, z = left.copy(), call.integers(1), call.blank(n), call.blank(n, n)
    assert call("sygvd", 1, "V", "L", n, a, right.copy(), w, *call.workspaces("WI")) == n + 7
    assert (a == left).all()
    rest = m, w, z, *call.workspaces("Wi"), call.integers(n)
    assert call("sygvx", 1, "V", "I", "L", n, a, right.copy(), 0.0, 0.0, 1, 5, 0.0, *rest) == n + 7
    assert m == 0 and np.isnan(w).all() and np.isnan(z).all()


def test_a_cell_that_is_not_finite(way):
    call, (a, _) = Caller(way), pair("d", 45)
    a[20, 3], (w, s), unused = np.inf, np.zeros((2, 45)), call.blank(1, 1)
    assert call("syevd", "V", "L", 45, a.copy(), w, *call.workspaces("WI")) == 1
    assert call("gesdd", "N", 45, 45, a, s, unused, unused, *call.workspaces("Wi")) == 1
    assert np.isnan(w).all() and np.isnan(s).all()


def test_calls_with_nothing_to_do(way):
    call = Caller(way)
    a, m, rank, b = call.blank(1, 1), call.integers(1), call.integers(1), np.ones((3, 2))
    assert call("syevx", "V", "A", "L", 0, a, 0.0, 0.0, 0, 0, 0.0, m, None, a, *call.workspaces("Wi"), None) == 0
    assert call("gelsd", 3, 0, 2, call.blank(3, 1), b, None, 0.1, rank, *call.workspaces("Wi")) == 0
    assert m == rank == 0 and b.all()
    assert call("gels", "N", 0, 3, 2, call.blank(1, 3), b, *call.workspaces("W")) == 0 and not b.any()


@precisions
@pytest.mark.parametrize("shape", [(45, 36), (5, 9)])
@pytest.mark.parametrize("jobs", ["AA", "SO", "OA", "A", "S", "O"])
def test_the_svd_goes_where_its_jobs_say(way, p, shape, jobs):
    call, (m, n), k, whole = Caller(way, p), shape, min(shape), general(p, *shape)
    left, right = {"O": "OS" if m >= n else "SO"}.get(jobs, jobs[0] + jobs[-1])
    a, s, u, vt = whole.copy(), call.blank(k), call.blank(m, m), call.blank(n, n)
    family, works = ("gesvd", "Wr") if len(jobs) == 2 else ("gesdd", "Wri")
    assert call(family, *jobs, m, n, a, s, u, vt, *call.workspaces(works)) == 0
    columns, rows = {"A": m, "S": k, "O": 0}[left], {"A": n, "S": k, "O": 0}[right]
    assert np.isnan(u[:, columns:]).all() and np.isnan(vt[rows:]).all()
    u, vt = u[:, :columns] if columns else a[:, :k], vt[:rows] if rows else a[:k]
    assert_close(s, np.linalg.svd(whole, compute_uv=False))
    assert_close(u[:, :k] * s @ vt[:k], whole)
    assert_close(u.conj().T @ u, np.eye(u.shape[1]))
    assert_close(vt @ vt.conj().T, np.eye(len(vt)))


@precisions
@pytest.mark.parametrize("shape", [(45, 20), (20, 45)])
def test_least_squares(way, p, shape):
    call, (m, n), a, sides = Caller(way, p), shape, general(p, *shape), general(p, 45, 2)
    sides[m:] = np.nan
    x, y = sides.copy(), sides.copy()
    assert call("gels", "N", m, n, 2, a.copy(), x, *call.workspaces("W")) == 0
    assert_close(x[:n], np.linalg.pinv(a) @ sides[:m])
    a, s, rank = general(p, m, 7) @ general(p, 7, n), call.blank(20), call.integers(1)
    assert call("gelsd", m, n, 2, a.copy(), y, s, 1e-3, rank, *call.workspaces("Wri")) == 0
    assert rank == 7
    assert_close(y[:n], np.linalg.pinv(a, 1e-3) @ sides[:m])


@precisions
@pytest.mark.parametrize("n", [7, 190])  # on a CPU, only the first passes through one block of pinned memory
def test_inverses_and_the_standard_form(way, p, n):
    call, (left, right) = Caller(way, p), pair(p, n)
    lower, pivots = np.linalg.cholesky(right), call.integers(n)
    inverse, a = np.linalg.inv(lower), right[::-1].copy()
    assert call("getrf", n, n, a, pivots) == call("getri", n, a, pivots, *call.workspaces("W")) == 0
    assert_close(a, np.linalg.inv(right[::-1]))
    for family, options, uplo, given, others, wanted in (
        ("trtri", "UN", "U", lower.T, [], inverse.T),
        ("potri", "L", "L", lower, [], np.linalg.inv(right)),
        ("sygst", (1, "L"), "L", left, [half(lower, "L")], inverse @ left @ inverse.conj().T),
    ):
        a = half(given, uplo)
        assert call(family, *options, n, a, *others) == 0
        assert_close(a, half(wanted, uplo))
    right[4, 4] = 0
    a = right.copy()
    assert call("trtri", "L", "N", n, a) == call("potri", "U", n, a) == 5
    assert call("getri", n, a, pivots, *call.workspaces("W")) == 5 and (a == right).all()


@precisions
def test_a_matrix_that_is_copied_while_it_is_factored(way, p, monkeypatch):
    monkeypatch.setattr(resident, "LEAST_IN_TRANSIT", 100)
    call, n, release = Caller(way, p), 150, Transit.release_rows
    with (
        running_as(kinds()[0], transfer={"small": 0}),
        mock.patch.object(Transit, "release_rows", autospec=True, side_effect=release) as releases,
    ):
        for m, zero_column in (n, 0), (n + 31, 0), (n, n - 9):
            a, pivots, rows = general(p, m, n), call.integers(n), np.arange(m)
            a[:, np.arange(1, n + 1) == zero_column] = 0
            factors = a.copy()
            assert call("getrf", m, n, factors, pivots) == zero_column
            for i, partner in enumerate(pivots - 1):
                rows[[i, partner]] = rows[[partner, i]]
            assert_close((np.tril(factors, -1) + np.eye(m, n, dtype=a.dtype)) @ np.triu(factors[:n]), a[rows])
        a, b, x = general(p, n, n), general(p, n, 2), general(p, n, 2)
        assert call("gesv", n, 2, a.copy(), call.integers(n), x) == 0
        assert_close(x, np.linalg.solve(a, b))
    assert releases.call_count >= 4
