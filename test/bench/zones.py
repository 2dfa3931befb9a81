"""Measures how long bytes wait in a FIFO of the host while a zone prints what is costly to read."""

import concurrent.futures
import contextlib
import dataclasses
import fcntl
import functools
import itertools
import json
import multiprocessing
import os
import pathlib
import random
import re
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.synchronize import Event

import readers
import stall
import workloads
from layouts import LAYOUTS, Layout

sys.path.insert(0, str(readers.ROOT / "test" / "e2e"))
from support import harness, hostile_zone  # type: ignore[import]  # noqa: E402

MIB = 1 << 20
RENDERED = 12 * MIB  # for all of a zone's inputs, after which their texts repeat
RATE = 30 * MIB  # a second: just under the default zone_rate, beyond which bytes are discarded unread
AFTERMATH = 0.5  # seconds of watching after the zone's writer has gone
PATIENCE = 15.0  # seconds for the host's rows to come out

Texts = Callable[[random.Random], Iterable[str]]


@dataclasses.dataclass(frozen=True)
class Kind:
    inputs: dict[str, Texts]  # by name; the part before a dot chooses one of RULES
    seconds: float = 2.0
    size: int = RENDERED
    rate: float = RATE
    pause: float = 0  # seconds of silence before each pass through the texts
    pipe: int = 0  # bytes that the writer enlarges its pipes to
    follow: bool = False  # the inputs are regular files


@dataclasses.dataclass(frozen=True)
class Wait:
    longest: float  # seconds
    missing: int  # of the host's rows; negative if there were too many


