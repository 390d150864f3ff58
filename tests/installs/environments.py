"""Python environments outside the checkout, set up as a user would. pip must be able to reach its index."""

import sys

from interface.interface_support import EXAMPLES, check_example
from support.programs import build, succeed


class Environment:
    def __init__(self, folder, *options):
        succeed(sys.executable, "-m", "venv", "--without-pip", *options, folder / "environment")
        self.scratch, self.top = folder, folder / "environment"
        self.python, self.home = self.top / "bin" / "python", self.top / "share" / "clublas"
        self.variables = {"CLUBLAS_HOME": None, "PYTHONPATH": None, "XDG_DATA_HOME": folder / "data"}

    def install(self, *words):
        pip = sys.executable, "-m", "pip", "--python", self.python
        succeed(*pip, "install", "--no-compile", *words, cwd=self.scratch, env=self.variables, timeout=1200)

    def clublas(self, *words, before=(), **variables):
        command = *before, self.python, "-m", "clublas", *words
        return succeed(*command, cwd=self.scratch, env=self.variables | variables).stdout

    def check_first_example(self, before=()):
        """The README's. `flags` needs no compiler, and the program no variable. Returns the program and its flags."""
        link = self.clublas("flags", before=before, CC="false").split()
        program = build(EXAMPLES / "device_gemm.f", self.scratch, *link)
        check_example(*before, "env", "-i", program, cwd="/")
        return program, link
