"""Runs one reader once, and measures it. Linux only, since it looks in /proc."""

import contextlib
import dataclasses
import os
import pathlib
import random
import re
import resource
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import IO, Optional, Union

from workloads import Workload

ROOT = pathlib.Path(__file__).resolve().parents[2]
FIFOMUX = pathlib.Path(os.environ.get("FIFOMUX_BUILD", ROOT / "build")) / "fifomux"

# The same sums and the same lines, with no checks at all.
AWK = r"""
function send(k) { for (k in sum) print "m0." k, sum[k], now, "source=h"; delete sum; blocks = 0 }
BEGIN { srand(); now = srand() }
NF == 2 { sum[$1] += $2; open = 1; next }
open { open = 0; if (++blocks == chunks) send() }
END { send() }
"""


@dataclasses.dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, user and system, of every thread
    memory: float = 0  # MB resident at the most


@dataclasses.dataclass(frozen=True)
class Load:
    share: float  # of a core
    delay: float  # seconds, at the 99th percentile
    memory: float


def cpu_of(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def memory_of(pid: int) -> float:
    return int(pathlib.Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def reap(process: subprocess.Popen) -> float:
    _, _, usage = os.wait4(process.pid, 0)
    process.returncode = 0
    return usage.ru_utime + usage.ru_stime


@contextlib.contextmanager
def fifos(count: int) -> Iterator[list[pathlib.Path]]:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with tempfile.TemporaryDirectory() as directory:
        paths = [pathlib.Path(directory, f"m{number}") for number in range(count)]
        for path in paths:
            os.mkfifo(path)
        yield paths


def start(paths: list[pathlib.Path], output: Union[IO[bytes], int], *options: str) -> subprocess.Popen:
    command = [FIFOMUX, "--source", "h", *options, paths[0].parent]
    process = subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE)
    assert process.stderr and b"watching" in process.stderr.readline()
    return process


def pour(workload: Workload, paths: list[pathlib.Path]) -> None:
    """The whole workload into each FIFO, all at once."""
    for writer in [subprocess.Popen(["sh", "-c", 'exec cat "$0" > "$1"', workload.path, path]) for path in paths]:
        writer.wait()


def check(output: IO[bytes], expected: int) -> None:
    output.seek(0)
    add = '$1 !~ /\\.p[0-9]+$/ { total += $2 } END { printf "%.0f", total }'
    total = int(subprocess.run(["mawk", add], stdin=output, capture_output=True, check=True).stdout)
    assert total == expected, f"the output adds up to {total}, not {expected}"


@contextlib.contextmanager
def receiver(output: IO[bytes]) -> Iterator[int]:
    """Copies every connection to `output`, one after the other. Gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve() -> None:
            while True:
                with server.accept()[0] as connection:
                    if not connection.recv(1, socket.MSG_PEEK):
                        return
                    while data := connection.recv(1 << 20):
                        output.write(data)

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield server.getsockname()[1]
        finally:
            socket.create_connection(server.getsockname()).close()
            thread.join()
            output.flush()


def fifomux(workload: Workload, chunks: int, count: int = 1, tcp: bool = False, *options: str) -> Cost:
    with fifos(count) as paths, tempfile.TemporaryFile() as output:
        with receiver(output) if tcp else contextlib.nullcontext() as port:
            sink = f"wavefront://127.0.0.1:{port}" if tcp else "stdout"
            process = start(paths, output, "--chunks", str(chunks), "--sink", sink, *options)
            pour(workload, paths)
            memory = memory_of(process.pid)
            process.terminate()
            cpu = reap(process)
        check(output, workload.total * count)
        return Cost(cpu, memory)


def peak_memory(workload: Workload, *options: str) -> float:
    """Once every point is out."""
    with fifos(1) as paths:
        process = start(paths, subprocess.PIPE, *options)
        pour(workload, paths)
        assert process.stdout
        for _ in range(workload.rows):
            process.stdout.readline()
        memory = memory_of(process.pid)
        process.terminate()
        reap(process)
        return memory


def mawk(workload: Workload, chunks: int) -> Cost:
    with fifos(1) as paths, tempfile.TemporaryFile() as output:
        process = subprocess.Popen(["mawk", "-v", f"chunks={chunks}", AWK, paths[0]], stdout=output)
        pour(workload, paths)
        cpu = reap(process)
        check(output, workload.total)
        return Cost(cpu)


def cat(workload: Workload) -> Cost:
    with fifos(1) as paths:
        process = subprocess.Popen(["cat", paths[0]], stdout=subprocess.DEVNULL)
        pour(workload, paths)
        return Cost(reap(process))


def ruby(script: pathlib.Path, workload: Workload, chunks: int) -> Cost:
    """The script must take its port and chunk count from PORT and CHUNKS, and send to loopback."""
    text = script.read_text()
    assert "'127.0.0.1'" in text and "PORT" in text and "CHUNKS" in text, ruby.__doc__
    with fifos(1) as paths, tempfile.TemporaryFile() as output:
        with receiver(output) as port:
            process = subprocess.Popen(
                ["ruby", script, paths[0]], env={**os.environ, "PORT": str(port), "CHUNKS": str(chunks)}
            )
            pour(workload, paths)
            paths[0].write_text("\n")  # it sends a block only when the next begins
            before: Optional[float] = None
            while before != (before := cpu_of(process.pid)):
                time.sleep(0.3)
            cost = Cost(cpu_of(process.pid), memory_of(process.pid))
            process.kill()
            reap(process)
        check(output, workload.total)
        return cost


def ticking(count: int, seconds: float, period: float = 1.0, ending: bytes = b"") -> Load:
    """Each FIFO gets a block of 8 rows once a period, at a moment of its own. The last row is the time."""
    rows = b"\n" + b"".join(b" %8d %16d\n" % (key, key) for key in range(7)) + b" %8d %%16d\n" % 99 + ending
    delays: list[float] = []
    with fifos(count) as paths:
        process = start(paths, subprocess.PIPE)

        def listen() -> None:
            assert process.stdout
            rest = b""
            while data := os.read(process.stdout.fileno(), 1 << 20):
                now = time.monotonic()
                lines, _, rest = (rest + data).rpartition(b"\n")
                delays.extend(now - int(stamp) / 1e6 for stamp in re.findall(rb"\.99 (\d+) ", lines))

        listener = threading.Thread(target=listen)
        listener.start()
        writers = [os.open(path, os.O_WRONLY) for path in paths]
        rng = random.Random(4)
        moments = sorted((rng.uniform(0, period), writer) for writer in writers)
        warm_up, rounds = round(2 / period), round(seconds / period)
        began, cpu = time.monotonic(), 0.0
        for number in range(warm_up + rounds):
            if number == warm_up:
                cpu = cpu_of(process.pid)
            for moment, writer in moments:
                if (wait := began + number * period + moment - time.monotonic()) > 0:
                    time.sleep(wait)
                os.write(writer, rows % int(time.monotonic() * 1e6))
        share = (cpu_of(process.pid) - cpu) / seconds
        time.sleep(0.6)
        memory = memory_of(process.pid)
        process.terminate()
        listener.join()
        reap(process)
        for writer in writers:
            os.close(writer)
    assert len(delays) == count * (warm_up + rounds), "some block did not arrive"
    measured = sorted(delays[count * warm_up :])
    return Load(share, measured[int(len(measured) * 0.99)], memory)


def silent(count: int, seconds: float) -> float:
    with fifos(count) as paths:
        process = start(paths, subprocess.DEVNULL)
        time.sleep(2)
        cpu = cpu_of(process.pid)
        time.sleep(seconds)
        share = (cpu_of(process.pid) - cpu) / seconds
        process.terminate()
        reap(process)
        return share
