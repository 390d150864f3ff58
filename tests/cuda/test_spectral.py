"""cuSOLVER's eigensolvers, SVDs and inverses, and cuBLAS's batched QR, judged by NumPy."""

import ctypes
from itertools import product
from unittest import mock

import numpy as np
import pytest

from clublas.api.protocol import Request
from support.cuda import TO_HOST, call, host_memory, library, made, new_handle, status, uploaded
from support.libraries import DTYPES
from support.spectra import normal

LOWER, UPPER, VALUES, VECTORS = 0, 1, 0, 1
ALL, BY_INDEX, BY_VALUE = 1001, 1002, 1003
INVALID_VALUE = 3
DATA_TYPES = {"s": 0, "d": 1, "c": 4, "z": 5}
REAL = {"s": "s", "d": "d", "c": "s", "z": "d"}
precisions = pytest.mark.parametrize("p", ["d", *(pytest.param(letter, marks=pytest.mark.long) for letter in "scz")])


@pytest.fixture(scope="module")
def solver():
    yield (handle := made("cusolverDnCreate"))
    call("cusolverDnDestroy", handle)


class Matrices:
    """On the device, with two rows of NaN below each column. It passes as its address."""

    def __init__(self, content, padding=2):
        *batch, self.rows, cols = content.shape
        self.ld = self.rows + padding
        self.cells = np.full((*batch, cols, self.ld), np.nan, content.dtype)
        self.cells[..., : self.rows] = content.swapaxes(-1, -2)
        self.address, self.stride = uploaded(self.cells), cols * self.ld

    def __int__(self):
        return self.address

    def get(self):
        call("cudaMemcpy", self.cells, self.address, self.cells.nbytes, TO_HOST)
        assert np.isnan(self.cells[..., self.rows :]).all()
        return self.cells[..., : self.rows].swapaxes(-1, -2).copy()

    def listed(self):
        """The last member first."""
        return uploaded(self.address + self.stride * self.cells.itemsize * np.arange(len(self.cells))[::-1])


def blank(p, *shape, padding=2):
    return Matrices(np.full(shape, np.nan, DTYPES[p]), padding)


def vectors(p, length, batch=1):
    return blank(REAL[p], length, batch, padding=0)


class Infos:
    def __init__(self, count=1):
        self.cells = np.full(count, 77, np.int32)
        self.address = uploaded(self.cells)

    def __int__(self):
        return self.address

    def get(self):
        call("cudaMemcpy", self.cells, self.address, self.cells.nbytes, TO_HOST)
        return self.cells.tolist()


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def general(p, *shape):
    return normal(np.random.default_rng(shape), p, *shape).astype(DTYPES[p])


def hermitian(p, *shape):
    a = general(p, *shape, shape[-1])
    return a + adjoint(a)


def definite(p, *shape):
    a = general(p, *shape, 3 * shape[-1])
    return a @ adjoint(a) / shape[-1]


def triangle(a, uplo):
    """With NaN in the other one."""
    kept = np.tri(a.shape[-1], dtype=bool)
    return Matrices(np.where(kept if uplo == LOWER else kept.T, a, np.nan))


def assert_close(got, wanted):
    assert abs(got - wanted).max() <= 100 * max(got.shape) * np.finfo(got.dtype).eps * abs(wanted).max()


def typed(p, name, *arguments):
    """Python's floats pass as the precision's reals."""
    real = ctypes.c_double if p in "dz" else ctypes.c_float
    words = [
        real(it) if type(it) is float else ctypes.c_int64(it.ctypes.data if isinstance(it, np.ndarray) else int(it))
        for it in arguments
    ]
    return library()[f"cusolverDn{p.upper()}{name.replace('sy', 'he') if p in 'cz' else name}"](*words)


def with_workspace(p, name, before, after, asked=None, last=()):
    """Asks for its size first, and fills it with NaN."""
    size = np.zeros(1, np.int32)
    assert typed(p, f"{name}_bufferSize", *(asked or before), size, *last) == 0
    work = uploaded(np.full(size[0], np.nan, DTYPES[p]))
    assert typed(p, name, *before, work, size[0], *after, *last) == 0
    call("cudaFree", work)


def with_bytes(name, before, after, last=()):
    on_device, on_host = np.zeros((2, 1), np.int64)
    call(f"cusolverDnX{name}_bufferSize", *before, on_device, on_host, *last)
    work = uploaded(np.full(on_device[0], 255, np.uint8))
    call(f"cusolverDnX{name}", *before, work, on_device[0], np.zeros(on_host[0], np.uint8), on_host[0], *after, *last)
    call("cudaFree", work)


