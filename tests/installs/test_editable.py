"""A checkout compiles on demand, and again only what is stale."""

import os
import signal
import subprocess
import time

from support.programs import CLUBLAS, ROOT, build, copy_package, messages, run, succeed

DOT = ROOT / "tests/safety/programs/dot.c"


def test_builders_share_the_work_and_an_edit_recompiles_only_itself(tmp_path):
    """One test, since each stage builds on the last."""
    package, log, compiler = copy_package(tmp_path / "site"), tmp_path / "log", tmp_path / "cc"
    compiler.write_text(f'#!/bin/sh\nfor w; do case $w in *.c) basename $w >> {log};; esac; done\nexec gcc "$@"\n')
    compiler.chmod(0o755)
    variables = {"PYTHONPATH": str(package.parent), "CLUBLAS_HOME": str(tmp_path / "home"), "CC": str(compiler)}

    def start():
        options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        return subprocess.Popen([*CLUBLAS, "flags", "--mode", "device"], env=os.environ | variables, **options)

    def compiled():
        log.write_text("")
        succeed(*CLUBLAS, "flags", env=variables)
        return set(log.read_text().split())

    victim = start()
    while not log.exists() and victim.poll() is None:
        time.sleep(0.002)
    others = [start() for _ in range(3)]
    os.killpg(victim.pid, signal.SIGKILL)
    (words,) = {process.communicate(timeout=300)[0] for process in others}
    assert [process.wait() for process in (victim, *others)] == [-signal.SIGKILL, 0, 0, 0]
    assert log.read_text().split().count("device_subroutines.c") == 1
    dot = build(DOT, tmp_path, *words.split())
    assert (succeed(dot).stdout, compiled()) == ("14\n", set())

    report = package / "fortran_iface/core/lock.c"
    report.write_text(
        report.read_text() + '#include <stdio.h>\n__attribute__((constructor)) void hi() { puts("hi"); }\n'
    )
    assert "from another build than" in messages(run(dot))[0]
    assert compiled() == {"core_lock.c", "build_id.c", "connect.c"}
    assert succeed(dot).stdout == "hi\n14\n"
