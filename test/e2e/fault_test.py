"""Feeds numbered points from 50 FIFOs through seeded, overlapping faults, and accounts for each one.

    fault_test.py                            a short run
    fault_test.py --faults 5000 [--seed N]   a long one, with a summary
    fault_test.py --only wrong_path          one kind of fault, or several with commas

The seed fixes the kinds and lengths of the faults; how they interleave is up to the machine.
"""

import argparse
import collections
import fcntl
import gc
import os
import random
import re
import resource
import select
import signal
import sys
import time

from support import harness, spool_files
from support.fault_accounts import Account, Life
from support.fault_peers import F_SETPIPE_SZ, NOISY, UNWANTED
from support.fault_peers import HttpServer, LineServer, OtlpServer, RemoteWriteServer, Tracer, Zone
from support.fault_shim import HOST, Shim

FIFOS = 50
HISTOGRAM_FIFOS = 2
TICK = 0.2
ROWS = 2
BURST = 50  # rows for each FIFO: together, more than a stalled connection holds
TIMEOUT = 0.4
FULL_DISK = 256  # bytes in a file: room for the cursor, and for the start of a write
LIMITS = {"queue": "16MiB", "spool": "24MiB"}
MOST_BACKLOG = 10_000  # points, above which no burst comes: the host is to stay far below half of the limits
# A flood is 12 MB a second for each sink. Its points are few and long, which is cheap for the mocks.
FLOOD_KEYS = 6000
FLOOD_TAGS = {f"t{number}": "x" * 240 for number in range(8)}
FLOOD_EVERY = 45.0
WITNESS_BUFFER = 1 << 20
FAILING_DROPS = "queue_full", "spool_full", "rejected", "given_up"
DROP_REASONS = {
    "the queue is full": "queue_full",
    "the spool is full": "spool_full",
    "the receiver refuses": "rejected",
    "took nothing": "given_up",
    "may have arrived": "in_doubt",
    "had not acknowledged": "unconfirmed",
}