def assert_eigenpairs(a, w, z, chosen=slice(None)):
    assert_close(w, np.linalg.eigvalsh(a)[..., chosen])
    assert_close(a @ z, z * w[..., None, :])
    assert_close(adjoint(z) @ z, np.eye(z.shape[-1]))


@precisions
@pytest.mark.parametrize("form", ["syevd", "syevj", "X"])
def test_every_eigenvalue(solver, p, form):
    jacobi = made("cusolverDnCreateSyevjInfo")
    for n, uplo, jobz in product((5, 45), (LOWER, UPPER), (VALUES, VECTORS)):
        whole, w, info = hermitian(p, n), vectors(p, n), Infos()
        a, kind = triangle(whole, uplo), DATA_TYPES[p]
        if form == "X":
            with_bytes("syevd", (solver, 0, jobz, uplo, n, kind, a, a.ld, DATA_TYPES[REAL[p]], w, kind), [info])
        else:
            with_workspace(p, form, (solver, jobz, uplo, n, a, a.ld, w), [info], last=[jacobi] * (form == "syevj"))
        assert info.get() == [0]
        if jobz == VECTORS:
            assert_eigenpairs(whole, w.get()[:, 0], a.get())
        else:
            assert_close(w.get()[:, 0], np.linalg.eigvalsh(whole))
            assert np.isnan(a.get()).sum() == n * (n - 1) // 2
    call("cusolverDnDestroySyevjInfo", jacobi)


@precisions
@pytest.mark.parametrize("form", ["syevdx", "X"])
def test_ranges(solver, p, form):
    n, whole = 45, hermitian(p, 45)
    every = np.linalg.eigvalsh(whole)
    between, kind = ((every[1:] + every[:-1]) / 2).tolist(), DATA_TYPES[p]
    for how, low, high, chosen in (
        (ALL, 0.0, 0.0, slice(0, n)),
        (BY_INDEX, 0.0, 0.0, slice(2, 9)),
        (BY_VALUE, between[3], between[30], slice(4, 31)),
        (BY_VALUE, 1e6, 2e6, slice(0, 0)),
    ):
        a, w, info, meig = triangle(whole, UPPER), vectors(p, n), Infos(), np.full(2, -1, "i8" if form == "X" else "i4")
        if form == "X":
            bounds = np.array([[low], [high]], every.dtype) if how == BY_VALUE else (0, 0)
            rest = *bounds, 3, 9, meig, DATA_TYPES[REAL[p]], w, kind
            with_bytes("syevdx", (solver, 0, VECTORS, how, UPPER, n, kind, a, a.ld, *rest), [info])
        else:
            with_workspace(p, form, (solver, VECTORS, how, UPPER, n, a, a.ld, low, high, 3, 9, meig, w), [info])
        count = chosen.stop - chosen.start
        assert meig.tolist() == [count, -1] and info.get() == [0]
        if count:
            assert_eigenpairs(whole, w.get()[:count, 0], a.get()[:, :count], chosen)
        if how == BY_INDEX:
            assert_close(w.get()[: n - 2, 0], every[2:])


@precisions
@pytest.mark.parametrize(("form", "kind", "count"), [("sygvd", 1, 45), ("sygvj", 2, 45), ("sygvdx", 3, 4)])
def test_generalised_problems(solver, p, form, kind, count):
    n, left, right, jacobi = 45, hermitian(p, 45), definite(p, 45), made("cusolverDnCreateSyevjInfo")

    def solve(uplo):
        a, b, w, info = triangle(left, uplo), triangle(right, uplo), vectors(p, n), Infos()
        arguments = solver, kind, VECTORS, uplo, n, a, a.ld, b, b.ld, w
        if form == "sygvdx":
            arguments = *arguments[:3], BY_INDEX, *arguments[3:-1], 0.0, 0.0, 1, count, np.zeros(1, np.int32), w
        with_workspace(p, form, arguments, [info], last=[jacobi] * (form == "sygvj"))
        return w.get()[:count, 0], a.get()[:, :count], b.get(), info.get()

    product = {1: np.linalg.solve(right, left), 2: left @ right, 3: right @ left}[kind]
    for uplo in LOWER, UPPER:
        w, z, factor, info = solve(uplo)
        assert info == [0]
        assert_close(w, np.sort(np.linalg.eigvals(product).real)[:count])
        assert_close(product @ z, z * w)
        assert_close(np.tril(factor if uplo == LOWER else adjoint(factor)), np.linalg.cholesky(right))
    right[6, 6] = -1
    assert solve(LOWER)[3] == [n + 7]


