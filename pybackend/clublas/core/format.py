"""The enumerations and structs of fortran_iface/core/plan.h, which is the one definition of both sides' format."""

import ctypes
import re
from collections import namedtuple
from enum import IntEnum
from functools import cache
from typing import Any

from clublas.resources import folder

_HEADER = re.sub(r"/\*.*?\*/", "", (folder("fortran_iface") / "core/plan.h").read_text(encoding="utf-8"), flags=re.S)
_STRUCTS = dict(re.findall(r"struct (\w+) \{(.*?)\}", _HEADER, re.S))
_ENUMERATIONS = re.findall(r"enum (\w*) ?\{(.*?)\}", _HEADER, re.S)


def _members(body: str) -> dict[str, int]:
    members, value = {}, -1
    for name, given in re.findall(r"(\w+)(?: = (\d+))?", body):
        members[name] = value = int(given) if given else value + 1
    return members


SIZES = {name: value for tag, body in _ENUMERATIONS if not tag for name, value in _members(body).items()}


def enumeration(name: str) -> Any:
    return IntEnum(name, _members(dict(_ENUMERATIONS)[name]))  # type: ignore[misc]


def _fields(name: str) -> list[tuple[str, str, str]]:
    """Each one's name, its struct or nothing for a word, and its length if it is an array."""
    return [
        (field, kind, length)
        for kind, names in re.findall(r"(?:word|struct (\w+)) (.*?);", _STRUCTS[name], re.S)
        for field, length in re.findall(r"(\w+)(?:\[(\w*)\])?", names)
    ]


@cache
def structure(name: str) -> Any:
    """A ctypes type."""
    fields = []
    for field, kind, length in _fields(name):
        element = structure(kind) if kind else ctypes.c_int64
        fields.append((field, element * SIZES[length] if length else element))
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def record(name: str, title: str = "") -> Any:
    """A named tuple, whose words may be symbols, and are 0 unless given."""
    names = [field for field, _, _ in _fields(name)]
    return namedtuple(title or name.title(), names, defaults=[0] * len(names))  # type: ignore[misc]


Op, Kind, Verdict = enumeration("operation"), enumeration("command"), enumeration("verdict")
