"""Carries out nvcc's phases with the host's compiler."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from clublas.commands.nvcc import device_code
from clublas.commands.nvcc.options import Options, words_of
from clublas.errors import SetupError

LANGUAGES = {".cu": "cu", ".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++", ".C": "c++"}
OBJECTS = (".o", ".obj")
ARCHITECTURES = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121)
DEVICE_PHASES = ("cuda", "cubin", "fatbin", "ptx", "optix-ir", "ltoir")
PRELUDE = "clublas_nvcc.h"
# Build systems know nvcc by the start of the first line, and read the fourth.
VERSION = """nvcc: NVIDIA (R) Cuda compiler driver's stand-in, from clublas
This is not NVIDIA's software
It builds files that launch no kernels, with the host's compiler
Cuda compilation tools, release {0}.{1}, V{0}.{1}.{2}
Build cuda_{0}.{1}.clublas"""
HELP = """Usage: nvcc [options] FILE...
clublas's stand-in for nvcc. It takes nvcc's options, and builds files that launch no kernels with the host's compiler.
Options about device code have no effect. --dryrun shows the commands."""


class HostFailed(Exception):
    """The host's tool has said why."""


def _as_file(path: str) -> str:
    """To the host's compiler, a name that starts with @ is a file of options."""
    return f"./{path}" if path.startswith("@") else path


