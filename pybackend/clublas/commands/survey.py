"""Finds the kernels that programs need, by rehearsing calls of every routine in the tables.

Calls are drawn at random, from a fixed seed, until a routine shows nothing new.
"""

import ctypes
import struct
from collections.abc import Collection
from contextlib import suppress
from random import Random

from clublas.api import dispatch, rehearsal
from clublas.api.cuda.memory import release_host_range
from clublas.api.decode import Values, derive, extent
from clublas.api.protocol import HEAD, Arrays, Request
from clublas.api.rehearsal import Rehearsal
from clublas.device.recipe import Recipe
from clublas.device.selection import is_cpu
from clublas.errors import Failure
from clublas.launchers import pointers
from clublas.memory import host_memory
from clublas.memory.addresses import WIDE, Allocation
from clublas.spec.table import FACTORISATIONS, Argument, Routine, routines
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream

PATIENCE = {1: 25, 2: 60, 3: 80, FACTORISATIONS: 60}  # by level: calls in a row that need nothing new
MOST_CALLS = 1000  # of a routine
LONGEST, LARGEST, LARGEST_ON_CPU, LARGEST_IN_BATCH, WIDEST_BAND, MOST_MEMBERS = 1 << 24, 16384, 4096, 256, 64, 8192
ARRAY_BYTES, MOST_ARRAYS = 1 << 40, 12  # of the pretended allocations
MANAGED_BYTES = 2 << 20  # for each array
INDEX_BYTES = 4
SETTINGS = {"problem": (1, 2, 3), "flag": (0, 1), "host_doubles": (0,)}  # by kind of argument


def _request(arrays: Arrays, name: str, context: list[int], arguments: list[int]) -> Request:
    words = len(context), *context, *arguments
    return Request.parse(HEAD.pack(arrays, ord("C"), 0, name.encode()) + struct.pack(f"{len(words)}q", *words))


def _ways(routine: Routine) -> list[Arrays]:
    """How programs call it. The kernels of the other interfaces are among these ones'."""
    offered = set(routine.interfaces)
    ways = [Arrays.CUDA_POINTERS] * 3 if offered & {"handle", "cusolver"} else []
    if "lapack" in offered:
        ways.append(Arrays.HOST)
    return ways or ([Arrays.ADDRESSES] if "fortran" in offered else [])


def warmable(letters: Collection[str]) -> list[Routine]:
    """From the highest level down, so that the kernels which are slowest to compile come first."""
    found = [it for it in routines().values() if it.level and it.precision.letter in letters and _ways(it)]
    return sorted(found, key=lambda routine: -routine.level)


