"""Offers the unit's libraries in a home or a prefix, and gives the flags that link them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from clublas import settings, unit
from clublas.build import homes, layout
from clublas.build.variants import Variant
from clublas.errors import SetupError


@contextmanager
def writing_to(folder: Path, remedy: str = "set CLUBLAS_HOME to a writable folder") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"cannot write to {folder} ({error.strerror}); {remedy}") from error


def _compile_what_is_stale(variants: tuple[Variant, ...], tree: bool) -> None:
    ours = unit.folder()
    wanted = [*(layout.link_name(ours, variant) for variant in variants), ours / "cuda" if tree else ours]
    if not all(path.exists() for path in wanted) or unit.built_from(ours) != unit.build_id():
        if not unit.is_editable():
            raise SetupError(f"files are missing from {ours}; reinstall clublas")
        from clublas.build import making

        with writing_to(unit.workshop(), "an editable install compiles there"):
            making.make(ours, variants, tree)


def build(root: Path, *variants: Variant, tree: bool = False) -> None:
    """Links every library under `root`, with the headers of `variants`, and with `tree` the cuda tree's files."""
    _compile_what_is_stale(variants, tree)
    ours = unit.folder()
    files = [
        *ours.glob("lib/lib*"),
        *(file for each in variants for file in layout.include_folder(ours, each).glob("*.*")),
    ]
    if tree:
        lib = layout.tree_libraries(ours)
        files += *ours.glob("cuda/*.txt"), *ours.glob("cuda/include/*.*"), *ours.glob("cuda/src/*.*")
        files += *lib.glob("*.so.*"), lib / layout.REDIRECT
    with writing_to(root):
        homes.record(root)
        homes.link(root, files)


def _to_linker(is_for_nvcc: bool, *options: str) -> list[str]:
    """nvcc knows no -Wl, which also splits at commas. flang knows no -Xlinker, and pkg-config drops its second."""
    if is_for_nvcc or any("," in option for option in options):
        return [word for option in options for word in ("-Xlinker", option)]
    return [",".join(["-Wl", *options])]


def link_flags(root: Path, variant: Variant, is_for_nvcc: bool = False) -> list[str]:
    """--no-as-needed lets them stand before the sources. In blas mode it stays on, for the host BLAS that follows."""
    to_linker = partial(_to_linker, is_for_nvcc)
    libraries = [f"-l{variant.library}", "-lOpenCL"] if variant.takes_opencl_buffers else [f"-l{variant.library}"]
    if variant.mode == "blas":
        libraries = [*to_linker("--no-as-needed"), *libraries]
    else:
        libraries = [*to_linker("--push-state", "--no-as-needed"), *libraries, *to_linker("--pop-state")]
    return [f"-L{root / 'lib'}", *to_linker(f"-rpath={root / 'lib'}"), *libraries]


def flags(variant: Variant, is_for_nvcc: bool = False) -> list[str]:
    root = settings.home()
    if not settings.is_linkable(root):
        raise SetupError(
            f"the folder '{root}' has a space or one of : $ * ? [ in its path, which flags cannot carry; "
            "set CLUBLAS_HOME to one without"
        )
    build(root, variant)
    return [f"-I{layout.include_folder(root, variant)}", *link_flags(root, variant, is_for_nvcc)]
