"""--spool: what reaches the disk, what comes back from it, and what is counted when it fails."""

import os
import re
import resource
import shutil
import signal
import subprocess

from support import harness, spool_files
from support.harness import wait_for

FIXTURES = harness.ROOT / "test/fixtures"
MIDNIGHT = 1767225600


def rows(numbers):
    """A block that is stamped, under `--clock input`, with the first number as its second of the day."""
    minutes, seconds = divmod(numbers[0], 60)
    time_line = f"2026-01-01T{minutes // 60:02}:{minutes % 60:02}:{seconds:02}Z\n"
    return time_line + harness.block({f"k{number}": number for number in numbers})


def points(numbers):
    return [f"in.k{number} {number} {MIDNIGHT + numbers[0]} source=host" for number in numbers]


def histogram(number):
    return "2026-01-01T00:00:00Z\n\n" + harness.quantize({1: 0, 2: number, 4: 0}, f"h{number}")


def distribution(number):
    return f"!M {MIDNIGHT} #{number} 2.5 in.h{number}.distribution source=host"


class SpoolTest(harness.Test):
    """Has a FIFO, and a receiver that is down until it is told to listen."""

    def setUp(self):
        super().setUp()
        self.input = self.fifo("in")
        self.sink = self.receiver(listening=False)
        self.url = f"wavefront://{self.sink.address}"
        self.spool = self.dir / "spool"

    def arguments(self, **settings):
        usual = {"source": "host", "clock": "input", "stat": ["sum", "distribution"], "spool": self.spool}
        return "-c", self.config(**{**usual, "sinks": [self.url], "control": self.dir / "control", **settings})

    def daemon(self, **settings):
        return self.start(*self.arguments(**settings), self.input)

    @property
    def directory(self):
        return spool_files.directory_of(self.spool, self.url)

    def wait_on_disk(self, lines):
        wait_for(lambda: spool_files.lines(self.directory) == lines, lambda: spool_files.lines(self.directory)[-20:])

    def ledger(self, **expected):
        """Waits for these figures in the sink's status."""

        def look():
            (sink,) = self.status(self.dir / "control")["sinks"]
            self.assertEqual(sink["produced"], sink["sent"] + sink["queued"] + sink["dropped"])
            self.assertEqual(sink["dropped"], sum(sink["dropped_by_reason"].values()))
            return sink

        def attempt():
            sink = look()
            return sink if expected.items() <= sink.items() else None

        return wait_for(attempt, lambda: f"{expected} in {look()}")

    def fill_spool(self, text, **settings):
        self.run_program(*self.arguments(**settings), "-n", "in", "-", text=text)

    def delivered(self):
        """Everything that the receiver gets, up to a last point that is sent now."""
        self.write(self.input, rows([86399]))
        self.sink.wait_for_line("in.k86399 ")
        self.assertEqual(self.sink.lines[-1:], points([86399]))
        return self.sink.lines[:-1]

    def delivered_by_next_run(self, **settings):
        self.sink.listen()
        self.next_run = self.daemon(**settings)
        return self.delivered()