class Faults(harness.Test):
    """Each lane is a generator that yields what it waits for: a condition, or the length of a fault."""

    seed = 1
    least_faults = 30
    only = None
    # The manual's "last second" before kill -9. The short run must also pass on a crawling machine.
    moment = 5.0

    def setUp(self):
        super().setUp()
        self.shim = Shim(self)
        self.rows, self.lives, self.done = {}, [], collections.Counter()
        self.running = self.disk_is_full = self.ending = False
        self.resting = set()  # the tracers that print nothing for now
        self.next_rows = ROWS
        self.turns = collections.Counter()
        self.random = random.Random(self.seed)
        self.witness = Account("stdout", self.rows)
        kinds = {"wavefront": LineServer, "graphite": LineServer, "graphite?resend=true": LineServer}
        for feature, scheme, kind in (
            ("http", "wavefront+http", HttpServer),
            ("remote-write", "prometheus+http", RemoteWriteServer),
            ("otlp", "otlp+http", OtlpServer),
        ):
            if feature in harness.FEATURES:
                kinds[scheme] = kind
        self.servers = [kind(Account(scheme, self.rows)) for scheme, kind in kinds.items()]
        self.http_servers = [server for server in self.servers if isinstance(server, HttpServer)]
        for server in self.servers:
            self.addCleanup(server.close)
            server.account.moment = self.moment
            scheme, _, query = server.account.scheme.partition("?")
            server.account.name = f"{scheme}://{HOST}:{server.port}{server.path}"
            query = f"max_age=3s&timeout={TIMEOUT * 1000:.0f}ms&{query or server.query}".rstrip("&")
            if server in self.http_servers:
                query += f"&token_file={self.write_token(server)}"
            server.url = f"{server.account.name}?{query}"
            server.spool = spool_files.directory_of(self.dir / "spool", server.url)

        paths = [self.fifo(f"in/{'h' if number < HISTOGRAM_FIFOS else 'p'}{number}") for number in range(FIFOS)]
        noisy, unwanted = (self.fifo(f"in/{zone.decode()}/{zone.decode()}") for zone in (NOISY, UNWANTED))
        self.settings = self.config(
            inputs=[self.dir / "in"],
            sinks=["stdout"] + [server.url for server in self.servers],
            source="host",
            spool=self.dir / "spool",
            control=self.dir / "control",
            hold="60s",
            drain="300ms",
            limits=LIMITS,
            rules=[{"match": "h*", "stat": ["distribution"], "buckets": [3]}, {"zone": noisy.name, "tags": FLOOD_TAGS}],
        )
        self.launch()
        self.addCleanup(self.clean_up)
        harness.wait_for(self.has_started, self.daemon.log.text)
        self.tracers = [Tracer(path, self.writer(path).fd, self.rows, path.name[0] == "h") for path in paths]
        self.noisy, self.unwanted = Zone(self.writer(noisy).fd, FLOOD_KEYS), Zone(self.writer(unwanted).fd, 3)

    def write_token(self, server):
        return self.file("token.new", server.token).replace(self.dir / f"token.{server.port}")

    def clean_up(self):
        self.daemon.process.kill()
        self.daemon.wait()
        if harness.is_running(self.holder):
            os.kill(self.holder, signal.SIGKILL)

    # The daemon.

    def launch(self):
        self.lives.append(Life(began=time.time()))
        self.daemon = harness.Daemon(["-c", self.settings], env=self.env, bufsize=WITNESS_BUFFER)
        fcntl.fcntl(self.daemon.process.stdout, F_SETPIPE_SZ, WITNESS_BUFFER)
        self.set_disk_full(self.disk_is_full)

    def has_started(self):
        if not self.daemon.log.matching("sending to"):
            return False
        (self.holder,) = self.daemon.children()
        self.lives[-1].began = time.time()
        self.running = True
        return True

    def set_disk_full(self, is_full):
        self.disk_is_full = is_full
        usual, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        if self.daemon.process.returncode is None:
            resource.prlimit(self.daemon.process.pid, resource.RLIMIT_FSIZE, (FULL_DISK if is_full else usual, most))

    def sinks(self):
        sinks = self.status(self.dir / "control")["sinks"]
        return {sink["name"]: sink for sink in sinks}

    def record_end(self, drops, killed):
        life = self.lives[-1]
        life.killed, life.drops = killed, drops
        life.consumed = {tracer.name: tracer.consumed() for tracer in self.tracers}
        self.read_witness()

    def kill(self):
        drops = {name: collections.Counter(sink["dropped_by_reason"]) for name, sink in self.sinks().items()}
        self.running = False
        self.lives[-1].ended = time.time()
        self.assertEqual(self.daemon.stop(signal.SIGKILL), -signal.SIGKILL, self.daemon.log.text())
        self.record_end(drops, killed=True)
        for server in self.servers:
            server.note_spool(self.lives[-1].ended)

    def stop(self):
        self.running = False
        self.daemon.process.terminate()
        yield lambda: self.daemon.process.poll() is not None
        self.lives[-1].ended = time.time()
        status = self.daemon.wait()
        log = self.daemon.log.text()
        drops = collections.defaultdict(collections.Counter)
        for sink, count, why in re.findall(r"(\S+): (\d+) points? dropped so far: (.*)", log):
            drops[sink][next((name for text, name in DROP_REASONS.items() if text in why), why)] = int(count)
        for sink, count in re.findall(r"(\S+): resend could not repeat (\d+) point", log):
            drops[sink]["unrepeated"] = int(count)
        failed = any(each[reason] for each in drops.values() for reason in FAILING_DROPS)
        self.assertEqual(status, int(failed), log)
        self.record_end(drops, killed=False)

    def reads_on(self):
        """Keeps a fault in force until the daemon has read all that was written meanwhile."""
        marks = [(tracer, tracer.written) for tracer in self.tracers]
        yield lambda: all(tracer.consumed() >= mark for tracer, mark in marks)

    def cut(self, server, chance, keep_listening=True):
        yield lambda: self.running
        pid = self.daemon.process.pid
        os.kill(pid, signal.SIGSTOP)
        os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        server.cut(chance, keep_listening)
        os.kill(pid, signal.SIGCONT)

    # The faults.

    def perhaps_burst(self, chance):
        """A larger tick. An extra one would change the pace, by which the daemon stamps a backlog."""
        if chance.random() < 0.15:
            yield lambda: self.running
            yield from self.reads_on()
            if all(server.account.backlog(self.tracers) < MOST_BACKLOG for server in self.servers):
                self.next_rows = BURST
                yield lambda: self.next_rows == ROWS

    def stall(self, server, chance, longest, shortest=0.1):
        server.stalled = True
        yield from self.perhaps_burst(chance)
        yield chance.uniform(shortest, longest)
        yield from self.reads_on()

    def stalled_reads(self, chance, server):
        yield from self.stall(server, chance, TIMEOUT)
        server.stalled = False

    def paused_receiver(self, chance, server):
        yield from self.stall(server, chance, 2.5 * TIMEOUT, shortest=TIMEOUT)
        server.stalled = False

    def slow_receiver(self, chance, server):
        server.slow = True
        yield from self.perhaps_burst(chance)
        yield chance.uniform(0.5, 2.5 * TIMEOUT)
        server.slow = False

    def reset_connection(self, chance, server):
        yield from self.stall(server, chance, 0.5)
        yield from self.cut(server, random.Random(chance.random()))

    def killed_receiver(self, chance, server):
        yield from self.stall(server, chance, 0.2)
        yield from self.cut(server, random.Random(chance.random()), keep_listening=False)
        yield chance.uniform(0.1, 1.0)
        yield from self.reads_on()
        server.listen()

    def in_turn(self, server, *choices):
        """Each server begins with another, so that even a short run has them all."""
        self.turns[server, choices] += 1
        return choices[(self.seed + self.servers.index(server) + self.turns[server, choices]) % len(choices)]

    def heard_from(self, server, condition):
        """Waits for what only a request can bring about. An outage does not count against the deadline."""
        while not condition():
            yield 0.05 if server.is_out else lambda: condition() or server.is_out

    def refusing(self, server, chance, longest):
        """Keeps a fault in force until it has met a request, and then for a while."""
        before = server.refusals
        yield from self.heard_from(server, lambda: server.refusals > before)
        yield chance.uniform(0, longest)

    def wrong_credentials(self, chance, server):
        server.status_for_wrong_token = self.in_turn(server, 401, 403)
        server.token = f"token-{chance.getrandbits(64)}"
        yield from self.refusing(server, chance, 1.5)
        self.write_token(server)
        yield from self.heard_from(server, lambda: server.last_good_token == server.token)

    def turning_away(self, server, chance, *statuses):
        server.status_for_all = self.in_turn(server, *statuses)
        yield from self.refusing(server, chance, 1.5)
        server.status_for_all = None

    def wrong_path(self, chance, server):
        """VictoriaMetrics answers 400 to a path that it does not know."""
        yield from self.turning_away(server, chance, 404, 400)

    def sign_in_page(self, chance, server):
        yield from self.turning_away(server, chance, 200, 302)

    def partial_write(self, chance, server):
        server.status_for_bad_series = chance.choice(server.statuses_for_bad_series)
        for store in chance.sample([server.store_the_good, server.store_all_or_nothing, server.store_half_and_fail], 3):
            server.store = store
            yield from self.refusing(server, chance, 1.0)
        server.mend_storage()

    def flooding_zone(self, chance):
        """No receiver reads until the zone has overflowed every spool."""
        roomy = {server.account.name for server in self.servers}

        def flood():
            self.noisy.print_on()
            roomy.difference_update([name for name in roomy if self.daemon.log.matching(name, "the spool is full")])
            return not roomy

        for server in self.servers:
            server.is_out = True
        yield chance.uniform(0.5, 1.5)  # so that the oldest points are the host's
        yield flood
        yield from self.reads_on()
        for server in self.servers:
            server.is_out = False

    def hung_lookup(self, chance):
        self.shim.hang("getaddrinfo")
        yield lambda: self.shim.has_caught("getaddrinfo")
        yield chance.uniform(0.2, 1.0)
        yield from self.reads_on()
        self.shim.release("getaddrinfo")

    def full_disk(self, chance):
        self.set_disk_full(True)
        yield chance.uniform(0.5, 2.0)
        yield from self.reads_on()
        self.set_disk_full(False)

    def come_back(self, chance):
        yield chance.uniform(0, 0.3)
        self.launch()
        yield self.has_started

    def restarted_daemon(self, chance):
        yield from self.stop()
        yield from self.come_back(chance)

    def restart_in_a_histogram(self, chance):
        self.resting = {tracer for tracer in self.tracers if tracer.is_distribution}
        for tracer in self.resting:
            tracer.print_block(1)
            tracer.flush(keep=chance.randrange(72, 270))  # from its heading to its last count
        yield from self.reads_on()
        yield from self.restarted_daemon(chance)
        for tracer in self.resting:
            tracer.flush()
        self.resting = set()
        yield from self.reads_on()

    def killed_holder(self, chance):
        """A daemon that runs replaces it. If it has just left, no tracer can print until the next has come."""
        if chance.random() < 0.5:
            os.kill(self.holder, signal.SIGKILL)
            yield lambda: self.daemon.log.matching("the holder is gone")
            yield lambda: [child != self.holder for child in self.daemon.children()] == [True]
            (self.holder,) = self.daemon.children()
            yield chance.uniform(0.1, 0.5)
            yield from self.restarted_daemon(chance)
            return
        self.resting = set(self.tracers)
        for tracer in self.tracers:
            tracer.flush()
        yield from self.reads_on()
        yield from self.stop()
        os.kill(self.holder, signal.SIGKILL)
        yield lambda: not harness.is_running(self.holder)
        yield from self.come_back(chance)
        self.resting = set()

    def killed_daemon(self, chance):
        self.kill()
        yield from self.come_back(chance)

    def torn_spool(self, chance):
        def tails():
            found = [(server, path) for server in self.servers for path in spool_files.segments(server.spool)[-1:]]
            return [(server, path, last) for server, path in found for last in spool_files.records(path)[-1:]]

        yield lambda: self.ending or tails()
        self.kill()
        share = chance.random()
        for server, path, last in tails():
            os.truncate(path, last.start + 1 + int(share * (last.end - last.start - 1)))
            server.account.torn.update(map(server.account.read, server.lines_in(last.data)))
        yield from self.come_back(chance)

    # The run.

    def lane(self, name, faults, longest_rest, *arguments):
        chance = random.Random(f"{self.seed} {name}")
        while True:
            for fault in chance.sample(faults, len(faults)):
                yield chance.uniform(0.1, longest_rest)
                if self.ending:
                    return
                yield from fault(chance, *arguments)
                self.done[fault.__name__.replace("_", " ")] += 1
            self.unfinished_lanes.discard(name)
            until = time.monotonic() + (FLOOD_EVERY if name == "zone" and not self.only else 0)
            while time.monotonic() < until and not self.ending:
                yield 0.1

    def feed(self, count):
        for tracer in self.tracers:
            if tracer in self.resting:
                continue
            tracer.print_block(1 if tracer.is_distribution else count)
            tears = not tracer.is_distribution and self.random.random() < 0.3
            tracer.flush(keep=self.random.randrange(32) if tears else 0)

    def read_witness(self):
        """Standard output shows when each point was produced, and with what time."""
        lines = self.daemon.out.lines
        count, zones = len(lines), (NOISY.decode(), UNWANTED.decode())
        for line in lines[:count]:
            if not line.startswith(zones):
                self.witness.read(line).run = len(self.lives) - 1
        del lines[:count]

    def drive(self, lanes, feeding):
        waits = {lane: (0, None) for lane in lanes}
        next_tick = 0
        while waits:
            if feeding and time.monotonic() >= next_tick:
                next_tick = time.monotonic() + TICK
                self.feed(self.next_rows)
                self.next_rows = ROWS
                if any(server.store != server.store_all for server in self.http_servers):
                    self.unwanted.print_on()
            select.select([each for server in self.servers for each in server.sockets()], [], [], 0.01)
            self.read_witness()
            for server in self.servers:
                server.pump()
            if self.disk_is_full:
                self.lives[-1].disk_full_at = time.time()
            if self.running and self.daemon.process.poll() is not None:
                self.fail(f"the daemon died with status {self.daemon.wait()}:\n{self.daemon.log.text()}")
            for lane, (until, condition) in list(waits.items()):
                is_late = time.monotonic() >= until
                if not (condition() if condition else is_late):
                    if is_late:
                        self.fail(f"timed out waiting for {condition}:\n{self.daemon.log.text()}")
                elif (wanted := next(lane, None)) is None:
                    del waits[lane]
                elif callable(wanted):
                    waits[lane] = time.monotonic() + harness.DEADLINE, wanted
                else:
                    waits[lane] = time.monotonic() + wanted, None

    def referee(self):
        while self.unfinished_lanes or sum(self.done.values()) < self.least_faults:
            yield 0.05
        self.ending = True

    def wind_down(self):
        for tracer in self.tracers:
            tracer.print_block(1)
            tracer.flush()
        yield from self.reads_on()
        yield lambda: all(tracer.rows[-1].seen_at for tracer in self.tracers)
        deadline = time.monotonic() + 2 * harness.DEADLINE
        while any(sink["queued"] for sink in self.sinks().values()):
            self.assertLess(time.monotonic(), deadline, self.sinks())
            yield 0.1
        yield from self.stop()
        for server in self.servers:
            yield lambda: not server.is_owed_bytes()
            server.pump()
            yield lambda: not server.is_behind()

    def test_every_point_is_accounted_for(self):
        began = time.monotonic()
        of_receivers = [self.stalled_reads, self.paused_receiver, self.slow_receiver]
        of_receivers += [self.reset_connection, self.killed_receiver]
        lanes = {server.account.scheme: (of_receivers, 0.4, server) for server in self.servers}
        of_answers = [self.wrong_credentials, self.wrong_path, self.sign_in_page, self.partial_write]
        lanes |= {f"answers of {server.account.scheme}": (of_answers, 3.0, server) for server in self.http_servers}
        lanes["zone"] = [self.flooding_zone], 8.0
        lanes["lookup"] = [self.hung_lookup], 8.0
        lanes["disk"] = [self.full_disk], 10.0
        of_daemon = [self.restarted_daemon, self.restart_in_a_histogram, self.killed_holder]
        lanes["daemon"] = of_daemon + [self.killed_daemon, self.torn_spool], 4.0
        if self.only:
            for name, (faults, *rest) in list(lanes.items()):
                lanes[name] = [fault for fault in faults if fault.__name__ in self.only], *rest
            lanes = {name: lane for name, lane in lanes.items() if lane[0]}
            self.assertTrue(lanes, "there is no such fault")
        self.unfinished_lanes = set(lanes)
        self.drive([self.referee()] + [self.lane(name, *lane) for name, lane in lanes.items()], feeding=True)
        self.drive([self.wind_down()], feeding=False)

        print(f"\nseed {self.seed}: {sum(self.done.values())} faults in {time.monotonic() - began:.0f} s")
        print(", ".join(f"{count} {name}" for name, count in sorted(self.done.items())))
        print(f"{len(self.rows)} points from {FIFOS} FIFOs; no writer blocked or killed; none arrived wrong")
        errors = []
        for server in self.servers:
            account = server.account
            fates = account.settle(self.tracers, self.lives)
            print(f"{account.scheme}: {account.repeats} repeats")
            for fate, count in fates.most_common():
                print(f"{count:10} {fate}")
            print(f"{'':10} kill -9 with a working spool cost nothing older than {account.oldest_lost_to_kill:.2f} s")
            drops = {reason: sum(life.drops[account.name][reason] for life in self.lives) for reason in FAILING_DROPS}
            counts = ", ".join(f"{count} {reason}" for reason, count in drops.items())
            print(f"{'':10} the daemon's counts, which include the zones' points and refused repeats: {counts}")
            if self.done["flooding zone"] and not drops["spool_full"]:
                errors.append(f"{account.scheme}: no flood overflowed the spool")
            errors += [f"{account.scheme}: {error}" for error in account.errors[:10]]
            self.assertEqual(spool_files.lines(server.spool, server.lines_in), [])
        self.assertFalse(bool(errors), "\n" + "\n".join(errors))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, help="run at least this many, and allow kill -9 only its one second")
    parser.add_argument("--seed", type=int, default=Faults.seed)
    parser.add_argument("--only", type=lambda names: names.split(","), help="the faults, by their methods' names")
    options, sys.argv[1:] = parser.parse_known_args()
    Faults.seed = options.seed
    if options.only:
        Faults.only, Faults.least_faults = options.only, 1
    if options.faults:
        Faults.least_faults, Faults.moment = options.faults, 1.0
        gc.disable()  # with millions of rows, a collection would take longer than that second
    harness.main()
