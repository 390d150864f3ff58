"""What the first release, taken from git history, built and wrote keeps working after `pip install -U`."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.programs import CLUBLAS, ROOT, build, run, succeed

RELEASE = "df07cfe"
MODES = ("device", "thunking", "blas", "clblas", "clblast")
PROGRAM = Path(__file__).parent / "released" / "program.c"
ROUNDS = 60  # as in the program


def install_the_release(site, scratch):
    succeed("git", "archive", "-o", scratch / "release.tar", RELEASE, cwd=ROOT)
    succeed("tar", "-xf", "release.tar", cwd=scratch)
    shutil.copytree(scratch / "pybackend/clublas", site / "clublas")
    for data in ("fortran_iface", "kernels", "symbol_maps"):
        shutil.copytree(scratch / data, site / "clublas" / data)


def side_by_side(job, modes=MODES):
    with ThreadPoolExecutor(2) as threads:
        return dict(zip(modes, threads.map(job, modes), strict=True))


def test_programs_and_tuning_outlive_an_upgrade_however_much_is_rebuilt(copy_package, tmp_path):
    """One test, since the libraries hold their folders' paths and each stage builds on the last."""
    site, home = tmp_path / "site", tmp_path / "home"
    variables = {"PYTHONPATH": site, "CLUBLAS_HOME": home}

    def clublas(*words):
        return succeed(*CLUBLAS, *words, env=variables, cwd=site)

    def link(mode):
        (tmp_path / mode).mkdir()
        host_blas = ["-l:libblas.so.3"] * (mode == "blas")
        words = clublas("flags", "--mode", mode).stdout.split()
        return build(PROGRAM, tmp_path / mode, f"-DMODE_{mode}", f"-I{ROOT}/tests/front_ends", *words, *host_blas)

    def built():
        return {path.name: path.stat().st_mtime_ns for path in (home / "lib").glob("*.so.*")}

    def rebuilt():
        return {name for name, time in built().items() if released.get(name, time) != time}

    def check(stage):
        settings = {"CLUBLAS_PROFILE": 1, "CLUBLAS_OFFLOAD": "always", "CLUBLAS_ON_ERROR": "continue"}
        for mode, done in side_by_side(lambda mode: run(programs[mode], env=settings)).items():
            assert (done.returncode, done.stdout) == (0, "done\n"), (stage, mode, done.stderr)
            assert re.search(rf"ddot +{ROUNDS} device", done.stderr), (stage, mode, done.stderr)
            assert "damaged" not in done.stderr

    install_the_release(site, tmp_path)
    programs = {"device": link("device")} | side_by_side(link, MODES[1:])
    clublas("tune", "--seconds", "0.001", "--precisions", "d")
    (tuning_file,) = (home / "tuning").iterdir()
    released, tuned = built(), tuning_file.read_bytes()

    shutil.rmtree(site / "clublas")
    copy_package(site)
    check("nothing rebuilt")
    assert rebuilt() == set()

    assert f"{tuning_file} for GEMM in D" in clublas("doctor").stdout
    assert rebuilt() == {"libclublas_core.so.1", "libclublas_device.so.1"}
    check("the core and device mode rebuilt")

    side_by_side(lambda mode: clublas("flags", "--mode", mode), MODES[1:])
    assert rebuilt() == set(released)
    check("all rebuilt")
    assert tuning_file.read_bytes() == tuned
