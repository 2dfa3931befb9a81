"""Reloads, restarts and crashes, through which a tracer must live."""

import os
import signal
import subprocess
import sys

from support import harness
from support.harness import block, is_running, totals, wait_for

# Prints 1 every 50 ms, and like DTrace dies of SIGPIPE. At the end of its stdin it says how many.
TICKER = """
import os, select, signal, sys
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
fifo, count = os.open(sys.argv[1], os.O_WRONLY), 0
while not select.select([0], [], [], 0.05)[0]:
    os.write(fifo, b"\\n  tick  1\\n")
    count += 1
print(count)
"""


class Reload(harness.Test):
    def test_windows_and_queues_are_kept(self):
        first, second, late = self.fifo("a"), self.fifo("b"), self.receiver(listening=False)
        sink = f"wavefront://{late.address}"
        daemon = self.start("-c", self.config(inputs=[first], chunks=2, sinks=[sink]))
        writer = self.writer(first)
        writer.write(block({"x": 1}) * 3 + "  x  1")
        rules = [{"match": "b", "chunks": 1, "scale": 10}]
        self.config(inputs=[first, second], chunks=2, sinks=[sink + "?timeout=9s", "stdout"], rules=rules)
        self.assertIn("reloaded", daemon.reload())
        writer.write("0\n\n")
        self.write(second, block({"y": 1}))
        late.listen().wait_for_totals({"a.x": 13, "b.y": 10})
        self.assertEqual([point.value for point in late.points() if point.name == "a.x"], [2, 11])
        daemon.out.wait_for_line("b.y 10 ")

    def test_a_changed_rule_sends_the_open_window_and_keeps_the_torn_line(self):
        fifo, control = self.fifo("a"), self.dir / "control"
        daemon = self.start("--control", control, "-c", self.config(chunks=9), fifo)
        writer = self.writer(fifo)
        writer.write(block({"x": 5}) + "y 1")
        wait_for(lambda: self.status(control)["inputs"][0]["rows"], "the first block")
        self.config(prefix="new", columns=["key", "value:v"])
        daemon.reload()
        writer.write("2\n")
        daemon.out.wait_for_totals({"a.x": 5, "new.a.y.v": 12})

    def test_a_header_that_is_printed_once_outlasts_a_changed_rule(self):
        fifo = self.fifo("a")
        daemon = self.start("-c", self.config(), fifo)
        writer = self.writer(fifo)
        writer.write("PID    COMM   FD  ERR PATH\n4242   sshd   3   0   /etc/passwd\n")
        daemon.out.wait_for_totals({"a.events": 1})
        self.config(prefix="new")
        daemon.reload()
        writer.write("4243   cron   4   0   /etc/crontab\n")
        daemon.out.wait_for_line("new.a.events 1 ", "comm=cron")

    def test_a_new_entry_for_a_fifo_in_a_watched_directory_applies(self):
        fifo, control = self.fifo("top/a"), self.dir / "control"
        daemon = self.start("--control", control, "-c", self.config(inputs=[fifo.parent]))
        self.config(inputs=[fifo.parent, {"path": fifo, "source": "new"}])
        daemon.reload()
        wait_for(lambda: self.status(control)["inputs"][0]["source"] == "new", "the entry to apply")

    def test_the_end_of_a_line_that_was_too_long_is_no_row_afterwards(self):
        fifo = self.fifo("a")
        daemon = self.start("-c", self.config(limits={"line": 16}), fifo)
        writer = self.writer(fifo)
        writer.write("a_very_very_long_key  12")
        daemon.log.wait_for_line("limits.line")
        self.config()
        daemon.reload()
        writer.write("34\nx 1\n")
        daemon.out.wait_for_totals({"a.x": 1})

    def test_a_cut_window_shares_no_second_with_the_next(self):
        fifo = self.fifo("a")
        daemon = self.start("-c", self.config(interval="1s"), fifo)
        writer = self.writer(fifo)
        writer.write(block({"x": 1}))
        daemon.out.wait_for_totals({"a.x": 1})
        for top in (5, 6, 7):
            writer.write(block({"x": 1}))
            self.config(interval="1s", top=top)
            daemon.reload()
        writer.write(block({"x": 1}))
        daemon.out.wait_for_totals({"a.x": 5})
        times = [point.time for point in daemon.out.points()]
        self.assertEqual(times, sorted(set(times)))

    def test_fifos_in_a_crowded_zone_stay_open(self):
        fifo, control = self.fifo("top/zone/a"), self.dir / "control"
        daemon = self.start("--control", control, "-c", self.config(limits={"zone_entries": 3}), self.dir / "top")
        for number in range(300):
            self.file(f"top/zone/junk{number}", "")
        daemon.reload()
        self.write(self.fifo("top/later"), block({"x": 1}))
        self.write(fifo, block({"x": 1}))
        daemon.out.wait_for_totals({"later.x": 1, "a.x": 1})

    def test_an_emptied_configuration_is_refused(self):
        daemon = self.start("-c", self.config(inputs=[self.fifo("a")]), stdin=subprocess.PIPE)
        self.config()
        self.assertIn("no inputs", daemon.reload())

    def test_a_bad_configuration_leaves_the_old_one(self):
        fifo = self.fifo("a")
        daemon = self.start("-c", self.config(prefix="old"), fifo)
        self.config(prefx="new")
        self.assertIn('did you mean "prefix"', daemon.reload())
        self.write(fifo, block({"x": 1}))
        daemon.out.wait_for_totals({"old.a.x": 1})

    def test_an_input_that_is_left_out_is_drained_until_its_writer_leaves(self):
        kept, dropped = self.fifo("a"), self.fifo("b")
        daemon = self.start("-c", self.config(inputs=[kept, dropped]))
        writer = self.writer(dropped)
        self.config(inputs=[kept])
        daemon.reload()
        writer.write(block({"x": 1}) * 5000)
        daemon.log.wait_for_line(str(dropped), "no longer in the configuration")
        daemon.stop()
        self.assertEqual(daemon.out.lines, [])


