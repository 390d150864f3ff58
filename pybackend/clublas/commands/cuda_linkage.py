"""What `clublas run --cuda` can tell, before it starts a program, of the calls that it will not serve."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from clublas.build import cuda, layout
from clublas.commands.executable import CudaUse, cuda_use, linking_text
from clublas.errors import SetupError

LISTED = re.compile(r"^\t(?:(.+?) => )?(?:not found|(.+) \(0x\w+\))$", re.MULTILINE)  # by ldd: a name, and its file
OTHER_LIBRARIES = ("cuda", "cudnn", "cufft", "cufftw", "curand", "cusolverMg", "cusparse", "cutensor", "nccl", "nvblas")


def _loaded(program: Path, environment: dict[str, str]) -> dict[str, Path | None]:
    """By the name that is needed. ldd takes $ORIGIN from the path that it is given."""
    try:
        listed = subprocess.run(
            ["ldd", program.resolve()], env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise SetupError(f"cannot run ldd ({error.strerror}); install libc-bin, or put it on PATH") from error
    found = LISTED.findall(listed.stdout.decode(errors="surrogateescape"))
    return {Path(name or file).name: Path(file) if file else None for name, file in found}


def _linked_in(file: Path, use: CudaUse) -> list[str]:
    """The libraries whose code a file holds. One that it also needs, it only wraps."""
    parts = {"cudart"} if use.has_runtimes_text else set()
    if use.defined:
        parts |= {part for part in cuda.PARTS if use.defined & cuda.offered(part, cuda.HEADER_VERSION)}
    needs = linking_text(file)
    if layout.LOADER.encode() in needs:
        return []
    return [f"lib{part}" for part in sorted(parts) if f"lib{part}.so".encode() not in needs]


def warnings(name: str, program: Path, environment: dict[str, str]) -> Iterator[str]:
    """Raises if the program cannot work. `environment` redirects to our libraries."""
    own = cuda_use(program)
    if static := _linked_in(program, own):
        raise SetupError(
            f"{name} has {' and '.join(static)} linked statically, which clublas cannot replace; "
            "relink it with the shared libraries (nvcc -cudart shared), or with `clublas flags --mode cuda`"
        )
    uses, offered = [own], set()
    sonames = {cuda.soname(part, version): (part, version) for part in cuda.PARTS for version in cuda.VERSIONS}
    for needed, file in _loaded(program, environment).items():
        stem = needed.removeprefix("lib").partition(".so")[0]
        if file and file.with_name(layout.REDIRECT).exists():
            offered |= cuda.offered(*sonames.get(file.name, (stem, cuda.HEADER_VERSION)))
        elif stem in cuda.PARTS and not needed.endswith(".so"):
            raise SetupError(
                f"{name} needs {needed}, and clublas stands in only for those of CUDA "
                f"{' and '.join(map(str, cuda.VERSIONS))}; rebuild it with `clublas flags --mode cuda`"
            )
        elif stem in OTHER_LIBRARIES:
            yield f"{name} needs {needed}, which clublas does not replace; it cannot use clublas's pointers or streams"
        elif file:
            uses.append(cuda_use(file))
            if static := _linked_in(file, uses[-1]):
                yield (
                    f"{needed}, which {name} needs, has {' and '.join(static)} linked statically, so those calls do "
                    "not reach clublas; relink it with the shared libraries (nvcc -cudart shared)"
                )
    imported = {symbol for use in uses for symbol in use.imported}
    if lacking := sorted(imported.difference(offered, *(use.defined for use in uses))):
        yield f"{name} is linked to {', '.join(lacking)}, which clublas lacks; it will fail if it calls one"
