"""The folder that stands in for NVIDIA's toolkit. It is apart from lib/, which is on every mode's run path."""

from pathlib import Path

from clublas.build import cuda, libraries, toolchain
from clublas.build.signatures import signatures
from clublas.build.variants import manglings
from clublas.resources import folder, render
from clublas.spec.cuda import library

REDIRECT = "libclublas_redirect.so"


def soname(part: str, version: int) -> str:
    """NVIDIA's, which is its symbol version too. cuSOLVER's number is one behind CUDA's."""
    return f"lib{part}.so.{version - (part == 'cusolver')}"


def library_folder(root: Path) -> Path:
    return root / "cuda" / "lib64"


def _wrappers() -> dict[str, str]:
    files = {}
    for mode, stem, convention in ("device", "fortran", "fortran"), ("thunking", "fortran_thunking", "thunking"):
        fortran = signatures("fortran", convention)
        facts = {"mode": mode, "stem": stem, "variant": cuda.USUAL, "abis": manglings()["abi"], "fortran": fortran}
        for suffix in ".c", ".h":
            files[stem + suffix] = render("fortran_iface", f"tree/fortran{suffix}.fypp", **facts)
    return files | {"fortran_common.h": render("fortran_iface", "tree/fortran_common.h.fypp", **facts)}


def _make_libraries(root: Path, scratch: Path) -> None:
    """A program records the soname of what it links. That of libcublas.so is its path, so that the program needs no run
    path, and cannot find NVIDIA's library in its place."""
    made = scratch / "lib64"
    made.mkdir()
    for part in cuda.PARTS:
        for version in cuda.VERSIONS:
            objects, name = libraries.compiled(scratch, cuda.USUAL, cuda.sources(part, version)), soname(part, version)
            libraries.link(root, objects, made / name, name, name, "/../../lib")
            if version == cuda.HEADER_VERSION:
                place = library_folder(root) / f"lib{part}.so"
                libraries.link(root, objects, made / place.name, str(place), cuda.USUAL.symbol_version, "/../../lib")
    source = folder("fortran_iface") / "tree/redirect.c"
    toolchain.compile_c(*libraries.SHARED, "-O1", source, "-ldl", "-o", made / REDIRECT)


def build(root: Path) -> None:
    tree = root / "cuda"

    def make(scratch: Path) -> dict[Path, Path]:
        headers, wrappers = cuda.headers(), _wrappers()
        libraries.write(scratch, headers)
        _make_libraries(root, scratch)
        files = {f"include/{name}": text for name, text in headers.items() if name not in wrappers}
        files |= {f"src/{name}": text for name, text in wrappers.items()}
        files["src/clublas_types.h"] = headers["clublas_types.h"]  # nvcc compiles those with its own include folder
        release = ".".join(map(str, library("cudart").table["version"][str(cuda.HEADER_VERSION)]))
        files["version.txt"] = f"CUDA Version {release}\n"  # by which CMake knows a toolkit that has no nvcc
        libraries.write(scratch, files)
        made = [*scratch.glob("lib64/lib*"), *(scratch / name for name in files)]
        return {path: tree / path.relative_to(scratch) for path in made}

    libraries.build_core(root)
    wanted = [tree / "include", tree / "src", library_folder(root) / REDIRECT]
    wanted += [library_folder(root) / soname(part, version) for part in cuda.PARTS for version in cuda.VERSIONS]
    wanted += [library_folder(root) / f"lib{part}.so" for part in cuda.PARTS]
    libraries.publish(root, "cuda_tree", str(root), wanted, make)
