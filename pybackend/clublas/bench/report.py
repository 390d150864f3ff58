"""The benchmark's tables, their summaries, and a progress bar."""

import statistics
import sys
from collections.abc import Iterator, Sequence

from clublas.bench import algorithms
from clublas.bench.changing_calls import BARE
from clublas.bench.contestants import OURS as OURS
from clublas.bench.measure import Result

AnyResult = Result | algorithms.Result


def progress(done: float, total: float, label: str) -> None:
    filled = round(24 * min(1, done / total))
    line = f"[{'#' * filled}{'.' * (24 - filled)}] {label}"
    print(f"\r{line:<78.78}\r" if sys.stderr.isatty() else f"{line}\n", end="", file=sys.stderr, flush=True)


def ceiling_of(result: Result, ceilings: dict[str, float]) -> float:
    return ceilings[f"flop {result.precision}" if result.unit == "flop" else result.unit]


def ratio(result: AnyResult, peer: str) -> float | None:
    """How many times faster clublas is. A wrong answer on either side earns no ratio."""
    is_sound = all(library in result.seconds and library not in result.wrong for library in (OURS, peer))
    return result.seconds[peer] / result.seconds[OURS] if is_sound else None


def _versus(result: AnyResult, peer: str) -> str:
    return f"{r:.2f}x" if (r := ratio(result, peer)) else "wrong" if peer in result.wrong else "-"


def _error(result: AnyResult) -> str:
    return f"{'WRONG ' * (OURS in result.wrong)}{result.errors[OURS]:.0e}" if OURS in result.errors else "FAILED"


def _duration(seconds: float | None) -> str:
    return (
        "-"
        if seconds is None
        else f"{seconds * 1e6:.{1 + (seconds < 1e-5)}f} us"
        if seconds < 1e-3
        else f"{seconds * 1e3:.{1 + (seconds < 1e-2)}f} ms"
    )


def _markdown(rows: list[list[str]]) -> Iterator[str]:
    """Reads well in a terminal too. The first row is the heading, and the first column has the names."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in widths)]
    for name, *cells in (rows[0], rule, *rows[1:]):
        yield f"| {' | '.join([name.ljust(first), *map(str.rjust, cells, widths)])} |"


def table(results: list[Result], peers: list[str], ceilings: dict[str, float]) -> Iterator[str]:
    rows = [["Row", OURS, "of ceiling", "error", *(f"vs {peer}" for peer in peers)]]
    for result in results:
        rate = result.work / result.seconds[OURS]
        speed = f"{rate / 1e9:.{1 if rate < 1e11 else 0}f} {'GFLOP/s' if result.unit == 'flop' else 'GB/s'}"
        figure = _duration(result.seconds[OURS]) if result.work < 1e5 else speed
        share = f"{rate / ceiling_of(result, ceilings):.0%}"
        rows.append([result.name, figure, share, _error(result), *(_versus(result, peer) for peer in peers)])
    return _markdown(rows)


def headline(results: Sequence[AnyResult], peer: str, opening: str = "Against") -> Iterator[str]:
    """Every row that the peer has is accounted for. A loss is a ratio that shows as under 1.00."""
    ratios = {result.name: r for result in results if (r := ratio(result, peer))}
    if not ratios:
        return
    losses = [f"{name} {r:.2f}x" for name, r in sorted(ratios.items(), key=lambda row: row[1]) if round(r, 2) < 1]
    line = (
        f"{opening} {peer}: geometric mean {statistics.geometric_mean(ratios.values()):.2f}x, "
        f"median {statistics.median(ratios.values()):.2f}x; clublas loses {len(losses)} of {len(ratios)} rows"
    )
    yield f"{line}: {'; '.join(losses)}" if losses else line
    for library in (OURS, peer):
        if names := [result.name for result in results if library in result.wrong]:
            yield f"  Not in those figures, since {library} failed them: {'; '.join(names)}"


def summary(results: list[Result], peers: list[str]) -> Iterator[str]:
    for peer in peers:
        yield from headline([result for result in results if result.in_suite], peer)
        yield from headline([result for result in results if not result.in_suite], peer, "In the further rows, against")


def small_calls(seconds: dict[str, float]) -> Iterator[str]:
    rows = [["Small calls from C, every argument new", "time", "bare launches a call"]]
    for name, time in seconds.items():
        label = "A bare OpenCL launch" if name == BARE else f"s{name}"
        rows.append([label, _duration(time), f"{time / seconds[BARE]:.2f}"])
    return _markdown(rows)


def algorithm_tables(results: list[algorithms.Result], heading: str = "Algorithm") -> Iterator[str]:
    """The whole algorithms with their headline, then the loops over one routine."""
    peers = sorted({library for result in results for library in (*result.seconds, *result.wrong)} - {OURS})
    for title, is_whole in ((heading, True), ("Per call, from Fortran", False)):
        rows = [[title, *(cell for name in (OURS, *peers) for cell in (name, "first pass")), "error"]]
        rows[0] += [f"vs {peer}" for peer in peers]
        chosen = [result for result in results if result.is_whole == is_whole]
        for result in chosen:
            times = [times.get(name) for name in (OURS, *peers) for times in (result.seconds, result.first_pass)]
            rows.append([result.name, *map(_duration, times), _error(result), *(_versus(result, p) for p in peers)])
        headlines = [line for peer in peers if is_whole for line in headline(chosen, peer)]
        for block in (list(_markdown(rows)), headlines) if chosen else ():
            yield from [*block, ""] if block else ()
