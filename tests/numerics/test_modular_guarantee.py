"""The modular product's guarantee (docs/accuracy.md), element by element against exact arithmetic."""

from itertools import combinations, product
from math import gcd
from unittest import mock

import numpy as np
import pytest

from clublas.bench.exact import errors
from clublas.launchers.modular_launches import Launches
from clublas.launchers.moduli import PIECE_BITS, Moduli
from clublas.precision import PRECISIONS
from support.libraries import DTYPES
from support.modular import counting, multiply, normal, running, same_bits

CASES = 30  # of each kind. They are small, since one element refuses its whole tile


def graded(rng, a, b):
    """A D times inverse(D) B."""
    d = 2 ** rng.uniform(0, rng.uniform(0, 25), a.shape[1])
    return a * d, b / d[:, None]


def spiked(rng, a, b):
    height = 2 ** rng.uniform(0, 25)
    a[np.arange(len(a)), rng.integers(a.shape[1], size=len(a))] *= height
    b[rng.integers(len(b))] *= rng.choice([0, 1, height])
    return a, b


def sparse(rng, a, b):
    share = rng.uniform(0.02, 0.7)
    return tuple(x * (rng.random(x.shape) < share) * 2.0 ** -rng.choice([0, 0, 0, 40], x.shape) for x in (a, b))


def cancelling(rng, a, b):
    return np.hstack((a, a)), np.vstack((b, -b * (1 + 2 ** -rng.uniform(5, 60))))


def extreme(rng, a, b):
    """Lines of any size, from subnormal to those whose squares overflow."""
    info = np.finfo(a.dtype)
    reach = rng.choice([0.3, 0.45, 1]) * (info.maxexp - 8)
    of_a = rng.uniform(-reach - 40 * (reach > info.maxexp / 2), reach, (len(a), 1))
    return a * 2**of_a, b * 2 ** np.minimum(rng.uniform(-reach, reach, b.shape[1]), info.maxexp - 24 - of_a.max())


def rounded_one_way(rng, a, b):
    """Nearly the worst case: small elements of A all lose the same way, and they meet the large ones of B."""
    (m, k), bits = a.shape, np.finfo(a.dtype).nmant
    small = np.sqrt(k) * 2 ** -rng.uniform(bits + 4, bits + 10)
    a, b = np.hstack((np.ones((m, k)), np.full((m, k), small))), np.ones((2 * k, b.shape[1]))
    b[:k] = 2 ** -rng.uniform(0, 12)
    return a, b


KINDS = graded, spiked, sparse, cancelling, extreme, rounded_one_way


