"""A device's kernel parameters: kernels/tuning.toml, then what `clublas tune` stored."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import pyopencl as cl

from clublas import settings
from clublas.device.selection import is_cpu, is_llvmpipe
from clublas.errors import SetupError
from clublas.precision import PRECISIONS
from clublas.resources import read_table

Parameters = dict[str, Any]
Tuning = dict[str, dict[str, Parameters]]  # section, precision, parameters

FORMAT = 1
MOST_ADVANTAGE = 100_000  # percent; see [sm_90.modular] in tuning.toml
FAST_FP64 = 80, 90, 100  # compute capabilities; each has an entry of its own
SHAPES = {
    "gemm_tensor": ("bm", "bn", "bk", "wm", "wn", "stages", "mma_k"),
    "gemm_portable": ("bm", "bn", "bk", "tm", "tn"),
    "gemm_cpu": ("mc", "kc", "nc"),
}


def compute_capability(device: cl.Device) -> int:
    """Such as 86, on NVIDIA's own driver, and else 0. PoCL's CUDA back end answers too, but has another compiler."""
    if "cl_nv_device_attribute_query" not in device.extensions or not device.platform.name.startswith("NVIDIA"):
        return 0
    return int(10 * device.compute_capability_major_nv + device.compute_capability_minor_nv)


def kind_of(device: cl.Device) -> str:
    """Its entry in tuning.toml, as far as CLUBLAS_KERNELS allows."""
    allowed, capability = settings.kernels(), compute_capability(device)
    if is_cpu(device) and not is_llvmpipe(device):
        return "cpu"
    if allowed == "portable" or capability < 80:
        return "gpu"
    if capability not in FAST_FP64:
        return "sm_86"
    return "sm_80" if allowed == "sm_80" else f"sm_{capability}"


def built_in(kind: str) -> Tuning:
    entry = dict(read_table("kernels", "tuning.toml")[kind])
    tuning = built_in(entry.pop("like")) if "like" in entry else {}
    for name, section in entry.items():
        if "like" in section:
            tuning[name] = built_in(section["like"])[name]
        for letter in PRECISIONS:
            parameters = tuning.setdefault(name, {}).setdefault(letter, {})
            parameters |= {key: value for key, value in section.items() if type(value) is not dict and key != "like"}
            for letters, special in section.items():
                if isinstance(special, dict) and letter in letters:
                    parameters |= special
    return tuning


def tile_threads(tile: Parameters) -> int:
    if "wm" in tile:
        return int(32 * (tile["bm"] // tile["wm"]) * (tile["bn"] // tile["wn"]))
    return int((tile["bm"] // tile["tm"]) * (tile["bn"] // tile["tn"]))


def portable_local_bytes(letter: str, tile: Parameters) -> int:
    """As kernels/gemm/gemm_portable.fypp lays it out."""
    return int(2 * tile["bk"] * ((tile["bm"] + tile["bn"]) * PRECISIONS[letter].size + 32))


def fit_tiles(tuning: Tuning, device: cl.Device) -> None:
    """Leaves out the portable ones that are too large for its local memory."""
    for letter, gemm in tuning["gemm"].items():
        if gemm["kernel"] == "gemm_portable":
            fitting = [tile for tile in gemm["tiles"] if portable_local_bytes(letter, tile) <= device.local_mem_size]
            gemm["tiles"] = fitting or gemm["tiles"]


def is_sound(letter: str, shape: Parameters) -> bool:
    """Whether the kernel's index arithmetic holds for this shape."""
    kernel = shape["kernel"]
    sizes = [shape.get(name) for name in SHAPES[kernel]]
    if not all(type(size) is int and 0 < size <= 8192 for size in sizes):
        return False
    if kernel == "gemm_cpu":
        return True
    if any(shape[name] & (shape[name] - 1) for name in SHAPES[kernel] if name != "stages"):
        return False
    bm, bn, bk, threads = shape["bm"], shape["bn"], shape["bk"], tile_threads(shape)
    if not max(bm, bn, bk) <= threads <= min(1024, min(bm, bn) * bk):
        return False
    if kernel == "gemm_portable":
        return bool(bk > 1)
    depth = shape["mma_k"] // (1 + PRECISIONS[letter].is_complex)
    steps_fit = shape["mma_k"] <= 16 and 4 <= depth <= bk // 2
    return bool(steps_fit and min(bm, bn) >= 32 and min(shape["wm"], shape["wn"]) >= 16 and shape["stages"] >= 3)


def stored_path(device: cl.Device) -> Path:
    return settings.home() / "tuning" / (re.sub(r"[^a-z0-9]+", "-", device.name.lower()).strip("-") + ".json")


def read_stored(device: cl.Device) -> dict[str, Parameters]:
    """The best large-product shape for each tuned precision, with the kernel that it belongs to."""
    path = stored_path(device)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"it has format {stored['format']!r}, and this release reads {FORMAT}")
        shapes: dict[str, Parameters] = stored["gemm"]
        for letter, shape in shapes.items():
            if letter not in PRECISIONS or not is_sound(letter, shape):
                raise ValueError(f"its entry for {letter!r} is not a valid shape")
            if type(advantage := shape.get("advantage", 100)) is not int or not 0 < advantage <= MOST_ADVANTAGE:
                raise ValueError(f"its advantage for {letter!r} is not a percentage")
        return {
            letter: {name: shape[name] for name in ("kernel", *SHAPES[shape["kernel"]], "advantage") if name in shape}
            for letter, shape in shapes.items()
        }
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise SetupError(f"the tuning file {path} is damaged ({cause}); remove it, then run `clublas tune`") from error


def store(device: cl.Device, shapes: dict[str, Parameters]) -> Path:
    path = stored_path(device)
    content = {"format": FORMAT, "device": device.name.strip(), "gemm": read_stored(device) | shapes}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        Path(folder, "new").write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
        os.replace(Path(folder, "new"), path)
    return path


def with_shape(gemm: Parameters, shape: Parameters) -> Parameters:
    """A precision's GEMM parameters with `shape` in place of the one for large products."""
    if shape["kernel"] != gemm["kernel"]:
        return gemm
    if "tiles" not in gemm:
        return gemm | shape
    return gemm | {"tiles": [gemm["tiles"][0] | shape, *gemm["tiles"][1:]]}


def applicable(device: cl.Device) -> dict[str, Parameters]:
    """The stored shapes that are for the kernel which the device uses."""
    gemm = built_in(kind_of(device))["gemm"]
    return {letter: shape for letter, shape in read_stored(device).items() if shape["kernel"] == gemm[letter]["kernel"]}


def for_device(device: cl.Device) -> Tuning:
    tuning = built_in(kind_of(device))
    try:
        stored = read_stored(device)
    except SetupError as damage:
        os.write(2, f"clublas: {damage}. Using the built-in parameters\n".encode(errors="replace"))
        stored = {}
    for letter, shape in stored.items():
        tuning["modular"][letter]["advantage"] = shape.pop("advantage", 100)
        tuning["gemm"][letter] = with_shape(tuning["gemm"][letter], shape)
    return tuning
