"""`clublas flags --mode blas` and `clublas run`, with programs that are linked in every way."""

import re
import signal
import sys
from pathlib import Path

import pytest

from clublas.build.variants import MODES, Variant
from clublas.settings import home
from support.blas_mode import ALWAYS, PROFILED, RUN, calls, installed
from support.programs import CLUBLAS, build, flags, run, succeed

HERE = Path(__file__).parent
FUNCTION_VALUES = ["6", "0", "14", "3", "T"]
WIDE = "-DINTEGER=long", "-l:libblas64.so.3"


def needed(program):
    return re.findall(r"NEEDED +(\S*blas\S*)", succeed("objdump", "-p", program).stdout)


def exported(library):
    return set(re.findall(r" [TW] (\w+)", succeed("nm", "-D", "--defined-only", library).stdout))


def test_every_routine_of_the_reference_library_is_there():
    flags("--mode", "blas")
    public = {name for name in exported(installed("blas/libblas.so.3")) if not name.endswith("sub_")}
    assert len(public) >= 300
    assert public <= exported(home() / "lib/libclublas_blas.so.1")


def test_the_host_blas_stays_linked_under_as_needed(make_caller):
    program = make_caller("-Wl,--as-needed", *flags("--mode", "blas"), "-lblas")
    assert needed(program) == ["libclublas_blas.so.1", "libblas.so.3"]
    assert calls(succeed(program, "gemm", 8, env=PROFILED), "host") == {"dgemm": 1}


def test_we_stay_linked_to_a_program_that_calls_only_lapack(tmp_path):
    libraries = "-Wl,--as-needed", *flags("--mode", "blas"), "-llapack", "-lblas"
    reference = {"LD_LIBRARY_PATH": installed("lapack/liblapack.so.3").parent}
    done = succeed(build(HERE / "only_lapack.f90", tmp_path, *libraries), env=ALWAYS | reference)
    assert done.stdout.split() == ["1.000000", "2.000000", "3.000000", "0"]
    assert {"dormqr", "dtrsm"} <= set(calls(done, "device"))


@pytest.mark.parametrize("blas", ["libblas.so.3", "libblas.a"])
def test_a_blas_linked_ahead_of_us_is_pointed_out(make_caller, blas):
    done = succeed(make_caller(installed(f"blas/{blas}"), *flags("--mode", "blas"), "-lgfortran"), "gemm", 8)
    assert done.stdout == "right\n"
    (line,) = done.stderr.splitlines()
    assert "not routed" in line and "before the BLAS" in line


@pytest.mark.parametrize("options", [[], ["-s"], ["-static"]], ids=["plain", "stripped", "wholly static"])
def test_run_says_what_to_do_about_a_static_blas(make_caller, options):
    done = succeed(*RUN, make_caller(installed("blas/libblas.a"), "-lgfortran", *options), "gemm", 8)
    assert done.stdout == "right\n"
    (line,) = done.stderr.splitlines()
    assert "statically" in line and "clublas flags --mode blas" in line


def test_level_1_routines_of_its_own_are_no_reason_to_relink(make_caller, tmp_path):
    (tmp_path / "own.c").write_text("void saxpy_(void) {} void cblas_sscal(void) {}")
    done = succeed(*RUN, make_caller(tmp_path / "own.c", "-lblas"), "gemm", 8, env=PROFILED)
    assert calls(done, "host") == {"dgemm": 1} and "relink" not in done.stderr


def test_a_profile_that_saw_no_call_says_so_once(make_caller):
    """Not for each command of a script, but for one that has a BLAS."""
    idle = make_caller("-Wl,--no-as-needed", "-lblas")
    done = succeed(*RUN, "bash", "-c", '/bin/true; "$0"; (exit); exit', idle, env=PROFILED)
    assert re.findall(r"saw no call from (\w+)\. .*statically", done.stderr) == ["caller", "bash"]
    assert "saw no call from caller" in succeed(make_caller(*flags("--mode", "blas")), env=PROFILED).stderr
    assert succeed(*RUN, idle, env={"CLUBLAS_PROFILE": 0}).stderr == ""


def test_run_keeps_a_preloaded_sanitizer_first():
    sanitizer = succeed("gcc", "-print-file-name=libubsan.so").stdout.strip()
    done = succeed(*RUN, "printenv", "LD_PRELOAD", env={"LD_PRELOAD": sanitizer})
    assert done.stdout == f"{sanitizer}:{home()}/lib/libclublas_blas.so.1\n"


def test_8_byte_integers_are_refused_with_the_remedy(make_caller):
    done = run(*RUN, make_caller(*WIDE), "gemm", 8)
    assert (done.returncode, done.stdout) == (1, "")
    assert "--integer-bytes 8" in done.stderr


def test_8_byte_integers_in_a_plug_in_are_refused_too(make_caller):
    script = "import ctypes as c, sys; c.CDLL(sys.argv[1]).main(3, (c.c_char_p * 3)(b'', b'gemm', b'8'))"
    done = run(*RUN, sys.executable, "-c", script, make_caller("-shared", "-fPIC", *WIDE))
    assert (done.returncode, done.stdout) == (1, "")
    assert "--integer-bytes 8" in done.stderr


