"""Whatever is around the program, it works, or one line names the cause and the remedy."""

import os
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from clublas import settings
from clublas.build.toolchain import VERSION
from clublas.device.selection import all_devices
from support.programs import CLUBLAS, build, copy_package, flags, messages, run, succeed

TRAP = "raise SystemExit('imported from the wrong place')\n"
NO_CACHES = {"HOME": None, "XDG_CACHE_HOME": None, "POCL_CACHE_DIR": None}


def works(*command, **options):
    done = succeed(*command, **options)
    assert (set(done.stdout.split()), messages(done)) == ({"14"}, [])


def refusal(*command, **options):
    done = run(*command, **options)
    assert (done.returncode, done.stdout) == (1, "")
    assert all(line.startswith("clublas: ") for line in messages(done))
    return messages(done)[-1]


@pytest.fixture
def thunking_library():
    (folder,) = (flag[2:] for flag in flags("--mode", "thunking") if flag.startswith("-L"))
    return Path(folder, "libclublas_thunking.so.1")


def test_another_pythons_settings_and_files_play_no_part(program, sources, tmp_path):
    venv.create(tmp_path / "other")
    for module in ("numpy", "sitecustomize", "_cffi_backend", "clublas", "tempfile"):
        (tmp_path / f"{module}.py").write_text(TRAP)
    (tmp_path / "empty.c").write_text("")
    succeed("gcc", "-shared", tmp_path / "empty.c", "-o", tmp_path / f"libpython{VERSION}.so.1.0")
    variables = {
        "PYTHONHOME": tmp_path / "nowhere",
        "PYTHONPATH": tmp_path,
        "PYTHONEXECUTABLE": tmp_path / "other" / "bin" / "python",
        "PYTHONMALLOC": "nonsense",
        "PYTHONWARNINGS": "error",
        "PYTHONVERBOSE": 1,
        "PYTHONIOENCODING": "nonsense",
        "VIRTUAL_ENV": tmp_path / "other",
        "PATH": f"{tmp_path / 'other' / 'bin'}:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "LC_ALL": "xx_XX.nonsense",
        "NOT_TEXT": os.fsdecode(b"\xff"),
    }
    works(program("dot.c"), env=variables, cwd=tmp_path)


def test_flags_beside_a_numpy_py(tmp_path):
    for module in ("numpy", "fypp", "argparse"):
        (tmp_path / f"{module}.py").write_text(TRAP)
    assert succeed(*CLUBLAS, "flags", cwd=tmp_path).stdout.split() == flags()


def test_no_home_and_no_path(program, tmp_path):
    works(program("dot.c"), env=NO_CACHES | {"PATH": None, "TMPDIR": tmp_path})


def test_a_cache_that_cannot_be_written(program, tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder in it
    works(program("dot.c"), env=NO_CACHES | {"HOME": tmp_path / "file" / "home", "TMPDIR": tmp_path})


def test_a_full_cache(program, faulty, tmp_path):
    full = {"POCL_CACHE_DIR": tmp_path / "full", "SHIM_FULL": tmp_path / "full", "TMPDIR": tmp_path}
    works(program("dot.c"), env=faulty | full)
    assert not list((tmp_path / "full").iterdir())


def test_no_room_anywhere(program, faulty):
    variables = faulty | {"SHIM_FULL": "/", "CLUBLAS_DEVICE": None}
    if all("Portable" in device.platform.name for device in all_devices()):
        assert "set POCL_CACHE_DIR" in refusal(program("dot.c"), env=variables)
    else:
        works(program("dot.c"), env=variables)


def test_a_read_only_environment_links_from_the_users_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("CLUBLAS_HOME", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(settings, "built_home", None)
    monkeypatch.setattr(os, "access", lambda *_: False)  # root can write anywhere
    assert settings.home().parent == tmp_path / "clublas"


def test_no_device(program, tmp_path):
    line = refusal(program("dot.c"), env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None})
    assert "no OpenCL device found; install" in line


def test_a_home_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert "set CLUBLAS_HOME" in refusal(*CLUBLAS, "flags", env={"CLUBLAS_HOME": tmp_path / "file" / "home"})


def test_a_home_that_fills_up_is_usable_afterwards(sources, tmp_path):
    home = {"CLUBLAS_HOME": tmp_path / "home"}
    limited = ("sh", "-c", 'ulimit -f 0 && exec "$@"', "sh", *CLUBLAS, "flags")
    assert "set CLUBLAS_HOME" in refusal(*limited, env=home | {"PYTHONDONTWRITEBYTECODE": 1})
    works(build(sources / "dot.c", tmp_path, *succeed(*CLUBLAS, "flags", env=home).stdout.split()))


def test_spaces_and_letters_in_paths_then_a_broken_install(sources, tmp_path):
    environment, user = tmp_path / "mön \"env\" 'λ'", tmp_path / "Jörg,λ"
    venv.create(environment, symlinks=True)
    packages = environment / "lib" / f"python{VERSION}" / "site-packages"
    (packages / "dependencies.pth").write_text("\n".join([sysconfig.get_path("purelib"), *sys.path[1:]]))
    package = copy_package(packages)
    variables = {"HOME": user, "XDG_DATA_HOME": None, "CLUBLAS_HOME": None, "PYTHONPATH": None, "LC_ALL": "C"}
    words = succeed(environment / "bin" / "python", "-m", "clublas", "flags", env=variables).stdout.split()
    assert words[0].startswith(f"-I{user}")
    dot = build(sources / "dot.c", tmp_path, *words)
    works(dot, env={"LC_ALL": "C"})

    (package / "api" / "dispatch.py").unlink()
    assert "Python will not start (ModuleNotFoundError" in refusal(dot)
    next(user.rglob("libclublas_python.so")).resolve().unlink()
    assert "the backend will not load" in refusal(dot)
    shutil.rmtree(environment / "bin")
    assert "is gone; reinstall clublas" in refusal(dot)


def test_a_kernel_cache_with_spaces_in_its_path(program, tmp_path):
    works(program("dot.c"), env=NO_CACHES | {"HOME": tmp_path / "Jörg von λ"})


def test_a_home_that_flags_cannot_carry(tmp_path):
    assert "has a space" in refusal(*CLUBLAS, "flags", env={"CLUBLAS_HOME": tmp_path / "two words"})


def test_dlopen_with_rtld_local(program, thunking_library):
    works(program("plug_in.c", mode=None), f"./{thunking_library.name}", cwd=thunking_library.parent)


def test_inside_a_running_python(sources, thunking_library):
    done = run(sys.executable, sources / "host.py", thunking_library)
    assert (done.returncode, done.stdout.split(), messages(done)) == (3, ["20540.0", "16.0"], [])


def test_inside_another_version_of_python(program, thunking_library):
    line = refusal(program("plug_in.c", "-DOTHER_PYTHON", "-rdynamic", mode=None), thunking_library)
    assert f"this process has Python 3.1.4, but these libraries were built for Python {VERSION}" in line