class Survey:
    """For a process that runs no routine, since it gives the device allocations that have no memory."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._random = Rehearsal(stream), Random(0)
        self._handle, device = Handle(self._stream), stream.device
        self._largest = LARGEST_ON_CPU if is_cpu(device.opencl) else LARGEST
        self._buffers = [device.memory.create(256) for _ in range(MOST_ARRAYS)]
        self._on_device = [WIDE.stop - (2 + 2 * index) * ARRAY_BYTES for index in range(MOST_ARRAYS)]
        for start, buffer in zip(self._on_device, self._buffers, strict=True):
            device.addresses.table.insert(Allocation(start, ARRAY_BYTES, buffer.int_ptr, ARRAY_BYTES, start))
        self._host = (ctypes.c_char * 4096)()  # for scalars and results
        self._managed: list[int] = []
        self._reported: set[int] = set()

    def _allocate_managed(self) -> None:
        pointer = ctypes.c_int64()
        self._runtime("cudaMallocManaged", ctypes.addressof(pointer), MOST_ARRAYS * MANAGED_BYTES, 1)
        self._managed = [pointer.value + index * MANAGED_BYTES for index in range(MOST_ARRAYS)]

    def close(self) -> None:
        if self._managed and (managed := host_memory.ranges.find(self._managed[0])):
            release_host_range(managed)
        self._managed = []

    def _rehearse(self, request: Request) -> None:
        """A call that is illegal, or too large for the device, shows nothing."""
        serve, _, decoder, _ = dispatch.handler_of(request)
        with suppress(Failure):
            if decoder and decoder.head.arrays == Arrays.HOST:
                rehearsal.rehearse_on_host_arrays(serve, decoder, request, self._stream)
            else:
                serve(self._handle, request)

    def _runtime(self, name: str, *arguments: int) -> None:
        self._rehearse(_request(Arrays.CUDA_POINTERS, name, [0, 0, INDEX_BYTES], list(arguments)))

    def _news(self) -> list[Recipe]:
        news = sorted(self._stream.unbuilt - self._reported)
        self._reported.update(news)
        return [family.recipe(member) for family, member in map(self._stream.device.kernels.at, news)]

    def _size(self, most: int) -> int:
        """Each doubling is as likely as the next. Half are round numbers."""
        size = int(most ** self._random.uniform(0.1, 1))
        return 1 << size.bit_length() if self._random.random() < 0.5 else size

    def _sizes_and_options(self, routine: Routine) -> Values:
        random, values = self._random, Values()
        most = LARGEST_IN_BATCH if "batch" in routine else LONGEST if routine.level == 1 else self._largest
        common, is_banded = self._size(most), any(array.storage == "band" for array in routine.arrays)
        for argument in routine.arguments:
            name = argument.name
            if argument.kind == "option":
                values[name] = random.choice(argument.letters)
            elif argument.kind == "increment":
                values[name] = random.choice((1, 1, 1, 2))
            elif argument.kind in SETTINGS:
                values[name] = random.choice(SETTINGS[argument.kind])
            elif argument.kind == "place":
                values[name] = 1 if name == "il" else 1 + random.randrange(values["n"])
            elif name == "rank" and argument.kind == "size":
                values[name] = self._size(4)
            elif name == "batch":
                values[name] = self._size(MOST_MEMBERS)
            elif is_banded and name in ("k", "kl", "ku"):
                values[name] = self._size(WIDEST_BAND)
            elif argument.kind == "size":
                values[name] = random.choice((common, common, self._size(most), self._size(most), self._size(4)))
            if argument.at_most:
                values[name] = min(values[name], extent(argument.at_most, values))
        values |= {it.name: 0 for it in routine.arguments if it.kind == "leading"}  # which only strides depend on
        derive(routine, values)
        return values

    def _leading(self, array: Argument, values: Values) -> int:
        if array.storage == "band":
            return 1 + sum(values.get(name, 0) for name in ("k", "kl", "ku"))
        return max(1, extent(array.shape[0], values)) + self._random.choice((0, 0, 1))

    def _scalar(self, argument: Argument) -> bytes:
        """As two words."""
        value = self._random.choice((0, 1, 0.5) if argument.name == "beta" else (1, -1, 0.5))
        return struct.pack("d8x" if argument.precision.is_double else "f12x", value)

    def _call(self, routine: Routine) -> Request:
        random, values, host = self._random, self._sizes_and_options(routine), ctypes.addressof(self._host)
        arrays = random.choice(_ways(routine))
        is_on_handle = arrays == Arrays.CUDA_POINTERS
        points_at_device = is_on_handle and "handle" in routine.interfaces and random.random() < 0.25
        is_managed = is_on_handle and bool(self._managed) and random.random() < 0.1
        places = iter(self._managed if is_managed else self._on_device)
        words: list[int] = []
        for argument in (routine.as_on_handles if is_on_handle else routine).arguments:
            name, kind, cell = argument.name, argument.kind, host + 64 * argument.position
            if kind == "scalar" and not is_on_handle:
                words += struct.unpack("2q", self._scalar(argument))
            elif kind in ("scalar", "small"):
                ctypes.memmove(cell, self._scalar(argument), 16)
                words += next(places) if points_at_device else cell, 0
            elif kind == "array":
                words += next(places), 0
            elif kind == "number":
                words.append(int(name == "vu") << 20)
            elif kind == "option":
                words.append(ord(values[name]))
            elif kind == "leading":
                words.append(self._leading(routine[name[2:]], values))
            elif kind in ("stride", "work_size"):
                words.append(4 * LARGEST_IN_BATCH**2 if kind == "stride" else 1 << 30)
            else:  # all that remains is an address
                is_on_device = is_on_handle and kind not in ("host_status", "host_count")
                words.append(values[name] if name in values else next(places) if is_on_device else cell)
        if is_on_handle:
            words.append(next(places) if points_at_device else host)
        context = [0] if arrays == Arrays.ADDRESSES else [0, points_at_device, INDEX_BYTES]
        return _request(arrays, routine.name, context, words)

    def of_routine(self, routine: Routine, calls: int = MOST_CALLS) -> list[Recipe]:
        """Those that no earlier call needed. Its first calls are always the same ones."""
        self._random.seed(routine.name)
        if any(array.listed for array in routine.arrays):
            self.close()  # beside managed memory, some devices read lists back
        elif not self._managed:
            self._allocate_managed()
        dry = 0
        for _ in range(calls):
            known = len(self._stream.unbuilt)
            self._rehearse(self._call(routine))
            dry = 0 if len(self._stream.unbuilt) > known else dry + 1
            if dry == PATIENCE[routine.level]:
                break
        return self._news()

    def of_runtime(self) -> list[Recipe]:
        """The kernels of copies, fills and lists of pointers."""
        to, source, *_ = self._on_device
        for width in (size + odd for size in (64, 1 << 20) for odd in (0, 1, 4, 8)):
            for height in 1, 9:
                self._runtime("cudaMemset2D", to, 2 * width, 0, width, height)
                self._runtime("cudaMemcpy2D", to, 2 * width, source, 2 * width, width, height, 3)
        if self._stream.device.keeps_addresses:
            pointers.locate(self._stream, [self._buffers[0].int_ptr])
        return self._news()

    def other_variants(self) -> list[Recipe]:
        """The rest of each family that has been met."""
        met = dict.fromkeys(self._stream.device.kernels.at(address).family for address in sorted(self._reported))
        return [family.recipe(member) for family in met for member in range(len(family.records))]
