"""Takes the measurements of README.md. Every ratio of throughputs is the median over runs that took turns."""

import argparse
import concurrent.futures
import contextlib
import dataclasses
import functools
import pathlib
import random
import shlex
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Optional

import posting
import readers
import report
import stall
import workloads
import zones
from layouts import LAYOUTS, Layout
from readers import Cost
from report import at_least, at_most, no_worse, show
from workloads import Workload

SETTLE = 0.1
LAYOUT_CHUNKS = (1, 10)
FLOOD_BLOCKS = 2000
SERIES_WINDOWS = 5


@dataclasses.dataclass(frozen=True)
class Settings:
    directory: pathlib.Path
    keep: bool
    seed: int
    layouts: list[Layout]
    zone_kinds: list[str]
    blocks: int
    runs: int
    seconds: int
    baseline: Optional[pathlib.Path]  # another build's fifomux
    ruby: Optional[pathlib.Path]

    def rows(self, layout: str, blocks: int) -> Workload:
        return workloads.write_rows(self.directory, self.seed, LAYOUTS[layout], blocks)


@contextlib.contextmanager
def using(settings: Settings, *files: Workload) -> Iterator[None]:
    """Says how to read the files that are to be kept, and removes the others afterwards."""
    if settings.keep:
        for each in files:
            print(shlex.join(["fifomux", *each.options, str(each.path)]), file=sys.stderr)
    yield
    if not settings.keep:
        for each in files:
            each.path.unlink()


def in_turns(runs: int, **contenders: Callable[[], Cost]) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, run in contenders.items():
            seconds[name].append(run().cpu)
    return seconds


def times(cpu: dict[str, list[float]], slower: str, faster: str) -> float:
    """The median ratio between runs of one turn, since the speed of a shared machine drifts."""
    return statistics.median(a / b for a, b in zip(cpu[slower], cpu[faster]))


def in_words(chunks: int) -> str:
    return f"{chunks} chunk{'s' * (chunks > 1)}"


def against_mawk(layout: Layout, workload: Workload, chunks: int, runs: int) -> None:
    cpu = in_turns(
        runs,
        own=lambda: readers.fifomux(workload, chunks),
        mawk=lambda: readers.mawk(workload, layout.awk.program, chunks),
        cat=lambda: readers.cat(workload),
    )
    own, awk, limit = (workload.rows / statistics.median(cpu[reader]) / 1e6 for reader in ("own", "mawk", "cat"))
    detail = f"{own:.1f}M rows per CPU-second; mawk {awk:.1f}M, cat {limit:.0f}M"
    at_least(f"{layout.title}, {in_words(chunks)}", layout.target, times(cpu, "mawk", "own"), " x mawk", detail)


def against(measure: str, workload: Workload, chunks: int, other: Callable[[], Cost], settings: Settings) -> None:
    cpu = in_turns(settings.runs, own=lambda: readers.fifomux(workload, chunks), other=other)
    ratio = round(times(cpu, "own", "other"), 2)
    show(measure, "no more CPU", f"{ratio:.2f} x", ratio <= 1)


def layouts(settings: Settings) -> None:
    for layout in settings.layouts:
        workload = settings.rows(layout.name, settings.blocks)
        with using(settings, workload):
            for chunks in LAYOUT_CHUNKS:
                against_mawk(layout, workload, chunks, settings.runs)
                if settings.baseline:
                    other = functools.partial(readers.fifomux, workload, chunks, program=settings.baseline)
                    title = f"{layout.title}, {in_words(chunks)}, against the baseline"
                    against(title, workload, chunks, other, settings)


def declared(settings: Settings) -> None:
    supposed, marked = settings.rows("cumulative", settings.blocks), settings.rows("declared", settings.blocks)
    with using(settings, supposed, marked):
        for chunks in LAYOUT_CHUNKS:
            other = functools.partial(readers.fifomux, supposed, chunks)
            title = f"Totals under `--every`, {in_words(chunks)}, against `--cumulative`"
            against(title, marked, chunks, other, settings)


def with_history(settings: Settings) -> None:
    for layout in settings.layouts:
        workload = settings.rows(layout.name, settings.blocks)
        with using(settings, workload):
            for chunks in LAYOUT_CHUNKS:
                run = functools.partial(readers.fifomux, workload, chunks)
                cpu = in_turns(3 * settings.runs, off=run, on=functools.partial(run, history=True))
                at_most(f"{layout.title}, {in_words(chunks)}, with history", 110, 100 * times(cpu, "on", "off"), "%")


