"""The program's side of the processes that compile for it (pool.py)."""

import os
import pickle
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

import pyopencl as cl

from clublas.device import binaries, folders, pool_start, process
from clublas.device.jobs import Outcome, Request, Setup, is_own_user
from clublas.device.recipe import Recipe
from clublas.device.selection import is_cpu, is_pocl_cpu

# Each worker has a context, which on NVIDIA's cards takes up to 0.5 GiB that the program may want.
MEMORY_PER_WORKER, MEMORY_PER_WORKER_ALONE = 6 << 30, 1 << 30
FIRST_WORKERS = 4
MOST_OPENING_ON_GPU = 2  # NVIDIA's driver makes contexts by turns, and finishes none before it has nearly done them all
IDLE_SECONDS_ON_GPU, IDLE_SECONDS_ON_CPU = 5, 30
TICK_SECONDS = 0.02
RANKS_ON_NODE = (  # as selection.LOCAL_RANKS
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
)


def share_of_cores() -> int:
    counts = (re.match(r"[1-9]\d*", os.environ.get(name, "")) for name in RANKS_ON_NODE)
    ranks = next((int(count[0]) for count in counts if count), 1)
    return max(1, min(len(process.job_cpus()), (os.cpu_count() or 1) // ranks))


def setup_for(device: cl.Device, is_alone: bool = False) -> Setup:
    """`is_alone` says that the program only compiles. A CPU device has no idle cores to build likely kernels on."""
    who = os.getpid(), binaries.identity(device), binaries.ordinal(device)
    cores = share_of_cores()
    if is_cpu(device):
        scratch = folders.of_pocl() if is_pocl_cpu(device) else None
        return Setup(*who, 1, cores, 0, cores, IDLE_SECONDS_ON_CPU, str(scratch) if scratch else None)
    room = device.global_mem_size // (MEMORY_PER_WORKER_ALONE if is_alone else MEMORY_PER_WORKER)
    most = min(cores, max(2, room))
    counts = min(most, FIRST_WORKERS), most, most - max(1, most // 4), MOST_OPENING_ON_GPU
    return Setup(*who, *counts, IDLE_SECONDS_ON_GPU, None)


class Workers:
    """Between requests the program holds no descriptor of theirs."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._address = pool_start.unclaimed.pop() if pool_start.unclaimed else None
        self._are_of_use = True

    def start(self, likely: Sequence[Recipe] = ()) -> None:
        """Ahead of a request."""
        with suppress(OSError):
            self._send({}, likely, bool(likely)).close()

    def build(
        self,
        needed: dict[str, Recipe],
        likely: Sequence[Recipe],
        waited: Callable[[float], None],
        is_awaited: bool = True,
    ) -> Iterator[tuple[str, Outcome]]:
        """Gives each outcome as it comes, and none for what is left to the program. `waited` is told of waits."""
        missing, has_done_any = dict(needed), False
        for _ in range(2):  # a pool may end just as it is asked
            if not missing or not self._are_of_use:
                return
            with suppress(OSError, EOFError), self._send(missing, likely, is_awaited) as pool:
                while missing:
                    while not pool.poll(TICK_SECONDS):
                        waited(TICK_SECONDS)
                    key, outcome = pool.recv()
                    del missing[key]
                    if outcome.binary or outcome.cause:
                        has_done_any = True
                        yield key, outcome
        self._are_of_use = has_done_any or not missing

    def _send(self, needed: dict[str, Recipe], likely: Sequence[Recipe], is_awaited: bool) -> Connection:
        with self._connect() or self._start() as pool:
            pool.sendall(pickle.dumps(Request(self._setup, needed, list(likely), is_awaited)), socket.MSG_NOSIGNAL)
            return Connection(pool.detach())

    def _connect(self) -> socket.socket | None:
        pool = socket.socket(socket.AF_UNIX)
        pool.setblocking(True)  # whatever default a Python program has set
        if self._address and not pool.connect_ex(self._address) and is_own_user(pool):
            return pool
        pool.close()
        return None

    def _start(self) -> socket.socket:
        self._address = pool_start.new_pool()
        if pool := self._connect():
            return pool
        raise ConnectionRefusedError
