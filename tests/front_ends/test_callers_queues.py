"""C clients of clBLAS and CLBlast, on their own contexts, queues and buffers."""

from functools import cache
from pathlib import Path

import pytest
from built import folder

from support.programs import CLUBLAS, build, flags, messages, succeed

HERE = Path(__file__).parent
both = pytest.mark.parametrize("mode", ["clblas", "clblast"])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    @cache
    def built(name, mode):
        options = [f"-D{mode.upper()}", "-pthread", "-rdynamic", *flags("--mode", mode), "-lm", "-ldl"]
        return build(HERE / f"{name}.c", tmp_path_factory.mktemp(mode), *options)

    return built


def passes(*command, **options):
    done = succeed(*command, **options)
    return (done.stdout, messages(done)) == ("done\n", [])


@both
@pytest.mark.parametrize("scenario", ["in_order", "out_of_order", "overlapping", "contexts", "repeats", "threads"])
def test_queues(client, mode, scenario):
    assert passes(client("queues", mode), scenario)


def test_queues_from_another_loader_than_pyopencls(tmp_path):
    plugin = build(HERE / "queues.c", tmp_path, "-shared", "-fPIC", "-DCLBLAS", *flags("--mode", "clblas"), "-lm")
    host = build(HERE / "plugin_host.c", tmp_path, "-ldl")
    assert passes(host, plugin, "out_of_order")
    assert passes(host, plugin, "contexts")


@both
def test_refused_calls_give_statuses_and_write_nothing(client, mode):
    assert passes(client("statuses", mode))


@pytest.mark.parametrize(("mode", "status"), [("clblas", -1023), ("clblast", -2039)])
def test_a_call_that_cannot_run_says_why_and_returns(client, mode, status):
    done = succeed(client("cannot_run", mode), env={"CLUBLAS_MEMORY_LIMIT": "plenty", "CLUBLAS_ON_ERROR": "stop"})
    assert int(done.stdout) == status
    assert ["CLUBLAS_MEMORY_LIMIT" in line for line in messages(done)] == [True]


@pytest.mark.parametrize("scenario", ["in_order", "out_of_order", "blocking", "earlier_names"])
def test_clblass_helpers_on_queues(client, scenario):
    assert passes(client("helpers", "clblas"), scenario)


def test_a_batch_is_one_launch(client):
    assert passes(client("batches", "clblast"))


@pytest.mark.parametrize("is_installed", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_client_that_opens_the_library_as_opencv_does(tmp_path, is_installed):
    if is_installed:
        succeed(*CLUBLAS, "install", "--prefix", tmp_path)
    program = build(HERE / "like_opencv.c", tmp_path, "-lOpenCL", "-ldl", "-lm")
    assert passes(program, env={"LD_LIBRARY_PATH": tmp_path / "lib" if is_installed else folder("clblas", "-L")})
