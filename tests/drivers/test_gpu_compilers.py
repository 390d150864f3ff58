"""With no GPU: the kernels that NVIDIA's and AMD's cards would get go through compilers for those cards.

Unless a test links them, OpenCL's built-in functions stay external. That shows that the code is valid, not how fast.
"""

import re
import shutil
from importlib.metadata import distribution
from pathlib import Path
from types import SimpleNamespace

import pytest

from clublas.device import ptx as rewriting
from clublas.device import self_check, tuning
from drivers.recipes import TEMPLATES, recipes
from support.programs import succeed

OPENCL = ("-x", "cl", "-cl-std=CL1.2", "-O2", "-w", "-", "-S", "-o-")
AMD = ("--target=amdgcn-amd-amdhsa", "-nogpulib")
AMD_LIBRARIES = next(Path("/usr/lib").glob("*/amdgcn/bitcode"), None)

TENSOR = {"cholesky_tiles", "gemm_tensor", "gemm_warp", "solve_tiles"}
WITHOUT_TENSOR = {"gemm_portable", "cholesky_panel"}
WITHOUT_WAITING = {"lu_subpanel", "lu_column", "qr_subpanel"}
GENERATIONS = {  # the cards of a kind, the other kinds' own kernels, and instructions that its PTX must hold
    "sm_80": (["sm_80"], WITHOUT_TENSOR, ["m8n8k4", "m16n8k32", "cp.async"]),
    "sm_86": (["sm_86", "sm_89", "sm_120"], TENSOR, ["m16n8k32", "cp.async"]),
    "sm_90": (["sm_90"], WITHOUT_TENSOR, ["m16n8k8", "cp.async", "fence.acq_rel", "\twgmma.fence", "mul.rn.f"]),
    "sm_100": (["sm_100"], WITHOUT_TENSOR, ["m16n8k8", "m16n8k32", "cp.async"]),
}


def chosen(kind, p, foreign, is_quick):
    """Quickly, one kernel of each template."""
    found = recipes(kind, p)
    assert {it.template for it in found} == {name for name in TEMPLATES if not name.endswith("_cpu")} - foreign
    return [*{it.template if is_quick else repr(it): it for it in found}.values()]


def assemble(recipe, kind, folder):
    """For each card of the kind. Debian 12's clang is older than they, and passes inline assembly on unread."""
    target = "--target=nvptx64-nvidia-cuda", "-march=sm_70", "-Dasm=__asm__"
    ptx = succeed("clang", *OPENCL, *target, input=recipe.source()).stdout
    local_bytes = sum(map(int, re.findall(r"\.shared .*\[(\d+)\];", ptx)))
    assert local_bytes <= tuning.built_in(kind)["device"]["s"]["local_bytes"], recipe
    ptxas = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    for card in GENERATIONS[kind][0]:
        text = re.sub(r"^\.version .*\n\.target sm_70", f".version 8.7\n.target {card}", ptx, flags=re.M)
        if rewriting.MARK in text:
            card, text = "sm_90a", rewriting.for_sm_90a(text.encode()).decode()
        (folder / "kernel.ptx").write_text(text)
        succeed(ptxas, f"--gpu-name={card}", "-O1", "--compile-only", "kernel.ptx", "-o", "kernel.o", cwd=folder)
    return text


def assemble_all(kind, p, is_quick, folder):
    """Quickly, the other generations take only the kernels in which they differ most from sm_90."""
    _, foreign, instructions = GENERATIONS[kind]
    own = {*self_check.CAPABILITIES, "probe"} if is_quick and kind != "sm_90" else TEMPLATES
    found = chosen(kind, p, foreign | WITHOUT_WAITING, is_quick)
    output = "".join(assemble(recipe, kind, folder) for recipe in found if recipe.template in own)
    assert [instruction for instruction in instructions if instruction not in output] == []


def portable(p, is_quick):
    return chosen("gpu", p, TENSOR | {"probe", "lu_panel", "reduce_resident"}, is_quick)


def local_bytes_of(recipe):
    """The most that it may take. A product's tile is passed over where its own figure is too much."""
    if recipe.template == "gemm_portable":
        return tuning.portable_local_bytes(recipe.precision.letter, recipe.variables)
    return tuning.built_in("gpu")["device"]["s"]["local_bytes"]


def figure(name, assembly):
    return int(re.search(rf"\.{name}:\s+(\d+)", assembly)[1])


@pytest.mark.parametrize("kind", GENERATIONS)
def test_one_kernel_of_each_template_for_nvidia(kind, tmp_path):
    assemble_all(kind, "d", True, tmp_path)


def test_one_kernel_of_each_template_for_amd():
    for recipe in portable("d", is_quick=True):
        assembly = succeed("clang", *OPENCL, *AMD, "-mcpu=gfx90a", input=recipe.source()).stdout
        assert figure("group_segment_fixed_size", assembly) <= local_bytes_of(recipe)


def test_a_device_with_little_local_memory_keeps_the_tiles_that_fit():
    kept = {}
    for kibibytes in 32, 48:
        tuning.fit_tiles(fitted := tuning.built_in("gpu"), SimpleNamespace(local_mem_size=kibibytes << 10))
        kept[kibibytes] = [len(gemm["tiles"]) for gemm in fitted["gemm"].values()]
    assert kept == {32: [2, 2, 3, 3], 48: [2, 3, 3, 3]}


@pytest.mark.long
@pytest.mark.parametrize("p", "sdcz")
@pytest.mark.parametrize("kind", GENERATIONS)
def test_every_tile_and_operation_for_nvidia(kind, p, tmp_path):
    assemble_all(kind, p, False, tmp_path)


def spills(recipe, card):
    """Registers, and bytes of local memory. Debian 12's libraries know gfx1100's predecessor, which is all one here."""
    version, wave_of_64 = ("90a", "on") if card == "gfx90a" else ("1030", "off")
    options = f"isa_version_{version} wavefrontsize64_{wave_of_64} abi_version_500 correctly_rounded_sqrt_on"
    options += " daz_opt_off finite_only_off unsafe_math_off"
    names = "opencl", "ocml", "ockl", *(f"oclc_{option}" for option in options.split())
    links = [word for name in names for word in ("-mlink-builtin-bitcode", AMD_LIBRARIES / f"{name}.bc")]
    links = [word for link in links for word in ("-Xclang", link)]
    assembly = succeed("clang-19", *OPENCL, "-O3", *AMD, f"-mcpu={card}", *links, input=recipe.source()).stdout
    return figure("vgpr_spill_count", assembly), figure("group_segment_fixed_size", assembly)


@pytest.mark.long
@pytest.mark.skipif(not (AMD_LIBRARIES and shutil.which("clang-19")), reason="needs clang-19 and rocm-device-libs")
@pytest.mark.parametrize("p", "sdcz")
@pytest.mark.parametrize("card", ["gfx90a", "gfx1100"])
def test_no_portable_kernel_spills_on_amd(card, p):
    found = [(recipe, *spills(recipe, card)) for recipe in portable(p, is_quick=False)]
    assert [(it, spilled, local) for it, spilled, local in found if spilled or local > local_bytes_of(it)] == []
