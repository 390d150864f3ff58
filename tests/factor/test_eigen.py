"""The Hermitian eigensolver, judged by LAPACK's ratios beside the reference's own."""

from unittest import mock

import numpy as np
import pytest

from clublas.launchers import tridiagonal
from clublas.launchers.merges import Wanted
from clublas.operations.lapack import eigen
from clublas.view import HERMITIAN
from support.factor import Triangle, everywhere, lapack, poison, run
from support.libraries import DTYPES, device, is_real_gpu, kinds, new_stream
from support.spectra import are_as_good, hermitian_spectra, normal, orthogonality, residual

anywhere = everywhere(("cpu", "d"), ("cpu", "c"), ("gpu", "d"), ("sm_90", "d"))


def orders(kind):
    """On both sides of each change of method."""
    if is_real_gpu():
        return 1, 2, 3, 31, 32, 33, 64, 65, 129, 700, *([2100] if kind == "sm_90" else [])
    return (1, 2, 3, 32, 33, 65, 150) if kind == "cpu" else (7, 60)


def hermitian(a):
    return a.with_flags(HERMITIAN)


def solve(stream, a, is_lower=True, wanted=None, has_vectors=True):
    n = len(a)
    count = wanted.length if wanted else n
    w, z = poison(count, a.real.dtype), poison((n, count), a.dtype) if has_vectors else None
    info, found = poison((), np.int32), poison((), np.int64) if wanted else None
    run(
        stream,
        lambda a, *rest: eigen.heev(hermitian(a), *rest),
        Triangle(a.copy(), is_lower),
        w,
        z,
        info,
        wanted,
        found,
    )
    count = int(found) if wanted else n
    return w[:count], z[:, :count] if has_vectors else None, int(info)


def reference(a, p):
    n, z, w = len(a), a.copy(order="F"), np.zeros(len(a), a.real.dtype)
    size = 3 * n * n + 64 * n + 9
    works = [np.zeros(size, a.dtype), size, *([np.zeros(size, w.dtype), size] if p in "cz" else [])]
    name = p + ("heevd" if p in "cz" else "syevd")
    lapack()(name, "V", "L", n, z, n, w, *works, np.zeros(size, np.int32), size, np.zeros((), np.int32))
    return w, z


def ratios(a, w, z):
    return np.array([residual(a, z, w, z), orthogonality(z)])


@anywhere
def test_hard_spectra(kind, p):
    stream = new_stream(kind)
    for n in orders(kind):
        for index, (name, a) in enumerate(hermitian_spectra(p, n).items()):
            if n > 1000 and index % 6:
                continue
            w, z, info = solve(stream, a, is_lower=index % 2)
            assert info == 0 and (np.diff(w) >= 0).all(), (name, n)
            ours = ratios(a, w, z)
            assert are_as_good(name, ours, lambda a=a: ratios(a, *reference(a, p)), n), (name, n, ours)
            alone = solve(stream, a, is_lower=index % 2, has_vectors=False)[0]
            roundings = 8 if "Intel" in device().platform.name else 0  # its compiler rounds the two ways differently
            assert (abs(alone - w) <= roundings * np.finfo(w.dtype).eps * abs(w).max()).all(), (name, n)


@anywhere
def test_values_scale_exactly(kind, p):
    stream, limits = new_stream(kind), np.finfo(DTYPES[p])
    for n in 9, 40:
        a = hermitian_spectra(p, n)["random"]
        w, z, _ = solve(stream, a)
        for power in limits.minexp + 30, -1, limits.maxexp - 8:
            scaled, vectors, _ = solve(stream, a * w.dtype.type(2.0**power))
            assert (scaled == np.ldexp(w, power)).all() and (vectors == z).all()


@anywhere
@pytest.mark.parametrize("name", ["random", "blocks of two"])
def test_ranges_are_parts_of_the_whole(kind, p, name):
    stream = new_stream(kind)
    for n in 1, 6, 70:
        a = hermitian_spectra(p, n)[name]
        every, _, _ = solve(stream, a, wanted=Wanted(0, n))
        low, high = every[n // 3], every[n // 2]
        inside = every[(every > low) & (every <= high)]
        for wanted, values in (
            (Wanted(n // 3, 1 + n // 4), every[n // 3 :][: 1 + n // 4]),
            (Wanted(0, n, (low, high)), inside),
        ):
            w, z, info = solve(stream, a, wanted=wanted)
            assert info == 0 and w.tolist() == values.tolist() and orthogonality(z) < 3
            assert np.allclose(a @ z, z * w, rtol=0, atol=20 * n * np.finfo(a.dtype).eps)


@anywhere
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_cell_that_is_not_finite(kind, p, bad):
    stream = new_stream(kind)
    for n in 5, 40:
        for place in (0, 0), (n // 2, 1), (n - 1, n - 1):
            a = hermitian_spectra(p, n)["random"]
            a[place] = bad
            w, _, info = solve(stream, a)
            assert info == 1 and np.isnan(w).all()


@anywhere
@pytest.mark.parametrize(("n", "batch"), [(6, 9), (41, 3), (60, 2)])
def test_batches_in_place(kind, p, n, batch):
    a = normal(np.random.default_rng(n), p, batch, n, n).astype(DTYPES[p])
    a += a.conj().transpose(0, 2, 1)
    z, w, info = a.copy(), poison((batch, n, 1), a.real.dtype), poison((batch, 1, 1), np.int32)
    run(kind, lambda z, w, info: eigen.heev(hermitian(z._replace(ku=0)), w, z, info), z, w, info)
    assert not info.any() and max(ratios(*each).max() for each in zip(a, w[..., 0], z, strict=True)) < 2


@anywhere
@pytest.mark.parametrize("problem", [1, 2, 3])
def test_generalised_problems(kind, p, problem):
    stream, n = new_stream(kind), 45
    a, root = hermitian_spectra(p, n)["random"], normal(np.random.default_rng(1), p, n, 2 * n)
    b = np.asfortranarray(root @ root.conj().T / n, a.dtype)

    def outcome(b, is_lower):
        w, z, info = poison(n, a.real.dtype), poison((n, n), a.dtype), poison((), np.int32)
        operands = Triangle(a.copy(), is_lower), Triangle(b.copy(), is_lower), w, z, info
        run(stream, lambda a, b, *rest: eigen.hegv(problem, hermitian(a), hermitian(b), *rest), *operands)
        return w, z, info

    for is_lower in True, False:
        (w, z, info), tolerance = outcome(b, is_lower), 100 * n * np.finfo(a.dtype).eps
        left, right = {1: (a @ z, b @ z), 2: (a @ b @ z, z), 3: (b @ a @ z, z)}[problem]
        assert info == 0 and abs(left - right * w).max() < tolerance * abs(left).max()
        assert abs(z.conj().T @ (np.linalg.solve(b, z) if problem == 3 else b @ z) - np.eye(n)).max() < tolerance
    b[6, 6] = -1
    assert outcome(b, True)[2] == n + 7


@pytest.mark.skipif("sm_90" not in kinds(), reason="only those kernels have groups that wait for each other")
def test_groups_that_do_not_run_together_give_the_same_bits():
    a = hermitian_spectra("d", 60)["random"]
    together = solve(new_stream("sm_90"), a)
    with mock.patch.object(tridiagonal, "PATIENCE", 0):
        alone = solve(new_stream("sm_90"), a)
    assert all((one == other).all() for one, other in zip(together[:2], alone[:2], strict=True))
