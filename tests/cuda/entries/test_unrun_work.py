"""A program that does not read the error of work that never ran must not end as if it had."""

from pathlib import Path

import pytest

from support.programs import build, flags, messages, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unrun")
    return build(Path(__file__).with_name("unrun.c"), folder, *flags("--mode", "cuda"), "-pthread")


@pytest.mark.parametrize("way", ["chevrons", "call", "graph"])
@pytest.mark.parametrize(
    ("then", "output"), [("launches", ""), ("allocates", ""), ("legacy", ""), ("ends", "end\n"), ("in_thread", "end\n")]
)
def test_it_is_stopped_at_its_next_call_or_at_exit(program, way, then, output):
    done = run(program, way, then)
    assert (done.returncode, done.stdout, len(messages(done))) == (1, output, 2)
    assert "never ran" in messages(done)[1]


@pytest.mark.parametrize(
    ("then", "setting"), [("gets", ""), ("peeks", ""), ("explains", ""), ("allocates", "continue")]
)
def test_it_goes_on_if_it_reads_the_error_or_is_told_to(program, then, setting):
    done = run(program, "call", then, env={"CLUBLAS_ON_ERROR": setting})
    assert (done.returncode, done.stdout, len(messages(done))) == (0, "end\n", 1)


def test_its_own_status_of_failure_stands(program):
    assert run(program, "chevrons", "fails").returncode == 5
