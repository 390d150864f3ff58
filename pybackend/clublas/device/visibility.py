"""CUDA_VISIBLE_DEVICES, for the drivers that do not read it."""

import os

import pyopencl as cl

from clublas import settings
from clublas.errors import SetupError

VARIABLE = "CUDA_VISIBLE_DEVICES"
OF_OTHER_DRIVERS = ("ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK")  # Slurm sets them all alike

applies = False  # until a call in cuda mode


def _entries(variable: str) -> list[str]:
    return [entry.strip() for entry in os.environ.get(variable, "").split(",")]


def _has_been_applied(peers: list[cl.Device], devices: list[cl.Device]) -> bool:
    wanted = _entries(VARIABLE)
    if any("cl_nv_device_attribute_query" in device.extensions.split() for device in devices):
        return True
    is_repeated = any(_entries(variable) == wanted for variable in OF_OTHER_DRIVERS)
    return is_repeated and wanted[0] not in ("", "-1", "NoDevFiles") and len(peers) <= len(wanted)


def visible(peers: list[cl.Device], devices: list[cl.Device]) -> list[cl.Device]:
    """In the variable's order. As in CUDA, the list ends at the first entry that names no further device."""
    is_chosen_by_index = settings.text("CLUBLAS_DEVICE").isdecimal() and len(peers) == 1
    if not applies or VARIABLE not in os.environ or is_chosen_by_index or _has_been_applied(peers, devices):
        return peers
    numbers: list[int] = []
    for entry in _entries(VARIABLE):
        if not entry.isdecimal() or int(entry) >= len(peers) or int(entry) in numbers:
            break
        numbers.append(int(entry))
    if not numbers:
        raise SetupError(
            f"{settings.quoted(VARIABLE)}, which hides every device; unset it, or list some of 0 to {len(peers) - 1}"
        )
    return [peers[number] for number in numbers]