class Driver:
    def __init__(self, tree: Path, options: Options, scratch: Path) -> None:
        self.tree, self.options, self.scratch = tree, options, scratch
        self.version = (tree / "version.txt").read_text(encoding="ascii").split()[-1].split(".")
        self.includes, self.libraries = f"-I{tree / 'include'}", f"-L{tree / 'lib64'}"
        named = options.last("ccbin", os.environ.get("NVCC_CCBIN") or "g++")
        compiler = os.path.join(named, "g++") if os.path.isdir(named) else named
        levels = [f"-O{level}" for level in options.given["O"]]
        self.host = [compiler, *levels, *options.switches("g", "pg", "w"), *options.given["Xcompiler"]]

    def trace(self, line: str) -> None:
        if self.options.has("v", "dryrun"):
            print(f"#$ {line}", file=sys.stderr, flush=True)

    def describe(self) -> None:
        """CMake reads these lines, and then finds the link among the commands by its LIBRARIES."""
        self.trace(f"TOP={self.tree}")
        self.trace(f"PATH={os.environ.get('PATH', '')}")
        self.trace(f"INCLUDES={shlex.quote(self.includes)}")
        self.trace(f"LIBRARIES={shlex.quote(self.libraries)}")
        self.trace("ARCHITECTURE=-arch compute_52")

    def run(self, *command: str) -> None:
        self.trace(shlex.join(command))
        if not self.options.has("dryrun") and subprocess.run(command, close_fds=False).returncode:
            raise HostFailed

    def output(self, usual: str) -> str:
        return _as_file(self.options.last("o", os.path.join(self.options.last("odir"), usual)))

    def language(self, file: str) -> str | None:
        suffix = Path(file).suffix
        is_built = suffix in (*OBJECTS, ".a", ".so") or ".so." in Path(file).name
        return None if is_built else self.options.last("x") or LANGUAGES.get(suffix)

    def compiling(self, language: str) -> list[str]:
        dialect = [f"-{name}={value}" for name in ("std", "ftemplate-depth") if (value := self.options.last(name))]
        return [
            *self.host,
            *self.options.switches("Wno-deprecated-declarations"),
            *([] if language == "c" else dialect),
        ]

    def preprocessing(self, file: str, language: str) -> list[str]:
        options, parts = self.options, zip(("MAJOR", "MINOR", "BUILD"), self.version, strict=True)
        macros, first = ["__NVCC__", "CLUBLAS_NVCC", *(f"__CUDACC_VER_{part}__={number}" for part, number in parts)], []
        if options.last("default-stream") == "per-thread":
            macros.append("CUDA_API_PER_THREAD_DEFAULT_STREAM")
        if language == "cu":
            macros += "__CUDACC__", *(f"{space}={space}" for space in device_code.SPACES)
            if options.has("dc") or options.last("rdc") == "true":
                macros.append("__CUDACC_RDC__")
            first = ["-include", str(self.tree / "include" / PRELUDE)]
        return [
            *self.compiling(language),
            *(f"-D{macro}" for macro in macros),
            *(*options.each("D", "U", "I"), self.includes, *options.each("isystem"), *first, *options.each("include")),
            *("-x", "c" if language == "c" else "c++", _as_file(file)),
        ]

    def compile(self, file: str, language: str, made: str, target: str) -> None:
        options, command = self.options, self.preprocessing(file, language)
        if options.has("MD", "MMD"):
            command += *options.switches("MD", "MMD", "MP"), *(options.each("MT") or ["-MQ", target])
            command += "-MF", options.last("MF", os.path.splitext(target)[0] + ".d")
        if language != "cu":
            self.run(*command, "-c", "-o", made)
            return
        whole, command_after = self.scratch / "host.ii", self.compiling(language)
        self.run(*command, "-E", "-o", str(whole))
        if not options.has("dryrun"):
            text = os.fsdecode(whole.read_bytes())
            if (stripped := device_code.for_the_host(text)) != text:
                whole.write_bytes(os.fsencode(stripped))
                command_after += (f"-Wno-unused-{what}" for what in ("parameter", "function", "variable"))
        self.run(*command_after, "-c", str(whole), "-o", made)

    def link(self, built: dict[str, str]) -> None:
        """In nvcc's order: objects, libraries by path with the linker's options, and then libraries by name."""
        options, objects, rest = self.options, [], []
        for item in options.inputs:
            if isinstance(item, tuple):
                rest += list(item)
            elif item in built or item.endswith(OBJECTS):
                objects.append(built.get(item, _as_file(item)))
            else:
                rest.append(_as_file(item))
        if options.has("lib"):
            archive = self.output("a.a")
            if not options.has("dryrun"):
                Path(archive).unlink(missing_ok=True)
            self.run(options.last("arbin", "ar"), "qcs", "--", archive, *objects)
            return
        if options.has("r"):
            self.run(*self.host, "-r", *objects, *rest, "-o", self.output("a.o"))
            return
        runtime = {"none": [], "shared": ["-lcudart"]}.get(options.last("cudart"), ["-lcudart_static"])
        named = [*(f"-l{name}" for name in options.given["l"]), *options.each("L"), self.libraries, *runtime]
        named += "-lstdc++", "-lm", "-lrt", "-lpthread", "-ldl"  # -ccbin may name a compiler for C
        group, program = ("-Wl,--start-group", *objects, *rest, *named, "-Wl,--end-group"), self.output("a.out")
        self.run(*self.host, *options.switches("shared"), *group, "-o", program)
        if options.has("run"):
            self.run(os.path.abspath(program), *options.given["run-args"])

    def build(self) -> None:
        options, files = self.options, [item for item in self.options.inputs if isinstance(item, str)]
        sources = {file: language for file in files if (language := self.language(file))}
        if phases := options.switches(*DEVICE_PHASES):
            raise SetupError(f"{phases[0]} asks for device code, and clublas compiles none")
        if missing := [file for file in files if not os.path.exists(file) and not options.has("dryrun")]:
            raise SetupError(f"{missing[0]}: no such file")
        stops_early = options.has("E", "M", "MM", "c", "dc", "dw")
        if not (sources if stops_early else options.inputs or options.has("l")):
            raise SetupError("no input files; it compiles .cu, .c, .cc, .cpp and .cxx files, and others after -x")
        if stops_early and len(sources) > 1 and options.has("o"):
            raise SetupError("-o names one file, and there are several to compile")
        built = {}
        for index, (file, language) in enumerate(sources.items()):
            name = f"{Path(file).stem}.o"
            if options.has("E", "M", "MM"):
                asked = *options.switches("M", "MM", "MP"), *options.each("MT", "MF", "o")
                self.run(*self.preprocessing(file, language), "-E", *asked)
            else:
                built[file] = self.output(name) if stops_early else str(self.scratch / f"{index}-{name}")
                self.compile(file, language, built[file], self.output(name))
        if options.has("dlink"):  # of no device code
            self.run(*self.host, "-w", "-c", "-x", "c", os.devnull, "-o", self.output("a_dlink.o"))
        elif not stops_early:
            self.link(built)

    def obey(self) -> None:
        if self.options.has("V"):
            print(VERSION.format(*self.version))
        elif self.options.has("h"):
            print(HELP)
        elif self.options.has("arch-ls", "code-ls"):
            kind = "compute" if self.options.has("arch-ls") else "sm"
            print(*(f"{kind}_{number}" for number in ARCHITECTURES), sep="\n")
        else:
            self.describe()
            self.build()


def main(tree: str, *words: str) -> int:
    before, after = (words_of(os.environ.get(f"NVCC_{side}_FLAGS", "")) for side in ("PREPEND", "APPEND"))
    try:
        options = Options()
        options.read([*before, *words, *after])
        with tempfile.TemporaryDirectory(prefix="clublas-nvcc-") as scratch:
            Driver(Path(tree), options, Path(scratch)).obey()
    except HostFailed:
        return 1
    except KeyboardInterrupt:
        return 130
    except (SetupError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(cause if isinstance(error, device_code.Launch) else f"nvcc (clublas): {cause}", file=sys.stderr)
        return 1
    return 0
