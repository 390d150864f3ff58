"""cudaGetDeviceProperties, cudaDeviceGetAttribute and cudaPointerGetAttributes."""

import ctypes
from functools import cache
from typing import Any

from clublas import settings
from clublas.api.cuda.memory import PITCH_GRAIN
from clublas.api.cuda.outputs import give, taken
from clublas.device.facts import facts
from clublas.errors import CudaError, refusal
from clublas.memory.host_memory import HostKind, ranges
from clublas.memory.memory import GRAIN
from clublas.spec.device_properties import device_attributes, struct_fields
from clublas.streams.handle import Handle
from clublas.streams.peers import device_count, owner_of, peer

INT_MAX = 2**31 - 1
UNREGISTERED, HOST, DEVICE, MANAGED = range(4)  # cudaMemoryType
NO_DEVICE = -2
MAPPED = 2  # a flag that all pinned memory has
C_TYPES: dict[str, Any] = {
    "char": ctypes.c_char,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "long": ctypes.c_long,
    "size_t": ctypes.c_size_t,
    "void *": ctypes.c_void_p,
    "cudaUUID_t": ctypes.c_char * 16,
    "enum cudaMemoryType": ctypes.c_int,
}
# Unless the driver says otherwise. A field that is in neither place is 0: unknown, or a feature that we lack.
OFFERED = {
    "major": [6],  # programs test it, and 6.0 stands for double precision without tensor cores
    "warpSize": [1],
    "maxGridSize": [INT_MAX] * 3,
    "memPitch": [INT_MAX],
    "textureAlignment": [GRAIN],  # programs round their own offsets up to these two
    "texturePitchAlignment": [PITCH_GRAIN],
    "deviceOverlap": [1],
    "asyncEngineCount": [1],
    "concurrentKernels": [1],
    "unifiedAddressing": [1],
    "canMapHostMemory": [1],
    "hostRegisterSupported": [1],
    "canUseHostPointerForRegisteredMem": [1],
    "managedMemory": [1],
    "deviceNumaId": [-1],
    "hostNumaId": [-1],
}


@cache
def _struct(name: str, version: int) -> type[ctypes.Structure]:
    fields = [
        (field.name, C_TYPES[field.type] * field.length if field.length else C_TYPES[field.type])
        for field in struct_fields(name, version)
    ]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


@cache
def _properties(device: int) -> dict[str, list[int]]:
    found = OFFERED | facts(peer(device))
    (memory,) = found["totalGlobalMem"]
    return found | {"totalGlobalMem": [min(settings.memory_limit() or memory, memory)]}


def cudaGetDeviceProperties(handle: Handle, address: int, device: int, version: int) -> None:
    struct = _struct("cudaDeviceProp", version)(name=peer(device).name.strip().encode()[:255])
    for field in struct_fields("cudaDeviceProp", version):
        if values := _properties(device).get(field.name):
            values = [min(value, INT_MAX) for value in values] if field.type == "int" else values
            setattr(struct, field.name, tuple(values) if field.length else values[0])
    give(address, struct)


def closest_device(address: int, version: int) -> int:
    """The first of those that have as much as the struct there asks for in the most fields."""
    struct = _struct("cudaDeviceProp", version)
    wanted = struct.from_buffer_copy(taken(address, ctypes.sizeof(struct)))
    asked = {field.name: getattr(wanted, field.name) for field in struct_fields("cudaDeviceProp", version)}
    numbers = {name: value for name, value in asked.items() if isinstance(value, int)}

    def merit(device: int) -> int:
        return sum(_properties(device).get(name, [0])[0] >= value for name, value in numbers.items())

    return max(range(device_count()), key=merit)


def cudaDeviceGetAttribute(handle: Handle, address: int, number: int, device: int) -> None:
    properties, attribute = _properties(device), device_attributes().get(number)
    if not 0 < number <= max(device_attributes()):  # a gap in the numbering answers too
        raise refusal(CudaError.INVALID_VALUE, f"attribute {number} is no cudaDeviceAttr that clublas knows")
    values = properties.get(attribute.field or "") if attribute else None
    give(address, ctypes.c_int(min(values[attribute.element], INT_MAX) if attribute and values else 0))


def cudaHostGetFlags(handle: Handle, address: int, pointer: int) -> None:
    allocation = ranges.find(pointer)
    if not allocation or allocation.buffer.kind is HostKind.MANAGED:
        raise refusal(CudaError.INVALID_VALUE, f"the pointer ({pointer:#x}) is not pinned or registered")
    give(address, ctypes.c_int(allocation.buffer.flags | MAPPED))


def cudaPointerGetAttributes(handle: Handle, address: int, pointer: int, version: int) -> None:
    struct = _struct("cudaPointerAttributes", version)
    if stream := owner_of(pointer):
        give(address, struct(DEVICE, stream.device.number, pointer, None))
    elif allocation := ranges.find(pointer):
        memory = allocation.buffer
        give(
            address,
            struct(MANAGED if memory.kind is HostKind.MANAGED else HOST, memory.device.number, pointer, pointer),
        )
    else:
        give(address, struct(UNREGISTERED, NO_DEVICE, None, pointer))