@precisions
@pytest.mark.parametrize(("batch", "n"), [(7, 6), (2, 70)])
def test_batches_of_eigenproblems(solver, p, batch, n):
    whole, kind = hermitian(p, batch, n), DATA_TYPES[p]
    for is_typed in True, False:
        a, w, info = triangle(whole, LOWER), vectors(p, n, batch), Infos(batch)
        if is_typed:
            last = made("cusolverDnCreateSyevjInfo"), batch
            with_workspace(p, "syevjBatched", (solver, VECTORS, LOWER, n, a, a.ld, w), [info], last=last)
        else:
            arguments = solver, 0, VECTORS, LOWER, n, kind, a, a.ld, DATA_TYPES[REAL[p]], w, kind
            with_bytes("syevBatched", arguments, [info], [batch])
        assert info.get() == [0] * batch
        assert_eigenpairs(whole, w.get().T, a.get())


@pytest.mark.parametrize("workspace", ["null", "short", "overstated", "managed", "odd"])
def test_any_workspace_will_do(solver, workspace):
    whole, w, info, room = hermitian("d", 45), vectors("d", 45), Infos(), 1 << 17
    a, cells = triangle(whole, LOWER), blank("d", 8, 1)
    work, size = {
        "null": (0, 0),
        "short": (cells, 8),
        "overstated": (cells, room),
        "managed": (made("cudaMallocManaged", 8 * room, 1), room),
        "odd": (made("cudaMalloc", 8 * room + 8) + 8, room),
    }[workspace]
    call("cusolverDnDsyevd", solver, VECTORS, LOWER, 45, a, a.ld, w, work, size, info)
    assert_eigenpairs(whole, w.get()[:, 0], a.get())
    assert np.isnan(cells.get()).all()


def test_the_queried_workspace_is_used_and_fits_its_type(solver):
    size, (on_device, on_host) = np.zeros(1, np.int32), np.zeros((2, 1), np.int64)
    call("cusolverDnDsyevd_bufferSize", solver, VECTORS, LOWER, 45, 0, 45, 0, size)
    a, work = triangle(hermitian("d", 45), LOWER), blank("d", size[0], 1)
    call("cusolverDnDsyevd", solver, VECTORS, LOWER, 45, a, a.ld, vectors("d", 45), work, size[0], Infos())
    assert np.isfinite(work.get()).sum() > 45 * 45
    n, double = 50_000, DATA_TYPES["d"]
    call("cusolverDnDsyevd_bufferSize", solver, VECTORS, LOWER, n, 0, n, 0, size)
    arguments = solver, 0, VECTORS, LOWER, n, double, 0, n, double, 0, double
    call("cusolverDnXsyevd_bufferSize", *arguments, on_device, on_host)
    assert size[0] == 2**31 - 1 and n * n < on_device[0] / 8 < 4.1 * n * n


def test_managed_operands(solver):
    n, whole, meig = 45, hermitian("d", 45), np.zeros(1, np.int32)
    a, w = host_memory("cudaMallocManaged", n * n, 1).reshape(n, n), host_memory("cudaMallocManaged", n, 1)
    a[:], w[:], info = np.where(np.tri(n), whole, np.nan), np.nan, Infos()
    assert typed("d", "syevdx", solver, VECTORS, BY_VALUE, UPPER, n, a, n, 0.0, 1e9, 0, 0, meig, w, 0, 0, info) == 0
    call("cudaDeviceSynchronize")
    assert_eigenpairs(whole, w[: meig[0]], a.T[:, : meig[0]], slice(n - meig[0], n))


def test_new_sizes_are_replayed(solver):
    room, size, meig = 1 << 18, np.zeros(1, np.int32), np.zeros(1, np.int32)
    a, b, u, v, w, work = (uploaded(np.zeros(room)) for _ in range(6))
    info = Infos()

    def calls_that_reach_python(n):
        arguments = solver, 1, VECTORS, BY_VALUE, LOWER, n, a, n, b, n, -1.0, float(n), 0, 0, meig, w
        with mock.patch.object(Request, "parse", side_effect=Request.parse) as parse:
            assert typed("d", "sygvdx_bufferSize", *arguments, size) == 0
            assert typed("d", "sygvdx", *arguments, work, room, info) == 0
            call("cusolverDnDsyevd", solver, VECTORS, LOWER, n, a, n, w, work, room, info)
            call("cusolverDnDgesvdj", solver, VECTORS, 1, n + 9, n, a, n + 9, w, u, n + 9, v, n, work, room, info, 0)
        return parse.call_count

    counts = [calls_that_reach_python(n) for n in range(42, 56)]
    assert counts[0] and counts[-6:].count(0) >= 4, counts


