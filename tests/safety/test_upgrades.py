"""Programs and libraries from an earlier release keep working."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from clublas.api.dispatch import serve
from clublas.build.variants import MODES
from support.programs import CLUBLAS, build, flags, messages, succeed

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("name", ["core", *MODES])
def test_no_released_symbol_disappears(name):
    """Each list holds a soname, a symbol version, and the names. Names are only ever added."""
    soname, version, *released = (RELEASED / f"{name}.txt").read_text().split()
    library = Path(flags("--mode", name.replace("core", "device"))[1].removeprefix("-L"), soname)
    exported = set(succeed("nm", "-D", "--defined-only", library).stdout.split())
    assert f"[{soname}]" in succeed("readelf", "-d", library).stdout
    suffix = "" if version == "unversioned" else f"@@{version}"
    assert {symbol + suffix for symbol in released} - exported == set()


def first_protocol_ddot(x, protocol=1):
    head = struct.pack("4i32s", protocol, 2, ord("C"), 0, b"ddot")
    return serve(head + struct.pack("7q", x.size, x.ctypes.data, 0, 1, x.ctypes.data, 0, 1))


def test_the_first_protocol_is_still_served():
    status, _, _, _, _, value = struct.unpack_from("4iqd", first_protocol_ddot(np.array([1.0, 2.0, 3.0])))
    assert (status, value) == (0, 14)


def test_libraries_from_a_later_release_are_refused():
    reply = first_protocol_ddot(np.ones(1), protocol=1000)
    assert struct.unpack_from("i", reply) == (1,) and b"upgrade clublas" in reply


def test_a_reinstall_needs_no_relinking(sources, copy_package, tmp_path):
    variables = {"PYTHONPATH": tmp_path / "site", "CLUBLAS_HOME": tmp_path / "home"}
    copy_package(tmp_path / "site")
    words = succeed(*CLUBLAS, "flags", env=variables).stdout.split()
    dot, core = build(sources / "dot.c", tmp_path, *words), tmp_path / "home" / "lib" / "libclublas_core.so.1"

    shutil.rmtree(tmp_path / "site")
    newer = copy_package(tmp_path / "site")
    (newer / "__init__.py").write_text("import os\nos.write(2, b'newer\\n')\n")
    table = newer / "symbol_maps" / "routines.toml"
    marker = next(line for line in table.read_text().splitlines() if line.startswith("[["))
    top, *rows = table.read_text().split(f"\n{marker}\n")
    table.write_text(f"\n{marker}\n".join([top, *rows[::-1]]))
    done = succeed(dot)
    assert (done.stdout, messages(done)) == ("14\n", ["newer"])

    built = core.stat().st_mtime_ns
    assert succeed(*CLUBLAS, "flags", env=variables).stdout.split() == words
    assert core.stat().st_mtime_ns != built
    assert succeed(dot).stdout == "14\n"