class Holding(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_program("ps")
        self.path = self.fifo("top/a")
        self.daemons = []

    def hold(self, *arguments, time="60s"):
        daemon = self.start("--hold", time, *arguments, self.path.parent)
        [daemon.holder] = daemon.children()
        self.addCleanup(self.end_holder, daemon)
        self.daemons.append(daemon)
        return daemon

    def end_holder(self, daemon):
        daemon.finish()
        if is_running(daemon.holder):
            os.kill(daemon.holder, signal.SIGKILL)

    def ticker(self):
        return self.spawn(sys.executable, "-c", TICKER, self.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ticks_written(self, ticker):
        self.assertIsNone(ticker.poll(), "the tracer died")
        return int(ticker.communicate(timeout=harness.DEADLINE)[0])

    def see_more(self, daemon):
        seen = len(daemon.out.lines)
        wait_for(lambda: len(daemon.out.lines) > seen, "another point")

    def points(self):
        return [point for daemon in self.daemons for point in daemon.out.points()]

    def test_the_total_is_exact_through_a_reload_and_a_restart(self):
        first, ticker = self.hold(), self.ticker()
        self.see_more(first)
        first.reload()
        self.see_more(first)
        self.assertEqual(first.stop(), 0)
        second = self.hold()
        wait_for(lambda: not is_running(first.holder), "the first holder to leave")
        self.see_more(second)
        written = self.ticks_written(ticker)
        second.stop()
        self.assertEqual(totals(self.points()), {"a.tick": written})

    def test_the_total_is_exact_where_only_one_point_a_second_is_kept(self):
        ticker = self.ticker()
        for interval in ("1s", "1s", "2s", "2s", "2s"):
            daemon = self.hold("--interval", interval)
            if len(self.daemons) % 2 == 1:
                self.see_more(daemon)
            if len(self.daemons) == 5:
                written = self.ticks_written(ticker)
            self.assertEqual(daemon.stop(), 0)
        self.assertEqual(sum({point.time: point.value for point in self.points()}.values()), written)

    def test_a_tracer_lives_through_kill_9(self):
        first, ticker = self.hold(), self.ticker()
        self.see_more(first)
        first.stop(signal.SIGKILL)
        self.see_more(self.hold())
        wait_for(lambda: not is_running(first.holder), "the first holder to leave")
        self.assertGreater(self.ticks_written(ticker), 1)

    def test_a_restart_splits_no_line(self):
        first, writer = self.hold(), self.writer(self.path)
        writer.write("x 1\ny 12")
        first.stop()
        writer.write("34\n")
        self.hold().out.wait_for_totals({"a.x": 1, "a.y": 1234})

    def test_a_restart_keeps_a_header_that_is_printed_once(self):
        first, writer = self.hold(), self.writer(self.path)
        writer.write("DISK   READS  WRITES\nvda    1      2\nvdb    3      4")
        first.stop()
        writer.write("0\nvdc    5      6\n")
        second = self.hold()
        second.out.wait_for_totals({"vda": 3, "vdb": 43, "vdc": 11}, key=lambda point: point.tags["disk"])

    def test_a_window_and_its_baselines_outlast_restarts(self):
        self.hold("--cumulative", "--chunks", 4)
        writer = self.writer(self.path)
        for total in (100, 110, 130, 160):
            writer.write(harness.printa({"x": total}))
            self.assertEqual(self.daemons[-1].stop(), 0)
            last = self.hold("--cumulative", "--chunks", 4)
        last.out.wait_for_totals({"a.x": 60})
        self.assertEqual(len(self.points()), 1)
        self.assertEqual(len(last.log.lines), 1, last.log.text())

    def leave_open_window(self, *arguments, **options):
        daemon, self.tracer = self.hold("--chunks", 9, *arguments, **options), self.writer(self.path)
        self.tracer.write(block({"x": 5}) + "y 1")
        self.assertEqual(daemon.stop(), 0)
        return daemon

    def states(self):
        return list((self.dir / "runtime/held").glob("state-*"))

    def test_the_state_is_private(self):
        self.leave_open_window()
        [state] = self.states()
        self.assertEqual([path.stat().st_mode & 0o777 for path in (state, state.parent)], [0o600, 0o700])

    def test_a_damaged_state_is_dropped_but_the_line_is_kept(self):
        self.leave_open_window()
        [state] = self.states()
        state.write_bytes(state.read_bytes().replace(b"x", b"z"))
        self.tracer.write("2\n")
        second = self.hold()
        second.log.wait_for_line(str(self.path), "is damaged")
        second.out.wait_for_totals({"a.y": 12})

    def test_under_changed_settings_the_open_window_is_sent_as_it_was(self):
        self.leave_open_window()
        self.tracer.write("2\n")
        second = self.hold("--prefix", "new", "--columns", "key,value:v")
        second.log.wait_for_line("settings have changed")
        second.out.wait_for_totals({"a.x": 5, "new.a.y.v": 12})

    def test_if_no_successor_comes_the_holder_sends_the_open_window(self):
        receiver = self.receiver()
        daemon = self.leave_open_window("-s", f"wavefront://{receiver.address}", time="300ms")
        daemon.log.wait_for_line("left to a successor", "the holder sends them")
        receiver.wait_for_totals({"a.x": 5})
        wait_for(lambda: not is_running(daemon.holder), "the holder to leave")
        self.assertEqual(self.states(), [])

    def test_and_so_it_does_when_it_is_told_to_leave(self):
        receiver = self.receiver()
        daemon = self.leave_open_window("-s", f"wavefront://{receiver.address}")

        def has_left():
            if is_running(daemon.holder):
                os.kill(daemon.holder, signal.SIGTERM)
            return not is_running(daemon.holder)

        wait_for(has_left, "the holder to leave")
        receiver.wait_for_totals({"a.x": 5})

    def test_if_its_sink_is_down_the_next_daemon_sends_it(self):
        receiver = self.receiver(listening=False)
        arguments = ("-s", f"wavefront://{receiver.address}", "--drain", "100ms")
        first = self.leave_open_window(*arguments, time="100ms")
        wait_for(lambda: not harness.exists(first.holder), "the holder to leave")
        self.hold(*arguments)
        receiver.listen().wait_for_totals({"a.x": 5})

    def test_the_window_of_a_fifo_that_was_replaced_keeps_its_own_time(self):
        receiver = self.receiver()
        arguments = ("-s", f"wavefront://{receiver.address}", "--interval", "2s")
        first, writer = self.hold(*arguments), self.writer(self.path)
        writer.write(block({"x": 5}))
        first.stop()
        self.path.unlink()
        self.fifo("top/a")
        self.hold(*arguments)
        self.write(self.path, block({"x": 100}))
        receiver.wait_for_totals({"a.x": 105})
        self.assertEqual(len({point.time for point in receiver.points()}), 2)

    def test_if_the_holder_is_killed_the_next_daemon_sends_the_open_window(self):
        first = self.leave_open_window()
        first.log.wait_for_line("warning", "left to a successor")
        os.kill(first.holder, signal.SIGKILL)
        wait_for(lambda: not harness.exists(first.holder), "the holder to end")
        self.hold().out.wait_for_totals({"a.x": 5})

    def test_with_no_writer_the_open_window_is_sent_and_the_baseline_kept(self):
        for total, grown in ((100, {}), (130, {"a.x": 30})):
            daemon = self.hold("--cumulative", "--chunks", 9)
            self.write(self.path, block({"x": total}))
            daemon.stop()
            self.assertEqual(totals(daemon.out.points()), grown)

    def test_the_note_of_release_1_is_taken_over(self):
        stack = "\n              m`leaf+0x1\n              m`main+0x2\n                7\n"
        for unfinished, rest, expected in (
            ("y 12", "34\n", {"a.y": 1234}),
            ("              m`ma", "in+0x2\n                3\n" + stack, {"a.m_leaf": 7}),
        ):
            first, writer = self.hold(), self.writer(self.path)
            first.stop()
            for state in self.states():
                state.unlink()
            [note] = (self.dir / "runtime/held").iterdir()
            # In one step, because the holder would replace a note that it found empty.
            self.file("note", f"{first.holder} c\n{unfinished}").rename(note)
            writer.write(rest)
            second = self.hold()
            second.out.wait_for_totals(expected)
            writer.close()
            second.stop()

    def test_after_a_crash_the_end_of_a_line_is_not_taken_for_a_row(self):
        first, writer = self.hold(), self.writer(self.path)
        writer.write("x 1\ny 12")
        first.out.wait_for_totals({"a.x": 1})
        first.stop(signal.SIGKILL)
        writer.write("34\nz 5\n")
        self.hold().out.wait_for_totals({"a.z": 5})

    def test_a_crash_between_lines_costs_no_line_that_waited(self):
        first, writer = self.hold(), self.writer(self.path)
        writer.write("x 1\n")
        first.out.wait_for_totals({"a.x": 1})
        first.stop(signal.SIGKILL)
        writer.write("y 2\n")
        self.hold().out.wait_for_totals({"a.y": 2})

    def replace_holder(self, daemon):
        old = daemon.holder
        os.kill(old, signal.SIGKILL)
        daemon.log.wait_for_line("the holder is gone")
        [daemon.holder] = wait_for(lambda: [pid for pid in daemon.children() if pid != old], "another holder")

    def test_a_holder_that_dies_is_replaced(self):
        first, ticker = self.hold(), self.ticker()
        self.see_more(first)
        self.replace_holder(first)
        self.replace_holder(first)
        first.stop()
        second = self.hold()
        self.see_more(second)
        ticks = self.ticks_written(ticker)
        wait_for(lambda: sum(point.value for point in self.points()) >= ticks, "the last tick")

    def test_and_the_new_one_sends_the_open_window_even_after_a_reload(self):
        receiver = self.receiver()
        daemon = self.hold("--chunks", 5, "-s", f"wavefront://{receiver.address}", time="200ms")
        self.writer(self.path).write(block({"x": 3}))
        daemon.reload()
        self.replace_holder(daemon)
        daemon.stop()
        receiver.wait_for_totals({"a.x": 3})

    def test_the_holder_leaves_when_the_time_is_up(self):
        daemon, ticker = self.hold(time="200ms"), self.ticker()
        self.see_more(daemon)
        daemon.stop()
        self.assertEqual(ticker.wait(harness.DEADLINE), -signal.SIGPIPE)
        ticker.communicate()
        self.assertEqual(list((self.dir / "runtime/held").iterdir()), [])

    def test_a_successor_with_no_holder_relieves_it_too(self):
        first = self.hold()
        first.stop()
        self.assertTrue(is_running(first.holder))
        self.start(self.path)
        wait_for(lambda: not is_running(first.holder), "the holder to leave")


if __name__ == "__main__":
    harness.main()