def test_illegal_arguments_are_named_by_their_places(solver):
    a, w, meig = triangle(hermitian("d", 4), LOWER), vectors("d", 4), np.full(1, -1, np.int32)
    usual = [VECTORS, BY_INDEX, LOWER, 4, a, a.ld, 1.0, 0.0, 1, 2, meig, w, 0, 0]
    for place, value, blamed in (1, 7, 1), (2, 0, 2), (4, -1, 4), (6, 3, 6), (2, BY_VALUE, 8), (9, 0, 9), (10, 5, 10):
        info = Infos()
        assert typed("d", "syevdx", solver, *usual[: place - 1], value, *usual[place:], info) == INVALID_VALUE
        assert info.get() == [-blamed]
    assert typed("d", "syevdx", solver, VECTORS, ALL, LOWER, 0, 0, 1, 0.0, 0.0, 0, 0, meig, 0, 0, 0, info) == 0
    assert (meig[0], info.get()) == (0, [0])
    mixed = DATA_TYPES["z"], a, a.ld, DATA_TYPES["z"], w, DATA_TYPES["z"]
    assert status("cusolverDnXsyevd", solver, 0, VECTORS, LOWER, 4, *mixed, 0, 0, 0, 0, info) == INVALID_VALUE


def assert_svd(a, u, s, v):
    k = s.shape[-1]
    assert_close(s, np.linalg.svd(a, compute_uv=False)[..., :k])
    assert_close(a @ v[..., :k], u[..., :k] * s[..., None, :])
    for q in u, v:
        assert_close(adjoint(q) @ q, np.eye(q.shape[-1]))


@precisions
@pytest.mark.parametrize("shape", [(9, 5), (36, 45)])
@pytest.mark.parametrize("jobs", ["AA", "SS", "OS", "AO", "NN"])
def test_gesvd(solver, p, shape, jobs):
    (m, n), k, whole, kind = shape, min(shape), general(p, *shape), DATA_TYPES[p]
    for is_typed in True, False:
        a, s, info = Matrices(whole), vectors(p, k), Infos()
        u, vt = blank(p, m, m if jobs[0] == "A" else k), blank(p, n if jobs[1] == "A" else k, n)
        if is_typed:
            arguments = solver, *map(ord, jobs), m, n, a, a.ld, s, u, u.ld, vt, vt.ld
            with_workspace(p, "gesvd", arguments, [0, info], asked=(solver, m, n))
        else:
            arrays = kind, a, a.ld, DATA_TYPES[REAL[p]], s, kind, u, u.ld, kind, vt, vt.ld, kind
            with_bytes("gesvd", (solver, 0, *map(ord, jobs), m, n, *arrays), [info])
        assert info.get() == [0]
        assert [np.isnan(it.get()).all() for it in (u, vt)] == [job in "ON" for job in jobs]
        if jobs == "NN":
            assert_close(s.get()[:, 0], np.linalg.svd(whole, compute_uv=False))
        else:
            left, right = a.get()[:, :k] if jobs[0] == "O" else u.get(), a.get()[:k] if jobs[1] == "O" else vt.get()
            assert_svd(whole, left, s.get()[:, 0], adjoint(right))


@precisions
@pytest.mark.parametrize("shape", [(45, 36), (5, 9)])
@pytest.mark.parametrize("econ", [0, 1])
def test_gesvdj_and_gesvdp_give_v_itself(solver, p, shape, econ):
    (m, n), k, whole, kind = shape, min(shape), general(p, *shape), DATA_TYPES[p]
    for is_typed in True, False:
        a, s, info, u, v = Matrices(whole), vectors(p, k), Infos(), *(blank(p, it, k if econ else it) for it in shape)
        if is_typed:
            arguments = solver, VECTORS, econ, m, n, a, a.ld, s, u, u.ld, v, v.ld
            with_workspace(p, "gesvdj", arguments, [info], last=[made("cusolverDnCreateGesvdjInfo")])
        else:
            arrays = kind, a, a.ld, DATA_TYPES[REAL[p]], s, kind, u, u.ld, kind, v, v.ld, kind
            with_bytes("gesvdp", (solver, 0, VECTORS, econ, m, n, *arrays), [info, perturbation := np.ones(1)])
            assert perturbation == 0
        assert info.get() == [0]
        assert_svd(whole, u.get(), s.get()[:, 0], v.get())


