"""What a program and its compiling processes say to each other, over a Unix socket that has no file."""

import os
import socket
import struct
from typing import NamedTuple

from clublas.device.recipe import Recipe


class Setup(NamedTuple):
    """For a pool's whole life."""

    program: int  # its process id
    identity: str  # of the device
    ordinal: int  # which of its platform's devices
    first_workers: int
    most_workers: int
    most_on_likely: int  # the rest stay free for what a call waits for
    most_opening: int  # the device at once
    idle_seconds: float
    scratch: str | None  # where PoCL's CPU device can have folders of its own


class Request(NamedTuple):
    """The pool answers with a key and an Outcome for each of `needed`, as they are done."""

    setup: Setup
    needed: dict[str, Recipe]  # by key
    likely: list[Recipe]
    is_awaited: bool  # else the program is busy on the cores, and only the first workers may disturb it


class Outcome(NamedTuple):
    """With neither a binary nor a cause, the job is left to the program."""

    binary: bytes = b""
    cause: str = ""  # why the kernel does not build
    code: int = 0  # OpenCL's status
    seconds: float = 0


def is_own_user(peer: socket.socket) -> bool:
    """Anybody can connect to such a socket, or take a name that is free again, and what it carries is code."""
    _, user, _ = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII")))
    return bool(user == os.geteuid())
