"""What a zone might print to use up the host's memory. Each kind yields texts, for one FIFO, without end."""

import itertools
import json

from support import harness


def names(chance):
    for start in itertools.count(0, 1000):
        yield "".join(f"@m{start + number}: 1\n" for number in range(1000)) + "\n"


def keys(chance):
    for start in itertools.count(0, 40_000):
        yield "\n" + "".join(f"  k{start + number} 1\n" for number in range(40_000))


def long_keys(chance):
    padding = "é" * chance.choice((100, 2000, 100_000))
    for start in itertools.count(0, 10):
        yield "".join(f"@[{padding}{start + number}, {number}]: 1\n" for number in range(10)) + "\n"


def buckets(chance):
    body = harness.quantize({"< 0": 0, **{label: 1 for label in range(1000)}, ">= 1000": 0})[1:]
    for key in itertools.count():
        yield f"  h{key}\n{body}"


def growing_buckets(chance):
    """Small histograms, which grow once they have been let in."""
    for size in itertools.cycle((2, 2, 4000)):
        body = "".join(f"[{label}, {label + 1}) 1 |@|\n" for label in range(size))
        for first in range(0, 400, 400 if size == 2 else 4):
            yield "".join(f"@[{key}]:\n{body}\n" for key in range(first, first + (400 if size == 2 else 4)))


def wide_keys(chance):
    body = "".join(f"[{label}, {label + 1}) 1 |@|\n" for label in range(4000))
    for key in itertools.count():
        yield f"@[{', '.join(['p' * 100] * chance.choice((200, 2000)))}, {key}]:\n{body}\n"


def mixed_keys(chance):
    """Keys of two shapes, whose names the sinks have to compare."""
    for start in itertools.count(0, 20_000):
        yield "@[a, b]: 1\n" + "".join(f"@[{start + number}]: 1\n" for number in range(20_000)) + "\n"


def stacks(chance):
    frames = "".join(f"              lib`function{depth}+0x10\n" for depth in range(chance.choice((20, 2000))))
    for start in itertools.count(0, 10):
        yield "".join(f"\n              lib`leaf{start + n}+0x1\n{frames}                1\n" for n in range(10))


def endless_stack(chance):
    yield "@[\n"
    for depth in itertools.count():
        yield f"    {'f' * 1000}{depth}+1\n" * 200


def samples(chance):
    text = ("\n" + "".join(f"  k{number} {number}\n" for number in range(2000))) * 10
    while True:
        yield text


def events(chance):
    yield "TIME(s)  COMM       PID    LAT(ms)\n"
    for start in itertools.count(0, 5000):
        rows = ((f"p{(start + n) // 50}", 1.3 ** (n % 50)) for n in range(5000))
        yield "".join(f"{1:<8.3f} {name:<10} {7:<6} {value:7.2f}\n" for name, value in rows)


def tables(chance):
    for table in itertools.count():
        headings = [f"C{table}X{column}" for column in range(100)]
        yield f"\nCOMM {' '.join(headings)}\n" + "".join(f"p{row}{' 1' * 100}\n" for row in range(50))


def long_lines(chance):
    while True:
        yield "x" * 1_000_000
        yield "\n"


def long_json(chance):
    data = json.dumps({"type": "map", "data": {"@": {f"k{key}": 1 for key in range(100_000)}}})
    while True:
        yield data[:-3]
        yield "".join([", " + data[data.index('"k0"') : -3]] * chance.choice((0, 3, 20))) + "}}}\n"


KINDS = [names, keys, long_keys, buckets, growing_buckets, stacks, endless_stack]
KINDS += [wide_keys, mixed_keys, samples, events, tables, long_lines, long_json]

# Each FIFO has one of these in its name, since what is kept depends on the settings.
RULES = {
    "plain": {},
    "total": {"cumulative": True},
    "window": {"interval": "1h", "stat": ["sum", "p99"]},
    "stats": {"interval": "1s", "stat": ["sum", "rate", "min", "max", "mean", "last", "p50", "p99"]},
    "top": {"top": 10, "chunks": 50},
    "buckets": {"stat": ["count", "buckets", "distribution"]},
}
