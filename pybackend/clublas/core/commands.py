"""What a plan tells a stream to do. fortran_iface/core/plan.h describes each.

A field is an integer, a symbol, None for 0, or anything with an `int_ptr`. A last field of no fixed length is a list.
"""

from typing import Any, NamedTuple

from clublas.core.format import SIZES, enumeration, record

LIST_BUFFERS = SIZES["LIST_BUFFERS"]
OneGroup, Reach, Way = map(enumeration, ("one_group", "reach", "way"))

Invoke, Need, Launch, Append, Vector = map(record, ("invoke", "need", "launch", "append", "vector"))
Defer, Transfer, Record, Follow, Wait = map(record, ("defer", "transfer", "record", "follow", "wait"))
Once, Turn, Stage, Finish, Await = map(record, ("once", "turn", "stage", "finish", "await"))
Insert, Remove, Increase, Release = map(record, ("insert", "remove", "increase", "release"))
Copy, Store, Reply = record("copy"), record("store"), record("answer", "Reply")


class Settle(NamedTuple):
    """It has no fields."""


Command = Any
