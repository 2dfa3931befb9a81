"""What the benchmark feeds to its readers."""

import dataclasses
import pathlib
import random
from collections.abc import Callable, Iterator

ROWS_PER_BLOCK = 1000
VARIANTS = 50  # blocks repeat after this many, which no branch predictor remembers


@dataclasses.dataclass(frozen=True)
class Workload:
    path: pathlib.Path
    rows: int
    total: int  # of all values, to check each reader's output by

    @property
    def size(self) -> int:
        return self.path.stat().st_size


def names(count: int) -> list[str]:
    """Like process and system call names: 3 to 15 letters."""
    rng = random.Random(1)
    found: set[str] = set()
    while len(found) < count:
        found.add("".join(rng.choices("abcdefghijklmnopqrstuvwxyz_", k=rng.randint(3, 15))))
    return sorted(found)


def blocks_of(keys: list[str], row: Callable[[str, int], str], opening: str) -> Iterator[tuple[str, int]]:
    """Sorted by value, as the tracers do, so that the keys come in a new order every time."""
    rng = random.Random(2)
    for _ in range(VARIANTS):
        pairs = sorted((int(10 ** rng.uniform(0, 6)), key) for key in keys)
        yield opening + "".join(row(key, value) for value, key in pairs), sum(value for value, _ in pairs)


def histogram_blocks() -> Iterator[tuple[str, int]]:
    """50 keys with 20 buckets each."""
    rng = random.Random(3)
    header = f"{'value':>16} {'------------- Distribution -------------':>41} {'count':<9}\n"
    for _ in range(VARIANTS):
        text, total = "\n", 0
        for key in names(50):
            counts = [0, *(rng.randint(1, 9999) for _ in range(18)), 0]
            text += f"  {key:<50}\n{header}"
            text += "".join(f"{64 << at:16} |{'@' * (n // 2000):<40} {n:<9}\n" for at, n in enumerate(counts)) + "\n"
            total += sum(counts)
        yield text, total


def write(directory: pathlib.Path, kind: str, blocks: int = 2000) -> Workload:
    integers = [str(key) for key in range(ROWS_PER_BLOCK)]
    variants = list(
        {
            "integer": lambda: blocks_of(integers, lambda key, value: f" {key:>8} {value:16}\n", "\n"),
            "string": lambda: blocks_of(names(ROWS_PER_BLOCK), lambda key, value: f"  {key:<50} {value:16}\n", "\n"),
            "bpftrace": lambda: blocks_of(names(ROWS_PER_BLOCK), lambda key, value: f"@calls[{key}]: {value}\n", ""),
            "histogram": histogram_blocks,
        }[kind]()
    )
    path, total = directory / f"{kind}-{blocks}.txt", 0
    with path.open("w") as file:
        for number in range(blocks):
            text, block_total = variants[number % VARIANTS]
            file.write(text)
            total += block_total
    return Workload(path, blocks * ROWS_PER_BLOCK, total)


def write_series(directory: pathlib.Path, count: int) -> Workload:
    """One block with that many keys."""
    path = directory / f"series-{count}.txt"
    path.write_text("\n" + "".join(f" {key:8} {1:16}\n" for key in range(count)) + "\n")
    return Workload(path, count, count)
