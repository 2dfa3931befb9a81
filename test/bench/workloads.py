"""Writes what the benchmark feeds to its readers. One seed gives the same files, whichever of them are asked for."""

import dataclasses
import itertools
import pathlib
import random
import time
from collections.abc import Iterable, Iterator

import keys
from layouts import Layout

ROWS_PER_BLOCK = 1000
VARIANTS = 50  # blocks repeat after this many, which no branch predictor remembers

Block = tuple[str, int]  # its text, and the total of its values


@dataclasses.dataclass(frozen=True)
class Workload:
    path: pathlib.Path
    rows: int
    total: int  # of all values, to check each reader's output by
    sent: int  # of what fifomux makes of them, which for running totals is their growth
    options: tuple[str, ...] = ()  # that fifomux needs for it
    map_name: str = ""
    block_rows: int = ROWS_PER_BLOCK

    @property
    def size(self) -> int:
        return self.path.stat().st_size


class Printer:
    """Prints blocks in one layout, with the keys, the widths and the map's name that it has drawn."""

    def __init__(self, layout: Layout, rng: random.Random) -> None:
        self.text = layout.text
        self.keys = layout.draw_keys(rng, layout.block_rows or ROWS_PER_BLOCK)
        self.map_name = keys.map_name(rng)
        self.fields = {
            "map": self.map_name,
            "first_width": max(len(key[0]) for key in self.keys) + rng.randint(1, 12),
            "last_width": max(len(key[-1]) for key in self.keys) + rng.randint(1, 12),
            "value_width": rng.randint(7, 14),
        }

    def block(self, values: list[int]) -> Block:
        """Sorted by value, as the tracers do, so that the keys come in a new order every time."""
        text, fields = self.text, self.fields
        values = values[: len(self.keys)]
        pairs = sorted(zip(values, self.keys))
        rows = (text.row.format(*key, value=value, half=value / 2, **fields) for value, key in pairs)
        opening = text.opening.format(*text.headings, **fields)
        return opening + text.between.join(rows) + text.closing.format(**fields), sum(values)


def counts(rng: random.Random) -> list[int]:
    return [int(10 ** rng.uniform(0, 6)) for _ in range(ROWS_PER_BLOCK)]


def running_totals(rng: random.Random) -> Iterator[list[int]]:
    """Each key grows unevenly, around a pace of its own."""
    paces = totals = counts(rng)
    while True:
        yield totals
        totals = [total + int(2 * pace * rng.random() + 0.5) for total, pace in zip(totals, paces)]


def histogram_block(rng: random.Random, names: list[keys.Key]) -> Block:
    """20 buckets for each key."""
    header = f"{'value':>16} {'------------- Distribution -------------':>41} {'count':<9}\n"
    text, total = "\n", 0
    for (name,) in names:
        buckets = [0, *(rng.randint(1, 9999) for _ in range(18)), 0]
        text += f"  {name:<50}\n{header}"
        text += "".join(f"{64 << at:16} |{'@' * (n // 2000):<40} {n:<9}\n" for at, n in enumerate(buckets)) + "\n"
        total += sum(buckets)
    return text, total


def save(path: pathlib.Path, blocks: Iterable[Block], count: int) -> list[int]:
    """Writes the first `count` blocks, and gives the total of each."""
    totals = []
    with path.open("w") as file:
        for text, total in itertools.islice(blocks, count):
            file.write(text)
            totals.append(total)
    return totals


def write_rows(directory: pathlib.Path, seed: int, layout: Layout, count: int) -> Workload:
    rng = random.Random(f"{seed} {layout.name}")
    printer = Printer(layout, rng)
    blocks: Iterable[Block]
    if layout.cumulative:
        blocks = map(printer.block, running_totals(rng))
    else:
        blocks = itertools.cycle(printer.block(counts(rng)) for _ in range(VARIANTS))
    path = directory / f"{layout.name}-{count}.txt"
    count *= ROWS_PER_BLOCK // len(printer.keys)
    idle = [printer.block([0] * ROWS_PER_BLOCK)] * layout.idle_blocks
    totals = save(path, itertools.chain(idle, blocks), count)
    rows = count * len(printer.keys)
    total = sum(totals) * layout.sends[0] + rows * layout.sends[1]
    sent = totals[-1] - totals[0] if layout.cumulative else total
    return Workload(path, rows, total, sent, layout.options, printer.map_name, len(printer.keys))


def write_histograms(directory: pathlib.Path, seed: int, count: int) -> Workload:
    rng = random.Random(f"{seed} histogram")
    names = keys.words(rng, 50)
    path = directory / f"histogram-{count}.txt"
    total = sum(save(path, itertools.cycle(histogram_block(rng, names) for _ in range(VARIANTS)), count))
    return Workload(path, count * ROWS_PER_BLOCK, total, total)


def write_timed(path: pathlib.Path, texts: Iterable[str], count: int, rows: int, *options: str) -> Workload:
    """Blocks of that many rows or histograms, each under the time of another second."""
    times = (time.strftime("%Y-%m-%d %H:%M:%S UTC\n", time.gmtime(1772529300 + tick)) for tick in itertools.count())
    save(path, ((line + text, 0) for line, text in zip(times, texts)), count)
    return Workload(path, count * rows, 0, 0, options)


def write_posted(directory: pathlib.Path, seed: int, layout: Layout) -> dict[str, Workload]:
    rng = random.Random(f"{seed} posted")
    printer = Printer(layout, rng)
    rows = itertools.cycle(printer.block(counts(rng))[0] for _ in range(VARIANTS))
    fresh = ("\n" + "".join(f"w{tick}-{key} 1\n" for key in range(ROWS_PER_BLOCK)) for tick in itertools.count())
    names = keys.words(rng, 50)
    histograms = itertools.cycle(histogram_block(rng, names)[0] for _ in range(VARIANTS))
    tags = ("--columns", "tag:process,value", "--tag", "datacenter=lhr", "--stat", "sum,mean,max")
    return {
        "sums": write_timed(directory / "sums.txt", rows, 1000, ROWS_PER_BLOCK),
        "tags and three statistics": write_timed(directory / "tags.txt", rows, 300, ROWS_PER_BLOCK, *tags),
        "keys that are all new": write_timed(directory / "fresh.txt", fresh, 200, ROWS_PER_BLOCK),
        "histograms": write_timed(directory / "histograms.txt", histograms, 400, len(names)),
    }


def write_series(directory: pathlib.Path, count: int) -> Workload:
    """One block with that many keys."""
    path = directory / f"series-{count}.txt"
    path.write_text("\n" + "".join(f" {key:8} {1:16}\n" for key in range(count)) + "\n")
    return Workload(path, count, count, count, ("--max-series", "1000000"))


def write_large_window(directory: pathlib.Path, seed: int, count: int) -> Workload:
    """One block with that many pairs of tags, each of which gives five statistics."""
    rng = random.Random(f"{seed} window")
    pairs = keys.pairs(rng, count, keys.words(rng, 2000), keys.words(rng, 500))
    values = sorted(rng.randint(1, 9999) for _ in pairs)
    path = directory / f"window-{count}.txt"
    path.write_text("\n" + "".join(f"{a:<22} {b:<22} {value:8}\n" for (a, b), value in zip(pairs, values)) + "\n")
    options = ("--columns", "tag:a,tag:b,value", "--stat", "sum,mean,min,max,p90")
    return Workload(path, count, sum(values), sum(values), options)
