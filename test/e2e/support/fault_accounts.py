"""Holds each sink to its guarantee, point by point."""

import bisect
import collections
import dataclasses
import re
import time

PLAIN = re.compile(r"(?P<name>\S+) (?P<value>\d+) (?P<stamp>\d+) source=host")
DISTRIBUTION = re.compile(r"!M (?P<stamp>\d+) #(?P<value>\d+) 2\.5 (?P<name>\S+) source=host")
GRAPHITE = re.compile(r"host\.(?P<name>\S+) (?P<value>\d+) (?P<stamp>\d+)")
DISK_RETRY = 1.0  # a mended disk is noticed within this


@dataclasses.dataclass
class Life:
    """One run of the daemon."""

    began: float
    ended: float = None
    killed: bool = False
    disk_full_at: float = 0  # the last time that it was
    consumed: dict = None  # by FIFO, at the end
    drops: dict = None  # by sink and reason


class Account:
    """What one sink's receiver has seen."""

    def __init__(self, scheme, rows):
        """`scheme` may have a query."""
        self.scheme, self.rows = scheme, rows
        self.name = None  # as the daemon gives it
        self.is_graphite = scheme.startswith("graphite")
        self.is_wavefront = scheme.startswith("wavefront")
        self.may_repeat = scheme != "graphite"
        self.posts_apart = scheme == "wavefront+http"  # its distributions
        self.arrivals = {}  # the time of each row's latest
        self.newest = {}  # by FIFO
        self.destroyed_at = {}
        self.torn = set()
        self.searched = set()  # in a request that the daemon may post again in parts, in another order
        self.spooled_at_kill = {}  # the time of the kill
        self.caught_in_read = {}  # by run
        self.repeats = 0
        self.oldest_lost_to_kill = 0.0
        self.moment = 1.0
        self.errors = []

    def read(self, line, now=None):
        """Returns the row that a line stands for, and fails unless the line is right in every part."""
        form = GRAPHITE if self.is_graphite else DISTRIBUTION if line.startswith("!") else PLAIN
        match = form.fullmatch(line)
        row = self.rows.get(match["name"]) if match else None
        assert row and row.written_at, f"{self.scheme}: nobody wrote {line!r}"
        if row.stamp is None:
            row.stamp, row.seen_at = int(match["stamp"]), now or time.time()
            # An exit sends at once what was waiting for the next second.
            assert int(row.written_at) - 1 <= row.stamp <= row.seen_at + 1, f"{self.scheme}: {line!r} for {row}"
        found = int(match["value"]), int(match["stamp"]), form is DISTRIBUTION
        assert found == (row.value, row.stamp, row.is_distribution), f"{self.scheme}: {line!r} for {row}"
        return row

    def arrived(self, line, now=None):
        row = self.read(line, now)
        if row in self.arrivals:
            self.repeats += 1
            was_in_doubt = self.arrivals[row] > self.spooled_at_kill.pop(row, float("inf")) - self.moment
            if (row.is_distribution and self.is_wavefront) or not (self.may_repeat or was_in_doubt):
                self.errors.append(f"repeated: {row}")
        elif row.number < self.newest.get(row.fifo, 0) and not self.may_be_overtaken(row):
            self.errors.append(f"out of order: {row}")
        self.arrivals[row] = now or time.time()
        self.newest[row.fifo] = max(row.number, self.newest.get(row.fifo, 0))

    def may_be_overtaken(self, row):
        return row in self.searched or (row.is_distribution and self.posts_apart)

    def refused(self, line):
        row = self.read(line)
        if not (row.is_distribution and self.posts_apart):
            self.searched.add(row)

    def refused_series(self, name):
        """Even if the request had only its leading 0, the rest of it may be held back with that."""
        self.searched.add(self.rows[name])

    def backlog(self, tracers):
        """About how many plain points have yet to arrive."""
        return sum(len(each.rows) - self.newest.get(each.name, 0) for each in tracers if not each.is_distribution)

    def destroyed(self, line):
        self.destroyed_at[self.read(line)] = time.time()

    def found_after_kill(self, lines, killed_at):
        self.spooled_at_kill.update((self.read(line, killed_at), killed_at) for line in lines)

    def had_no_spool(self, life):
        return life.ended - life.disk_full_at < DISK_RETRY + self.moment

    def lost_to_kill(self, row, life):
        """For a row after which nothing that this run read from its FIFO survived."""
        if not life.killed or row in self.spooled_at_kill:
            return False
        if self.had_no_spool(life):
            return True
        age = life.ended - max(row.seen_at or row.written_at, life.began, self.destroyed_at.get(row, 0))
        if age <= self.moment:
            self.oldest_lost_to_kill = max(self.oldest_lost_to_kill, age)
        return age <= self.moment

    def fates(self, tracer, lives):
        """Yields each row with the run that sent it, or should have, and its fate unless that is a counted drop.

        Last comes whether it is at the tail: nothing that the run had to send after it has arrived.
        """
        ends = [life.consumed[tracer.name] for life in lives]
        crashes = {life.consumed[tracer.name]: index for index, life in enumerate(lives) if life.killed}
        unsaved = [life.consumed[tracer.name] for life in lives if self.had_no_spool(life)]
        survivors, unsearched_survivors = set(), set()
        for row in reversed(tracer.rows):
            index = bisect.bisect_left(ends, row.end)
            # A clean exit leaves the open window to the next run.
            while row.run is None and not lives[index].killed and index + 1 < len(lives):
                index += 1
            index = index if row.run is None else row.run
            was_next = row.start in crashes and not row.seen_at
            is_at_tail = index not in (unsearched_survivors if row in self.searched else survivors)
            if row in self.arrivals:
                survivors.add(index)
                if row not in self.searched:
                    unsearched_survivors.add(index)
                fate = "arrived"
            elif row in self.destroyed_at and (not self.may_repeat or row.is_distribution):
                fate = "written to a connection that broke"
            elif row in self.torn:
                fate = "torn record"
            elif any(row.start < crash < row.end for crash in crashes):
                fate = "half read at kill -9"
            elif row.is_distribution and not row.seen_at and any(row.start < end < row.end for end in unsaved):
                fate = "a histogram half read, at an exit while the disk was full"
            elif is_at_tail and self.lost_to_kill(row, lives[index]):
                fate = "in memory at kill -9"
            elif was_next and self.caught_in_read.setdefault(crashes[row.start], row) is row:
                # Killed inside read(), it cannot know where its bytes ended. That is one FIFO at most.
                fate = "first line after kill -9"
            else:
                fate = None
            yield row, index, fate, is_at_tail

    def settle(self, tracers, lives):
        """Returns how many points met each fate, and adds to `errors` what no guarantee allows."""
        fates = collections.Counter()
        missing = collections.defaultdict(list)
        # The daemon's counts include the zones' points, so they alone must not excuse a gap.
        may_be_unspooled = collections.Counter()
        for tracer in tracers:
            if tracer.is_distribution and self.is_graphite:
                continue
            for row, index, fate, is_at_tail in self.fates(tracer, lives):
                if fate:
                    fates[fate] += 1
                else:
                    missing[index].append(row)
                    may_be_unspooled[index] += is_at_tail or row in self.destroyed_at

        # A distribution can fall into doubt in a later run than the one that read it.
        in_doubt = sum(life.drops[self.name]["in_doubt"] for life in lives)
        for index, rows in sorted(missing.items()):
            drops = lives[index].drops[self.name]
            unrepeated = min(drops["unrepeated"], sum(row in self.destroyed_at for row in rows))
            counted = drops["given_up"] + unrepeated if self.had_no_spool(lives[index]) else 0
            unspooled = min(may_be_unspooled[index], counted)
            doubtful = min(in_doubt, sum(row.is_distribution for row in rows), len(rows) - unspooled)
            in_doubt -= doubtful
            fates["counted, at an exit while the disk was full"] += unspooled
            fates["a distribution that was counted as in doubt"] += doubtful
            if len(rows) > unspooled + doubtful:
                rows.sort(key=lambda row: row.written_at)
                self.errors.append(
                    f"run {index} lost {len(rows)} points ({sum(row in self.destroyed_at for row in rows)} in resets) "
                    f"and counted {dict(drops)}; from {rows[0]} to {rows[-1]}"
                )
        return +fates
