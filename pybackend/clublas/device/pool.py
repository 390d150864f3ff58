"""The process that compiles for one program. It opens no driver itself, but forks a worker for each job at hand.

It ends with the program, or after some seconds without work. Its standard input is the socket that it listens on.
"""

import os
import pickle
import signal
import socket
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import NoReturn

import fypp  # noqa: F401  (once, for all workers)
import pyopencl as cl

from clublas.device import binaries, cache, selection
from clublas.device.jobs import Outcome, Request, Setup, is_own_user
from clublas.device.recipe import Recipe

POLL_SECONDS = 0.05  # between looks at whether the program still runs
FIRST_REQUEST_SECONDS = 10
OWN_WORKERS = 2  # that a program has whatever others on the node are compiling
VERDICTS = cl.status_code.BUILD_PROGRAM_FAILURE, cl.status_code.INVALID_BINARY
CRASHED = Outcome(cause="the compiler crashed twice", code=cl.status_code.BUILD_PROGRAM_FAILURE)


def _open_driver(setup: Setup, scratch: Path | None) -> binaries.Driver:
    """PoCL gets an empty folder, since a damaged file in its usual one would crash it."""
    if scratch:
        scratch /= str(os.getpid())
        os.environ["POCL_CACHE_DIR"] = str(scratch)
    alike = [device for device in selection.all_devices() if binaries.identity(device) == setup.identity]
    device = min(alike, key=lambda device: binaries.ordinal(device) != setup.ordinal)
    return binaries.Driver(cl.Context([device]), device, scratch)


def _do(driver: binaries.Driver, key: str, recipe: Recipe) -> Outcome:
    """Only a verdict on the source counts. The program may have the memory that we lack, or else will report it."""
    with suppress(Exception), cache.claimed(key):
        outcome, _ = driver.build(key, recipe)
        if (outcome.binary or outcome.code in VERDICTS) and driver.is_current(key, recipe):
            return outcome
    return Outcome()


def _work(pool: Connection, setup: Setup, scratch: Path | None) -> NoReturn:
    """Says that it is ready, and then answers each job."""
    try:
        os.dup2(1, 0)
        os.closerange(3, pool.fileno())
        os.closerange(pool.fileno() + 1, 1 + max(map(int, os.listdir("/proc/self/fd"))))
        driver = _open_driver(setup, scratch)
        pool.send(None)
        while True:
            pool.send(_do(driver, *pool.recv()))
    finally:
        os._exit(0)