class Delivery(SpoolTest):
    def test_an_outage_is_spooled_then_delivered(self):
        self.daemon()
        self.write(self.input, rows([1, 2]) + rows([3]))
        self.wait_on_disk(points([1, 2]) + points([3]))
        self.ledger(queued=3, spooled_bytes=sum(path.stat().st_size for path in spool_files.segments(self.directory)))
        self.sink.listen()
        self.assertEqual(self.delivered(), points([1, 2]) + points([3]))
        self.ledger(sent=4, queued=0, dropped=0)

    def test_the_files_go_once_they_are_delivered(self):
        self.url += "?resend=off"
        self.fill_spool(rows([1]))
        self.assertEqual(self.delivered_by_next_run(), points([1]))
        wait_for(lambda: not list(self.spool.iterdir()), "an empty spool")

    def test_restarts_and_crashes_keep_the_order_and_the_times(self):
        expected = []
        for start, number in enumerate([signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT]):
            daemon = self.daemon(limits={"spool": "1MiB"})
            numbers = range(start * 2000, start * 2000 + 2000)
            self.write(self.input, rows(numbers))
            expected += points(numbers)
            if number == signal.SIGKILL:
                self.wait_on_disk(expected)
            self.assertEqual(daemon.stop(number), -number if number == signal.SIGKILL else 0)
        self.assertGreater(len(spool_files.segments(self.directory)), 4)
        self.assertEqual(self.delivered_by_next_run(), expected)

    def test_a_restart_repeats_nothing(self):
        self.fill_spool(rows([1, 2]))
        self.delivered_by_next_run()
        self.assertEqual(self.next_run.stop(), 0)
        self.sink.lines.clear()
        self.daemon()
        self.assertEqual(self.delivered(), [])

    def test_each_sink_has_its_own_backlog(self):
        graphite = self.receiver()
        sinks = [self.url, f"graphite://{graphite.address}"]
        self.fill_spool(rows([1]), sinks=sinks)
        self.assertEqual(self.delivered_by_next_run(sinks=sinks), points([1]))
        graphite.wait_for_line("k86399")
        self.assertEqual([line.split()[0] for line in graphite.lines], ["host.in.k1", "host.in.k86399"])

    def test_nothing_is_written_while_the_sink_is_healthy(self):
        self.sink.listen()
        daemon = self.daemon(self_metrics="1s")
        self.ledger(state="up")
        os.utime(self.spool, (0, 0))
        self.write(self.input, rows(range(1000)))
        # Two rounds of self-metrics are longer than a point may wait for the disk.
        wait_for(lambda: len(self.sink.matching("fifomux.sink.sent ")) >= 2, "self-metrics")
        self.assertEqual(daemon.stop(), 0)
        self.assertEqual(self.spool.stat().st_mtime, 0)

    def test_the_cap_drops_the_oldest_and_counts_them(self):
        daemon = self.daemon(limits={"spool": "64KiB"})
        self.write(self.input, rows(range(5000)))
        wait_for(lambda: spool_files.lines(self.directory)[-1:] == points(range(5000))[-1:], "the last point")
        self.assertEqual(daemon.stop(), 1)
        self.assertLessEqual(sum(path.stat().st_size for path in self.directory.iterdir()), 64 * 1024)
        dropped = int(re.search(r"(\d+) points dropped", daemon.log.matching("raise limits.spool")[-1])[1])
        self.assertLess(dropped, 4500)
        self.assertEqual(self.delivered_by_next_run(), points(range(5000))[dropped:])

    def test_self_metrics_add_up_through_an_outage(self):
        self.daemon(self_metrics="1s", limits={"spool": "64KiB"})
        self.write(self.input, rows(range(5000)))
        wait_for(lambda: any("reason=spool_full" in line for line in spool_files.lines(self.directory)), "the drops")
        self.sink.listen()
        self.sink.wait_for_line("fifomux.sink.connected 1 ")
        rounds = {}
        for point in self.sink.points():
            if point.name.startswith("fifomux.sink."):
                rounds.setdefault(point.time, {})[point.name.rpartition(".")[2]] = point.value
        whole = [each for each in rounds.values() if {"produced", "connected"} <= each.keys()]
        for each in whole:
            self.assertEqual(each["produced"], each["sent"] + each["queued"] + each["dropped"], each)
        self.assertTrue(any(each["queued"] and each["dropped"] and not each["connected"] for each in whole), whole)
        arrived = len(self.sink.matching("in.k"))
        self.assertTrue(0 < 5000 - arrived <= whole[-1]["dropped"] < 5100 - arrived, (arrived, whole))


