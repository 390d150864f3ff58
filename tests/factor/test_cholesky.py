"""potrf, potrs and posv on views, against the reference LAPACK and by its testers' ratios."""

import numpy as np
import pytest

from clublas.launchers import cholesky as panels
from clublas.operations.lapack import cholesky
from support.factor import Triangle, everywhere, lapack, poison, run
from support.libraries import DTYPES
from support.modular import LETTERS, counting, normal, stream_for

EVERYWHERE = everywhere(("cpu", "d"), ("cpu", "c"), ("gpu", "z"), ("sm_90", "d"))


def wider(a):
    return a.astype(np.result_type(a, np.longdouble if len(a) < 200 else np.float64))


def norm(a):
    return np.abs(a).sum(axis=0).max()


def positive(p, n, shape="gram"):
    rng, dtype = np.random.default_rng(n), DTYPES[p]
    x, digits = normal(rng, np.result_type(dtype, np.float64), n, n), np.finfo(dtype).precision
    if shape == "dominant":
        a = x + 3 * n * np.eye(n)
    elif shape == "nearly singular":
        q = np.linalg.qr(x)[0]
        a = q * np.logspace(0, 1 - digits, n) @ q.conj().T
    else:
        a = x @ x.conj().T + np.eye(n)
    if shape == "graded":
        scales = np.logspace(-digits, digits, n)
        a = a * np.outer(scales, scales)
    return ((a + a.conj().T) / 2).astype(dtype)


def factored(stream, a, is_lower, integer=np.int32, **placing):
    """L and INFO. The diagonal's imaginary parts are poison."""
    stored, info = a.copy(), poison((), integer)
    if a.dtype.kind == "c":
        np.fill_diagonal(stored.imag, np.nan)
    run(stream, cholesky.potrf, Triangle(stored, is_lower), info, **placing)
    return np.tril(stored if is_lower else stored.conj().T), info


def by_reference(a, is_lower):
    stored, info = a.copy("F"), poison((), np.int32)
    lapack()(LETTERS[a.dtype.name] + "potrf", "UL"[is_lower], len(a), stored, len(a), info)
    return np.tril(stored if is_lower else stored.conj().T), info


def ratio(a, lower):
    """As in xPOT01, but with A scaled to a unit diagonal, so that a graded matrix's small part counts too."""
    scales = np.outer(*[1 / np.sqrt(wider(a).diagonal().real)] * 2)
    residual = wider(lower) @ wider(lower).conj().T - a
    return norm(residual * scales) / (len(a) * norm(a * scales) * np.finfo(a.dtype).epsneg)


def check_factor(stream, a, is_lower, **options):
    (ours, info), (theirs, expected) = factored(stream, a, is_lower, **options), by_reference(a, is_lower)
    assert info == expected == 0
    assert (ours.diagonal().real > 0).all() and not ours.diagonal().imag.any()
    assert ratio(a, ours) <= max(1, 2 * ratio(a, theirs))


@EVERYWHERE
def test_factors_of_every_order(kind, p):
    for n in 1, 2, 7, 32, 33, 64, 65, 139:
        for is_lower in True, False:
            check_factor(kind, positive(p, n), is_lower, integer=np.int64 if n % 2 else np.int32)


@EVERYWHERE
@pytest.mark.parametrize("shape", ["dominant", "graded", "nearly singular"])
def test_hard_matrices(kind, p, shape):
    check_factor(kind, positive(p, 100, shape), True)


@EVERYWHERE
def test_scales_near_underflow_and_overflow(kind, p):
    a, limits = positive(p, 70, "dominant"), np.finfo(DTYPES[p])
    for scale in limits.tiny / limits.eps, limits.max / 1024:
        check_factor(kind, a * scale, True)


@EVERYWHERE
def test_the_first_minor_that_is_not_positive(kind, p):
    good = positive(p, 100, "dominant")
    spoilt = (0, 0, 0), (5, 5, -1), (31, 31, np.nan), (64, 64, -np.inf), (77, 2, np.nan), (70, 66, 1e4), (99, 99, 0)
    for i, j, value in spoilt:
        a = good.copy()
        a[99, 99] = -1
        a[i, j] = a[j, i] = value
        (ours, info), (theirs, expected) = factored(kind, a, j % 2 == 0), by_reference(a, j % 2 == 0)
        assert info == expected == i + 1
        np.testing.assert_allclose(ours[:i, :i], theirs[:i, :i], rtol=0, atol=100 * np.finfo(a.dtype).eps)
        np.testing.assert_allclose(ours[i, i], theirs[i, i], rtol=1e-4)


@EVERYWHERE
def test_an_exactly_singular_matrix(kind, p):
    lower = np.tril(np.random.default_rng(0).integers(-3, 4, (70, 70)), -1) + np.diag(2 ** (np.arange(70) % 3))
    lower[:, 67] = 0
    ours, info = factored(kind, (lower @ lower.T).astype(DTYPES[p]), True)
    assert info == 68
    assert (ours[:68, :68] == lower[:68, :68]).all()


@EVERYWHERE
@pytest.mark.parametrize(("is_lower", "count"), [(True, 3), (False, 3), (True, 0)])
def test_solving(kind, p, is_lower, count):
    a = positive(p, 40)
    b = normal(np.random.default_rng(0), a.dtype, 40, count)
    factor, x, again, info = a.copy(), b.copy(), b.copy(), poison((), np.int32)
    run(kind, cholesky.posv, Triangle(factor, is_lower), x, info)
    assert info == 0
    assert ratio(a, np.tril(factor if is_lower else factor.conj().T)) <= 1
    if count:
        assert norm(b - wider(a) @ x) <= norm(a) * norm(x) * np.finfo(a.dtype).epsneg
        run(kind, cholesky.potrs, Triangle(factor, is_lower), again)
        assert (again == x).all()


@pytest.mark.long
@pytest.mark.parametrize("p", "dz")
@pytest.mark.parametrize("shape", ["dominant", "gram"])
def test_the_guard_admits_the_updates(p, shape, monkeypatch):
    monkeypatch.setattr(panels, "WIDEST", 64)
    monkeypatch.setattr(panels, "GRAIN", 64)
    stream = stream_for("modular")
    with counting(stream) as counts:
        check_factor(stream, positive(p, 192, shape), True)
    assert counts and not any(refused for _, refused in counts)