@precisions
def test_batches_of_svds(solver, p):
    batch, m, n, whole = 3, 9, 5, general(p, 3, 9, 5)
    a, s, u, v, info = Matrices(whole), vectors(p, n, batch), blank(p, batch, m, m), blank(p, batch, n, n), Infos(batch)
    last = made("cusolverDnCreateGesvdjInfo"), batch
    with_workspace(p, "gesvdjBatched", (solver, VECTORS, m, n, a, a.ld, s, u, u.ld, v, v.ld), [info], last=last)
    assert info.get() == [0] * batch
    assert_svd(whole, u.get(), s.get().T, v.get())
    for rank, residuals in (n, np.full(batch, np.nan)), (2, np.full(batch, np.nan)), (2, 0):
        a, s, u, v = Matrices(whole), blank(REAL[p], rank, batch), blank(p, batch, m, rank), blank(p, batch, n, rank)
        arrays = a, a.ld, a.stride, s, s.ld, u, u.ld, u.stride, v, v.ld, v.stride
        arguments = solver, VECTORS, rank, m, n, *arrays
        with_workspace(p, "gesvdaStridedBatched", arguments, [info, residuals], last=[batch])
        assert_svd(whole, u.get(), s.get().T, v.get())
        assert (a.get() == whole).all() and np.all(residuals < 1000 * np.finfo(whole.dtype).eps)
        assert rank < n or residuals.all()


@precisions
def test_inverses(solver, p):
    n, whole, info = 45, definite(p, 45), Infos()
    lower = np.linalg.cholesky(whole)
    a = triangle(lower, LOWER)
    with_workspace(p, "potri", (solver, LOWER, n, a, a.ld), [info])
    assert_close(np.tril(a.get()), np.tril(np.linalg.inv(whole)))
    a = triangle(lower.T, UPPER)
    with_bytes("trtri", (solver, UPPER, 0, n, DATA_TYPES[p], a, a.ld), [info])
    assert_close(np.triu(a.get()), np.linalg.inv(lower.T))
    assert info.get() == [0] and np.isnan(a.get()).sum() == n * (n - 1) // 2


@precisions
def test_cholesky_on_lists(solver, p):
    batch, n, whole, sides, info = 4, 6, definite(p, 4, 6), general(p, 4, 6, 2), Infos(4)
    whole[3, 4, 4] = -1
    a, b = triangle(whole, UPPER), Matrices(sides)
    assert typed(p, "potrfBatched", solver, UPPER, n, a.listed(), a.ld, info, batch) == 0
    assert info.get() == [5, 0, 0, 0] and np.isnan(a.get()[:3]).sum() == 3 * n * (n - 1) // 2
    assert typed(p, "potrsBatched", solver, UPPER, n, 2, a.listed(), a.ld, b.listed(), b.ld, info, batch) == 0
    assert info.get() == [0] * batch
    assert_close(b.get()[:3], np.linalg.solve(whole[:3], sides[:3]))


@precisions
def test_qr_and_least_squares_on_lists(p):
    batch, m, n, whole, sides, info = 4, 9, 5, general(p, 4, 9, 5), general(p, 4, 9, 2), np.ones(1, np.int32)
    with new_handle() as handle:
        a, tau = Matrices(whole), blank(p, batch, n, 1)
        call(f"cublas{p.upper()}geqrfBatched", handle, m, n, a.listed(), a.ld, tau.listed(), info, batch)
        factors, scalars = np.linalg.qr(whole, "raw")
        assert_close(a.get(), factors.swapaxes(1, 2))
        assert_close(tau.get()[..., 0], scalars)
        whole[3, :, 1] = 0
        for outcomes in 0, Infos(batch):
            a, c = Matrices(whole), Matrices(sides)
            arrays = a.listed(), a.ld, c.listed(), c.ld
            call(f"cublas{p.upper()}gelsBatched", handle, 0, m, n, 2, *arrays, info, outcomes, batch)
            assert_close(c.get()[:3, :n], np.linalg.pinv(whole[:3]) @ sides[:3])
        assert info == 0 and outcomes.get() == [2, 0, 0, 0]
