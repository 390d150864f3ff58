"""Starts a process that the program never hears of: no SIGCHLD, and nothing for its `wait`.

A child that is cloned without an exit signal is hidden from both, but only until it execs. So such a child starts the
process and ends, and init adopts the orphan. The child shares our memory and so can run no Python: it follows two
prepared contexts, `posix_spawn` and then `_exit`. Nothing is forked, which a large or threaded program cannot afford.
"""

import ctypes
import os
from collections.abc import Mapping, Sequence
from ctypes import addressof, byref, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer

from clublas.device import process

_libc = ctypes.CDLL("libc.so.6", use_errno=True)  # itself, and not a sanitizer's stand-ins
_CLONE_VM, _CLONE_VFORK, _WAIT_FOR_CLONES, _OWN_PROCESS_GROUP = 0x100, 0x4000, -(1 << 31), 2
_STACK_BYTES, _OPAQUE = 64 << 10, 8192


class _Context(ctypes.Structure):
    """A ucontext_t, and then its stack."""

    _fields_ = (
        ("flags", ctypes.c_ulong),
        ("link", c_void_p),
        ("stack", c_void_p),
        ("stack_flags", c_int),
        ("stack_bytes", c_size_t),
        ("rest", ctypes.c_char * _OPAQUE),
        ("room", ctypes.c_longdouble * (_STACK_BYTES // 16)),
    )


def _calling(function: object, *arguments: object, then: _Context | None = None) -> _Context:
    context = _Context()
    _libc.getcontext(byref(context))
    context.stack, context.stack_bytes = addressof(context.room), _STACK_BYTES
    context.link = addressof(then) if then else None
    _libc.makecontext(byref(context), function, len(arguments), *arguments)
    return context


def _strings(words: Sequence[str]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * (len(words) + 1))(*map(os.fsencode, words))


def orphan(command: Sequence[str], environment: Mapping[str, str], stdin: int) -> None:
    """It starts with signals blocked and with our descriptors, which it is to close. Ctrl-C does not reach it.

    If it cannot be started, the only sign is that nobody holds `stdin`.
    """
    words, variables = _strings(command), _strings([f"{name}={value}" for name, value in environment.items()])
    actions, attributes, stack = (create_string_buffer(size) for size in (_OPAQUE, _OPAQUE, _STACK_BYTES))
    _libc.posix_spawnattr_init(attributes)
    _libc.posix_spawnattr_setflags(attributes, _OWN_PROCESS_GROUP)
    _libc.posix_spawn_file_actions_init(actions)
    _libc.posix_spawn_file_actions_adddup2(actions, stdin, 0)
    for output in 1, 2:
        _libc.posix_spawn_file_actions_addopen(actions, output, os.fsencode(os.devnull), os.O_WRONLY, 0)
    path = c_char_p(os.fsencode(command[0]))
    with process.starting_threads():
        end = _calling(_libc._exit, 0)
        start = _calling(_libc.posix_spawn, None, path, actions, attributes, words, variables, then=end)
        child = _libc.clone(_libc.setcontext, byref(stack, _STACK_BYTES), _CLONE_VM | _CLONE_VFORK, byref(start))
        if child > 0:
            _libc.waitpid(child, None, _WAIT_FOR_CLONES)
    _libc.posix_spawn_file_actions_destroy(actions)
