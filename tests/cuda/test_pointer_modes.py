"""Every netlib routine on a handle against the reference BLAS, with scalars on the host and on the device."""

import zlib

import numpy as np
import pytest

from support.cases import Maker, assert_agrees, case, families, gemm
from support.cuda import OnHandle, call, downloaded, new_handle, status, uploaded
from support.libraries import DTYPES, kinds, on_host, plans_made, reference, running_as

QUICK = {("d", kinds()[0])}
EVERYWHERE = [
    pytest.param(p, kind, marks=() if (p, kind) in QUICK else pytest.mark.long) for p in "sdcz" for kind in kinds()
]


def cases(p, count, chosen=None):
    for family in chosen or families(p):
        for index in range(count):
            make = Maker(p, zlib.crc32(f"{p}{family}{index}".encode()), largest=200)
            name, arguments, result = case(make, family)
            if family == "nrm2":  # on a handle, a negative increment gives 0
                arguments[-1] = abs(arguments[-1])
            yield make, (name, arguments, result)


@pytest.mark.parametrize("on_device", [False, True], ids=["host", "device"])
@pytest.mark.parametrize(("p", "kind"), EVERYWHERE)
def test_every_routine(p, kind, on_device):
    """The cases have NaN wherever a zero alpha or beta forbids reading."""
    with running_as(kind), new_handle(on_device=on_device) as handle:
        for make, arguments in cases(p, 12):
            assert_agrees(OnHandle(handle, on_device, suffix=make.pick("", "_64")), reference(), *arguments)


def test_real_and_conjugated_scalars_on_the_device():
    with running_as(kinds()[0]), new_handle(on_device=True) as handle:
        for _, arguments in cases("z", 6, ["rscal", "rrot", "her", "her2"]):
            assert_agrees(OnHandle(handle, on_device=True), reference(), *arguments)


@pytest.mark.parametrize("on_device", [False, True], ids=["host", "device"])
@pytest.mark.parametrize(
    "transfer", [{"in_place": 1 << 40}, {"in_place": 0}, {"mapped": False}], ids=["in place", "mirrored", "staged"]
)
def test_any_operand_may_be_in_managed_memory(on_device, transfer):
    with running_as(kinds()[0], 1 << 28, transfer=transfer), new_handle(on_device=on_device) as handle:
        for make, arguments in cases("d", 4):
            blas = OnHandle(handle, on_device, managed=lambda make=make: make.pick(False, True))
            assert_agrees(blas, reference(), *arguments)


@pytest.mark.parametrize("kind", [kinds()[0], *(pytest.param(kind, marks=pytest.mark.long) for kind in kinds()[1:])])
@pytest.mark.parametrize("way", ["native", pytest.param("modular", marks=pytest.mark.long)])
def test_zero_rules_where_k_is_split_or_the_product_is_modular(kind, way):
    make = Maker("d", 1)
    with running_as(kind) as stream, new_handle(on_device=True) as handle:
        stream.device.gemm_way = way
        for alpha, beta in np.array([[0, 0], [0, 1], [0, 2], [0.01, 0], [0.01, 3]]):
            assert_agrees(OnHandle(handle, True), reference(), "dgemm", gemm(make, "T", "N", 9, 7, 3000, alpha, beta))


@pytest.mark.parametrize("on_device", [False, True], ids=["host", "device"])
@pytest.mark.parametrize("p", "dz")
def test_making_rotations(p, on_device):
    real = np.float64
    with running_as(kinds()[0]), new_handle(on_device=on_device) as handle:
        blas = OnHandle(handle, on_device, managed=iter([False, True] * 9).__next__)
        numbers = [
            on_host([value], dtype)
            for value, dtype in zip((3, -4, 9, 9), (DTYPES[p], DTYPES[p], real, DTYPES[p]), strict=True)
        ]
        assert_agrees(blas, reference(), f"{p}rotg", numbers)
        if p == "d":
            assert_agrees(
                blas, reference(), "drotmg", [*(on_host([v], real) for v in (2, 3, 5, 7)), on_host([0] * 5, real)]
            )


@pytest.mark.parametrize("kind", kinds())
def test_short_calls_read_the_scalars_that_earlier_ones_wrote(kind):
    """They share launches. Every number is a small integer, so the sums are exact."""
    rng, n = np.random.default_rng(5), 3000
    x, y, scalars = rng.integers(-3, 4, n).astype(float), np.zeros(n), np.array([0.0, 1, -1, 2, 0])
    with running_as(kind), new_handle(on_device=True) as handle:
        x_at, y_at, at = uploaded(x), uploaded(y), uploaded(scalars)
        for step, (source, length) in enumerate(zip(rng.integers(4, size=300), rng.integers(2, n, 300), strict=True)):
            with plans_made() as plans:
                call("cublasDcopy_v2", handle, 1, at + 8 * source, 1, at + 32, 1)
                call("cublasDaxpy_v2", handle, length, at + 32, x_at, 1, y_at, 1)
            y[:length] += scalars[source] * x[:length]
            assert step < 100 or not plans
        assert np.array_equal(downloaded(y_at, n), y)


def test_a_pointer_of_the_other_mode_is_refused(capfd):
    with running_as(kinds()[0]):
        x, one = uploaded(np.ones(4)), np.ones(1)
        with new_handle() as handle:
            assert status("cublasDscal_v2", handle, 4, x, x, 1) == 7
            assert status("cublasDnrm2_v2", handle, 4, x, 1, x) == 7
        with new_handle(on_device=True) as handle:
            assert status("cublasDscal_v2", handle, 4, one, x, 1) == 11
        assert downloaded(x, 4).tolist() == [1] * 4
    assert capfd.readouterr().err.count("pointer mode") == 3
