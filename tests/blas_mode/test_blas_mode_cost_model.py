"""`auto`'s decisions on simulated machines, so that no real time is measured."""

from pathlib import Path

import pytest

from support.programs import ROOT, build, flags, succeed

# Whether there is a GPU, the host's and the device's flops per second, and the seconds that start-up takes.
MACHINES = {
    "fast GPU": (1, 5e11, 5e13, 1.2),
    "fast GPU beside a fast host": (1, 3e12, 5e13, 1.2),
    "CPU device beside OpenBLAS": (0, 7e10, 6e10, 2.5),
    "CPU device beside the reference BLAS": (0, 2e9, 6e10, 2.5),
}
ORDERS = (200, 256, 400, 512, 800, 1024, 1500, 2048, 3000, 4096, 6000, 8192)


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    folder, sources = tmp_path_factory.mktemp("simulation"), ROOT / "fortran_iface"
    (folder / "variant.h").touch()
    includes = flags("--mode", "blas")[0], f"-I{folder}", f"-I{sources}", f"-I{sources / 'blas'}"
    options = "-D_GNU_SOURCE", *includes, sources / "blas/cost.c", "-lm"
    program = build(Path(__file__).with_name("simulation.c"), folder, *options)
    return lambda *words: tuple(map(float, succeed(program, *words).stdout.split()))


@pytest.mark.parametrize("machine", MACHINES)
def test_no_size_is_a_tenth_slower_however_soon_the_program_ends(simulate, machine):
    runs = [(n, calls) for n in ORDERS for calls in (1, 2, 3, 5, 10, 30, 100, 300, 1000, 10000)]
    assert [run for run in runs if simulate(*MACHINES[machine], *run)[0] > 1.1] == []


def test_a_large_product_goes_to_a_fast_gpu_at_once(simulate):
    assert simulate(*MACHINES["fast GPU"], 8192, 5)[1] == 5


def test_many_smaller_products_earn_the_start_up(simulate):
    assert simulate(*MACHINES["fast GPU"], 2048, 10)[1] == 0
    assert simulate(*MACHINES["fast GPU"], 2048, 10000)[0] < 0.55


def test_a_cpu_device_takes_over_only_from_a_slow_blas(simulate):
    assert simulate(*MACHINES["CPU device beside OpenBLAS"], 4096, 100)[1] == 0
    assert simulate(*MACHINES["CPU device beside the reference BLAS"], 2048, 3)[1] == 3


@pytest.mark.parametrize("n", [2048, 8192])
def test_a_gpu_that_turns_out_slow_is_given_up(simulate, n):
    slowdown, on_device = simulate(1, 5e11, 1e11, 1.2, n, 1000)
    assert 1 <= on_device <= 2
    assert slowdown < 1.1


@pytest.mark.parametrize("machine", MACHINES)
def test_no_factorisation_is_a_tenth_slower_though_each_new_size_is_planned(simulate, machine):
    runs = [(n, calls, step) for n in ORDERS for calls in (1, 3, 30, 1000) for step in (0, 1)]
    assert [run for run in runs if simulate(*MACHINES[machine], *run)[0] > 1.1] == []


def test_a_large_factorisation_goes_to_a_fast_gpu_at_once_and_smaller_ones_earn_it(simulate):
    assert simulate(1, 1e12, 5e13, 1.2, 16384, 2, 0)[1] == 2
    assert simulate(*MACHINES["fast GPU"], 4096, 10, 0)[1] == 0
    assert simulate(*MACHINES["fast GPU"], 4096, 3000, 0)[0] < 0.5
