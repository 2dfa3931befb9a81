"""Runs one reader once, and measures it. Linux only, since it looks in /proc."""

import contextlib
import dataclasses
import os
import pathlib
import random
import re
import resource
import select
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import IO, Optional, Union

from keys import NOT_SUMS
from workloads import Workload

ROOT = pathlib.Path(__file__).resolve().parents[2]
FIFOMUX = pathlib.Path(os.environ.get("FIFOMUX_BUILD", ROOT / "build")) / "fifomux"
DEADLINE = 60.0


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


@contextlib.contextmanager
def daemon(
    paths: list[pathlib.Path], output: Union[IO[bytes], int], *options: str, program: pathlib.Path = FIFOMUX
) -> Iterator[subprocess.Popen]:
    """Gives it once it watches the FIFOs' directory, and kills it unless stop() has ended it."""
    command: list[Union[str, pathlib.Path]] = [program, "--source", "h", *options, paths[0].parent]
    with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr
            line = process.stderr.readline()
            assert b"watching" in line, line
            yield process
        finally:
            process.kill()


def stop(process: subprocess.Popen) -> float:
    """Ends it in good order, and gives its CPU time."""
    process.terminate()
    return reap(process)


def pour(workload: Workload, paths: list[pathlib.Path]) -> None:
    """The whole workload into each FIFO, all at once."""
    for writer in [subprocess.Popen(["sh", "-c", 'exec cat "$0" > "$1"', workload.path, path]) for path in paths]:
        writer.wait()


def check(output: IO[bytes], expected: int, chunks: int = 1) -> None:
    """Adds up the sums and the counts. A mean or a rate stands for `chunks` values, unless it is of events."""
    output.seek(0)
    add = r"""
        $1 !~ "[.](" not_sums ")$" { total += $2; next }
        $1 ~ /(mean|per_s|wait|actv|svc_t|_pct)$/ && $1 !~ /lat_ms/ { total += $2 * chunks }
        END { printf "%.0f", total }
    """
    command = ["mawk", "-v", f"chunks={chunks}", "-v", f"not_sums={'|'.join(NOT_SUMS)}", add]
    result = subprocess.run(command, stdin=output, capture_output=True, check=True)
    total = int(result.stdout)
    assert total == expected, f"the output adds up to {total}, not {expected}"


@contextlib.contextmanager
def receiver(output: IO[bytes]) -> Iterator[int]:
    """Copies every connection to `output`, one after the other, in a process of its own. Gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve() -> None:
            while True:
                with server.accept()[0] as connection:
                    if not connection.recv(1, socket.MSG_PEEK):
                        return
                    subprocess.run(["cat"], stdin=connection.fileno(), stdout=output)

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield server.getsockname()[1]
        finally:
            socket.create_connection(server.getsockname()).close()
            thread.join()


def fifomux(
    workload: Workload,
    chunks: int,
    count: int = 1,
    tcp: bool = False,
    program: pathlib.Path = FIFOMUX,
    history: bool = False,
) -> Cost:
    with fifos(count) as paths, tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("w") as config:
        # A flood fills the usual queue in a tenth of a second, and a shared disk can pause for longer.
        print("limits: {queue: 1GiB}", file=config, flush=True)
        if history:
            print(f"control: {config.name}.control", file=config, flush=True)
        with receiver(output) if tcp else contextlib.nullcontext() as port:
            sink = f"wavefront://127.0.0.1:{port}" if tcp else "stdout"
            options = ("--config", config.name, "--chunks", str(chunks), "--sink", sink, *workload.options)
            with daemon(paths, output, *options, program=program) as process:
                pour(workload, paths)
                memory = memory_of(process.pid)
                cpu = stop(process)
        check(output, workload.sent * count, chunks)
        return Cost(cpu, memory)


def read_lines(stream: IO[bytes], count: int) -> None:
    while count > 0:
        assert select.select([stream], [], [], DEADLINE)[0], f"{count} points did not arrive"
        data = os.read(stream.fileno(), 1 << 20)
        assert data, "fifomux has gone"
        count -= data.count(b"\n")


def peak_memories(workload: Workload, windows: int, program: pathlib.Path = FIFOMUX) -> list[float]:
    """Sends the workload's one block again and again. Gives the peak so far once each window's points are out."""
    peaks = []
    with fifos(1) as paths, daemon(paths, subprocess.PIPE, *workload.options, program=program) as process:
        assert process.stdout
        for _ in range(windows):
            pour(workload, paths)
            read_lines(process.stdout, workload.rows)
            peaks.append(memory_of(process.pid))
        stop(process)
    return peaks


def mawk(workload: Workload, program: str, chunks: int) -> Cost:
    variables = {"chunks": chunks, "window": chunks * workload.block_rows, "map": workload.map_name}
    with fifos(1) as paths, tempfile.TemporaryFile() as output:
        options = [word for name, value in variables.items() for word in ("-v", f"{name}={value}")]
        process = subprocess.Popen(["mawk", *options, program, paths[0]], stdout=output)
        pour(workload, paths)
        cpu = reap(process)
        check(output, workload.total, chunks)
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
        check(output, workload.total, chunks)
        return cost


def ticking(
    count: int, seconds: float, period: float = 1.0, ending: bytes = b"", program: pathlib.Path = FIFOMUX
) -> Load:
    """Each FIFO gets a block of 8 rows once a period, at a moment of its own. The last row is the time."""
    rows = b"\n" + b"".join(b" %8d %16d\n" % (key, key) for key in range(7)) + b" %8d %%16d\n" % 99 + ending
    delays: list[float] = []
    with fifos(count) as paths, daemon(paths, subprocess.PIPE, program=program) as process:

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
    with fifos(count) as paths, daemon(paths, subprocess.DEVNULL) as process:
        time.sleep(2)
        cpu = cpu_of(process.pid)
        time.sleep(seconds)
        share = (cpu_of(process.pid) - cpu) / seconds
        stop(process)
        return share