@pytest.mark.parametrize(("offload", "where"), [("always", "device"), ("auto", "host")])
def test_that_remedy_works(make_caller, offload, where):
    program = make_caller(*flags("--mode", "blas", "--integer-bytes", "8"), *WIDE)
    done = succeed(*RUN, program, "gemm", 8, "cblas", 8, env=PROFILED | {"CLUBLAS_OFFLOAD": offload})
    assert done.stdout.split() == ["right", "right"]
    assert calls(done, where) == {"dgemm": 2}


@pytest.mark.parametrize("offload", ["always", "auto"])
def test_functions_return_their_values(tmp_path, offload):
    done = succeed(*RUN, build(HERE / "functions.f90", tmp_path, "-lblas"), env={"CLUBLAS_OFFLOAD": offload})
    assert done.stdout.split() == FUNCTION_VALUES


def test_a_system_blas_with_another_result_convention_is_passed_over(tmp_path):
    options = "-ff2c", "-fno-second-underscore", *flags("--mode", "blas", "--abi", "f2c")
    done = succeed(build(HERE / "functions.f90", tmp_path, *options), env=PROFILED)
    assert done.stdout.split() == FUNCTION_VALUES
    assert (set(calls(done, "device")), set(calls(done, "host"))) == ({"zdotc", "sdot"}, {"isamax"})

    mixed = run(build(HERE / "functions.f90", tmp_path, *options, "-lblas"))
    assert mixed.returncode == 1
    assert "--abi gfortran" in mixed.stderr


def test_run_passes_on_arguments_input_and_exit_status():
    done = run(*RUN, "sh", "-c", 'printf "%s|" "$@"; cat; exit 42', "sh", "a b", "--", "--help", "$HOME", input="text")
    assert (done.returncode, done.stdout, done.stderr) == (42, "a b|--|--help|$HOME|text", "")


def test_run_passes_on_a_fatal_signal_that_python_ignores():
    assert run(*RUN, "sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


def test_run_changes_only_the_loaders_variables():
    variables = {"LANG": "C", "LC_ALL": None, "LC_CTYPE": None, "LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": "/own"}
    before, after = (set(succeed(*words, "env", "-0", env=variables).stdout.split("\0")) for words in ([], RUN))
    assert after - before == {f"LD_PRELOAD={home()}/lib/libclublas_blas.so.1:libm.so.6"}
    assert before - after == {"LD_PRELOAD=libm.so.6"}


JOB_SCRIPT = "sh", "-c", 'export LD_LIBRARY_PATH=/own; cd /; "$0" gemm 8; true'


def test_run_survives_a_script_that_resets_the_search_path(caller):
    done = succeed(*RUN, *JOB_SCRIPT, caller, env=PROFILED)
    assert (done.stdout, calls(done, "host")) == ("right\n", {"dgemm": 1})
    assert "ld.so" not in done.stderr


def test_run_reaches_a_program_started_by_a_script_from_a_home_with_a_space(caller, tmp_path):
    """The link that it needs goes to a temporary folder that nobody else can write to."""
    variables = {"CLUBLAS_HOME": tmp_path / "my home", "TMPDIR": tmp_path}
    done = succeed(*RUN, *JOB_SCRIPT, caller, env=ALWAYS | variables)
    assert (done.stdout, calls(done, "device")) == ("right\n", {"dgemm": 1})

    (folder,) = tmp_path.glob("clublas-preload-*")
    folder.chmod(0o777)
    assert "cannot hold a link to it" in run(*RUN, "true", env=variables).stderr


@pytest.mark.parametrize(("offload", "where"), [("always", "device"), ("auto", "host")])
def test_a_symbolic_link_makes_it_the_systems_blas(caller, tmp_path, offload, where):
    flags("--mode", "blas")
    (tmp_path / "libblas.so.3").symlink_to(home() / "lib/libclublas_blas.so")
    done = succeed(caller, "gemm", 8, env=PROFILED | {"LD_LIBRARY_PATH": tmp_path, "CLUBLAS_OFFLOAD": offload})
    assert (done.stdout, calls(done, where)) == ("right\n", {"dgemm": 1})


@pytest.mark.parametrize("mode", MODES)
def test_every_library_loads_through_a_symbolic_link(tmp_path, mode):
    flags("--mode", mode)
    (tmp_path / "link.so").symlink_to(home() / "lib" / Variant(mode).soname)
    maps = succeed("cat", "/proc/self/maps", env={"LD_PRELOAD": tmp_path / "link.so"}).stdout
    assert str((home() / "lib/libclublas_core.so").resolve()) in maps


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "name a program"),
        (["--"], 2, "name a program"),
        (["--", "./absent"], 127, "No such file"),
        (["--", "notes"], 127, "write ./notes"),
        (["./notes"], 126, "Permission denied"),
    ],
)
def test_run_names_what_is_wrong_with_the_command(tmp_path, words, status, message):
    (tmp_path / "notes").touch()
    done = run(*CLUBLAS, "run", *words, cwd=tmp_path)
    assert done.returncode == status
    (line,) = done.stderr.splitlines()
    assert message in line
