"""The main job: FIFOs in, points out, and no writer ever held up."""

import os
import pathlib
import signal
import subprocess
import sys
import threading
import time

from support import harness
from support.harness import block, printa, totals, wait_for


class Reading(harness.Test):
    def test_23_events_on_each_of_50_fifos_across_writer_restarts(self):
        fifos = [self.fifo(f"event.{number}") for number in range(50)]
        daemon = self.start("--chunks", 5, *fifos)
        for _ in range(23):
            for fifo in fifos:
                self.write(fifo, printa({"count": 1}))
        self.assertEqual(daemon.stop(), 0)
        self.assertEqual(totals(daemon.out.points()), {f"{fifo.name}.count": 23 for fifo in fifos})

    def test_a_quiet_block_is_sent_without_waiting_for_the_next(self):
        fifo = self.fifo("intr.cpu")
        daemon = self.start("--source", "db7", fifo)
        before = int(time.time())
        self.writer(fifo).write(printa({0: 378, 1: 5}))
        daemon.out.wait_for_totals({"intr.cpu.0": 378, "intr.cpu.1": 5})
        self.assertRegex(daemon.out.lines[0], r"^intr\.cpu\.0 378 \d+ source=db7$")
        self.assertTrue(before <= daemon.out.points()[0].time <= time.time())

    def test_a_killed_writers_torn_line_is_dropped_and_counted(self):
        fifo = self.fifo("a")
        daemon = self.start(fifo)
        script = f"import os, signal; os.write(os.open({str(fifo)!r}, os.O_WRONLY), b'x 1\\ny 12'); signal.pause()"
        writer = self.spawn(sys.executable, "-c", script)
        daemon.out.wait_for_totals({"a.x": 1})
        writer.kill()
        daemon.log.wait_for_line("skipped 1 line", '"y 12"', "writer left")
        self.write(fifo, "34 5\n")
        daemon.out.wait_for_totals({"a.x": 1, "a.34": 5})

    def test_a_fifo_whose_writer_has_left_does_not_wake_the_loop(self):
        self.need_linux()
        fifo = self.fifo("a")
        daemon = self.start(fifo)
        self.write(fifo, block({"x": 1}))
        daemon.out.wait_for_totals({"a.x": 1})
        task = pathlib.Path(f"/proc/{daemon.process.pid}/task/{daemon.process.pid}")

        def reads():
            return int((task / "io").read_text().split("syscr: ")[1].split()[0])

        def is_asleep():
            before = reads()
            time.sleep(0.3)
            return reads() == before

        wait_for(is_asleep, "the loop to rest")

    def test_read_permission_is_enough(self):
        self.need_root()
        fifo = self.fifo("a")
        fifo.chmod(0o644)
        daemon = self.start("--user", "nobody", fifo)
        for count in (1, 2, 3):
            self.write(fifo, block({"x": 1}))
            daemon.out.wait_for_totals({"a.x": count})

    def test_a_flood_starves_no_other_fifo(self):
        flood, quiet = self.fifo("flood"), self.fifo("quiet")
        daemon = self.start("--interval", "250ms", flood, quiet)
        self.spawn("yes", "key 1", stdout=self.writer(flood).fd)
        wait_for(lambda: daemon.out.matching("flood.key"), "the flood")
        self.write(quiet, block({"x": 7}))
        daemon.out.wait_for_line("quiet.x 7 ")

    def test_open_windows_are_flushed_on_either_signal_and_after_the_duration(self):
        for ending in (signal.SIGTERM, signal.SIGINT, None):
            fifo = self.fifo(f"a{ending or 0:d}")
            waiting = os.open(fifo, os.O_RDWR)
            self.addCleanup(os.close, waiting)
            os.write(waiting, (block({"x": 2}) + printa({"x": 3})).encode())
            daemon = self.start("--chunks", 10, "-n", "a", fifo, *([] if ending else ["-d", "200ms"]))
            self.assertEqual(daemon.stop(ending) if ending else daemon.wait(), 0)
            self.assertEqual([(point.name, point.value) for point in daemon.out.points()], [("a.x", 5)])

    def test_an_interval_ends_on_its_multiple(self):
        fifo = self.fifo("a")
        daemon = self.start("--interval", "2s", fifo)
        self.write(fifo, block({"x": 1}))
        daemon.out.wait_for_totals({"a.x": 1})
        self.assertEqual(daemon.out.points()[0].time % 2, 0)


def flood():
    """More points than the kernels at both ends of a connection hold. Equal keys would be merged."""
    return block({f"{'k' * 90}{key}": 1 for key in range(90_000)})


