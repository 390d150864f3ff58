"""What the last release, taken from git's history, built and wrote keeps working after `pip install -U`."""

import re
import shlex
from pathlib import Path

import pytest
from environments import Environment

from clublas.build.variants import MODES, Variant
from support.programs import ROOT, build, run, succeed

RELEASE = "9a325d7"
ROUNDS = 60  # as in every_mode.c
PROFILED = {"CLUBLAS_PROFILE": 1, "CLUBLAS_OFFLOAD": "always", "CLUBLAS_ON_ERROR": "continue", "CLUBLAS_HOME": None}
CLIENT, CLIENTS_OUTPUT = ROOT / "tests/cuda/tree/client.c", "23 34 31 46 -5 10\n"

pytestmark = pytest.mark.long


def link(folder, mode, flags):
    folder.mkdir(parents=True)
    calls = f"-DMODE_{mode.replace('cuda', 'device')}", f"-I{ROOT}/tests/front_ends"
    host_blas = ["-l:libblas.so.3"] if mode == "blas" else []
    return build(Path(__file__).with_name("every_mode.c"), folder, *calls, *flags.split(), *host_blas)


def check(program):
    done = succeed(program, env=PROFILED)
    assert done.stdout == "done\n" and re.search(rf"ddot +{ROUNDS} device", done.stderr), done.stderr
    return done.stderr


def check_tuning_is_read(programs, home):
    (file,) = (home / "tuning").iterdir()
    tuned = file.read_bytes()
    assert not any("damaged" in check(program) for program in programs)
    file.write_text("{")
    assert all(f"{file} is damaged" in run(program, env=PROFILED).stderr for program in programs)
    file.write_bytes(tuned)


def exported(home):
    libraries = (home / "lib" / Variant(mode).soname for mode in MODES)
    return {
        (path.name, name) for path in libraries for name in succeed("nm", "-Dj", "--defined-only", path).stdout.split()
    }


def follow_the_message(program, environment):
    done = run(program)
    assert done.returncode != 0
    command = re.search(r"`([^`]*clublas (?:install|flags)[^`]*)`", done.stderr)[1]
    path = shlex.quote(str(environment.python.parent))
    succeed("sh", "-c", f"PATH={path}:$PATH; {command}", env=environment.variables)


def test_programs_and_tuning_outlive_an_upgrade(wheel, tmp_path):
    """One test, since the release takes long to build."""
    environment, prefix, other = Environment(tmp_path), tmp_path / "prefix", tmp_path / "other"
    succeed("git", "archive", "--prefix=release/", "-o", tmp_path / "release.tar.gz", RELEASE, cwd=ROOT)
    environment.install(tmp_path / "release.tar.gz")
    own = [link(tmp_path / "own" / mode, mode, environment.clublas("flags", "--mode", mode)) for mode in MODES]
    from_other = [
        link(tmp_path / "from_other" / mode, mode, environment.clublas("flags", "--mode", mode, CLUBLAS_HOME=other))
        for mode in ("thunking", "device")
    ]
    environment.clublas("install", "--prefix", prefix)
    from_prefix = link(
        tmp_path / "from_prefix", "thunking", f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib -lclublas_thunking"
    )
    tree = f"-I{prefix}/cuda/include", f"-L{prefix}/cuda/lib64", "-lcublas", "-lcudart", "-lcusolver"
    from_tree = build(CLIENT, tmp_path, *tree)
    for home in None, other:
        environment.clublas("tune", "--seconds", "0.001", "--precisions", "d", CLUBLAS_HOME=home)
    released = exported(environment.home)

    environment.install("--upgrade", wheel)
    check_tuning_is_read(own, environment.home)
    assert released <= exported(environment.home)
    assert re.search(rf"{environment.home}/tuning/\S+ for GEMM in D", environment.clublas("doctor"))

    follow_the_message(from_other[0], environment)
    check_tuning_is_read(from_other, other)
    follow_the_message(from_tree, environment)
    check_tuning_is_read([from_prefix], environment.home)
    assert succeed(from_tree).stdout == CLIENTS_OUTPUT
