"""The benchmark's tables, and their summaries."""

import statistics
from collections.abc import Iterator, Sequence

from clublas.bench.results import OURS, Measure, Result


def _durations(*seconds: float | None) -> str:
    """In one unit."""
    least = min((one for one in seconds if one is not None), default=1)
    scale, unit = (1e6, "us") if least < 1e-3 else (1e3, "ms") if least < 10 else (1, "s")
    values = (None if one is None else one * scale for one in seconds)
    return " / ".join("-" if v is None else f"{v:.0f}" if v >= 100 else f"{v:.3g}" for v in values) + f" {unit}"


def _versus(result: Result, peer: str, measure: Measure = Measure.LATER) -> str:
    return f"{r:.2f}x" if (r := result.ratio(peer, measure)) else "wrong" if peer in result.wrong else "-"


def _error(result: Result) -> str:
    if OURS not in result.errors:
        return "FAILED"
    return f"WRONG {result.errors[OURS]:.0e}" if OURS in result.wrong else f"{result.errors[OURS]:.0e}"


def _markdown(rows: list[list[str]]) -> Iterator[str]:
    """Reads well in a terminal too. The first row is the heading, and the first column has the names."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in widths)]
    for name, *cells in (rows[0], rule, *rows[1:]):
        yield f"| {' | '.join([name.ljust(first), *map(str.rjust, cells, widths)])} |"
    yield ""


def _peers(results: list[Result]) -> list[str]:
    named = (name for result in results for names in (*result.times.values(), result.wrong) for name in names)
    return [name for name in dict.fromkeys(named) if name != OURS]


def headline(results: list[Result], peer: str, opening: str, measure: Measure = Measure.LATER) -> Iterator[str]:
    """Every row that the peer has is accounted for. A loss is a ratio that shows as under 1.00."""
    ratios = {result.name: r for result in results if (r := result.ratio(peer, measure))}
    if not ratios:
        return
    losses = [f"{name} {r:.2f}x" for name, r in sorted(ratios.items(), key=lambda row: row[1]) if round(r, 2) < 1]
    line = (
        f"{opening}, against {peer}: geometric mean {statistics.geometric_mean(ratios.values()):.2f}x, "
        f"median {statistics.median(ratios.values()):.2f}x; clublas loses {len(losses)} of {len(ratios)} rows"
    )
    yield f"{line}: {'; '.join(losses)}" if losses else line
    for library in (OURS, peer):
        if names := [result.name for result in results if library in result.wrong]:
            yield f"  Not in those figures, since {library} failed them: {'; '.join(names)}"


def times(results: list[Result], measures: Sequence[Measure]) -> Iterator[str]:
    """A table for each peer, with a column and a headline for each measure. The rows with no peer come last."""
    headings = {measure: measure.heading if measures[1:] else "Time" for measure in measures}
    groups = {peer: [result for result in results if peer in _peers([result])] for peer in _peers(results)}
    for peer, group in (groups | {"": [result for result in results if not _peers([result])]}).items():
        libraries = [OURS, peer] if peer else [OURS]
        rows = [[" / ".join(libraries), *headings.values(), "Error"]]
        for result in group:
            cells = [_durations(*map(result.times.get(measure, {}).get, libraries)) for measure in measures]
            if peer:
                cells = [f"{cell}, {_versus(result, peer, m):>5}" for cell, m in zip(cells, measures, strict=True)]
            rows.append([result.name, *cells, _error(result)])
        if group:
            yield from _markdown(rows)
        if lines := [line for m in measures if group[1:] for line in headline(group, peer, headings[m], m)]:
            yield from (*lines, "")


def memory(results: list[Result]) -> Iterator[str]:
    rows = [[OURS, "Resident after a tenth", "At the end", "Reached Python", "Error"]]
    for result in results:
        found = result.details
        sizes = [found.get(f"resident_bytes_{when}") for when in ("first", "last")]
        counts = f"{found['reached_python']} of {found['counted_calls']}" if "counted_calls" in found else "-"
        rows.append([result.name, *(f"{s / 2**20:.1f} MiB" if s else "-" for s in sizes), counts, _error(result)])
    return _markdown(rows)


def rates(results: list[Result], ceilings: dict[str, float]) -> Iterator[str]:
    """The single routines."""
    peers = _peers(results)
    rows = [["Row", OURS, "of ceiling", "error", *(f"vs {peer}" for peer in peers)]]
    for result in results:
        rate, unit = result.details["work"] / result.seconds[OURS], result.details["unit"]
        speed = f"{rate / 1e9:.{1 if rate < 1e11 else 0}f} {'GFLOP/s' if unit == 'flop' else 'GB/s'}"
        share = rate / ceilings[f"flop {result.precision}" if unit == "flop" else unit]
        rows.append([result.name, speed, f"{share:.0%}", _error(result), *(_versus(result, peer) for peer in peers)])
    yield from _markdown(rows)
    for peer in peers:
        yield from headline([result for result in results if result.details["in_suite"]], peer, "The suite")
        yield from headline([result for result in results if not result.details["in_suite"]], peer, "The further rows")
    yield "Ceilings, in 10^9 per second: " + ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in ceilings.items())
