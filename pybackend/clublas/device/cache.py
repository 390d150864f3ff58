"""Compiled kernels on disk. An entry is a checksum and a binary, renamed into place, so readers need no lock."""

import fcntl
import hashlib
import marshal
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from clublas import resources
from clublas.device import folders

MOST_BYTES = 512 << 20
SHELVES = 16  # a folder for each first digit of a key, so that making room lists few files
CLAIM_SECONDS = 30  # after which a process stops waiting for another's work on the same kernel
_CHECKSUM_BYTES = 32


def usual_folder() -> Path:
    return platformdirs.user_cache_path("clublas") / "kernels"


def _folders() -> Iterator[Path]:
    """The second takes what the first cannot, being full or read-only."""
    if usual_folder().is_absolute():  # else the user has no home
        yield usual_folder()
    if spare := folders.spare():
        yield spare / "binaries"


def _checksum(key: str, binary: bytes) -> bytes:
    return hashlib.sha256(key.encode() + binary).digest()


def is_new() -> bool:
    return not any(os.path.exists(folder) for folder in _folders())


def folder_of(key: str) -> Path | None:
    return next((folder for folder in _folders() if os.path.exists(folder / key[0] / key)), None)


def has(key: str) -> bool:
    """It may yet be damaged."""
    return folder_of(key) is not None


def read(key: str) -> bytes | None:
    for folder in _folders():
        if content := _read(folder / key[0] / key, key):
            return content
    return None


def _read(path: Path, key: str) -> bytes | None:
    with suppress(OSError):
        entry = path.read_bytes()
        if entry[:_CHECKSUM_BYTES] == _checksum(key, entry[_CHECKSUM_BYTES:]):
            return entry[_CHECKSUM_BYTES:]
    return None


def parsed_table(name: str, text: bytes) -> dict[str, Any]:
    """It is kept beside the kernels, under its name, until its text or Python changes."""
    path, key = usual_folder().with_name("tables") / name, sys.version + text.decode()
    if not path.is_absolute():
        return resources.parse_toml(name, text)
    if kept := _read(path, key):
        return dict(marshal.loads(kept))
    table = resources.parse_toml(name, text)
    with suppress(OSError):
        content = marshal.dumps(table)
        replace(path, _checksum(key, content) + content)
    return table


def write(key: str, binary: bytes) -> None:
    """If no folder takes it, the next program compiles it again."""
    for folder in _folders():
        with suppress(OSError):
            replace(folder / key[0] / key, _checksum(key, binary) + binary)
            _make_room(folder / key[0])
            return


def note_compiled(routine: str) -> None:
    """A hint for blas mode's `auto`, which must decide before Python starts (fortran_iface/blas/prepare.c)."""
    note = usual_folder() / "routines" / routine
    with suppress(OSError):
        if note.is_absolute() and not note.exists():
            replace(note, b"")


@contextmanager
def claimed(key: str) -> Iterator[None]:
    """Lets one of many ranks compile a kernel while the others wait. Where locks do not work, each compiles it."""
    deadline = time.monotonic() + CLAIM_SECONDS
    with ExitStack() as stack:
        with suppress(OSError, StopIteration):
            folder = next(_folders())
            folder.mkdir(parents=True, exist_ok=True)
            claims = stack.enter_context((folder / "claims").open("ab"))
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.lockf(claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(key[:7], 16))
                    break
                time.sleep(0.02)
        yield


def replace(path: Path, content: bytes) -> None:
    """No reader sees a part of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.urandom(8).hex()}")
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _make_room(shelf: Path) -> None:
    """Drops what has been unused for longest: in time, all that an old driver or release left."""
    files = []
    for path in shelf.iterdir():
        with suppress(FileNotFoundError):
            status = path.stat()
            files.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > MOST_BYTES // SHELVES:
            path.unlink(missing_ok=True)
