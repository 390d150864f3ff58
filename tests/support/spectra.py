"""Matrices on which eigensolvers and SVDs have been known to fail, and LAPACK's ratios for judging results."""

import numpy as np

from support.libraries import DTYPES


def normal(rng, p, *shape):
    return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if p in "cz" else 0)


def unitary(rng, p, rows, cols=None):
    return np.linalg.qr(normal(rng, p, rows, cols or rows))[0]


def _tridiagonal(diagonal, beside):
    return np.diag(diagonal) + np.diag(beside, -1) + np.diag(np.conj(beside), 1)


def hermitian_spectra(p, n):
    """By name."""
    rng, limits, at = np.random.default_rng(n), np.finfo(DTYPES[p]), np.arange(n)
    q, general, few = unitary(rng, p, n), normal(rng, p, n, n), normal(rng, p, n, min(n, 10))
    few[rng.random(n) < 0.3] = 0
    general, grades, beside = general + general.conj().T, 10.0 ** (-15 * at / n), normal(rng, p, n - 1)
    reduced = _tridiagonal(rng.standard_normal(n), beside)

    def having(values):
        return (q * values) @ q.conj().T

    found = {
        "random": general,
        "zero": 0 * general,
        "rank 10, with zero rows": few @ few.conj().T,
        "equal columns": np.ones((n, n)),
        "clusters": having(at % 3 + 1e-5 * (at % 7) + 1e-13 * at),
        "two values": having(at % 2 - 0.5),
        "nearly the identity": np.eye(n) + 10 * limits.eps * general,
        "geometric": having(limits.eps ** (at / n)),
        "glued Wilkinson": _tridiagonal(abs(at % 21 - 10.0), np.where(at[1:] % 21, 1, np.sqrt(limits.eps))),
        "nearly split": _tridiagonal(np.ones(n), np.where(at[1:] % 5, beside, limits.eps)),
        "blocks of two": _tridiagonal(np.ones(n), at[1:] % 2 * 0.5),
        "second differences": _tridiagonal(np.full(n, 2.0), -np.ones(n - 1)),
        "reduced": reduced,
        "tails that underflow": reduced + np.sqrt(limits.tiny) / 1000 * general,
        "nearly diagonal": np.diag(grades) + 1e-4 * np.sqrt(np.outer(grades, grades)) * general,
        "graded down": general * np.outer(grades, grades),
        "graded up": general * np.outer(grades, grades)[::-1, ::-1],
        "near overflow": general * (limits.max / 16 / n),
        "near underflow": general * (limits.tiny / limits.eps),
    }
    return {name: np.asfortranarray((a + a.conj().T) / 2, DTYPES[p]) for name, a in found.items()}


def general_spectra(p, m, n):
    rng, limits, k = np.random.default_rng(m * n), np.finfo(DTYPES[p]), min(m, n)
    u, v, general, at = unitary(rng, p, m, k), unitary(rng, p, n, k), normal(rng, p, m, n), np.arange(k)
    close = limits.eps ** (np.arange(n) % 8 / 10)
    companion = np.eye(m, n, -1) + np.outer(np.arange(m) == 0, 10.0 ** (6 * rng.random(n)))
    found = {
        "random": general,
        "zero": 0 * general,
        "equal columns": np.ones((m, n)),
        "rank 1": np.outer(u[:, 0], v[:, 0]),
        "half rank": (u * (at < k // 2)) @ v.conj().T,
        "condition 1e16": (u * 1e-16 ** (at / max(1, k - 1))) @ v.conj().T,
        "equal values": u @ v.conj().T,
        "zero columns first": general * (np.arange(n) >= n // 2),
        "close columns": general[:, :1] * (np.arange(n) < 8) + general * np.where(np.arange(n) < 8, close, 1),
        "zero rows": general * (np.arange(m) % 3 == 0)[:, None],
        "one cell": np.outer(np.arange(m) == m // 2, np.arange(n) == n - 1),
        "columns graded up": general * 10.0 ** (30 * (np.arange(n) / n - 1)),
        "rows graded up": general * 10.0 ** (30 * (np.arange(m) / m - 1))[:, None],
        "companion": companion,
        "Jordan block": np.eye(m, n, 1) + 0.1 * np.eye(m, n),
        "Kahan": (np.eye(m, n) - 0.3 * np.triu(np.ones((m, n)), 1)) * 0.95 ** np.arange(m)[:, None],
        "near overflow": general * (limits.max / 16 / max(m, n)),
        "near underflow": general * (limits.tiny / limits.eps),
    }
    return {name: np.asfortranarray(a, DTYPES[p]) for name, a in found.items()}


def _wide(a):
    return a.astype(np.clongdouble if len(a) < 100 and np.finfo(a.dtype).eps < 1e-10 else np.complex128)


def _norm(a):
    return float(abs(a).sum(axis=0).max(initial=0))


def orthogonality(q):
    return _norm(np.eye(q.shape[1]) - _wide(q).conj().T @ _wide(q)) / (len(q) * np.finfo(q.dtype).eps)


def residual(a, u, values, v):
    """Of A = U diag(values) V^H."""
    unit = float(abs(a).max()) or 1
    rest = _wide(a) / unit - (_wide(u) * (_wide(values) / unit)) @ _wide(v).conj().T
    return _norm(rest) / ((_norm(_wide(a) / unit) or 1) * max(a.shape) * np.finfo(a.dtype).eps)


def are_as_good(name, ours, references, order):
    """At most 1, or twice what `references()` gives. Up to order 8 a single rounding is a large part, so 2 will do.

    In a constant matrix all roundings fall the same way. The reference's then show in its orthogonality, and ours in
    the residual, so there 2 will do too, and its largest ratio is the measure of all.
    """
    is_constant = name == "equal columns"
    least = 2 if order <= 8 or is_constant else 1
    if (ours <= least).all():
        return True
    theirs = references()
    return (ours <= np.maximum(least, 2 * (theirs.max() if is_constant else theirs))).all()