def same(text: str) -> Texts:
    return lambda _: itertools.repeat(text * (1 + 4096 // len(text)))


def numbered(template: str) -> Texts:
    """Each copy has a new number in place of `#`."""
    return lambda _: (template.replace("#", str(number)) for number in itertools.count())


def joined(template: str, count: int, between: str = " ") -> str:
    return between.join(template.replace("#", str(number)) for number in range(count))


def wide_headers(_: random.Random) -> Iterator[str]:
    """Most are about as wide as a header can be, and the others far wider."""
    for table, width in enumerate(itertools.cycle([127] * 200 + [1000, 60_000])):
        yield f"\nCOMM {joined(f'T{table}C#', width)}\n" + f"p{' 1' * width}\n" * 3


def json_map(_: random.Random) -> Iterator[str]:
    yield '{"type": "map", "data": {"@": {' + joined('"k#": 1', 1_500_000, ", ") + "}}}\n"


def many_fields(_: random.Random) -> Iterator[str]:
    yield from ("1 " * 500_000 + "\n", "a  " * 330_000 + "1\n", "a," * 500_000 + "1\n")
    yield from (f"@[{'a, ' * 330_000}a]: 1\n", f"10:00:01 {joined('n#: 1', 80_000, ', ')}\n")


def garbage(rng: random.Random) -> Iterator[str]:
    yield "?\n" * 100_000 + "a  1  2\n" * 20_000
    yield "".join(rng.choices("ab19 \t,:@[]{}|\"-.é\0\x1b\r\n\n", k=300_000)) + "\n"


def marks(_: random.Random) -> Iterator[str]:
    now = int(time.time() * 1000)
    for run in itertools.count(1):
        mark = "\0fifomux/1"
        at = [f"{mark} time ms={now} run={run} tick={3 * run + step}\n" for step in range(3)]
        yield (
            f"{at[0]}{mark} start pid={run}\n{mark} baseline\nk 1\n{mark} tick\n"
            f"{at[1]}{mark} aggregation name=a{run} kind=sum running=1 named=0\nk 2\n{mark} tick\n"
            f"{mark} lost ticks=1 lines=1\n{mark} message text=m{run}\n"
            f"{at[2]}{mark} end status=1 signal=0 cause=itself torn=0\n"
        )


def blocks(layout: Layout, rng: random.Random) -> Iterator[str]:
    printer = workloads.Printer(layout, rng)
    return (printer.block(values)[0] for values in workloads.running_totals(rng))


def rule_for(layout: Layout) -> dict[str, object]:
    if not layout.options:
        return {}
    option, *values = layout.options
    value = values[0] if values else True
    return {option[2:]: values[0].split(",") if option in ("--columns", "--stat") else value}


RULES = {**hostile_zone.RULES, **{f"layout-{name}": rule_for(layout) for name, layout in LAYOUTS.items()}}
YES = same("1\n")
TITLED = same("a:\nk 1\nb:\nk 1\n")
MESSAGES = (
    "dtrace: # drops on CPU 0\nLost # events\nPossibly lost # samples\nlibbpf: failed to load program 'p#'\n"
    "dtrace: error on enabled probe ID # (ID 7: syscall::read:entry): invalid address (0x0) in action 1\n"
)
ALONE: dict[str, Texts] = {
    "yes": YES,
    "titled": TITLED,
    "new-titles": numbered("t#x:\n  k# 1\n\n"),
    "titled-headers": numbered("Disk sda#:\nCOMM COUNT BYTES\na 1 2\n\n"),
    "named-numbers": numbered("10:00:01 forks/sec: 7, waiting: 2, n#: 1\n"),
    "probe-lines": numbered("  0   4242                      read#:entry opened a file\n"),
    "new-headers": numbered("COMM A# B#\na 1 2\n"),
    "wide-headers": wide_headers,
    "dtrace-histograms": same(harness.quantize({1: 0, 2: 1, 4: 0}, "k")),
    "bpftrace-histograms": same("@h[k]:\n[2, 4) 2 |@|\n\n"),
    "bcc-histograms": numbered("disk = 'd#'\n usecs : count distribution\n 2 -> 3 : 9 |*|\n\n"),
    "bpftrace-stacks": numbered("@[\n    leaf#+1\n    vfs_read+2\n]: 1\n"),
    "bcc-stacks": numbered("    leaf#\n    vfs_read\n    -                sshd (812)\n        44\n\n"),
    "json": numbered('{"type": "map", "data": {"@m#": {"k": 1}}}\n'),
    "json-map": json_map,
    "many-fields": many_fields,
    "garbage": garbage,
    "messages": numbered(MESSAGES),
    "marks": marks,
    **{kind.__name__.replace("_", "-"): kind for kind in hostile_zone.KINDS},
}
KINDS = {
    **{name: Kind({"m": texts}) for name, texts in ALONE.items()},
    "layouts": Kind({f"layout-{name}.m": functools.partial(blocks, each) for name, each in LAYOUTS.items()}, seconds=3),
    "rules": Kind(
        {f"{rule}.{kind.__name__}": kind for rule, kind in zip(itertools.cycle(hostile_zone.RULES), hostile_zone.KINDS)}
    ),
    "over-rate": Kind({"m": numbered("  k# 1\n")}, size=MIB, rate=float("inf")),
    "burst": Kind({"m0": YES, "m1": TITLED}, seconds=3, size=2 * MIB, rate=float("inf"), pause=2.3, pipe=MIB),
    "crowd": Kind(
        {f"m{number}": lambda _: ["\n" + joined("  k# 1\n", 600, "")] for number in range(300)},
        seconds=3,
        rate=float("inf"),
        pause=0.9,
    ),
    "followed": Kind({"m0": YES, "m1": TITLED}, follow=True),
}


def render(texts: Iterable[str], size: int) -> bytes:
    rendered = bytearray()
    for text in texts:
        rendered += text.encode()
        if len(rendered) >= size:
            break
    return bytes(rendered)


def flood(kind: Kind, texts: dict[pathlib.Path, bytes], opened: Event) -> None:
    """Writes each text again and again, until it is killed. With empty texts, it only keeps the inputs open."""
    whole = {os.open(path, os.O_WRONLY | os.O_APPEND): memoryview(text) for path, text in texts.items()}
    ready = select.poll()
    for fd, text in whole.items():
        os.set_blocking(fd, False)
        if kind.pipe:
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, kind.pipe)
        if kind.pause and text:
            os.write(fd, b"k 1\n")  # so that the first silence follows some data too
    opened.set()
    due = time.monotonic()
    while True:
        time.sleep(kind.pause if any(whole.values()) else readers.DEADLINE)
        rest = dict(whole)
        for fd in rest:
            ready.register(fd, select.POLLOUT)
        while rest:
            for fd, _ in ready.poll():
                written = os.write(fd, rest[fd][:MIB])
                rest[fd] = rest[fd][written:] or whole[fd][: 0 if kind.pause else None]
                if not rest[fd]:
                    ready.unregister(fd)
                    del rest[fd]
                due = max(due + written / kind.rate, time.monotonic())
                time.sleep(max(0, due - time.monotonic()))


@contextlib.contextmanager
def flooding(kind: Kind, texts: dict[pathlib.Path, bytes]) -> Iterator[None]:
    context = multiprocessing.get_context("fork")
    opened = context.Event()
    writer = context.Process(target=flood, args=(kind, texts, opened))
    writer.start()
    try:
        assert opened.wait(readers.DEADLINE), "the zone's inputs were not opened"
        yield
        assert writer.is_alive(), "the zone's writer has failed"
    finally:
        writer.kill()
        writer.join()


class CountingProbe(stall.Probe):
    rows = 0

    def step(self) -> None:
        before = self.written_at
        super().step()
        self.rows += self.written_at != before


def missing_rows(path: str, written: int) -> int:
    """Reads the output as it grows, since a stop would wait for all of the zone's windows as well."""
    too_late, rest = stall.after(PATIENCE), b""
    with open(path, "rb") as output:
        while written > 0:
            data = output.read(16 * MIB)
            lines, _, rest = (rest + data).rpartition(b"\n")
            written -= sum(map(int, re.findall(rb"m0\.host (\d+) \d+ source=h", lines)))
            if not data:
                if too_late():
                    break
                time.sleep(0.02)
    return written


def measure(kind: Kind, seed: int, idle: bool = False) -> Wait:
    """The host's FIFO gets a row all the time. The Prometheus sink is scraped once, half way through."""
    size = kind.size // len(kind.inputs)
    with readers.fifos(1) as paths, contextlib.ExitStack() as stack:
        zone = paths[0].with_name("zone")
        zone.mkdir()
        texts = {}
        for name, make in kind.inputs.items():
            texts[zone / name] = b"" if idle else render(make(random.Random(f"{seed} {name}")), size)
            (pathlib.Path.touch if kind.follow else os.mkfifo)(zone / name)

        output = stack.enter_context(tempfile.NamedTemporaryFile())
        config = stack.enter_context(tempfile.NamedTemporaryFile("w"))
        rules = [{"match": f"{name}.*", "zone": "zone", **rule} for name, rule in RULES.items() if rule]
        print(json.dumps({"rules": rules}), file=config, flush=True)
        port = stall.free_port()
        options = ["--config", config.name, "--sink=stdout", f"--sink=prometheus://127.0.0.1:{port}"]
        pool = stack.enter_context(concurrent.futures.ThreadPoolExecutor(1))
        process = stack.enter_context(readers.daemon(paths, output, *options, *["--follow"] * kind.follow))
        log = stack.enter_context(subprocess.Popen(["cat"], stdin=process.stderr, stdout=subprocess.DEVNULL))
        stack.callback(log.kill)

        with contextlib.closing(CountingProbe(paths[0], b"\nhost 1\n\n")) as probe:
            with flooding(kind, texts):
                stall.watch([probe], stall.after(kind.seconds / 2))
                page = pool.submit(stall.scrape, port)
                stall.watch([probe], stall.after(kind.seconds / 2))
            stall.watch([probe], stall.after(AFTERMATH))
            stall.watch([probe], lambda: page.done() and not probe.unread())
        assert b"m0" in page.result(), "the scrape lacks the host's series"
        missing = missing_rows(output.name, probe.rows)
    return Wait(probe.longest, missing)


def against_idle(names: Iterable[str], seed: int) -> Iterator[tuple[str, Wait, Wait]]:
    """Gives each kind's name, the wait beside it, and the wait beside an idle zone with as many inputs."""
    idle: dict[tuple[int, bool], Wait] = {}
    for name in names:
        kind = KINDS[name]
        shape = len(kind.inputs), kind.follow
        if shape not in idle:
            idle[shape] = measure(kind, seed, idle=True)
        yield name, measure(kind, seed), idle[shape]
