"""`auto`'s decisions on simulated machines, so that no real time is measured."""

from pathlib import Path
from typing import NamedTuple

import pytest

from support.programs import ROOT, build, flags, succeed

# Whether there is a GPU, the host's and the device's flops per second, and the seconds that start-up takes.
MACHINES = {
    "fast GPU": (1, 6e11, 5e13, 0.7),
    "fast GPU beside a fast host": (1, 3e12, 5e13, 0.7),
    "CPU device beside OpenBLAS": (0, 7e10, 6e10, 0.5),
    "CPU device beside the reference BLAS": (0, 2e9, 6e10, 0.5),
}
FAST_GPU = MACHINES["fast GPU"]
ORDERS = (200, 256, 400, 512, 800, 1024, 1500, 2048, 3000, 4096, 6000, 8192)


class Run(NamedTuple):
    """Times are over the host's alone."""

    time: float
    on_device: int
    has_started: int
    first_call: float
    last_call: float


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    folder, sources = tmp_path_factory.mktemp("simulation"), ROOT / "fortran_iface"
    (folder / "variant.h").touch()
    includes = flags("--mode", "blas")[0], f"-I{folder}", f"-I{sources}", f"-I{sources / 'blas'}"
    options = "-D_GNU_SOURCE", *includes, sources / "blas/cost.c", "-lm"
    program = build(Path(__file__).with_name("simulation.c"), folder, *options)

    def run(machine, n, calls, is_lu=False, compiling=0, cores=2):
        return Run(*map(float, succeed(program, *machine, compiling, n, calls, int(is_lu), cores).stdout.split()))

    return run


@pytest.mark.parametrize("is_lu", [False, True])
@pytest.mark.parametrize("machine", MACHINES)
def test_no_size_is_a_tenth_slower_however_soon_the_program_ends(simulate, machine, is_lu):
    runs = [(n, calls, is_lu, compiling) for n in ORDERS for calls in (1, 2, 5, 30, 300, 10000) for compiling in (0, 2)]
    assert [run for run in runs if simulate(MACHINES[machine], *run).time > 1.1] == []


def test_a_program_that_would_gain_little_never_starts_the_device(simulate):
    assert not simulate(FAST_GPU, 2048, 5).has_started
    assert not simulate(FAST_GPU, 4096, 1, is_lu=True).has_started
    assert not simulate(MACHINES["CPU device beside OpenBLAS"], 4096, 100).has_started


def test_a_call_that_repays_the_start_up_goes_at_once_if_its_kernels_are_cached(simulate):
    assert simulate(FAST_GPU, 8192, 5).on_device == 5
    assert simulate(FAST_GPU, 16384, 2, is_lu=True).on_device == 2


def test_the_host_does_the_first_solve_while_the_kernels_compile(simulate):
    run = simulate(FAST_GPU, 16384, 2, is_lu=True, compiling=4)
    assert run.on_device == 1 and run.first_call < 1.03 and run.last_call < 1 / 15


def test_a_long_solve_waits_where_many_cores_compile_its_kernels_at_once(simulate):
    run = simulate(FAST_GPU, 16384, 2, is_lu=True, compiling=4, cores=16)
    assert run.on_device == 2 and run.first_call < 1
    assert not simulate(FAST_GPU, 12000, 1, is_lu=True, compiling=4, cores=16).on_device


def test_a_call_waits_for_the_compiler_where_the_host_is_far_slower_and_the_device_is_not_blamed(simulate):
    assert simulate(MACHINES["CPU device beside the reference BLAS"], 2048, 3, compiling=30).on_device == 3


def test_a_long_call_waits_for_a_compiler_that_has_nearly_done(simulate):
    assert simulate(FAST_GPU, 16384, 2, is_lu=True, compiling=7).last_call < 0.3


def test_a_routine_that_is_far_slower_on_the_host_than_assumed_moves_once_it_has_been_timed(simulate):
    assert not simulate(FAST_GPU, 1500, 12, is_lu=True).has_started
    assert simulate(FAST_GPU, 1500, 12, is_lu=40).on_device >= 9


def test_twenty_solves_gain_from_a_start_in_the_background(simulate):
    assert simulate(FAST_GPU, 4096, 20, is_lu=True).time < 0.6
    assert simulate(FAST_GPU, 4096, 20, is_lu=True, compiling=4).time < 1.03
    assert simulate(FAST_GPU, 2048, 1000, is_lu=True).time < 0.6


@pytest.mark.parametrize("n", [2048, 8192])
def test_a_gpu_that_turns_out_slow_is_given_up(simulate, n):
    run = simulate((1, 5e11, 1e11, 0.7), n, 1000)
    assert 1 <= run.on_device <= 2
    assert run.time < 1.1
