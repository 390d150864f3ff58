"""Reads nvcc's command line. An option that is not nvcc's goes to the host's compiler."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from clublas.errors import SetupError

# Each is its short name, and its long one if that differs. Most are about device code, and nothing reads them.
SWITCHES = """
c:compile dc:device-c dw:device-w dlink:device-link link lib run E:preprocess r:relocatable-link shared
M:generate-dependencies MM:generate-nonsystem-dependencies MD:generate-dependencies-with-compile
MMD:generate-nonsystem-dependencies-with-compile MP:generate-dependency-targets
g:debug pg:profile w:disable-warnings Wno-deprecated-declarations v:verbose dryrun V:version h:help
arch-ls:list-gpu-arch code-ls:list-gpu-code cuda cubin fatbin ptx optix-ir ltoir
G:device-debug lineinfo:generate-line-info dlto:dlink-time-opt lto gen-opt-lto use_fast_math m64 keep save-temps
objtemp:objdir-as-tempdir allow-unsupported-compiler noeh:no-exceptions noprof:dont-use-profile
nohdinitlist:no-host-device-initializer-list nohdmoveforward:no-host-device-move-forward expt-relaxed-constexpr
extended-lambda expt-extended-lambda forward-unknown-to-host-compiler forward-unknown-to-host-linker
forward-unknown-opts no-align-double nodlink:no-device-link extra-device-vectorization keep-device-functions
src-in-ptx:source-in-ptx restrict Wreorder Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this
Wno-deprecated-gpu-targets res-usage:resource-usage ewp:extensible-whole-program no-compress jobserver
err-no:display-error-number no-err-no:no-display-error-number use-local-env
"""
WITH_VALUES = """
o:output-file odir:output-directory x std O:optimize ccbin:compiler-bindir cudart rdc:relocatable-device-code
MF:dependency-output MT:dependency-target-name default-stream ftemplate-depth arbin:archiver-binary
arch:gpu-architecture code:gpu-code gencode:generate-code cudadevrt ldir:libdevice-directory m:machine t:threads
target-dir:target-directory opt-info:optimization-info Ofc:Ofast-compile dopt ftemplate-backtrace-limit keep-dir time
Xptxas:ptxas-options Xnvlink:nvlink-options Xarchive:archive-options Xcudafe Xfatbin Xcicc split-compile e:entries
split-compile-extended maxrregcount ftz prec-div prec-sqrt fmad Werror diag-error diag-suppress diag-warn compress-mode
static-global-template-stub device-entity-has-hidden-visibility brief-diag:brief-diagnostics device-stack-protector
jtd:jump-table-density frandom-seed
"""
WITH_LISTS = """
I:include-path isystem:system-include include:pre-include D:define-macro U:undefine-macro L:library-path l:library
Xcompiler:compiler-options Xlinker:linker-options optf:options-file run-args
"""
ITEM = re.compile(r'(?:"(?:\\.|[^"\\])*"|\\.|[^,])+', re.DOTALL)  # a comma in quotes or after \ does not end it
JOINED = re.compile(r"-([IDULlO]|t(?=\d+$))(.+)", re.DOTALL)
DEEPEST_OPTIONS_FILE = 15


def _spellings(table: str) -> dict[str, str]:
    rows = (row.partition(":") for row in table.split())
    return {spelling: short for short, _, long in rows for spelling in (f"-{short}", f"--{long or short}")}


_SWITCHES, _LISTS = _spellings(SWITCHES), _spellings(WITH_LISTS)
_VALUED = _spellings(WITH_VALUES) | _LISTS


def _names_a_file(text: str) -> bool:
    """As `DIR`, `-IDIR` and `-rpath=DIR` may. Such text is not taken apart, whatever characters it has."""
    return os.path.exists(re.sub(r"^-(?:[IL]|[\w-]+=)", "", text))


def _items(name: str, value: str) -> list[str]:
    """What is meant for another program is split once more, as a shell would. Nothing is ever expanded."""
    if _names_a_file(value):
        return [value]
    items = ITEM.findall(value)
    if name == "D":
        return [re.sub(r'("(?:\\.|[^"\\])*")|\\([,"])', r"\1\2", item) for item in items]
    if name not in ("Xcompiler", "Xlinker", "run-args"):
        return [item.replace("\\,", ",") for item in items]
    return [word for item in items for word in ([item] if _names_a_file(item) else words_of(item))]


def words_of(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:  # a lone quote is part of a name
        return [text]


@dataclass
class Options:
    """`given` is by short name. `inputs` has the files, and between them the linker's options as pairs."""

    given: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    inputs: list[str | tuple[str, str]] = field(default_factory=list)

    def has(self, *names: str) -> bool:
        return any(self.given[name] for name in names)

    def last(self, name: str, otherwise: str = "") -> str:
        return self.given[name][-1] if self.given[name] else otherwise

    def each(self, *names: str) -> list[str]:
        """These options again, in words that the host's compiler takes."""
        return [word for name in names for value in self.given[name] for word in (f"-{name}", value)]

    def switches(self, *names: str) -> list[str]:
        return [f"-{name}" for name in names if self.has(name)]

    def read(self, words: Iterable[str], depth: int = 0) -> None:
        rest = iter(words)
        for word in rest:
            spelling, equals, value = word.partition("=")
            if word in _SWITCHES:
                self.given[_SWITCHES[word]].append(word)
            elif spelling in _VALUED:
                if (given := value if equals else next(rest, None)) is None:
                    raise SetupError(f"{word} needs a value")
                self._take(_VALUED[spelling], given, depth)
            elif joined := JOINED.fullmatch(word):
                self._take(joined[1], joined[2], depth)
            elif word.startswith("-Wl,"):
                self.inputs += (("-Xlinker", item) for item in word.split(",")[1:])
            elif word.startswith("-"):
                self.given["Xcompiler"].append(word)
            elif word:
                self.inputs.append(word)

    def _take(self, name: str, value: str, depth: int) -> None:
        for item in _items(name, value) if f"-{name}" in _LISTS else [value]:
            if name == "Xlinker":
                self.inputs.append(("-Xlinker", item))
            elif name != "optf":
                self.given[name].append(item)
            elif depth == DEEPEST_OPTIONS_FILE:
                raise SetupError(f"the options file {item} includes itself")
            else:
                self.read(words_of(os.fsdecode(Path(item).read_bytes())), depth + 1)
