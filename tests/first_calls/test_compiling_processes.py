"""The processes that compile for a program, of which the program notices nothing."""

import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

from clublas.device import binaries, cache, compiler, workers
from clublas.device.compiler import Compiler, DoesNotBuild
from clublas.device.kernels import Kernels
from clublas.device.recipe import Recipe
from clublas.precision import PRECISIONS
from support.caches import empty_caches
from support.cases import Maker, case
from support.libraries import clublas, device, running_as
from support.programs import messages, succeed


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def helpers_of(cache_folder):
    """The folders in /proc of a pool and its workers, oldest first."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_helper = b"compile_for_clublas" in (process / "cmdline").read_bytes()
            if is_helper and f"XDG_CACHE_HOME={cache_folder}\0".encode() in (process / "environ").read_bytes():
                found.append(process)
    return sorted(found, key=lambda process: int(process.name))


def copy_recipe(number=0, **changes):
    """The quickest to compile."""
    facts = {"ptx": False, "prefetch": False, "mapped": False, "threads": 1}
    return Recipe("matrix_copy", PRECISIONS["s"], facts | {"distinction": number} | changes)


def keyed(*recipes):
    return {binaries.key(binaries.identity(device()), recipe): recipe for recipe in recipes}


@pytest.fixture
def cold(tmp_path, monkeypatch):
    """An empty cache for this process and for the pools that it starts, which end with the test."""
    device()
    monkeypatch.setenv("POCL_CACHE_DIR", str(workers.folders.of_pocl()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(workers, "IDLE_SECONDS_ON_CPU", 2)
    return tmp_path


def test_no_signal_is_lost_or_spoils_a_build(first_calls, tmp_path):
    done = succeed(first_calls, "signalled", env=empty_caches(tmp_path))
    assert (done.stdout, messages(done)) == (succeed(first_calls, "dot").stdout + "all handled\n", [])


def test_the_program_never_has_a_child(first_calls, tmp_path):
    done = succeed(first_calls, "reaping", env=empty_caches(tmp_path))
    assert done.stdout.splitlines()[-1] == "0 signals, 0 sightings"


def test_they_inherit_nothing_and_end_with_the_program(first_calls, tmp_path):
    private = {"LD_PRELOAD": "libm.so.6", "OMPI_COMM_WORLD_RANK": "0", "PMIX_RANK": "0", "SLURM_PROCID": "0"}
    variables = os.environ | private | {name: str(path) for name, path in empty_caches(tmp_path).items()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([first_calls, "lingering"], env=variables, **pipes) as program:
        assert program.stdout.readline().startswith(b"0x")
        helpers = helpers_of(tmp_path)
        assert len(helpers) >= 2
        for helper in helpers:
            names = {entry.partition("=")[0] for entry in (helper / "environ").read_text().split("\0")}
            assert not names & set(private)
            theirs, programs = (
                {*map(os.path.realpath, p.glob("fd/*"))} for p in (helper, Path(f"/proc/{program.pid}"))
            )
            assert "/dev/zero" in programs - theirs
            assert [os.readlink(helper / "fd" / output) for output in "12"] == [os.devnull] * 2
    eventually(lambda: not helpers_of(tmp_path), seconds=workers.IDLE_SECONDS_ON_CPU / 2)
    assert not list(tmp_path.glob("pocl/clublas-*"))


def test_likely_kernels_follow_and_an_idle_pool_gives_way_to_a_new_one(cold):
    setup = workers.setup_for(device())._replace(most_workers=2, most_on_likely=1, idle_seconds=2)
    pool, needed, likely = workers.Workers(setup), keyed(copy_recipe(1)), keyed(copy_recipe(2))
    assert dict(pool.build(needed, [*likely.values()], lambda _: None)).keys() == needed.keys()
    eventually(lambda: not helpers_of(cold))
    ((key, outcome),) = pool.build(likely, [], lambda _: None)
    assert outcome.binary == cache.read(key) and outcome.seconds == 0


def test_programs_share_the_nodes_workers(cold):
    """Alone, each would have five."""
    setup = workers.setup_for(device())._replace(first_workers=5, most_workers=5, most_opening=1, idle_seconds=60)
    pools = [workers.Workers(setup) for _ in range(2)]
    for number, pool in enumerate(pools):
        assert dict(pool.build(keyed(copy_recipe(number)), [], lambda _: None))
    eventually(lambda: len(helpers_of(cold)) == 2 + 7)
    assert dict(pools[1].build(keyed(copy_recipe(2), copy_recipe(3)), [], lambda _: None))
    helpers = helpers_of(cold)
    for helper in helpers:
        os.kill(int(helper.name), signal.SIGKILL)
    assert len(helpers) == 2 + 7


def test_threads_that_need_one_kernel_each_get_it_though_a_worker_is_killed(cold):
    built = Compiler(cl.Context([device()]), device())
    built.build([copy_recipe(1)])
    for worker in helpers_of(cold)[1:]:
        os.kill(int(worker.name), signal.SIGKILL)
    with ThreadPoolExecutor(2) as threads:
        lists = list(threads.map(built.build, [[copy_recipe(2), copy_recipe(1)]] * 2))
    assert [kernel.function_name for kernels in lists for kernel in kernels] == ["matrix_copy"] * 4


def test_a_kernel_that_does_not_build_is_named_with_the_cause(cold):
    with pytest.raises(DoesNotBuild) as raised:
        Compiler(cl.Context([device()]), device()).build([copy_recipe(byte_mma="wgmma")])
    assert re.fullmatch(r"kernel matrix_copy does not build on .+ \(.+\)", raised.value.finding)


def test_without_workers_the_program_compiles_the_same_bits(cold, monkeypatch, capfd):
    def product():
        with running_as("cpu" if workers.is_cpu(device()) else "gpu") as stream:
            stream.device.kernels = Kernels(Compiler(stream.device.context, device()))
            name, arguments, *_ = case(Maker("d", 1, smallest=300), "gemv")
            clublas("thunking")(name, *arguments)
        return [argument.tobytes() for argument in arguments if isinstance(argument, np.ndarray)]

    monkeypatch.setenv("CLUBLAS_PROFILE", "1")
    by_workers, setup_for = product(), workers.setup_for
    assert "itself" not in capfd.readouterr().err
    monkeypatch.setenv("XDG_CACHE_HOME", str(cold / "other"))
    monkeypatch.setattr(workers, "setup_for", lambda device: setup_for(device)._replace(identity="will not open"))
    assert product() == by_workers
    assert "compiled by the program itself" in capfd.readouterr().err


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_wait_is_said_once_on_a_terminal(cold, monkeypatch, capfd, is_terminal):
    monkeypatch.setattr(compiler, "LONG_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(os, "isatty", lambda descriptor: is_terminal)
    Compiler(cl.Context([device()]), device()).build([copy_recipe()])
    assert capfd.readouterr().err.count("`clublas warm`") == is_terminal


@pytest.mark.parametrize(
    ("variables", "share"),
    [({}, 48), ({"OMPI_COMM_WORLD_LOCAL_SIZE": "4"}, 16), ({"SLURM_STEP_TASKS_PER_NODE": "128(x2),3"}, 1)],
)
def test_a_rank_keeps_to_its_share_of_the_node(monkeypatch, variables, share):
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(48)))
    assert workers.share_of_cores() == share