class Pool:
    def __init__(self, setup: Setup, scratch: Path | None) -> None:
        self._setup, self._scratch, self._most = setup, scratch, setup.most_workers
        self._is_awaited = False
        self._needed: dict[str, Recipe] = {}  # these two are queues
        self._likely: dict[str, Recipe] = {}
        self._askers: dict[str, list[Connection]] = {}
        self._crashes: Counter[str] = Counter()
        self._workers: dict[Connection, int] = {}  # and their process ids
        self._idle: list[Connection] = []
        self._running: dict[Connection, tuple[str, Recipe]] = {}
        self._seats: list[socket.socket] = []

    def take(self, request: Request, asker: Connection) -> None:
        self._is_awaited = request.is_awaited
        running = {key for key, _ in self._running.values()}
        likely = {binaries.key(self._setup.identity, recipe): recipe for recipe in request.likely}
        likely = {key: recipe for key, recipe in likely.items() if key not in running and not cache.has(key)}
        self._needed |= {key: recipe for key, recipe in request.needed.items() if key not in running}
        self._likely = {key: recipe for key, recipe in (likely | self._likely).items() if key not in self._needed}
        for key in request.needed:
            self._askers.setdefault(key, []).append(asker)

    def run(self, listener: socket.socket) -> None:
        last_work = time.monotonic()
        while self._most and _runs(self._setup.program) and time.monotonic() < last_work + self._setup.idle_seconds:
            self._hand_out()
            self._grow()
            for ready in wait([listener, *self._workers], POLL_SECONDS):
                if isinstance(ready, Connection):
                    self._hear(ready)
                elif asked := _accept(listener):
                    self.take(*asked)
            if self._needed or len(self._idle) < len(self._workers):
                last_work = time.monotonic()
        for key in list(self._askers):
            self._answer(key, Outcome())

    def stop(self) -> None:
        for worker in self._workers.values():
            os.kill(worker, signal.SIGKILL)
        for worker in self._workers.values():
            os.waitpid(worker, 0)

    def _room_for_likely(self) -> int:
        return max(0, self._setup.most_on_likely - len(self._running) - len(self._needed))

    def _hand_out(self) -> None:
        """The worker that finished last goes first, since a compiler's first job is its slowest. A call waits for the
        longest of its jobs, so that begins first. Of likely ones, the long ones would keep most from being done."""
        while self._idle and (self._needed or (self._likely and self._room_for_likely())):
            queue, worker = self._needed or self._likely, self._idle.pop()
            key, _ = (max if self._needed else min)(queue.items(), key=lambda job: job[1].effort)
            self._running[worker] = key, queue.pop(key)
            with suppress(OSError):  # then `_hear` finds it dead
                worker.send(self._running[worker])

    def _has_seat(self) -> bool:
        """For one more worker. A user's programs share the node's, each a socket's name, which goes with its owner."""
        if len(self._workers) < OWN_WORKERS + len(self._seats):
            return True
        with ExitStack() as unless_kept, suppress(OSError):
            seat = unless_kept.enter_context(socket.socket(socket.AF_UNIX))
            for number in range(self._setup.most_workers - OWN_WORKERS):
                with suppress(OSError):
                    seat.bind(f"\0clublas-seat-{os.geteuid()}-{number}")
                    self._seats.append(seat)
                    unless_kept.pop_all()
                    return True
        return False

    def _grow(self) -> None:
        jobs = len(self._running) + len(self._needed) + min(len(self._likely), self._room_for_likely())
        spare = 1 if self._likely else 0
        wanted = max(jobs + spare if self._is_awaited else 0, self._setup.first_workers)
        opened = len(self._idle) + len(self._running)
        while len(self._workers) < min(self._most, wanted, opened + self._setup.most_opening) and self._has_seat():
            try:
                ours, theirs = Pipe()
                self._workers[ours] = os.fork() or _work(theirs, self._setup, self._scratch)
                theirs.close()
            except OSError:
                self._most = len(self._workers)

    def _hear(self, worker: Connection) -> None:
        job = self._running.pop(worker, None)
        try:
            outcome = worker.recv()
        except (EOFError, OSError):
            self._bury(worker, job)
            return
        self._idle.append(worker)
        if job:
            self._answer(job[0], outcome)

    def _bury(self, worker: Connection, job: tuple[str, Recipe] | None) -> None:
        os.waitpid(self._workers.pop(worker), 0)
        if worker in self._idle:
            self._idle.remove(worker)
        elif not job:  # it got no context, and so would the next
            self._most = len(self._workers)
        elif job[0] in self._askers:
            key, recipe = job
            self._crashes[key] += 1
            if self._crashes[key] == 1:
                self._needed[key] = recipe
            else:
                self._answer(key, CRASHED)

    def _answer(self, key: str, outcome: Outcome) -> None:
        for asker in self._askers.pop(key, ()):
            with suppress(OSError):
                asker.send((key, outcome))


def _runs(program: int) -> bool:
    """A zombie does not."""
    try:
        return Path(f"/proc/{program}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except OSError:
        return False


def _accept(listener: socket.socket) -> tuple[Request, Connection] | None:
    peer, _ = listener.accept()
    with peer, suppress(EOFError, OSError, pickle.UnpicklingError):
        if is_own_user(peer):
            with peer.makefile("rb") as stream:
                request = pickle.load(stream)
            return request, Connection(peer.detach())
    return None


def _first_request(listener: socket.socket, program: int) -> tuple[Request, Connection] | None:
    deadline = time.monotonic() + FIRST_REQUEST_SECONDS
    while _runs(program) and time.monotonic() < deadline:
        if wait([listener], POLL_SECONDS) and (asked := _accept(listener)):
            return asked
    return None


def main(program: int) -> None:
    with socket.socket(fileno=0) as listener, ExitStack() as stack:
        if not (asked := _first_request(listener, program)):
            return
        setup, scratch = asked[0].setup, None
        if setup.scratch:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="clublas-", dir=setup.scratch)))
        pool = Pool(setup, scratch)
        stack.callback(pool.stop)
        pool.take(*asked)
        pool.run(listener)
