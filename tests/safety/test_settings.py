"""The CLUBLAS_* variables, as people type them."""

from types import SimpleNamespace

import pyopencl as cl
import pytest

from clublas import settings
from clublas.device import selection, tuning
from clublas.errors import SetupError
from support.libraries import device
from support.programs import messages, run, succeed


def stand_in(name, kind, platform, units, extensions="cl_khr_fp64", unified=False):
    facts = {"extensions": extensions, "host_unified_memory": unified, "max_clock_frequency": 1000}
    return SimpleNamespace(name=name, type=kind, platform=platform, max_compute_units=units, **facts)


NODE = [
    stand_in("pthread-Xeon", cl.device_type.CPU, "PoCL", 256, unified=True),
    stand_in("Intel(R)  Iris Graphics ", cl.device_type.GPU, "Intel", 96, extensions="", unified=True),
    stand_in("NVIDIA A100", cl.device_type.GPU, "NVIDIA", 108),
    stand_in("NVIDIA H100", cl.device_type.GPU, "NVIDIA", 132),
    stand_in("Intel(R) FPGA Emulation Device", cl.device_type.ACCELERATOR, "Intel FPGA", 512),
    stand_in("llvmpipe (LLVM 19.1.7, 256 bits)", cl.device_type.GPU, "rusticl", 1024),
    stand_in("GeForce RTX 4090", cl.device_type.GPU, "Other", 128),
]


@pytest.mark.parametrize(
    ("typed", "rank", "index"),
    [
        ("", "", 3),
        ("", "1", 2),
        ("", "2", 3),
        ("0", "1", 0),
        (" 02\r\n", "", 2),
        ("XEON", "", 0),
        ("intel(r) iris", "", 1),
        ("a100", "1", 2),
        ("nvidia", "", 3),
        ("4090", "", 6),
        (" 40 ", "", 6),
        ("100", "1", 2),
        ("04", "", 4),
        ("fpga", "", 4),
    ],
)
def test_choice_of_device(monkeypatch, typed, rank, index):
    monkeypatch.setenv("CLUBLAS_DEVICE", typed)
    monkeypatch.setenv("OMPI_COMM_WORLD_LOCAL_RANK", rank)
    assert selection.choose(NODE) == index


@pytest.mark.parametrize(("present", "best"), [((4, 0), 0), ((4, 1, 0), 1), ((5, 0), 0), ((4, 5), 5), ((4,), 4)])
def test_an_emulator_is_the_last_choice(monkeypatch, present, best):
    monkeypatch.delenv("CLUBLAS_DEVICE", raising=False)
    assert present[selection.choose([NODE[index] for index in present])] == best


@pytest.mark.parametrize(
    ("platform", "capability", "kinds"),
    [
        ("NVIDIA CUDA", 75, "gpu gpu gpu"),
        ("NVIDIA CUDA", 80, "sm_80 sm_80 gpu"),
        ("NVIDIA CUDA", 89, "sm_86 sm_86 gpu"),
        ("NVIDIA CUDA", 90, "sm_90 sm_80 gpu"),
        ("NVIDIA CUDA", 100, "sm_100 sm_80 gpu"),
        ("NVIDIA CUDA", 120, "sm_86 sm_86 gpu"),
        ("Portable Computing Language", 90, "gpu gpu gpu"),
    ],
)
def test_a_card_gets_the_kernels_that_its_driver_and_the_setting_allow(platform, capability, kinds, monkeypatch):
    card = stand_in("NVIDIA", cl.device_type.GPU, SimpleNamespace(name=platform), 132, "cl_nv_device_attribute_query")
    card.compute_capability_major_nv, card.compute_capability_minor_nv = divmod(capability, 10)
    for typed, kind in zip(("", " SM_80", "Portable\r"), kinds.split(), strict=True):
        monkeypatch.setenv("CLUBLAS_KERNELS", typed)
        assert tuning.kind_of(card) == kind
    monkeypatch.setenv("CLUBLAS_KERNELS", "sm_70")
    with pytest.raises(SetupError, match="CLUBLAS_KERNELS is 'sm_70'; valid values: auto, sm_80, portable"):
        tuning.kind_of(card)


