"""Complex host arrays and scalars carved from a real work array. A fault is a signal, so the calls have a process."""

import sys

import numpy as np
import pytest

from support.cases import Maker, assert_agrees, case, families
from support.libraries import clublas, kinds, reference, running_as
from support.programs import ROOT, succeed

# sm_90's kernels only ever get copies.
EVERY = [pytest.param(kind, p, 300, marks=pytest.mark.long) for kind in kinds() if kind != "sm_90" for p in "cz"]


@pytest.mark.parametrize(("kind", "p", "largest"), [(kinds()[0], "z", 150), *EVERY])
def test_only_the_real_parts_alignment_is_assumed(kind, p, largest):
    done = succeed(sys.executable, __file__, kind, p, largest, env={"PYTHONPATH": ROOT / "tests"}, timeout=3600)
    assert done.stdout.split() == families(p)


def carved(array):
    """A copy that starts one real part past a 64-byte boundary."""
    work = np.zeros(array.nbytes + 128, np.uint8)
    start = -work.ctypes.data % 64 + array.real.itemsize
    copy = work[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def on_carved_operands(name, *arguments, result):
    passed = [carved(np.asarray(a)) if np.iscomplexobj(a) else a for a in arguments]
    value = clublas("thunking")(name, *passed, result=result)
    for argument, copy in zip(arguments, passed, strict=True):
        if isinstance(argument, np.ndarray):
            argument[...] = copy
    return value


def main(kind, p, largest):
    with running_as(kind, transfer={"small": 0}):  # small arrays would be copied
        for family in families(p):
            for seed in range(6):
                assert_agrees(on_carved_operands, reference(), *case(Maker(p, seed, int(largest)), family))
            print(family, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