class Damage(SpoolTest):
    def check_damage(self, damage, lost):
        """`damage` is given the segment's bytes, and the record to spoil."""
        self.fill_spool(rows(range(5)))
        (segment,) = spool_files.segments(self.directory)
        segment.write_bytes(damage(segment.read_bytes(), spool_files.records(segment)[lost]))
        self.assertEqual(self.delivered_by_next_run(), points(range(5))[:lost] + points(range(5))[lost + 1 :])
        self.ledger(queued=0, dropped_by_reason={"spool_damaged": 1})
        self.next_run.log.wait_for_line("torn or corrupt")
        self.assertEqual(self.next_run.stop(), 0)

    def check_changed_byte(self, place, byte, lost=2):
        def damage(data, record):
            at = range(record.start, record.end)[place]
            return data[:at] + byte + data[at + 1 :]

        self.check_damage(damage, lost)

    def test_a_torn_tail(self):
        self.check_damage(lambda data, record: data[: record.end - 1], 4)

    def test_a_tail_torn_in_its_checksum(self):
        self.check_damage(lambda data, record: data[: record.start + 3], 4)

    def test_a_tail_of_zeros(self):
        self.check_damage(lambda data, record: data[: record.start + 15] + bytes(4096), 4)

    def test_a_changed_value(self):
        self.check_changed_byte(spool_files.HEADER.size + len("in.k2 "), b"7")

    def test_a_lost_mark(self):
        self.check_changed_byte(0, b"x")

    def test_a_lost_first_mark(self):
        self.check_changed_byte(0, b"x", lost=0)

    def test_a_lost_line_end(self):
        self.check_changed_byte(-1, b"x")

    def test_a_changed_size(self):
        self.check_changed_byte(5, b"\x7f")

    def test_damage_while_the_daemon_runs(self):
        self.daemon()
        # The first block stays in memory as well, ready to be sent.
        self.write(self.input, rows(range(5)))
        self.wait_on_disk(points(range(5)))
        self.write(self.input, rows(range(5, 8)))
        self.wait_on_disk(points(range(5)) + points(range(5, 8)))
        (segment,) = spool_files.segments(self.directory)
        self.ledger(spooled_bytes=segment.stat().st_size)
        segment.write_bytes(segment.read_bytes().replace(b"k6 6", b"k6 9"))
        self.sink.listen()
        self.assertEqual([line.split()[1] for line in self.delivered()], list("0123457"))
        self.ledger(queued=0, dropped_by_reason={"spool_damaged": 1})

    def test_a_damaged_cursor_loses_no_plain_point(self):
        self.fill_spool(rows([1]) + histogram(2) + rows([3]))
        (self.directory / "cursor").write_bytes(b"\x1enonsense\n")
        self.assertEqual(self.delivered_by_next_run(), points([1]) + points([3]))
        self.ledger(queued=0, dropped_by_reason={"in_doubt": 1})

    def test_a_newer_format_is_left_alone(self):
        self.fill_spool(rows([1]))
        newer = self.file(self.directory / "00000000000000ff.v99", "from the future")
        self.assertEqual(self.delivered_by_next_run(), points([1]))
        self.assertEqual(self.next_run.stop(), 0)
        self.next_run.log.wait_for_line(newer.name, "newer format")
        self.assertEqual(newer.read_text(), "from the future")

    def check_fixture(self, fixture):
        self.spool.mkdir()
        shutil.copytree(fixture / "sink", self.directory)
        self.assertEqual(self.delivered_by_next_run(), (fixture / "expected.txt").read_text("utf-8").splitlines())
        self.ledger(queued=0, dropped=0)

    def test_a_version_1_spool_opens_whole(self):
        self.check_fixture(FIXTURES / "spool-v1")

    def test_a_version_2_spool_opens_whole(self):
        self.check_fixture(FIXTURES / "spool-v2")

    def test_a_version_3_spool_opens_whole(self):
        self.check_fixture(FIXTURES / "spool-v3")


class Repeats(SpoolTest):
    def test_a_crash_repeats_plain_points_but_no_distribution(self):
        self.fill_spool(rows([1]) + histogram(2) + rows([3]))
        self.assertEqual(self.delivered_by_next_run(), points([1]) + [distribution(2)] + points([3]))
        self.next_run.stop(signal.SIGKILL)
        self.sink.lines.clear()
        self.daemon()
        self.assertEqual(self.delivered(), points([1]) + points([3]))

    def test_the_resend_window_is_spooled_without_repeating_a_distribution(self):
        self.sink.listen()
        daemon = self.daemon()
        self.write(self.input, rows([1]) + histogram(2) + rows([3]))
        self.sink.wait_for_line("in.k3 ")
        self.sink.close()
        wait_for(lambda: points([3])[0] in spool_files.lines(self.directory), "the spool")
        daemon.stop(signal.SIGKILL)
        self.sink = self.receiver(listening=False, port=self.sink.port)
        self.assertEqual(self.delivered_by_next_run(), points([1]) + points([3]))

    def test_a_distribution_that_was_never_sent_survives_a_crash(self):
        daemon = self.daemon()
        self.write(self.input, histogram(2))
        self.wait_on_disk([distribution(2)])
        daemon.stop(signal.SIGKILL)
        self.assertEqual(self.delivered_by_next_run(), [distribution(2)])

    def test_a_distribution_that_http_could_never_post_survives_a_restart(self):
        self.need_feature("http")
        self.url = f"wavefront+http://{self.sink.address}"
        self.fill_spool(histogram(2) + rows([3]))
        daemon = self.daemon()
        self.ledger(state="down", queued=2)
        self.assertEqual(daemon.stop(), 0)
        self.daemon()
        self.ledger(state="down", queued=2, dropped=0)

    def test_a_resend_window_that_is_given_up_is_logged_and_is_no_drop(self):
        self.sink.listen()
        daemon = self.start("-s", self.url, "--drain", "100ms", "--clock", "input", self.input)
        self.write(self.input, rows([1, 2]))
        self.sink.wait_for_line("in.k2 ")
        self.sink.close()
        daemon.log.wait_for_line("connection lost")
        self.assertEqual(daemon.stop(), 0)
        self.assertTrue(daemon.log.matching("could not repeat 2 points"), daemon.log.text())
        self.assertEqual(daemon.log.matching("dropped"), [])


