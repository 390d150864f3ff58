"""Processes that all compile kernels for the first time, while one is killed midway."""

import os
import signal
import subprocess
import time

from support.programs import succeed


def start(command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True)


def kill_when(process, is_midway):
    deadline = time.monotonic() + 60  # an unfamiliar driver may give no sign
    while not is_midway() and time.monotonic() < deadline:
        assert process.poll() is None
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL


def outputs(processes):
    texts = {process.communicate(timeout=300)[0] for process in processes}
    assert [process.returncode for process in processes] == [0] * len(processes)
    return texts


def test_compiling_at_once(program, tmp_path):
    caches = {"HOME": tmp_path, "XDG_CACHE_HOME": tmp_path, "POCL_CACHE_DIR": tmp_path / "driver"}
    caches["CUDA_CACHE_PATH"] = tmp_path / "driver"
    victim = start([program("state.c"), "busy"], **caches)
    others = [start([program("dot.c")], **caches) for _ in range(4)]
    kill_when(
        victim, lambda: any(files for _, _, files in os.walk(tmp_path) if "program.bc" in files or "index" in files)
    )
    assert outputs(others) == {"14\n"}
    assert succeed(program("dot.c"), env=caches).stdout == "14\n"
    assert not [path for path in tmp_path.iterdir() if path.name.startswith(("pyopencl", "pytools"))]