class Sinks(harness.Test):
    def keeps_current(self, fifo, current, prefix):
        """Writes far more than any pipe or socket holds, and sees the last of it arrive."""
        with self.writer(fifo) as writer:
            text = flood() + block({prefix: 1})
            thread = threading.Thread(target=writer.write, args=(text,), daemon=True)
            thread.start()
            thread.join(harness.DEADLINE)
            self.assertFalse(thread.is_alive(), "the writer is blocked")
        wait_for(lambda: current.lines and f".{prefix} 1 " in current.lines[-1], f"the second sink to get {prefix}")

    def test_a_receiver_that_is_absent_then_stuck_then_works(self):
        fifo, sick, current = self.fifo("a"), self.receiver(listening=False), self.receiver()
        daemon = self.start("-s", f"wavefront://{sick.address}", "-s", f"graphite://{current.address}", fifo)
        self.keeps_current(fifo, current, "absent")
        sick.reading.clear()
        sick.listen()
        daemon.log.wait_for_line(sick.address, "connected")
        self.keeps_current(fifo, current, "stuck")
        sick.reading.set()
        self.keeps_current(fifo, current, "working")
        wait_for(lambda: len(sick.lines) >= len(current.lines), "the backlog")
        self.assertEqual([line.split()[1:3] for line in sick.lines], [line.split()[1:3] for line in current.lines])

    def test_a_stdout_and_a_stderr_that_nobody_reads(self):
        fifo, current = self.fifo("a"), self.receiver()
        unread, end = os.pipe()
        self.addCleanup(os.close, unread)
        self.addCleanup(os.close, end)
        config = self.config(sinks=["stdout", f"graphite://{current.address}"], explain=True, drain="100ms")
        daemon = self.start("-c", config, fifo, stdout=end, stderr=end)
        self.keeps_current(fifo, current, "last")
        self.assertEqual(daemon.stop(), 1)

    def test_a_full_queue_keeps_the_newest_and_says_so(self):
        fifo, late = self.fifo("a"), self.receiver(listening=False)
        daemon = self.start("-c", self.config(limits={"queue": "16KiB"}), "-s", f"wavefront://{late.address}", fifo)
        self.write(fifo, block({key: 1 for key in range(5000)}))
        daemon.log.wait_for_line("dropped", "limits.queue")
        late.listen().wait_for_line("a.4999 1 ")
        self.assertEqual(daemon.stop(), 1)
        dropped = 5000 - len(late.lines)
        self.assertEqual([point.name for point in late.points()], [f"a.{key}" for key in range(dropped, 5000)])
        daemon.log.wait_for_line(f" {dropped} points dropped")

    def test_a_closed_peer_is_noticed_before_a_point_is_lost(self):
        fifo, receiver = self.fifo("a"), self.receiver()
        daemon = self.start("--source", "h", "-s", f"graphite://{receiver.address}", fifo)
        wait_for(lambda: receiver.connections, "a connection")
        receiver.hang_up()
        daemon.log.wait_for_line("connection lost")
        self.write(fifo, block({"x": 1}))
        receiver.wait_for_line("h.a.x 1 ")

    def test_an_old_connection_is_renewed_without_a_repeat(self):
        fifo, receiver = self.fifo("a"), self.receiver()
        self.start("-s", f"wavefront://{receiver.address}?max_age=100ms", fifo)
        for count in range(1, 4):
            self.write(fifo, block({"x": 1}))
            wait_for(lambda: len(receiver.connections) > count, "another connection")
        receiver.wait_for_totals({"a.x": 3})

    def test_ipv6(self):
        try:
            receiver = self.receiver(host="::1")
        except OSError:
            self.skipTest("the system has no IPv6 loopback")
        self.run_program("-s", f"wavefront://{receiver.address}", "-", text="x 1\n")
        receiver.wait_for_totals({"stdin.x": 1})


