"""Starts the process that compiles (pool.py). It needs no pyopencl, so the two processes can import that at once."""

import os
import re
import socket
import sys

from clublas import settings
from clublas.device import folders, spawn

NOT_INHERITED = re.compile(
    r"LD_(PRELOAD|AUDIT)$|PYTHON|__PYVENV|CLUBLAS_|(G?OMP|KMP|OMPI|OPAL|PRTE|PMIX?|(I_)?MPI(CH|R)?|MV2|HYDRA|PALS|SLURM)_"
)
# The program's descriptors go first. The thread is for its stack, since `ulimit -s` may be too low for a compiler.
SCRIPT = """
import os, signal, site, sys, threading
os.closerange(3, 1 + max(map(int, os.listdir("/proc/self/fd"))))
for number in signal.SIGCHLD, signal.SIGTERM: signal.signal(number, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_SETMASK, [])
sys.path[:0] = sys.argv[2:]
for folder in sys.argv[2:]: site.addsitedir(folder)
def compile_for_clublas():
    from clublas.device.pool import main
    main(int(sys.argv[1]))
threading.stack_size(32 << 20)
thread = threading.Thread(target=compile_for_clublas)
thread.start()
thread.join()
"""

unclaimed: list[bytes] = []  # the address of a pool that has been started ahead of need


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not NOT_INHERITED.match(name)}
    ours = {"CLUBLAS_HOME": str(settings.home()), "CLUBLAS_OFFLOAD": "never", "PATH": folders.path_with_linker()}
    return inherited | ours | {"OPENBLAS_NUM_THREADS": "1", "PYOPENCL_NO_CACHE": "1"}


def _command() -> list[str]:
    """In a program that has a Python of its own, `sys.executable` may be that program."""
    python = os.path.join(sys.exec_prefix, "bin", "python{}.{}".format(*sys.version_info))
    return [python, "-I", "-X", "utf8", "-c", SCRIPT, str(os.getpid()), *filter(os.path.isabs, sys.path)]


def new_pool() -> bytes:
    """Its address. If it could not be started, nothing listens there."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.setblocking(True)  # whatever default a Python program has set
        listener.bind("")  # the kernel picks a name
        listener.listen()
        spawn.orphan(_command(), _environment(), listener.fileno())
        return bytes(listener.getsockname())
