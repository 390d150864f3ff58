"""A driver that cannot build the sm_90 kernels. Their PTX is given to one that is not NVIDIA's, which truly cannot."""

import numpy as np
import pytest

from support.cases import Maker, assert_agrees, case
from support.libraries import DeviceMode, clublas, kinds, new_stream, reference, refusing, running_on

pytestmark = pytest.mark.skipif("cpu" not in kinds(), reason="needs a device that refuses PTX and runs the rest")


def believing_in_ptx(limit=None):
    stream = new_stream("sm_90", limit)
    stream.device.ptx = 90
    return running_on(stream)


def notices(capfd):
    return [line for line in capfd.readouterr().err.splitlines() if line.startswith("clublas:")]


@pytest.mark.parametrize(
    ("mode", "limit", "first"), [("device", None, "gemm"), ("thunking", None, "dot"), ("thunking", 200_000, "trsm")]
)
def test_the_call_goes_on_with_the_portable_kernels(mode, limit, first, capfd):
    blas = DeviceMode(offset=0) if mode == "device" else clublas(mode)
    with believing_in_ptx(limit):
        for family in (first, "gemm") * 2:
            assert_agrees(blas, reference(), *case(Maker("d", 3, smallest=200), family))
    (line,) = notices(capfd)
    assert "does not build" in line and line.endswith("going on with the portable kernels, which are slower")


def test_a_failure_of_the_portable_kernels_too_is_an_error(capfd):
    with believing_in_ptx() as stream, refusing(stream, "map_list"):
        assert clublas("thunking")("dscal", 3, np.float64(2), np.ones(3), 1) == 13
    assert ["portable kernels" in line for line in notices(capfd)] == [True, False]
