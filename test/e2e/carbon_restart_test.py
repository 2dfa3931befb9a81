"""Thirty clean restarts leave no trace in a real carbon.

    carbon_restart_test.py [--seed N]

The seed fixes what is printed and the pauses; where the restarts fall in that is up to the machine.
"""

import collections
import os
import random
import signal
import struct
import sys
import threading
import time

from support import harness, servers

FIFOS = 50
RESTARTS = 30
WRITE_SIZE = 4096


class Tracer:
    """Prints ticks of one kind through a buffer, and knows the totals that they should give."""

    def __init__(self, name, writer, chance):
        self.name, self.writer, self.chance = name, writer, chance
        self.print_tick = getattr(self, name.rstrip("0123456789"))
        self.totals = collections.Counter()
        self.running = None
        self.buffer = ""

    def counts(self, keys):
        return {f"k{key}": self.chance.randrange(1, 1000) for key in range(keys)}

    def add(self, counts, suffix=""):
        self.totals.update({f"host.{self.name}.{key}{suffix}": count for key, count in counts.items()})

    def rows(self):
        self.add(counts := self.counts(self.chance.randrange(1, 9)))
        return harness.printa(counts)

    def running_totals(self):
        counts = self.counts(8)
        if self.running is None:
            self.running = collections.Counter()
        else:
            self.add(counts)
        self.running.update(counts)
        return harness.printa(self.running)

    def histograms(self):
        counts = self.counts(3)
        self.add({key: 3 * count for key, count in counts.items()}, ".count")
        return "\n" + "".join(harness.quantize({1: 0, 2: n, 4: 2 * n, 8: 0}, key) for key, n in counts.items())

    def stacks(self):
        text = "\n"
        for caller in range(4):
            for key, count in self.counts(3).items():
                self.add({f"m_{key}": count})
                frames = (f"m`{key}+0x1c", f"m`caller{caller}+0x2", "m`main+0x4")
                text += "\n" + "".join(f"{'':14}{frame}\n" for frame in frames) + f" {count:16}\n"
        return text

    def write(self):
        while len(self.buffer) < WRITE_SIZE:
            self.buffer += self.print_tick()
        self.writer.write(self.buffer[:WRITE_SIZE])
        self.buffer = self.buffer[WRITE_SIZE:]


def total_in(path):
    """Of a whisper file with one archive. Reading hundreds through whisper-fetch would take a minute."""
    points = path.read_bytes()[28:]
    return sum(value for _, value in struct.iter_unpack("!Ld", points[: len(points) // 12 * 12]))


class Restarts(harness.Test):
    seed = 1

    def launch(self, config):
        daemon = self.start("-c", config)
        [holder] = daemon.children()
        self.addCleanup(lambda: harness.is_running(holder) and os.kill(holder, signal.SIGKILL))
        return daemon

    def check(self, step, **settings):
        self.need_program("ps")
        carbon, chance = servers.Carbon(self, step), random.Random(self.seed)
        kinds = ("rows", "running_totals", "histograms", "stacks")
        fifos = [self.fifo(f"in/{kinds[number % 4]}{number}") for number in range(FIFOS)]
        rules = [{"match": "running*", "cumulative": True}, {"match": "histograms*", "stat": ["count"]}]
        config = self.config(
            inputs=[self.dir / "in"], sinks=[carbon.url], source="host", hold="60s", rules=rules, **settings
        )
        daemon = self.launch(config)
        tracers = [Tracer(fifo.name, self.writer(fifo), random.Random(chance.random())) for fifo in fifos]

        def trace(pauses):
            while not stop.wait(pauses.uniform(0, 0.3)):
                for tracer in pauses.sample(tracers, FIFOS // 2):
                    tracer.write()

        stop = threading.Event()
        thread = threading.Thread(target=trace, args=(random.Random(chance.random()),), daemon=True)
        thread.start()
        self.addCleanup(stop.set)
        for _ in range(RESTARTS):
            time.sleep(chance.uniform(0, 0.5))
            self.assertEqual(daemon.stop(), 0, daemon.log.text())
            self.assertEqual([line for line in daemon.log.matching("warning") if "buffers" not in line], [])
            time.sleep(chance.choice((0, 0, 0, 0.1, 1.2)))
            daemon = self.launch(config)
        stop.set()
        thread.join(harness.DEADLINE)
        expected = {}
        for tracer in tracers:
            tracer.writer.write(tracer.buffer)
            tracer.writer.close()
            expected.update(tracer.totals)

        def differences():
            stored = {name: total_in(carbon.whisper / f"{name.replace('.', '/')}.wsp") for name in carbon.names()}
            return set(stored.items()) ^ set(expected.items())

        harness.wait_for(lambda: not differences(), lambda: sorted(differences())[:20])
        name = min(expected)
        servers.wait_for_equal(lambda: sum(carbon.history(name).values()), expected[name])

    def test_at_one_chunk(self):
        self.check(step=1)

    def test_under_an_interval(self):
        self.check(step=2, interval="2s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--seed"]:
        Restarts.seed, sys.argv[1:3] = int(sys.argv[2]), []
    harness.main()