class FailingDisk(SpoolTest):
    def mount(self, size):
        """Puts the spool on a tmpfs that exists only in the namespace of a child, and is reached through /proc."""
        self.need_linux()
        self.need_program("unshare", "mount")
        (self.dir / "disk").mkdir()
        script = """mount -t tmpfs -o "size=$1" tmpfs "$0" && echo &&
                    while read -r how; do mount -o "$how" "$0"; echo $?; done"""
        command = ["unshare", "-m" if os.geteuid() == 0 else "-rm", "sh", "-c", script, self.dir / "disk", size]
        self.mounter = self.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.addCleanup(self.mounter.stdin.close)
        self.addCleanup(self.mounter.stdout.close)
        self.need(self.mounter.stdout.readline(), "a mount namespace")
        self.disk = self.dir.joinpath(f"/proc/{self.mounter.pid}/root", *self.dir.parts[1:], "disk")
        self.spool = self.disk / "spool"

    def remount(self, how):
        self.mounter.stdin.write(f"remount,{how}\n".encode())
        self.assertEqual(self.mounter.stdout.readline(), b"0\n")

    def test_a_disk_that_fills_falls_back_to_memory(self):
        self.mount("64k")
        daemon = self.daemon()
        self.write(self.input, rows(range(100)))
        self.wait_on_disk(points(range(100)))
        self.write(self.input, rows(range(100, 5000)))
        daemon.log.wait_for_line("cannot write the spool: No space left on device")
        self.sink.listen()
        self.assertEqual(self.delivered(), points(range(100)) + points(range(100, 5000)))
        self.assertEqual(daemon.stop(), 0)
        self.assertEqual(list(self.spool.iterdir()), [])

    def test_a_mended_disk_takes_what_waited_once(self):
        self.mount("16k")
        daemon = self.daemon()
        self.write(self.input, rows(range(1000)))
        daemon.log.wait_for_line("cannot write the spool")
        self.remount("size=1m")
        daemon.log.wait_for_line("the spool can be written again")
        daemon.stop(signal.SIGKILL)
        self.assertEqual(self.delivered_by_next_run(), points(range(1000)))

    def test_a_read_only_disk_falls_back_to_memory(self):
        self.mount("64k")
        self.spool.mkdir()
        self.remount("ro")
        daemon = self.daemon()
        self.write(self.input, rows([1]) + histogram(2))
        daemon.log.wait_for_line("cannot write the spool: Read-only file system")
        self.sink.listen()
        self.assertEqual(self.delivered(), points([1]) + [distribution(2)])

    def test_a_spool_that_cannot_be_made_does_not_stop_the_daemon(self):
        self.mount("64k")
        self.remount("ro")
        self.assertEqual(self.delivered_by_next_run(), [])
        self.next_run.log.wait_for_line("cannot make the spool: Read-only file system")

    def test_a_read_only_spool_repeats_no_distribution(self):
        self.mount("64k")
        self.fill_spool(rows([1]) + histogram(2))
        self.remount("ro")
        self.assertIn(points([1])[0], self.delivered_by_next_run())
        self.next_run.stop()
        first_run, self.sink.lines = self.sink.lines, []
        self.remount("rw")
        self.daemon()
        self.assertEqual((first_run + self.delivered()).count(distribution(2)), 1)

    def test_points_that_fit_nowhere_fail_the_run(self):
        def no_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        arguments = self.arguments(drain="100ms")
        result = self.run_program(*arguments, "-", text=rows(range(50)), status=1, preexec_fn=no_room)
        self.assertIn("cannot write the spool: File too large", result.stderr)
        self.assertIn("50 points dropped", result.stderr)
        self.assertEqual(self.delivered_by_next_run(), [])


class Ownership(SpoolTest):
    def test_files_are_private_whatever_the_umask(self):
        self.run_program(*self.arguments(), "-", text=rows([1]), umask=0)
        (segment,) = spool_files.segments(self.directory)
        modes = {path: path.stat().st_mode & 0o777 for path in [self.spool, *self.spool.rglob("*")]}
        cursor = self.directory / "cursor"
        self.assertEqual(modes, {self.spool: 0o700, self.directory: 0o700, segment: 0o600, cursor: 0o600})

    def test_two_daemons_cannot_share_a_spool(self):
        self.daemon()
        self.write(self.input, rows([1]))
        self.wait_on_disk(points([1]))
        result = self.run_program("--spool", self.spool, "-s", self.url, "-", text=rows([2]), status=1)
        self.assertIn("another fifomux is using this spool", result.stderr)
        self.sink.listen()
        self.assertEqual(self.delivered(), points([1]))

    def test_a_spool_that_is_no_directory_is_a_fault_of_usage(self):
        for path in (self.file("plain", ""), self.dir / "no/such/place"):
            self.assertIn("cannot be the spool", self.run_program("--spool", path, "-", status=2).stderr)

    def test_without_a_spool_an_outage_fails_the_run(self):
        result = self.run_program("-s", self.url, "--drain", "100ms", "-", text=harness.block({"a": 1}), status=1)
        self.assertIn("use --spool", result.stderr)


if __name__ == "__main__":
    harness.main()
