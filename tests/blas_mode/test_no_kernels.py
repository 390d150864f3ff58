"""PoCL links each kernel with `ld`, and loads it from its cache folder. It aborts if it cannot do either."""

from pathlib import Path

import pytest

from support.blas_mode import ALWAYS, PROFILED, RUN, calls
from support.programs import build, flags, messages, run, succeed

HERE = Path(__file__).parent
LARGE = 1001  # the least order for which a first call is weighed
OBSTACLES = [({}, "install binutils"), ({"NOEXEC": "/"}, "set POCL_CACHE_DIR")]
each_obstacle = pytest.mark.parametrize(("obstacle", "remedy"), OBSTACLES, ids=["no ld", "noexec"])


@pytest.fixture(scope="module")
def hindered(tmp_path_factory):
    """Only PoCL is on offer."""
    flags("--mode", "blas")  # while there is a linker
    folder = tmp_path_factory.mktemp("hindered")
    (folder / "pocl.icd").write_text(next(Path("/etc/OpenCL/vendors").glob("*pocl*.icd")).read_text())
    shim = build(HERE / "no_linker.c", folder, "-D_GNU_SOURCE", "-shared", "-fPIC")
    drivers = {"OCL_ICD_VENDORS": f"{folder}/", "OCL_ICD_FILENAMES": None, "CLUBLAS_DEVICE": None}
    return drivers | {"LD_PRELOAD": shim, "XDG_CACHE_HOME": folder}


@each_obstacle
def test_auto_goes_on_with_the_host_blas(slow_caller, hindered, obstacle, remedy):
    done = succeed(*RUN, slow_caller, "gemm", LARGE, "cblas", LARGE, env=PROFILED | hindered | obstacle)
    assert (done.stdout.split(), calls(done, "host")) == (["right", "right"], {"dgemm": 2})
    (line,) = (line for line in messages(done) if "using the host BLAS" in line)
    assert remedy in line


def test_auto_goes_on_when_the_operands_would_have_streamed(slow_caller, hindered):
    done = succeed(*RUN, slow_caller, "gemm", LARGE, env=PROFILED | hindered | {"CLUBLAS_MEMORY_LIMIT": "4M"})
    assert (done.stdout, calls(done, "host")) == ("right\n", {"dgemm": 1})
    assert "install binutils" in done.stderr


@each_obstacle
def test_always_names_the_remedy(caller, hindered, obstacle, remedy):
    done = run(*RUN, caller, "gemm", 8, env={"CLUBLAS_OFFLOAD": "always"} | hindered | obstacle)
    assert (done.returncode, done.stdout) == (1, "")
    assert [remedy in line for line in messages(done)] == [True]


@each_obstacle
def test_a_call_on_the_programs_own_queue_names_the_remedy(tmp_path, hindered, obstacle, remedy):
    source = HERE.parent / "front_ends/cannot_run.c"
    done = succeed(build(source, tmp_path, "-DCLBLAS", *flags("--mode", "clblas"), "-lm"), env=hindered | obstacle)
    assert int(done.stdout) == -1023
    assert [remedy in line for line in messages(done)] == [True]


def test_a_noexec_cache_gives_way_to_a_folder_that_works(caller, hindered, tmp_path):
    variables = {"POCL_CACHE_DIR": tmp_path / "noexec", "NOEXEC": tmp_path / "noexec", "TMPDIR": tmp_path}
    done = succeed(*RUN, caller, "gemm", 8, env=ALWAYS | hindered | variables)
    assert (done.stdout, calls(done, "device")) == ("right\n", {"dgemm": 1})
    assert list(tmp_path.glob("clublas-kernels-*/**/*.so"))
    assert not list((tmp_path / "noexec").iterdir())
