"""Every netlib routine against the reference BLAS, on seeded sizes that span several tiles, on every kernel path."""

import zlib

import pytest

from support.cases import Maker, assert_agrees, case, families
from support.libraries import DeviceMode, clublas, kinds, reference, running_as

ROUTINES = [(p, family) for p in "sdcz" for family in families(p)]
HOST_ARRAYS = {
    "small": (None, {"small": 1 << 24, "in_place": 1 << 14, "threads": 3}),
    "large": (None, {"small": 0}),
    "large and copied": (64 << 20, {"small": 0}),
}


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
    with running_as("gpu", matvec_subgroups={"longest": 0}, matvec_dense={"most_turns": 0}):
        for make in makers(p, family, 12):
            assert_agrees(DeviceMode(offset=1), reference(), *case(make, family))


@pytest.mark.parametrize(("p", "family"), ROUTINES)
@pytest.mark.parametrize("way", HOST_ARRAYS)
def test_thunking_mode(way, p, family):
    limit, transfer = HOST_ARRAYS[way]
    with running_as(kinds()[0], limit, transfer=transfer):
        for make in makers(p, family, 12):
            assert_agrees(clublas("thunking"), reference(), *case(make, family))


@pytest.mark.skipif("cpu" not in kinds(), reason="only the kernels for CPU devices depend on it")
@pytest.mark.parametrize(("p", "width"), [("z", 16), ("c", 64), ("d", 64)])
def test_other_vector_widths(p, width):
    """As on Arm and with AVX-512."""
    with running_as("cpu") as stream:
        stream.device.vector_bytes = width
        for family in ("axpy", "nrm2", "iamax", "gemv", "trsm", "syr2" if p == "d" else "her2"):
            for make in makers(p, family, 6):
                assert_agrees(DeviceMode(offset=1), reference(), *case(make, family))