def cases(p, kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for _ in range(CASES):
        m, n, k = *rng.integers(1, 5, 2), rng.choice([1, 2, 3, 17, 129, 300])
        yield tuple(x.astype(DTYPES[p]) for x in kind(rng, normal(rng, DTYPES[p], m, k), normal(rng, DTYPES[p], k, n)))


def excess(a, b, c):
    """The largest error over what is promised: sqrt(k) u |A||B|, and the last rounding."""
    info, magnitudes = np.finfo(a.dtype), abs(a.astype(complex)) @ abs(b.astype(complex))
    promised = float(info.eps) / 2 * (a.shape[1] ** 0.5 * magnitudes + abs(c.astype(complex)))
    return (errors(a, b, c)[0] / (promised + float(info.smallest_subnormal))).max()


def by_the_modular_product(operands):
    """The admitted ones and the refused ones, each with its result."""
    with running("modular") as stream, counting(stream) as counts:
        results = [(a, b, multiply(a, b)) for a, b in operands]
    verdicts = [bool(admitted) for admitted, _ in counts]
    return [
        [case for case, is_in in zip(results, verdicts, strict=True) if is_in == wanted] for wanted in (True, False)
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("p", "sdcz")
def test_an_element_is_within_the_bound_or_is_the_native_one(p, kind):
    admitted, refused = by_the_modular_product(cases(p, kind))
    assert len(admitted) >= 3
    assert len(refused) >= 3 or kind is cancelling
    assert max(excess(*case) for case in admitted) <= 1
    with running("native"):
        assert all(same_bits(c, multiply(a, b)) for a, b, c in refused)


@pytest.mark.parametrize("kind", [graded, spiked, sparse, rounded_one_way])
@pytest.mark.parametrize("p", "sdcz")
def test_the_bound_is_broken_without_the_guard(p, kind):
    with mock.patch.object(Launches, "_guard"):
        admitted, refused = by_the_modular_product(cases(p, kind))
    assert not refused
    assert max(excess(*case) for case in admitted) > 1


@pytest.mark.parametrize("k", [2, 300, 70_000])
@pytest.mark.parametrize("p", "dz")
def test_integers_of_36_bits_give_the_exact_product(p, k):
    """Products of 72 bits cancel, and leave a number of up to 52."""
    rng = np.random.default_rng(k)

    def integers(bits, *shape):
        parts = rng.integers(1 - 2**bits, 2**bits, (2, *shape)) * (rng.random(shape) < 0.7)
        return (parts[0] + 1j * parts[1] if p == "z" else parts[0]).astype(DTYPES[p])

    a, b = integers(36, 3, k // 2), integers(35, k // 2, 2)
    a, b = np.hstack((a, a)), np.vstack((b, integers(4, k // 2, 2) - b))
    with running("modular"):
        c = multiply(a, b)
    assert c.any()
    assert not errors(a, b, c)[0].any()


@pytest.mark.parametrize("p", "sd")
def test_an_exact_sum_is_rounded_once(p):
    """With lines of the largest norm and of either sign, and results of every length."""
    rng, bits = np.random.default_rng(2), np.finfo(DTYPES[p]).nmant + 1
    a = rng.integers(2 ** (bits - 1), 2**bits, (200, 7)) >> rng.integers(bits, size=(200, 1))
    b = np.vstack((a[:60], -a[:60], a[:60] * rng.choice([-1, 1], (60, 7)))).T
    with running("modular"):
        c = multiply(a.astype(DTYPES[p]), b.astype(DTYPES[p]))
    assert (c == (a.astype(object) @ b.astype(object)).astype(float).astype(c.dtype)).all()


@pytest.mark.parametrize("p", "sdcz")
def test_special_values_give_what_the_native_kernel_gives(p):
    rng, info = np.random.default_rng(3), np.finfo(DTYPES[p])
    operands = []
    for value, whole_line, in_a in product((np.inf, -np.inf, np.nan, info.max / 64), (False, True), (False, True)):
        a, b = normal(rng, DTYPES[p], 3, 9), normal(rng, DTYPES[p], 9, 3)
        (a if in_a else b.T)[1, slice(None) if whole_line else 4] = value
        (b.T if in_a else a)[2] = 0
        operands.append((a, b))
    a, b = normal(rng, DTYPES[p], 3, 9), normal(rng, DTYPES[p], 9, 3)
    operands += [(a * info.smallest_subnormal * 100, b * np.sqrt(info.max)), (a * info.tiny, b)]
    admitted, refused = by_the_modular_product(operands)
    assert not admitted
    with running("native"):
        assert all(same_bits(c, multiply(a, b)) for a, b, c in refused)
        a[1], b[:, 2] = 0, -0.0
        native = multiply(a, b)
    ((_, _, c),), _ = by_the_modular_product([(a, b)])
    assert same_bits(c[1], native[1])
    assert same_bits(c[:, 2], native[:, 2])


@pytest.mark.parametrize("p", "sdcz")
def test_ordinary_data_is_admitted_and_beats_an_ordinary_product(p):
    rng, k = np.random.default_rng(4), 2000
    a, b = normal(rng, DTYPES[p], 12, k), normal(rng, DTYPES[p], k, 12)
    waves, scales = 1 / np.arange(1, k + 1) ** 2, 2 ** rng.uniform(-50, 50, (12, 1))
    kinds = (a, b), (abs(a) + 0 * a, abs(b) + 0 * b), (a * scales, b), (a * waves, b * waves[:, None])
    admitted, refused = by_the_modular_product([(x.astype(a.dtype), y.astype(a.dtype)) for x, y in kinds])
    assert not refused
    for x, y, c in admitted[:2]:
        in_order = np.cumsum(x[:, :, None] * y, axis=1)[:, -1]
        ours, ordinary = errors(x, y, c, in_order)
        assert ours.max() < ordinary.max() / 4


@pytest.mark.parametrize("p", "sdcz")
def test_the_moduli_meet_what_the_kernels_assume(p):
    moduli = Moduli(PRECISIONS[p])
    assert all(gcd(x, y) == 1 for x, y in combinations(moduli.values, 2))
    assert sum(moduli.values) * moduli.planes // len(moduli.values) << PIECE_BITS < 2**53
    assert (moduli.largest_square**0.5 + 2**15) ** 2 * (1 + 2**-20) < min(moduli.product / 2, moduli.bias**2)


@pytest.mark.parametrize("p", "sdcz")
def test_combining_in_integers_gives_the_same_bits(p):
    """With sums of either sign, from zero to the largest that the moduli hold."""
    rng = np.random.default_rng(7)
    a = normal(rng, DTYPES[p], 60, 90)
    a[5], a[6] = 0, np.round(4 * a[6])
    b, results = np.hstack([a.conj().T, -a.conj().T, np.round(3 * normal(rng, DTYPES[p], 90, 9))]), []
    for spares_fp64 in False, True:
        with running("modular", modular={"spares_fp64": spares_fp64}) as stream, counting(stream) as counts:
            results.append(multiply(a, b))
        assert [refused for _, refused in counts] == [0]
    assert same_bits(*results)