class Filter(harness.Test):
    def lines(self, *arguments, text):
        stamped = "Fri, 15 Jan 2027 08:00:00 UTC\n" + text
        common = ("--clock", "input", "--source", "db7.lan", "-n", "intr.cpu")
        return self.run_program(*common, *arguments, "-", text=stamped).stdout.splitlines()

    def test_each_format(self):
        for sink, expected in {
            "stdout": 'p.intr.cpu.0 378 1800000000 source=db7.lan dc="a b"',
            "stdout:graphite": "p.db7_lan.intr.cpu.0.a_b 378 1800000000",
            "stdout:graphite?tags=true": "p.intr.cpu.0;source=db7.lan;dc=a_b 378 1800000000",
            "stdout:json": '{"name":"p.intr.cpu.0","value":378,"time":1800000000,'
            '"source":"db7.lan","tags":{"dc":"a b"}}',
            "stdout:folded": "0 378",
        }.items():
            self.assertEqual(self.lines("-s", sink, "--prefix", "p", "--tag", "dc=a b", text="0 378\n"), [expected])

    def test_values_of_every_length(self):
        values = [sign * (10**digits + step) for digits in range(21) for step in (-1, 0, 7) for sign in (1, -1)]
        lines = self.lines(text=printa(enumerate(values)).replace("  ", " "))
        self.assertEqual([line.split()[1] for line in lines], [str(value) for value in values])

    def test_keys_that_one_sink_cannot_tell_apart_are_added_there(self):
        arguments = ("--columns", "tag:process,value", "-s")
        self.assertEqual(len(self.lines(*arguments, "stdout", text="a b  1\na/b  2\n")), 2)
        self.assertEqual(
            self.lines(*arguments, "stdout:graphite", text="a b  1\na/b  2\n"), ["db7_lan.intr.cpu.a_b 3 1800000000"]
        )

    def test_whole_stacks_are_folded(self):
        text = "\n" + "".join(
            f"\n{'':14}m`leaf+0x{at}\n{'':14}m`{root}+0x4\n {2:16}\n" for at, root in ("1a", "2a", "1b")
        )
        self.assertEqual(self.lines("-s", "stdout:folded", text=text), ["m`a;m`leaf 4", "m`b;m`leaf 2"])

    def test_a_slow_reader_slows_the_reading_and_loses_nothing(self):
        capture = self.file("big", block({key: 1 for key in range(5000)}) * 20)
        command = [harness.BUILD / "fifomux", "-q", "-c", self.config(limits={"queue": "8KiB"}, drain="1ms"), capture]
        process = self.spawn(*command, stdout=subprocess.PIPE)
        with process.stdout:
            self.assertEqual(sum(1 for _ in process.stdout), 100_000)
        self.assertEqual(process.wait(), 0)

    def test_an_absent_receiver_is_a_failure_after_the_drain(self):
        absent = self.receiver(listening=False)
        result = self.run_program("-s", f"graphite://{absent.address}", "--drain", "200ms", "-", text="x 1\n", status=1)
        self.assertIn("1 point dropped", result.stderr)

    def test_only_a_regular_files_last_line_needs_no_newline(self):
        text = "a 1\nb 23"
        self.assertEqual(totals(self.run_program(self.file("m", text)).points()), {"m.a": 1, "m.b": 23})
        self.assertEqual(totals(self.run_program("-n", "m", "-", text=text).points()), {"m.a": 1})

    def test_a_second_file_of_the_same_name_is_a_failure(self):
        result = self.run_program(self.file("x/c", "a 1\n"), self.file("y/c", "a 2\n"), status=1)
        self.assertEqual(totals(result.points()), {"c.a": 1})

    def test_a_closed_stdout_ends_a_filter(self):
        source = self.spawn("yes", "x 1", stdout=subprocess.PIPE)
        process = self.spawn(
            harness.BUILD / "fifomux", "-", stdin=source.stdout, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        source.stdout.close()
        process.stdout.readline()
        process.stdout.close()
        self.assertEqual(process.wait(harness.DEADLINE), 1)

    def test_explain_shows_each_line_and_no_escape(self):
        result = self.run_program("--explain", "-", text="a 1\n1 2 3\n\x1b[2J\n")
        self.assertRegex(result.stderr, r'stdin:1 +\|a 1 +<- row: key "a" value 1')
        self.assertRegex(result.stderr, r"stdin:2 +\|1 2 3 +<- skipped: .*--columns")
        self.assertNotIn("\x1b", result.stderr)


class Dtrace2wf(harness.Test):
    def test_it_sends_the_scripts_lines_and_outlives_its_faults(self):
        fifo, proxy = self.fifo("interrupts.cpu"), self.receiver(listening=False)
        daemon = self.start(
            "--chunks", 2, "--source", "h", "-s", f"wavefront://{proxy.address}", fifo, program="dtrace2wf"
        )
        self.writer(fifo).write(b"\n  1  10\n 007 1\n  1  5\n  read 3\n\xff\xfe\n  1  1\n")
        daemon.log.wait_for_line("cannot connect")
        proxy.listen().wait_for_totals({"interrupts.cpu.1": 16, "interrupts.cpu.007": 1})
        self.assertRegex(proxy.text(), r"\Ainterrupts.cpu.1 16 \d+ source=h\ninterrupts.cpu.007 1 \d+ source=h\Z")

    def test_its_defaults(self):
        shown = self.run_program("--check", self.fifo("a"), program="dtrace2wf").stdout
        self.assertIn("sinks: wavefront://wavefront.localnet:2878\n", shown)
        self.assertIn("format: dtrace2wf\n", shown)

    def test_its_usage_errors(self):
        plain = self.file("plain", "")
        for arguments, message in {
            (): "Please supply a path to a FIFO\n",
            ("a", "b"): "Please supply a path to a FIFO\n",
            (plain,): f"ERROR: can't read FIFO '{plain}'.\n",
        }.items():
            self.assertEqual(self.run_program(*arguments, program="dtrace2wf", status=1).stderr, message)


if __name__ == "__main__":
    harness.main()
