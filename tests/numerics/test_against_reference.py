"""Every netlib routine against the reference BLAS, on seeded sizes that span several tiles, on every kernel path."""

import zlib

import pytest

from support.cases import Maker, assert_agrees, case, families
from support.libraries import DeviceMode, clublas, kinds, reference, running_as

ROUTINES = [(p, family) for p in "sdcz" for family in families(p)]


def makers(p, family, count, **options):
    return [Maker(p, zlib.crc32(f"{p}{family}{index}".encode()), **options) for index in range(count)]


@pytest.mark.parametrize(("p", "family"), ROUTINES)
@pytest.mark.parametrize("kind", kinds())
def test_device_mode(kind, p, family):
    with running_as(kind):
        for make in makers(p, family, 12):
            assert_agrees(DeviceMode(offset=make.pick(0, 0, 1, 7)), reference(), *case(make, family))


@pytest.mark.parametrize("family", ["gemv", "gbmv"])
@pytest.mark.parametrize("p", "sdcz")
def test_the_tiles_that_a_gpu_keeps_for_large_matrices(p, family):
    with running_as("gpu", matvec_teams={"longest": 0}):
        for make in makers(p, family, 12):
            assert_agrees(DeviceMode(offset=1), reference(), *case(make, family))


@pytest.mark.parametrize(("p", "family"), ROUTINES)
@pytest.mark.parametrize("limit", [None, 64 << 20], ids=["uncapped", "copied"])
def test_thunking_mode(limit, p, family):
    with running_as(kinds()[0], limit):
        for make in makers(p, family, 12):
            assert_agrees(clublas("thunking"), reference(), *case(make, family))


@pytest.mark.skipif("cpu" not in kinds(), reason="only the kernels for CPU devices depend on it")
@pytest.mark.parametrize(("p", "width"), [("z", 16), ("c", 64), ("d", 64)])
def test_other_vector_widths(p, width):
    """As on Arm and with AVX-512."""
    with running_as("cpu") as stream:
        stream.device.vector_bytes, stream.device._kernels = width, {}
        for family in ("axpy", "nrm2", "iamax", "gemv", "trsm", "syr2" if p == "d" else "her2"):
            for make in makers(p, family, 6):
                assert_agrees(DeviceMode(offset=1), reference(), *case(make, family))
