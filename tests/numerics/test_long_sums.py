"""The error of a sum does not grow with its length. Equal terms are the hard case: their roundings all lean one way."""

import numpy as np
import pytest

from support.libraries import DTYPES, DeviceMode, kinds, running_as

WIDTHS = [16, 32, 64] if "cpu" in kinds() else []  # bytes in a vector: Arm, AVX2 and AVX-512
PATHS = [*(("cpu", width) for width in WIDTHS), *((kind, None) for kind in kinds() if kind != "cpu")]
QUICK = {("s", "cpu", 64), ("z", "cpu", 16), ("s", "gpu", None), ("d", "sm_90", None)}
CASES = [
    pytest.param(p, *path, marks=[] if (p, *path) in QUICK else [pytest.mark.long]) for p in "sdcz" for path in PATHS
]


@pytest.mark.parametrize(("p", "kind", "width"), CASES)
def test_sums_of_equal_terms(p, kind, width):
    real, prefix = DTYPES[p](0).real.dtype.type, {"c": "sc", "z": "dz"}.get(p, p)
    dot, blas = p + ("dotc" if p in "cz" else "dot"), DeviceMode(offset=0)
    huge, tiny = (2e20, 2e-28) if real is np.float32 else (2e200, 2e-200)

    def check(value, exact):
        assert abs(value - exact) <= 6 * np.finfo(real).eps * exact, (n, step)

    with running_as(kind, reduce={"groups_per_unit": 1}) as stream:
        if width:
            stream.device.vector_bytes = width
        for n, step in (4096, 1), (90_000, 1), (3_000_001, 1), (1_000_001, -2):
            for size in huge, tiny, 0.1:
                x, term = np.full(n * abs(step), size, DTYPES[p]), np.longdouble(real(size))
                check(blas(prefix + "nrm2", n, x, step, result=real), term * np.sqrt(np.longdouble(n)))
            check(blas(prefix + "asum", n, x, abs(step), result=real), term * n)
            check(blas(dot, n, x, step, x, step, result=DTYPES[p]), term * term * n)
