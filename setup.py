"""Compiles the C libraries into the wheel's share/clublas. An editable install compiles them on demand instead."""

import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_ext import build_ext

DATA_FOLDERS = ("fortran_iface", "kernels", "symbol_maps")


class WithLibraries(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class BuildLibraries(build_ext):
    def run(self) -> None:
        if self.editable_mode:
            return
        sys.path.insert(0, str(Path("pybackend").absolute()))
        from clublas import unit
        from clublas.build import making
        from clublas.build.variants import Variant
        from clublas.errors import Failure

        root = Path(self.build_temp, "share", "clublas")
        try:
            making.make(root, Variant.every(), tree=True)
        except Failure as failure:
            sys.exit(f"clublas: {failure}")
        Path(self.build_lib, "clublas", unit.ID_FILE).write_text(unit.build_id(), encoding="ascii")
        files = sorted(path for path in root.rglob("*") if path.is_file())
        self.distribution.data_files = [(str(path.parent.relative_to(self.build_temp)), [str(path)]) for path in files]


with tempfile.TemporaryDirectory() as scratch:  # files that an earlier build left in build/lib would join the wheel
    setup(
        distclass=WithLibraries,
        cmdclass={"build_ext": BuildLibraries},
        options={"build": {"build_base": scratch}},
        packages=[*find_packages("pybackend"), *(f"clublas.{name}" for name in DATA_FOLDERS)],
        package_dir={"clublas": "pybackend/clublas"} | {f"clublas.{name}": name for name in DATA_FOLDERS},
    )
