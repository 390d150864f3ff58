"""Links shared libraries. None holds an absolute path, unless its soname is one."""

from collections.abc import Iterable
from pathlib import Path

from clublas.build import layout, toolchain

SHARED = ("-shared", *toolchain.COMPILING, "-Wl,-z,nodelete", "-Wl,--disable-new-dtags")


def link(place: Path, inputs: Iterable[str | Path], soname: str | None = None, versions: str | None = None) -> None:
    """`versions` is the text of a version script."""
    with layout.replacing(place) as made:
        options = ["-Xlinker", f"-soname={soname or place.name}"]
        if versions:
            made.with_name("exports.map").write_text(versions, encoding="ascii")
            options += "-Xlinker", f"--version-script={made.with_name('exports.map')}"
        toolchain.compile_c(*SHARED, *inputs, *options, "-ldl", "-lm", "-o", made)


def link_entries(
    place: Path, objects: list[Path], version: str | None, up: str = "", soname: str | None = None
) -> None:
    """A library of entry points, under a symbol version. `up` leads from its folder to the core's."""
    finding = f"-Wl,--auxiliary={layout.LOADER}", f"-Wl,-rpath,$ORIGIN{up}"
    link(place, [*objects, *finding], soname, version and f"{version} {{ global: *; }};")
