"""Prints the table of README.md. Every ratio is between medians of runs that took turns."""

import argparse
import pathlib
import statistics
import tempfile
from collections.abc import Callable
from typing import Optional

import readers
import workloads
from readers import Cost

SETTLE = 0.1


def show(measure: str, target: str, measured: str, met: Optional[bool]) -> None:
    print(f"| {measure} | {target} | {measured} | {'' if met is None else 'yes' if met else '**no**'} |", flush=True)


def at_least(measure: str, target: float, value: float, unit: str, detail: str = "") -> None:
    show(measure, f"{target:g}{unit}", f"{value:.3g}{unit}{f' ({detail})' if detail else ''}", value >= target)


def at_most(measure: str, target: float, value: float, unit: str) -> None:
    show(measure, f"{target:g}{unit}", f"{value:.3g}{unit}", value <= target)


def medians(runs: int, **contenders: Callable[[], Cost]) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, run in contenders.items():
            seconds[name].append(run().cpu)
    return {name: statistics.median(each) for name, each in seconds.items()}


def throughput(directory: pathlib.Path, runs: int, script: Optional[pathlib.Path]) -> None:
    whole = {kind: workloads.write(directory, kind) for kind in ("integer", "string", "bpftrace", "histogram")}
    integer, string = whole["integer"], whole["string"]
    hundredth = workloads.write(directory, "integer", 20)
    for chunks, targets in ((1, {"integer": 10, "string": 7}), (100, {"integer": 8, "string": 5})):
        cpu = medians(
            runs,
            **{kind: lambda each=each: readers.fifomux(each, chunks) for kind, each in whole.items()},
            mawk_integer=lambda: readers.mawk(integer, chunks),
            mawk_string=lambda: readers.mawk(string, chunks),
            cat_integer=lambda: readers.cat(integer),
            cat_string=lambda: readers.cat(string),
            spread=lambda: readers.fifomux(hundredth, chunks, 100),
            tcp=lambda: readers.fifomux(integer, chunks, 1, True),
        )
        at = f"{chunks} chunk{'s' * (chunks > 1)}"
        for kind, target in targets.items():
            own, awk, limit = (whole[kind].rows / cpu[who + kind] / 1e6 for who in ("", "mawk_", "cat_"))
            detail = f"{own:.1f}M rows per CPU-second; mawk {awk:.1f}M, cat {limit:.0f}M"
            at_least(f"{kind.capitalize()} keys, {at}", target, own / awk, " x mawk", detail)
        for kind, label in (("spread", "The same over 100 FIFOs"), ("tcp", "The same to a TCP sink")):
            at_least(f"{label}, {at}", 70, 100 * cpu["integer"] / cpu[kind], "%")
        for kind, label in (("histogram", "Histograms"), ("bpftrace", "bpftrace text")):
            rate = whole[kind].size / cpu[kind]
            detail = f"{rate / 1e6:.0f} MB per CPU-second"
            at_least(
                f"{label} against string rows, in bytes, {at}",
                50,
                100 * rate * cpu["string"] / string.size,
                "%",
                detail,
            )
        if script:
            cost = readers.ruby(script, integer, chunks)
            detail = f"the script: {integer.rows / cost.cpu / 1e6:.2f}M rows per CPU-second, {cost.memory:.0f} MB"
            show(
                f"Integer keys against the Ruby script, {at}", "", f"{cost.cpu / cpu['integer']:.0f} x ({detail})", None
            )


def size(directory: pathlib.Path, runs: int) -> None:
    few, many = (workloads.write(directory, "integer", blocks) for blocks in (200, 2000))
    cpu = medians(runs, few=lambda: readers.fifomux(few, 1), many=lambda: readers.fifomux(many, 1))
    small, large = (readers.fifomux(each, 1).memory for each in (few, many))
    at_most("Memory, one FIFO under that flood", 12, large, " MB")
    at_most("Ten times the rows: CPU", 12, cpu["many"] / cpu["few"], " x")
    at_most("Ten times the rows: memory", 12, large / small, " x")
    tenth, million = (
        readers.peak_memory(workloads.write_series(directory, count), "--max-series", "1000000")
        for count in (10**5, 10**6)
    )
    at_most("Memory, a million series", 256, million, " MB")
    at_most("Ten times the series: memory", 12, million / tenth, " x")


def many_fifos(seconds: float) -> None:
    thousand, ten_thousand = readers.ticking(1000, seconds), readers.ticking(10_000, seconds)
    for load, label, share, delay in ((thousand, "1,000", 2, 100), (ten_thousand, "10,000", 15, 300)):
        at_most(f"{label} FIFOs, a block a second each", share, 100 * load.share, "% of a core")
        at_most(f"{label} FIFOs, p99 delay beyond `settle`", delay, 1000 * (load.delay - SETTLE), " ms")
    at_most("Memory, 10,000 FIFOs", 100, ten_thousand.memory, " MB")
    at_most("Ten times the FIFOs: CPU", 12, ten_thousand.share / thousand.share, " x")
    at_most("Ten times the FIFOs: memory", 12, ten_thousand.memory / thousand.memory, " x")
    at_most("One FIFO, visible end to sink, p99", 2, 1000 * readers.ticking(1, seconds, 0.01, b"\n").delay, " ms")
    at_most("1,000 silent FIFOs", 0.3, 100 * readers.silent(1000, seconds), "% of a core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ruby", type=pathlib.Path, metavar="SCRIPT", help="measure dtrace2wf.rb too")
    parser.add_argument("--runs", type=int, default=7, help="for each median")
    parser.add_argument("--seconds", type=int, default=10, help="for each measure of a steady load")
    parser.add_argument("--only", choices=("throughput", "size", "fifos"))
    options = parser.parse_args()

    print("| Measure | Target | Measured | Met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        if options.only in (None, "throughput"):
            throughput(pathlib.Path(directory), options.runs, options.ruby)
        if options.only in (None, "size"):
            size(pathlib.Path(directory), options.runs)
    if options.only in (None, "fifos"):
        many_fifos(options.seconds)


if __name__ == "__main__":
    main()
