"""What a program's first call loads and keeps."""

import ctypes
import os
import signal

import pyopencl as cl
import pytest

from clublas import resources, settings
from clublas.device import cache, early, folders, process, selection
from support.libraries import device
from support.programs import succeed


def test_a_program_imports_only_its_own_interface_and_parses_no_table(first_calls):
    succeed(first_calls, "bits")
    loaded = set(succeed(first_calls, "modules").stdout.split())
    assert "clublas.api.legacy.helpers" in loaded
    assert not loaded & {"tomllib", "clublas.api.cuda.functions", "clublas.api.opencl", "clublas.api.lapack"}


def test_a_kept_table_follows_its_text_and_survives_damage(own_cache, monkeypatch):
    assert [cache.parsed_table("t.toml", b"a = %d" % a) for a in (1, 2)] == [{"a": 1}, {"a": 2}]
    (kept,) = own_cache.with_name("tables").iterdir()
    kept.write_bytes(kept.read_bytes()[:-1])
    assert cache.parsed_table("t.toml", b"a = 2") == {"a": 2}
    monkeypatch.setattr(resources, "parse_toml", None)
    assert cache.parsed_table("t.toml", b"a = 2") == {"a": 2}


@pytest.mark.parametrize(("wants_context", "chosen"), [(True, ""), (False, ""), (True, "0")])
def test_the_only_device_gets_its_context_early_and_just_once(monkeypatch, wants_context, chosen):
    alike = [other for other in selection.all_devices() if other.type & device().type]
    monkeypatch.setattr(early, "GPU", ctypes.c_uint64(device().type))
    monkeypatch.setenv("CLUBLAS_DEVICE", chosen)
    with early.drivers_starting(wants_context):
        pass
    made = [*early.contexts.values()]
    assert len(made) == (wants_context and not chosen and len(alike) == 1)
    first, second = (selection.context_for(device()) for _ in range(2))
    assert [context.int_ptr for context in (first, second) if context.int_ptr in made] == made
    assert first.devices == [device()] and cl.CommandQueue(first).context == first


def test_a_drivers_handlers_are_undone_but_not_those_that_the_program_installs_meanwhile():
    libc = ctypes.CDLL(None)
    libc.signal.restype = libc.getauxval.restype = ctypes.c_void_p
    in_the_executable = libc.getauxval(9)  # AT_ENTRY
    with process.signal_handlers_kept():
        libc.signal(signal.SIGUSR1, libc.abort)
        libc.signal(signal.SIGUSR2, ctypes.c_void_p(in_the_executable))
    assert [libc.signal(number, None) for number in (signal.SIGUSR1, signal.SIGUSR2)] == [None, in_the_executable]


def test_a_node_whose_temporary_folders_are_noexec_keeps_kernels_in_the_home(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setattr(settings, "home", lambda: tmp_path / "home")
    monkeypatch.setattr(folders, "_is_noexec", lambda folder: folder.parent != tmp_path / "home")
    assert folders.spare.__wrapped__() == tmp_path / "home" / f"clublas-kernels-{os.getuid()}"


def test_a_spare_folder_that_others_can_write_is_passed_over(tmp_path, monkeypatch):
    planted = tmp_path / f"clublas-kernels-{os.getuid()}"
    planted.mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    planted.chmod(0o700)
    assert folders.spare.__wrapped__() == planted
    planted.chmod(0o777)
    assert folders.spare.__wrapped__() != planted
