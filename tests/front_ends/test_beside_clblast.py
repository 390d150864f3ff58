"""One object file, compiled against Debian's clblast_c.h, linked to CLBlast and to clublas."""

import re

import debian_clblast
import numpy as np
import pytest
from debian_clblast import HERE, OTHER_OFFSET, VALUES

from support.programs import flags, succeed

ROUTINES = debian_clblast.routines()
NOT_IMPLEMENTED = -1024
# CLBlast takes from 1 to 15 s to compile each routine on a CPU device.
QUICK = "Ddot Dzsum Dznrm2 iZmax iDamin Zhad Zomatcopy DaxpyBatched Zgeru Dgemv DgemmBatched"


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clblast")
    (folder / "client.c").write_text(debian_clblast.client_source())
    succeed("gcc", "-c", f"-I{HERE}", "client.c", cwd=folder)
    succeed("gcc", "client.o", "-lclblast", "-lOpenCL", "-o", "theirs", cwd=folder)
    succeed("gcc", "client.o", *flags("--mode", "clblast"), "-o", "ours", cwd=folder)
    assert "libclublas_core" in succeed("ldd", folder / "ours").stdout
    assert "libclublas_core" not in succeed("ldd", folder / "theirs").stdout
    return folder / "ours", folder / "theirs"


def correct_index(name, buffers):
    """CLBlast 1.5 counts the offset and the increment into an index, and takes a complex size from the real part.
    1.6 takes it from abs(re) + abs(im), even in i?max and i?min.
    """
    x = buffers["x_buffer"][VALUES["x_offset"] :: VALUES["x_inc"]][: VALUES["n"]]
    keys = abs(x.real) + abs(x.imag) if name[-4] == "a" else x.real
    result = next(content for buffer, content in buffers.items() if buffer != "x_buffer").view(np.uint32)
    index = keys.argmax() if name.endswith("max") else keys.argmin()
    if name[-4] != "a" or not np.iscomplexobj(x):
        sizes = abs(x.real) + abs(x.imag) if np.iscomplexobj(x) else keys
        since_1_6 = sizes.argmax() if name.endswith("max") else sizes.argmin()
        assert result[OTHER_OFFSET] in (index, VALUES["x_offset"] + index * VALUES["x_inc"], since_1_6)
    result[OTHER_OFFSET] = index


@pytest.mark.parametrize(
    "routine",
    [pytest.param(r, id=r.name, marks=() if r.name[7:] in QUICK.split() else pytest.mark.long) for r in ROUTINES],
)
def test_agrees_with_clblast(clients, routine):
    ours, theirs = (routine.calls(client) for client in clients)
    for options, (status, buffers) in ours.items():
        their_status, expected = theirs[options]
        is_left_out = re.search("rot|tbsv|tpsv", routine.name)
        assert (status, their_status) == (0, NOT_IMPLEMENTED if is_left_out else 0), options
        if is_left_out:
            continue
        if routine.name.startswith("CLBlasti"):
            correct_index(routine.name, expected)
            assert [content.tobytes() for content in buffers.values()] == [c.tobytes() for c in expected.values()]
            continue
        for name, content in buffers.items():
            bound = 64 * np.finfo(content.dtype).eps * abs(expected[name]).max()
            assert abs(content - expected[name]).max() <= bound, (options, name)