@pytest.mark.parametrize("typed", ["7", "9", "4091", "-1", ".*", "9" * 5000], ids=lambda typed: typed[:4])
def test_no_match_lists_the_devices(monkeypatch, typed):
    monkeypatch.setenv("CLUBLAS_DEVICE", typed)
    with pytest.raises(SetupError, match=r"^.{,150}valid values: 0 \(pthread-Xeon\), 1 "):
        selection.choose(NODE)


@pytest.mark.parametrize("typed", ["512M", " 512m\r\n", "512 MB", "512MiB", "0.5G", ".5g", "524288k", "536870912"])
def test_memory_limit(monkeypatch, typed):
    monkeypatch.setenv("CLUBLAS_MEMORY_LIMIT", typed)
    assert settings.memory_limit() == 2**29


@pytest.mark.parametrize("typed", ["0", "-1G", "1,5G", "half", "50%", "1e9", "9" * 5000], ids=lambda typed: typed[:4])
def test_unreadable_memory_limit(monkeypatch, typed):
    monkeypatch.setenv("CLUBLAS_MEMORY_LIMIT", typed)
    with pytest.raises(SetupError, match=r"^.{,150}valid values"):
        settings.memory_limit()


@pytest.mark.parametrize(
    ("name", "valid"),
    [
        ("CLUBLAS_ON_ERROR", "stop, continue"),
        ("CLUBLAS_PROFILE", "0, 1"),
        ("CLUBLAS_CHECK", "0, 1"),
        ("CLUBLAS_MEMORY_LIMIT", "a positive number"),
        ("CLUBLAS_DEVICE", "0 ("),
    ],
)
def test_an_unreadable_setting_stops_the_program(program, name, valid):
    done = run(program("dot.c"), env={name: "maybe"})
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{name} is 'maybe'" in messages(done)[-1] and f"valid values: {valid}" in messages(done)[-1]


def test_case_and_blanks_do_not_matter(program):
    typed = {"CLUBLAS_DEVICE": f" {device().name.swapcase()}\r", "CLUBLAS_CHECK": " 1\r", "CLUBLAS_PROFILE": ""}
    done = succeed(program("dot.c"), env=typed | {"CLUBLAS_ON_ERROR": "Continue \r\n"})
    assert (done.stdout, done.stderr) == ("14\n", "")


def test_running_on_the_cpu_unasked_is_said_once(program):
    done = succeed(program("dot.c"), env={"CLUBLAS_DEVICE": None})
    has_gpu = not all(map(selection.is_cpu, selection.all_devices()))
    assert done.stderr.count("\n") == done.stderr.count("no GPU found, so running on the CPU") == 1 - has_gpu


def test_profile(program):
    done = succeed(program("profiled.c"), env={"CLUBLAS_PROFILE": "1"})
    heading, *rows, last = (line.split()[1:] for line in messages(done) if not line.startswith("clublas: kernel "))
    assert last[1:] == ["of", "8", "calls", "reached", "Python"]
    assert heading == ["routine", "calls", "where", "seconds", "bytes", "moved", "rate"]
    table = {name: (int(calls), where, int(moved)) for name, calls, where, _, moved, *_ in rows}
    assert table == {
        "alloc": (2, "device", 0),
        "set_vector": (2, "device", 160_000),
        "dgemm": (3, "device", 0),
        "drotg": (1, "host", 0),
    }
    seconds = [float(row[3]) for row in rows]
    assert seconds == sorted(seconds, reverse=True)
    *_, time, _, rate, unit = next(row for row in rows if row[0] == "dgemm")
    assert (float(rate), unit) == (pytest.approx(3 * 2e-3 / float(time), rel=0.02, abs=1e-3), "GFLOP/s")
