"""Prints 2,000 stacks a second for as long as the daemon remembers, and then asks for them all."""

import argparse
import collections
import pathlib
import random
import subprocess
import tempfile
import time

import readers
import report
import stall

STACKS, DEPTH, FUNCTIONS, IN_TICK = 20_000, 30, 10_000, 2000


def draw_stacks(rng: random.Random) -> list[str]:
    """Folded ones. Each parts from an earlier one, at any depth."""
    functions = [f"lib{rng.randrange(20)}.so`fn_{rng.getrandbits(rng.randint(16, 128)):x}" for _ in range(FUNCTIONS)]
    stacks = [rng.choices(functions, k=DEPTH)]
    while len(stacks) < STACKS:
        shared = rng.randrange(DEPTH - 1)
        stacks.append(rng.choice(stacks)[:shared] + rng.choices(functions, k=DEPTH - shared))
    return [";".join(frames) for frames in stacks]


def print_ticks(paths: list[pathlib.Path], rng: random.Random, seconds: int) -> collections.Counter[str]:
    texts = {
        stack: "\n" + "".join(f"              {frame}+0x1c\n" for frame in reversed(stack.split(";")))
        for stack in draw_stacks(rng)
    }
    stacks = list(texts)
    sums: collections.Counter[str] = collections.Counter()
    streams = [path.open("wb", buffering=0) for path in paths]
    began = time.monotonic()
    for tick in range(seconds):
        counts = {stack: rng.randint(1, 500) for stack in rng.sample(stacks, IN_TICK)}
        sums.update(counts)
        block = ("\n" + "".join(f"{texts[stack]}{count:17}\n" for stack, count in counts.items())).encode()
        for stream in streams:
            stream.write(block)
        time.sleep(max(0, began + tick + 1 - time.monotonic()))
    for stream in streams:
        stream.close()
    return sums


def ask(control: str, form: str, probe: stall.Probe) -> tuple[bytes, float]:
    """The profile, and the seconds that it took."""
    command = [str(readers.FIFOMUX.with_name("fifomuxctl")), "--control", control, "profile", "m0", "--format", form]
    with tempfile.TemporaryFile() as output:
        began = time.monotonic()
        with subprocess.Popen(command, stdout=output) as client:
            while client.poll() is None:
                probe.step()
                time.sleep(stall.GLANCE)
        took = time.monotonic() - began
        assert client.returncode == 0
        output.seek(0)
        return output.read(), took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=900, metavar="N", help="(%(default)s)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="(a fresh one)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, readers.fifos(2) as paths, readers.fifos(1) as plain_paths:
        control = f"{scratch}/control"
        with (
            readers.daemon(paths, subprocess.DEVNULL, "--control", control) as own,
            readers.daemon(plain_paths, subprocess.DEVNULL) as plain,
        ):
            sums = print_ticks([paths[0], plain_paths[0]], random.Random(options.seed), options.seconds)
            cpu = readers.cpu_of(own.pid) / readers.cpu_of(plain.pid)
            probe = stall.Probe(paths[1], b"\nk 1\n")
            answers = {form: ask(control, form, probe) for form in ("folded", "pprof")}
            memory = readers.memory_of(own.pid) - readers.memory_of(plain.pid)
    is_exact = answers["folded"][0].decode().splitlines() == sorted(f"{each} {sum}" for each, sum in sums.items())
    print(f"With `--seed {options.seed}`:\n")
    report.heading()
    report.show("Each stack's sum", "exact", "exact" if is_exact else "wrong", is_exact)
    report.at_most("Memory, beyond a daemon with no history", 64 * 1.048576, memory, " MB")
    report.at_most("CPU, against that daemon", 110, 100 * cpu, "%")
    for form, (_, took) in answers.items():
        report.at_most(f"The whole profile, as {form}", 1000, 1000 * took, " ms")
    report.at_most("Longest wait in a FIFO meanwhile", 50, 1000 * probe.take_longest(), " ms")


if __name__ == "__main__":
    main()
