"""No zone can take more than its memory, or change a point of the host.

    memory_test.py                                       a short run, with a small limit
    memory_test.py --long [--seed N] [--zone-memory MIB] each kind alone and in mixes, with a summary
"""

import argparse
import fcntl
import itertools
import os
import pathlib
import random
import resource
import select
import signal
import subprocess
import sys
import termios
import time
import urllib.request

from support import harness, hostile_zone, servers
from support.harness import wait_for

MIB = 1 << 20


def kib_of(daemon, field):
    status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0])


def scrape_has(port, text):
    """Reads no more than a million lines, since a zone's histograms can make gigabytes of them."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as body:
        return sum(line.endswith(text.encode()) for line in itertools.islice(body, 1_000_000))


def has_unread(writer):
    return fcntl.ioctl(writer.fd, termios.FIONREAD, bytes(4)) != bytes(4)


def capped(size):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))


class Test(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_linux()
        self.need_feature("malloc")
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


class HostileZones(Test):
    seed, zone_memory, is_long = 1, 32 * MIB, False

    def attack(self, kinds, fifos, seconds, chance, scraped):
        """Returns by how much the daemon grew."""
        top = self.dir / f"in{len(os.listdir(self.dir))}"
        paths = [self.fifo(top / "zone" / f"{chance.choice(list(hostile_zone.RULES))}.{n}") for n in range(fifos)]
        host_fifo, port = self.fifo(top / "a_host"), harness.free_port()  # the first in a scrape
        config = self.config(
            sinks=["stdout"] + [f"prometheus://127.0.0.1:{port}"] * scraped,
            source="db7",
            rules=[{"match": f"{name}.*", **rule} for name, rule in hostile_zone.RULES.items() if rule],
            limits={"zone_memory": self.zone_memory, "zone_rate": "4GiB"},  # which would hold most of them back
        )
        # Only the host's points are kept, or this process would be the one to run out.
        with open(top / ".points", "w") as kept:
            keep = self.spawn("grep", "--line-buffered", "-F", " source=db7", stdin=subprocess.PIPE, stdout=kept)
        with keep.stdin:
            daemon = self.start("-c", config, top, stdout=keep.stdin, preexec_fn=capped(1024 * MIB))
        before = kib_of(daemon, "VmRSS")

        host, ticks = self.writer(host_fifo), 0
        writers = {writer.fd: writer for writer in map(self.writer, paths)}
        texts = {fd: kinds[index % len(kinds)](chance) for index, fd in enumerate(writers)}
        unwritten = dict.fromkeys(writers, b"")
        ready = select.poll()
        for fd in writers:
            os.set_blocking(fd, False)
            ready.register(fd, select.POLLOUT)
        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < seconds:
            events = ready.poll(100)
            for fd, _ in chance.sample(events, min(len(events), 10)):
                unwritten[fd] = unwritten[fd] or memoryview(next(texts[fd]).encode())
                unwritten[fd] = unwritten[fd][os.write(fd, unwritten[fd]) :]
            if elapsed * 5 > ticks:
                ticks += 1
                host.write(harness.block({f"new{ticks}": ticks, "all": 1}))

        expected = {"a_host.all": ticks, **{f"a_host.new{tick}": tick for tick in range(1, ticks + 1)}}
        if scraped:
            wait_for(lambda: scrape_has(port, f'"new{ticks}"}} {ticks}\n'), "the host's last key")
        lines = (top / ".points").read_text
        servers.wait_for_equal(lambda: harness.totals(map(harness.parse_point, lines().splitlines())), expected)
        growth = (kib_of(daemon, "VmHWM") - before) * 1024
        self.assertIsNone(daemon.process.poll(), daemon.log.text()[-2000:])
        daemon.stop(signal.SIGKILL)  # to send all the zone's windows could take minutes
        for writer in writers.values():
            writer.close()
        return growth, bool(daemon.log.matching("memory"))

    def test_growth_is_bounded_and_the_host_is_unharmed(self):
        chance = random.Random(self.seed)
        kinds = hostile_zone.KINDS
        runs = [([hostile_zone.names], 200), ([hostile_zone.buckets], 20), (kinds, 60)]
        if self.is_long:
            runs = [([kind], 1000) for kind in kinds] + [(kinds, 1000), (kinds, 24)]
            runs += [(chance.sample(kinds, 3), chance.choice((3, 100, 1000))) for _ in range(4)]
        limited = 0
        for some, fifos in runs:
            title = "+".join(kind.__name__ for kind in some) if len(some) < len(kinds) else "all"
            scraped = "prometheus" in harness.FEATURES and chance.random() < 0.5
            with self.subTest(kinds=title, fifos=fifos, scraped=scraped):
                growth, was_limited = self.attack(some, fifos, 20 if self.is_long else 2, chance, scraped)
                limited += was_limited
                if self.is_long:
                    notes = " scraped" * scraped + " limited" * was_limited
                    print(f"\n{growth / self.zone_memory:5.2f} x zone_memory: {title}, {fifos} FIFOs{notes}", end="")
                self.assertLessEqual(growth, 1.5 * self.zone_memory)
        self.assertGreater(limited, 0, "no run came near the limit")


class Exhaustion(Test):
    def test_an_input_for_which_the_system_has_no_memory_is_reset(self):
        config = self.config(control=self.dir / "control", limits={"line": "1GiB", "memory": "100GiB"})
        daemon = self.start("-c", config, self.fifo("greedy"), self.fifo("modest"))
        room = kib_of(daemon, "VmSize") * 1024 + 200 * MIB
        resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (room, room))
        greedy = self.writer(self.dir / "greedy")
        greedy.write(b"x" * 20 * MIB)
        memory = {each["name"]: each["memory_bytes"] for each in self.status(self.dir / "control")["inputs"]}
        self.assertTrue(memory["modest"] < MIB and 19 * MIB < memory["greedy"] < 64 * MIB, memory)
        for _ in range(15):
            greedy.write(b"x" * 20 * MIB)
        daemon.log.wait_for_line("greedy", "was reset")
        greedy.write(" 5\n" + harness.block({"a": 1}))
        self.write(self.dir / "modest", harness.block({"a": 2}))
        daemon.out.wait_for_totals({"greedy.a": 1, "modest.a": 2})
        self.assertEqual(daemon.stop(), 0)


class BusyZones(Test):
    def test_the_host_is_read_before_a_zone_has_been_worked_through(self):
        fifos, host = [self.fifo(f"in/zone/{number}") for number in range(300)], self.fifo("in/host")
        daemon = self.start(self.dir / "in", stdout=subprocess.DEVNULL)
        writers, host = list(map(self.writer, fifos)), self.writer(host)
        daemon.process.send_signal(signal.SIGSTOP)
        for writer in writers:
            writer.write("".join(f"@m{number}[a]: 1\n" for number in range(4000)))
        daemon.process.send_signal(signal.SIGCONT)
        wait_for(lambda: not all(map(has_unread, writers)), "the zone to be read")
        host.write(harness.block({"a": 1}))
        wait_for(lambda: not has_unread(host), "the host to be read")
        self.assertTrue(any(map(has_unread, writers)))
        wait_for(lambda: not any(map(has_unread, writers)), "the rest of the zone")
        daemon.log.wait_for_line("its zone has too many warnings")

    def test_and_before_one_read_of_a_zone_has_been(self):
        zone, host = self.fifo("in/zone/m"), self.fifo("in/host")
        daemon = self.start(self.dir / "in")
        zone, host = self.writer(zone), self.writer(host)
        host.write(harness.block({"first": 1}))
        daemon.out.wait_for_line("host.first")
        # Each of these lines is a window, and the last ends with a blank line. One read takes them all.
        fcntl.fcntl(zone.fd, fcntl.F_SETPIPE_SZ, 256 * 1024)
        daemon.process.send_signal(signal.SIGSTOP)
        zone.write("1\n" * 130_000 + "\n")
        daemon.process.send_signal(signal.SIGCONT)
        while has_unread(zone):
            time.sleep(0.001)
        daemon.process.send_signal(signal.SIGSTOP)
        host.write(harness.block({"second": 1}))
        daemon.process.send_signal(signal.SIGCONT)
        wait_for(lambda: len(daemon.out.lines) == 130_002, "every row")
        self.assertIn("source=zone", daemon.out.lines[-1])


class PrometheusShares(harness.Test):
    def test_zones_with_short_lived_keys_leave_room_for_others(self):
        self.need_feature("prometheus")
        port, names = harness.free_port(), ("z1/a", "z2/a", "a")
        fifos = [self.fifo(f"in/{name}") for name in names]
        url = f"prometheus://127.0.0.1:{port}?series=1000"
        daemon = self.start("--source", "db7", "-s", url, "-s", "stdout", self.dir / "in")
        for fifo, blocks in zip(fifos, (30, 30, 1)):
            before = len(daemon.out.lines)
            self.write(fifo, "".join(harness.block({f"k{n}_{key}": 1 for key in range(100)}) for n in range(blocks)))
            wait_for(lambda: len(daemon.out.lines) == before + blocks * 100, "the points")
        text = servers.get(port, "/metrics")[1]
        self.assertEqual([text.count(f'source="{source}"') for source in ("z1", "z2", "db7")], [450, 225, 100])
        daemon.log.wait_for_line("a zone has used up its share")
        self.assertEqual(daemon.stop(), 0)

    def test_a_zone_cannot_take_a_name_from_the_host(self):
        self.need_feature("prometheus")
        port, zone, host = harness.free_port(), self.fifo("in/z/calls_total"), self.fifo("in/calls")
        self.start("--source", "db7", "-s", f"prometheus://127.0.0.1:{port}", self.dir / "in")
        self.write(zone, "\n" + harness.quantize({1: 0, 2: 5, 4: 0}))
        wait_for(lambda: "calls_total histogram" in servers.get(port, "/metrics")[1], "the zone's series")
        self.write(host, harness.block({"a": 3}))
        wait_for(lambda: 'calls_total{source="db7",key="a"} 3' in servers.get(port, "/metrics")[1], "the host's")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--seed", type=int, default=HostileZones.seed)
    parser.add_argument("--zone-memory", type=int, metavar="MIB")
    options, sys.argv[1:] = parser.parse_known_args()
    HostileZones.seed, HostileZones.is_long = options.seed, options.long
    HostileZones.zone_memory = (options.zone_memory or (256 if options.long else 32)) * MIB
    harness.main()
