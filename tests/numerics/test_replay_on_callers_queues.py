"""The same property as test_replay.py's, through CLBlast's API: row-major too, on buffers that may be too small."""

import ctypes
import zlib

import numpy as np
import pyopencl as cl
import pytest
from test_replay import ARENAS, Script

from clublas.bench.engines import C_TYPES
from clublas.build import libraries
from clublas.build.signatures import Signature
from clublas.build.variants import Variant
from clublas.settings import home
from clublas.spec.table import offered_by
from clublas.streams.stream import Stream
from support.libraries import device, plans_made

ENUMS = {
    "trans": {"N": 111, "T": 112, "C": 113},
    "uplo": {"U": 121, "L": 122},
    "diag": {"N": 131, "U": 132},
    "side": {"L": 141, "R": 142},
}


def passed(routine, arguments, layout, buffers, size):
    if routine.level > 1:
        yield layout
    for argument, value in zip(routine.arguments, arguments, strict=True):
        if argument.kind == "option":
            yield ENUMS[argument.name.rstrip("ab")].get(value.item().decode(), 0)
        elif argument.kind == "array":
            yield ctypes.c_void_p(buffers[value[0]].int_ptr if value[0] in range(ARENAS) else None)
            yield ctypes.c_size_t(value[1] // size)
        elif argument.kind == "scalar":
            yield C_TYPES[argument.precision.letter].from_buffer_copy(value.tobytes())
        else:
            yield ctypes.c_size_t(value)
        if argument.position == 1 and routine.result:
            yield from (ctypes.c_void_p(buffers[-1].int_ptr), ctypes.c_size_t(arguments[0] % 5))


@pytest.mark.parametrize("p", ["d", *(pytest.param(p, marks=pytest.mark.long) for p in "scz")])
@pytest.mark.parametrize("is_unordered", [False, pytest.param(True, marks=pytest.mark.long)])
def test_every_routine(p, is_unordered, monkeypatch):
    libraries.build(home(), Variant("clblast"))
    library, script = ctypes.CDLL(str(home() / "lib" / Variant("clblast").soname)), Script(p, "queue")
    context, script_of = cl.Context([device()]), []
    for routine in offered_by("clblast"):
        if routine.precision.letter == p and not any(a.kind in ("small", "scalars") for a in routine.arguments):
            script_of += [(routine, arguments, script.pick(101, 102)) for _, arguments in script.calls(routine, 80)]

    def outcomes():
        queue = cl.CommandQueue(context, properties=int(is_unordered))
        arrays, handle = [*script.start, script.start[0][:4]], ctypes.c_void_p(queue.int_ptr)
        buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, array.nbytes) for array in arrays]
        for routine, arguments, layout in script_of:
            for buffer, array in zip(buffers, arrays, strict=True):
                cl.enqueue_copy(queue, buffer, array)
            function = library[Signature(routine, "clblast").symbol]
            status = function(*passed(routine, arguments, layout, buffers, script.size), ctypes.byref(handle), None)
            queue.finish()
            after = [np.empty_like(array) for array in arrays]
            for array, buffer in zip(after, buffers, strict=True):
                cl.enqueue_copy(queue, array, buffer)
            yield routine.name, arguments, status, [*map(zlib.crc32, after)]

    with plans_made() as plans:
        got = [*outcomes()]
    monkeypatch.setattr(Stream, "open", lambda stream: setattr(stream, "replays", False))
    for ours, theirs in zip(got, outcomes(), strict=True):
        assert ours[2:] == theirs[2:], ours[:2]
    assert library.CLBlastClearCache() == 0
    assert len(plans) < 0.8 * len(got)  # the others were replayed
