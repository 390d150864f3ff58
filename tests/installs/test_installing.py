"""The README's first example, after each way of installing."""

import os
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from environments import Environment

from clublas.build.variants import Variant
from interface.interface_support import check_example
from support.programs import ROOT, run, succeed


def copy_of_checkout(folder):
    for name in succeed("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def check_through_a_link(program, link):
    """A copy of the program that can find its library only by a symbolic link in another folder."""
    lib, elsewhere = Path(link[1].removeprefix("-L")), program.with_name("elsewhere")
    elsewhere.mkdir()
    (elsewhere / Variant().soname).symlink_to(lib / "libclublas_device.so")
    assert str(elsewhere) in succeed("ldd", program, env={"LD_LIBRARY_PATH": elsewhere}).stdout
    check_example("env", "-i", f"LD_LIBRARY_PATH={elsewhere}", program)


def test_a_wheel_has_every_convention_and_knows_no_path(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        files = {Path(name).name: archive.read(name) for name in archive.namelist() if "/share/clublas/" in name}
    assert {variant.soname for variant in Variant.every()} <= set(files)
    for path in ROOT, sysconfig.get_path("include"), sys.base_prefix + "/lib/", "/tmp/":
        assert [name for name, content in files.items() if os.fsencode(path) in content] == []

    environment = Environment(tmp_path)
    environment.install(wheel)
    installed = sorted(environment.home.rglob("*"))
    program, link = environment.check_first_example()
    assert (link[1], sorted(environment.home.rglob("*"))) == (f"-L{environment.home}/lib", installed)
    check_through_a_link(program, link)


@pytest.mark.long
def test_from_a_git_url(tmp_path):
    source, environment = copy_of_checkout(tmp_path / "source"), Environment(tmp_path)
    settings = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for command in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        succeed("git", *settings, *command, cwd=source)
    environment.install(f"git+{source.as_uri()}")
    shutil.rmtree(source)
    environment.check_first_example()


@pytest.mark.long
def test_from_the_source_distribution_into_a_target_with_no_index(tmp_path):
    source, environment = copy_of_checkout(tmp_path / "source"), Environment(tmp_path)
    succeed(sys.executable, "-m", "build", "--sdist", source)
    environment.install("setuptools", "cffi", "fypp", "numpy", "platformdirs", "pyopencl")
    offline = "--no-index", "--no-build-isolation", "--no-deps"
    environment.install(*offline, "--target", tmp_path / "target", *source.glob("dist/*"))
    shutil.rmtree(source)
    environment.variables["PYTHONPATH"] = tmp_path / "target"
    check_through_a_link(*environment.check_first_example())


@pytest.mark.long
def test_a_target_leaves_the_environments_own_installation_alone(wheel, tmp_path):
    environment = Environment(tmp_path)
    environment.install(wheel)
    environment.install("--no-deps", "--target", tmp_path / "target", wheel)
    environment.variables["PYTHONPATH"] = tmp_path / "target"
    program, link = environment.check_first_example()
    assert link[1].startswith(f"-L{tmp_path}/data/")
    assert not any(path.is_symlink() for path in environment.home.rglob("*"))

    for stamp in (tmp_path / "target").rglob("build-id"):
        stamp.write_text("another")
    assert "the libraries are from another build than" in run(program).stderr


@pytest.mark.long
def test_for_the_user(wheel, tmp_path):
    environment = Environment(tmp_path, "--system-site-packages")
    environment.variables["PYTHONUSERBASE"] = tmp_path / "user"
    environment.install("--user", "--ignore-installed", wheel)
    program, link = environment.check_first_example()
    assert Path(link[1].removeprefix("-L"), Variant().soname).resolve().parent == tmp_path / "user/share/clublas/lib"
    check_through_a_link(program, link)


@pytest.mark.long
def test_a_read_only_environment(wheel, tmp_path):
    environment = Environment(tmp_path, "--copies")
    environment.install(wheel)
    as_a_user = [] if os.getuid() else ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    succeed("chmod", "-R", "a-w", environment.top)
    try:
        program, link = environment.check_first_example(before=as_a_user)
    finally:
        succeed("chmod", "-R", "u+w", environment.top)
    assert link[1].startswith(f"-L{tmp_path}/data/clublas/")
    check_through_a_link(program, link)


@pytest.mark.long
def test_an_environment_behind_a_symbolic_link(wheel, tmp_path):
    (tmp_path / "deep" / "down").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep" / "down")
    environment = Environment(tmp_path / "link")
    environment.install(wheel)
    check_through_a_link(*environment.check_first_example())
