"""What the benchmark finds for a row, and the lines that it prints on the way."""

import sys
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

OURS = "clublas"


class Measure(Enum):
    """Each has its key in the record, and its heading."""

    LATER = "seconds", "Later passes"
    FIRST = "first_pass", "First pass"
    WHOLE = "whole_process", "Whole process"
    START = "first_result", "To first result"
    WARMED_WHOLE = "warmed_whole_process", "Whole process, after clublas warm alone"
    EMPTY_LATER = "empty_caches_seconds", "Later passes, empty caches"
    EMPTY_FIRST = "empty_caches_first_pass", "First pass, empty caches"
    EMPTY_WHOLE = "empty_caches_whole_process", "Whole process, empty caches"
    EMPTY_START = "empty_caches_first_result", "To first result, empty caches"

    def __init__(self, key: str, heading: str) -> None:
        self.key, self.heading = key, heading

    @property
    def warm(self) -> "Measure":
        return Measure[self.name.removeprefix("EMPTY_")]

    @property
    def has_empty_caches(self) -> bool:
        return self.warm is not self


@dataclass
class Result:
    name: str
    precision: str
    details: dict[str, Any] = field(default_factory=dict)  # for the record
    times: dict[Measure, dict[str, float]] = field(default_factory=dict)  # seconds, by library
    errors: dict[str, float] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)  # those too that did not finish

    @property
    def seconds(self) -> dict[str, float]:
        return self.times.setdefault(Measure.LATER, {})

    def ratio(self, peer: str, measure: Measure = Measure.LATER) -> float | None:
        """How many times faster clublas is. A wrong answer on either side earns no ratio."""
        seconds = self.times.get(measure, {})
        is_sound = all(library in seconds and library not in self.wrong for library in (OURS, peer))
        return seconds[peer] / seconds[OURS] if is_sound else None

    def record(self) -> dict[str, Any]:
        checks = {"name": self.name, "precision": self.precision, "errors": self.errors, "wrong": self.wrong}
        return checks | self.details | {measure.key: seconds for measure, seconds in self.times.items()}


def skip(what: str, why: object) -> None:
    print(f"clublas: skipping {what}: {why}", file=sys.stderr, flush=True)


def progress(done: float, total: float, label: str) -> None:
    filled = round(24 * min(1, done / total))
    line = f"[{'#' * filled}{'.' * (24 - filled)}] {label}"
    print(f"\r{line:<78.78}\r" if sys.stderr.isatty() else f"{line}\n", end="", file=sys.stderr, flush=True)