def throughput(settings: Settings) -> None:
    integer, string = settings.rows("integer", FLOOD_BLOCKS), settings.rows("string", FLOOD_BLOCKS)
    hundredth = settings.rows("integer", FLOOD_BLOCKS // 100)
    histogram = workloads.write_histograms(settings.directory, settings.seed, FLOOD_BLOCKS)
    with using(settings, integer, string, hundredth, histogram):
        for chunks in (1, 100):
            cpu = in_turns(
                settings.runs,
                integer=lambda: readers.fifomux(integer, chunks),
                spread=lambda: readers.fifomux(hundredth, chunks, count=100),
                tcp=lambda: readers.fifomux(integer, chunks, tcp=True),
                string=lambda: readers.fifomux(string, chunks),
                histogram=lambda: readers.fifomux(histogram, chunks),
            )
            at = in_words(chunks)
            for kind, label in (("spread", "over 100 FIFOs, against one"), ("tcp", "to a TCP sink, against a file")):
                at_least(f"Integer keys {label}, {at}", 70, 100 * times(cpu, "integer", kind), "%")
            rate = histogram.size / statistics.median(cpu["histogram"])
            share = 100 * times(cpu, "string", "histogram") * histogram.size / string.size
            detail = f"{rate / 1e6:.0f} MB per CPU-second"
            at_least(f"Histograms against string rows, in bytes, {at}", 50, share, "%", detail)
            if settings.ruby:
                cost = readers.ruby(settings.ruby, integer, chunks)
                detail = f"the script: {integer.rows / cost.cpu / 1e6:.2f}M rows per CPU-second, {cost.memory:.0f} MB"
                measured = f"{cost.cpu / statistics.median(cpu['integer']):.0f} x ({detail})"
                show(f"Integer keys against the Ruby script, {at}", "", measured, None)


def size_of_flood(settings: Settings) -> None:
    few, many = settings.rows("integer", FLOOD_BLOCKS // 10), settings.rows("integer", FLOOD_BLOCKS)
    with using(settings, few, many):
        cpu = in_turns(settings.runs, few=lambda: readers.fifomux(few, 1), many=lambda: readers.fifomux(many, 1))
        small, large = (readers.fifomux(each, 1).memory for each in (few, many))
        measure = "Memory, one FIFO under a flood"
        at_most(measure, 12, large, " MB")
        if settings.baseline:
            no_worse(measure, large, readers.fifomux(many, 1, program=settings.baseline).memory, " MB")
        at_most("Ten times the rows: CPU", 12, times(cpu, "many", "few"), " x")
        at_most("Ten times the rows: memory", 12, large / small, " x")


def size_of_series(settings: Settings) -> None:
    tenth, million = (workloads.write_series(settings.directory, count) for count in (10**5, 10**6))
    with using(settings, tenth, million):
        programs = [readers.FIFOMUX, *([settings.baseline] if settings.baseline else [])]
        turns = [[readers.peak_memories(million, SERIES_WINDOWS, each) for each in programs] for _ in range(3)]
        # The peak includes what was queued for stdout at that moment, which varies from run to run.
        peaks, *others = ([statistics.median(window) for window in zip(*runs)] for runs in zip(*turns))
        for window, label in ((0, "one window"), (-1, f"{SERIES_WINDOWS} windows")):
            measure = f"Memory, a million series, after {label}"
            at_most(measure, 256, peaks[window], " MB")
            for other in others:
                no_worse(measure, peaks[window], other[window], " MB")
        at_most("Ten times the series: memory", 12, peaks[0] / readers.peak_memories(tenth, 1)[0], " x")


def size(settings: Settings) -> None:
    size_of_flood(settings)
    size_of_series(settings)


def side_by_side(count: int, seconds: int, baseline: pathlib.Path) -> list[tuple[readers.Load, readers.Load]]:
    """Both builds at once, a few times, since these small loads differ by a fifth from one minute to the next."""
    with concurrent.futures.ProcessPoolExecutor(2) as pool:
        turns = []
        for _ in range(3):
            own = pool.submit(readers.ticking, count, seconds)
            other = pool.submit(readers.ticking, count, seconds, program=baseline)
            turns.append((own.result(), other.result()))
        return turns


def steady_load(settings: Settings, count: int, share: float, delay: float, memory: float = 0) -> readers.Load:
    """The targets are in percent of a core, in milliseconds and, if there is one, in MB."""
    load = readers.ticking(count, settings.seconds)
    measure = f"{count:,} FIFOs, a block a second each"
    at_most(measure, share, 100 * load.share, "% of a core")
    at_most(f"{count:,} FIFOs, p99 delay beyond `settle`", delay, 1000 * (load.delay - SETTLE), " ms")
    if memory:
        at_most(f"Memory, {count:,} FIFOs", memory, load.memory, " MB")
    if settings.baseline:
        turns = side_by_side(count, settings.seconds, settings.baseline)
        own, other = sorted(turns, key=lambda turn: turn[0].share / turn[1].share)[len(turns) // 2]
        no_worse(measure, 100 * own.share, 100 * other.share, "% of a core")
        no_worse(f"Memory, {count:,} FIFOs", own.memory, other.memory, " MB")
    return load


def many_fifos(settings: Settings) -> None:
    thousand = steady_load(settings, 1000, share=2, delay=100)
    ten_thousand = steady_load(settings, 10_000, share=15, delay=300, memory=100)
    at_most("Ten times the FIFOs: CPU", 12, ten_thousand.share / thousand.share, " x")
    at_most("Ten times the FIFOs: memory", 12, ten_thousand.memory / thousand.memory, " x")
    delay = readers.ticking(1, settings.seconds, 0.01, b"\n").delay
    at_most("One FIFO, visible end to sink, p99", 2, 1000 * delay, " ms")
    at_most("1,000 silent FIFOs", 0.3, 100 * readers.silent(1000, settings.seconds), "% of a core")


def large_windows(settings: Settings) -> None:
    workload = workloads.write_large_window(settings.directory, settings.seed, 100_000)
    with using(settings, workload):
        result = stall.measure(workload)
    measure = "Windows of 100,000 series into three sinks"
    at_most(f"{measure}: longest wait in their FIFO", 50, 1000 * result.own, " ms")
    at_most(f"{measure}: longest wait in a neighbour", 50, 1000 * result.neighbour, " ms")
    missing = ", ".join(f"{sink} {count:,}" for sink, count in result.missing.items() if count)
    show(f"{measure}: points missing", "none", missing or "none", not missing)
    show("Longest wait in a FIFO while those series are scraped", "", f"{1000 * result.scraping:.0f} ms", None)


def hostile_zones(settings: Settings) -> None:
    missing = []
    for name, busy, idle in zones.against_idle(settings.zone_kinds, settings.seed):
        measure = f"Zone `{name}`: the host's longest wait, beyond {1000 * idle.longest:.0f} ms beside an idle zone"
        at_most(measure, 50, 1000 * max(0, busy.longest - idle.longest), " ms")
        missing += [f"{label} {wait.missing:,}" for label, wait in ((name, busy), ("idle", idle)) if wait.missing]
    show("Beside those zones: the host's rows missing", "none", ", ".join(missing) or "none", not missing)


def http_sinks(settings: Settings) -> None:
    for title, workload in workloads.write_posted(settings.directory, settings.seed, LAYOUTS["string"]).items():
        with using(settings, workload):
            cpu = in_turns(
                settings.runs,
                wavefront=lambda: posting.post(workload, "wavefront+http"),
                prometheus=lambda: posting.post(workload, "prometheus+http"),
                otlp=lambda: posting.post(workload, "otlp+http"),
            )
        for sink in ("prometheus", "otlp"):
            detail = f"{workload.rows / statistics.median(cpu[sink]) / 1e6:.2f}M entries per CPU-second"
            at_least(
                f"`{sink}+http` against `wavefront+http`, {title}", 50, 100 * times(cpu, "wavefront", sink), "%", detail
            )


MEASURES = {
    "layouts": layouts,
    "declared": declared,
    "history": with_history,
    "throughput": throughput,
    "http": http_sinks,
    "size": size,
    "fifos": many_fifos,
    "stall": large_windows,
    "zones": hostile_zones,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", choices=MEASURES, action="append", help="take only these measures; repeatable")
    add("--layout", choices=LAYOUTS, action="append", metavar="NAME", help="measure only these: %(choices)s")
    add("--zone", choices=zones.KINDS, action="append", metavar="KIND", help="measure only these zones: %(choices)s")
    add("--blocks", type=int, default=2000, metavar="N", help="of each layout; a multiple of 10 (%(default)s)")
    add("--runs", type=int, default=5, metavar="N", help="for each median (%(default)s)")
    add("--seconds", type=int, default=10, metavar="N", help="for each measure of a steady load (%(default)s)")
    add("--seed", type=int, default=random.randrange(10**6), help="of the keys, widths and values (a fresh one)")
    add("--keep", type=pathlib.Path, metavar="DIR", help="leave the workloads here, and print each one's options")
    add("--baseline", type=pathlib.Path, metavar="DIR", help="compare layouts, memory and many FIFOs with this build")
    add("--ruby", type=pathlib.Path, metavar="SCRIPT", help="measure dtrace2wf.rb too")
    options = parser.parse_args()
    if options.blocks <= 0 or options.blocks % max(LAYOUT_CHUNKS):
        parser.error("--blocks must be a positive multiple of 10, so that every window is whole")
    if options.runs <= 0 or options.seconds <= 0:
        parser.error("--runs and --seconds must be positive")
    if options.baseline and not (options.baseline / "fifomux").is_file():
        parser.error(f"there is no fifomux in {options.baseline}")
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(
            directory=options.keep or pathlib.Path(scratch),
            keep=bool(options.keep),
            seed=options.seed,
            layouts=[LAYOUTS[name] for name in options.layout or LAYOUTS],
            zone_kinds=options.zone or list(zones.KINDS),
            blocks=options.blocks,
            runs=options.runs,
            seconds=options.seconds,
            baseline=options.baseline and options.baseline / "fifomux",
            ruby=options.ruby,
        )
        settings.directory.mkdir(parents=True, exist_ok=True)
        print(f"With `--seed {settings.seed}`:\n")
        report.heading()
        implied = [name for name, chosen in (("layouts", options.layout), ("zones", options.zone)) if chosen]
        for name in options.only or implied or MEASURES:
            MEASURES[name](settings)


if __name__ == "__main__":
    main()
