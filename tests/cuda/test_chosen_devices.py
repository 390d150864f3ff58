"""Which devices a program sees, and which one each of its threads starts on."""

from types import SimpleNamespace

import pytest

from clublas.device import visibility
from clublas.errors import SetupError
from support.libraries import device
from support.programs import ROOT, build, flags, succeed

CUDA, ROCR = "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    if "Portable" not in device().platform.name:
        pytest.skip("only PoCL can be given several devices")
    folder = tmp_path_factory.mktemp("chosen")
    program = build(ROOT / "tests/cuda/chosen_devices.c", folder, *flags("--mode", "cuda"), "-pthread")
    usual = {"POCL_DEVICES": "pthread pthread pthread", "CLUBLAS_DEVICE": None, "OMPI_COMM_WORLD_LOCAL_RANK": 1}
    return lambda visible, *words: succeed(program, *words, env=usual | {CUDA: visible}).stdout


def test_a_thread_keeps_the_ranks_device_but_those_after_a_choice_start_on_0(output):
    assert output(None) == "0 3: 1 1 0 2"


def test_a_program_sees_only_the_visible_devices(output):
    assert output("2", "after a legacy call") == "0 1: 0 0 0 0"
    assert output("") == "100 0:"


@pytest.fixture
def visible(monkeypatch):
    def numbers(count, variables, extensions=""):
        monkeypatch.setattr(visibility, "applies", True)
        for name in "CLUBLAS_DEVICE", CUDA, *visibility.OF_OTHER_DRIVERS:
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        devices = [SimpleNamespace(number=number, extensions=extensions) for number in range(count)]
        return [each.number for each in visibility.visible(devices, devices)]

    return numbers


@pytest.mark.parametrize(
    ("value", "expected"), [("2,0", [2, 0]), (" 1, 2", [1, 2]), ("0,2,-1,1", [0, 2]), ("1,7,0", [1]), ("1,1", [1])]
)
def test_the_list_ends_at_an_entry_that_names_no_further_device(visible, value, expected):
    assert visible(3, {CUDA: value}) == expected


@pytest.mark.parametrize("value", ["", "-1", "3", "NoDevFiles"])
def test_every_device_can_be_hidden(visible, value):
    with pytest.raises(SetupError, match="hides every device"):
        visible(3, {CUDA: value})


def test_nothing_is_filtered_twice(visible):
    assert visible(1, {CUDA: "3"}, "cl_khr_fp64 cl_nv_device_attribute_query") == [0]
    assert visible(2, {CUDA: "1,3", ROCR: "1,3"}) == [0, 1]
    assert visible(4, {CUDA: "1,3", ROCR: "1,3"}) == [1, 3]  # this driver does not read ROCm's
    assert visible(2, {CUDA: "1", ROCR: "2,3"}) == [1]
    assert visible(1, {CUDA: "1", "CLUBLAS_DEVICE": "2"}) == [0]
