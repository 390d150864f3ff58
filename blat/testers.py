"""Runs one tester on its stock input, and judges it by what the reference BLAS makes it print."""

import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

FORTRAN_TESTERS = tuple(f"{letter}blat{level}" for level in "123" for letter in "sdcz")
CBLAS_TESTERS = tuple(f"{letter}cblat{level}" for level in "123" for letter in "sdcz")
TIME_LIMIT = 3600


def installed_folder() -> Path:
    """Where libblas-test puts the testers, beside libblas3's reference library."""
    for tester in Path("/usr/lib").glob("*/blas/xblat1d"):
        return tester.parent
    raise FileNotFoundError("netlib's testers are not installed; install libblas-test and libblas3")


@dataclass(frozen=True)
class Output:
    status: int
    report: str  # stdout and the summary file
    stderr: str
    seconds: float

    @property
    def passes(self) -> Counter[str]:
        """Level 1 names the routine on the line before its verdict, so the two are joined."""
        joined = re.sub(r"\n +(?=-+ PASS)", " ", self.report)
        joined = re.sub(r"GEMMT\b", "GEMMTR", joined)  # LAPACK 3.12.1's testers print six letters of a name
        return Counter(" ".join(line.split()) for line in joined.splitlines() if re.search(r"- PASS -|PASSED", line))

    def calls(self, place: str) -> dict[str, int]:
        """Per routine, from the table that CLUBLAS_PROFILE=1 prints."""
        return {name: int(calls) for name, calls in re.findall(rf"^clublas: (\w+) +(\d+) {place} ", self.stderr, re.M)}

    @property
    def device_calls(self) -> dict[str, int]:
        return self.calls("device")


@dataclass(frozen=True)
class Verdict:
    output: Output
    expected: Counter[str]

    @property
    def problems(self) -> list[str]:
        """Empty for a pass. A tester that fails still exits with status 0."""
        output = self.output
        found = [line.strip() for line in output.report.splitlines() if re.search(r"FAIL|FATAL|SUSPECT|\*{5}", line)]
        found += [f"missing: {line}" for line in self.expected - output.passes]
        if output.status:
            found.insert(0, f"exit status {output.status}: {output.stderr.strip()[:600]}")
        return found if self.expected else ["the reference BLAS gave no pass line", *found]


@dataclass(frozen=True)
class Tester:
    name: str  # dblat3, or dcblat3 for CBLAS
    folder: Path

    @property
    def program(self) -> Path:
        return self.folder / (f"x{self.name}" if self.name in CBLAS_TESTERS else f"xblat{self.name[-1]}{self.name[0]}")

    @property
    def input(self) -> str:
        letter, level = self.name[0], self.name[-1]
        file = f"{letter}in{level}" if self.name in CBLAS_TESTERS else f"{self.name}.in"
        return "" if level == "1" else (self.folder / file).read_text()

    def run(
        self, blas: Path | None = None, launcher: Sequence[str] = (), variables: Mapping[str, str] | None = None
    ) -> Output:
        """With the libblas.so.3 in the folder `blas` (default: the reference), behind the command `launcher`."""
        search = os.pathsep.join(filter(None, (str(blas or self.folder), os.environ.get("LD_LIBRARY_PATH"))))
        environment = {**os.environ, "LD_LIBRARY_PATH": search, **(variables or {})}
        with tempfile.TemporaryDirectory() as scratch:
            start = time.monotonic()
            done = subprocess.run(
                [*launcher, str(self.program)],
                input=self.input,
                cwd=scratch,
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TIME_LIMIT,
            )
            summaries = "".join(path.read_text() for path in Path(scratch).glob("*.out"))
        return Output(done.returncode, done.stdout + summaries, done.stderr, time.monotonic() - start)

    def judge(self, output: Output) -> Verdict:
        return Verdict(output, self.run().passes)
