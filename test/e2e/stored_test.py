"""What is left at a receiver that keeps one point for each series and slot, as Wavefront and carbon do."""

import os
import resource
import signal
import time

from support import harness
from support.harness import block, wait_for
from support.preload import preload


def stored(receiver, step=1):
    """{name: {slot: value}}"""
    series = {}
    for point in receiver.points():
        series.setdefault(point.name, {})[point.time // step * step] = point.value
    return series


class Test(harness.Test):
    def setUp(self):
        super().setUp()
        self.sink = self.receiver()
        self.url = f"wavefront://{self.sink.address}"

    def wait_for_stored(self, expected, step=1):
        def totals():
            return {name: sum(slots.values()) for name, slots in stored(self.sink, step).items()}

        wait_for(lambda: totals() == expected, lambda: f"{str(expected)[:500]}, but have {str(totals())[:2000]}")

    @staticmethod
    def every(period, times):
        """Yields on a steady beat."""
        start = time.monotonic()
        for tick in range(times):
            time.sleep(max(0, start + tick * period - time.monotonic()))
            yield tick


class Totals(Test):
    def test_fast_ticks(self):
        self.start("-s", self.url, self.fifo("a"))
        writer = self.writer(self.dir / "a")
        for _ in self.every(0.1, 25):
            writer.write(harness.printa({"x": 4}))
        self.wait_for_stored({"a.x": 100})

    def test_a_thousand_fifos_that_tick_around_the_turn_of_the_second(self):
        fifos = [self.fifo(f"in/f{number}") for number in range(1000)]
        self.start("-s", self.url, self.dir / "in")
        writers = [self.writer(fifo) for fifo in fifos]
        time.sleep(1 - (time.time() + 0.3) % 1)
        for _ in self.every(1, 5):
            for group in self.every(0.02, 20):
                for writer in writers[group::20]:
                    writer.write(harness.printa({"x": 10}))
        self.wait_for_stored({f"{fifo.name}.x": 50 for fifo in fifos})

    def test_a_file_is_merged_for_the_receiver_and_not_for_stdout(self):
        path = self.file("a", "".join(block({"x": number}) for number in range(100)))
        printed = self.run_program("-s", self.url, "-s", "stdout", path).points()
        self.assertEqual([point.value for point in printed], list(range(100)))
        self.wait_for_stored({"a.x": 4950})

    def test_runs_that_follow_each_other_within_a_second(self):
        for _ in range(4):
            self.run_program("-s", self.url, "-n", "a", "-", text=block({"x": 1}) * 3)
        self.wait_for_stored({"a.x": 12})

    def test_a_backlog_after_the_daemon_was_stopped_is_spread_over_its_seconds(self):
        daemon = self.start("-s", self.url, "--stat", "sum,rate", self.fifo("a"))
        writer = self.writer(self.dir / "a")
        self.addCleanup(daemon.process.send_signal, signal.SIGCONT)
        for tick in self.every(0.5, 16):
            if tick in (5, 13):
                os.kill(daemon.process.pid, signal.SIGSTOP if tick == 5 else signal.SIGCONT)
            writer.write(block({"x": 10}))
        wait_for(lambda: sum(stored(self.sink)["a.x"].values()) == 160, self.sink.text)
        self.assertLessEqual(max(stored(self.sink)["a.x"].values()), 40, self.sink.text())


class Exits(Test):
    def test_windows_that_are_cut_short_have_slots_of_their_own(self):
        fifo, written = self.fifo("a"), 0
        for run in range(8):
            sinks = ("-s", self.url, *(("-s", "stdout") if run % 2 else ()))
            daemon = self.start(*sinks, "--interval", "2s", fifo)
            with self.writer(fifo) as writer:
                if run == 0:
                    writer.write(block({"x": 100}))
                    written += 100
                    self.wait_for_stored({"a.x": written}, step=2)
                writer.write(block({"x": 1}))
                written += 1
                self.assertEqual(daemon.stop(), 0)
        self.wait_for_stored({"a.x": written}, step=2)

    def test_also_by_the_printed_times(self):
        fifo = self.fifo("a")
        time.sleep(-time.time() % 3)
        for _ in range(2):
            daemon = self.start("-s", self.url, "--interval", "3s", "--clock", "input", fifo)
            self.write(fifo, time.strftime("%FT%TZ\n", time.gmtime()) + block({"x": 1}))
            daemon.stop()
        self.wait_for_stored({"a.x": 2}, step=3)

    def test_also_if_the_successor_starts_first(self):
        fifo = self.fifo("a")
        options = ("-v", "-s", self.url, "--interval", "3s", fifo)
        time.sleep(-time.time() % 3)
        first, writer = self.start(*options), self.writer(fifo)
        second = self.start(*options)
        writer.write(block({"x": 1}))
        first.stop()
        second.log.wait_for_line(f"{fifo}: reading")
        writer.write(block({"x": 10}))
        second.stop()
        self.wait_for_stored({"a.x": 11}, step=3)

    def test_and_after_a_reboot(self):
        fifo = self.fifo("a")
        time.sleep(-time.time() % 3)
        for boot in (1, 10):
            self.env["RUNTIME_DIRECTORY"] = str(self.dir / f"boot{boot}")
            os.mkdir(self.env["RUNTIME_DIRECTORY"])
            daemon = self.start("-s", self.url, "--interval", "3s", fifo)
            self.write(fifo, block({"x": boot}))
            daemon.stop()
        self.wait_for_stored({"a.x": 11}, step=3)

    def test_a_first_stop_sends_its_window_however_long(self):
        daemon = self.start("-s", self.url, "--interval", "24h", self.fifo("a"))
        self.write(self.dir / "a", block({"x": 1}))
        daemon.stop()
        self.wait_for_stored({"a.x": 1})

    def test_a_window_that_was_left_goes_at_its_time_to_its_own_sinks_though_its_fifo_has_gone(self):
        fifo = self.fifo("in/a")
        options = ("--interval", "8s", "--clock", "input", self.dir / "in")
        time.sleep(-time.time() % 8)
        for value in (1, 10):
            daemon = self.start("-s", self.url, *options)
            self.write(fifo, time.strftime("%FT%TZ\n", time.gmtime()) + block({"x": value}))
            daemon.stop()
        daemon.log.wait_for_line("left for the next daemon")
        self.start("-s", "stdout", *options).stop()
        fifo.unlink()
        self.start("-s", self.url, *options)
        time.sleep(5)
        self.wait_for_stored({"a.x": 11}, step=8)

    def test_a_window_that_waits_for_other_sinks_does_not_stop_ours_from_waiting(self):
        fifo, other = self.fifo("a"), f"wavefront://{self.receiver().address}"
        time.sleep(-time.time() % 10)
        for run, url in enumerate([other] * 2 + [self.url] * 4):
            daemon = self.start("-s", url, "--interval", "10s", fifo)
            self.write(fifo, block({"x": 1}))
            if run < 5:
                daemon.stop()
        self.assertLessEqual(max(point.time for point in self.sink.points()), time.time() + 10)
        time.sleep(15)
        self.wait_for_stored({"a.x": 4}, step=10)

    def test_a_shorter_interval_does_not_wait_for_a_long_one_that_was_cut(self):
        fifo, config = self.fifo("a"), self.dir / "config.yaml"
        config.write_text("interval: 1h\n")
        daemon, writer = self.start("-s", self.url, "--config", config, fifo), self.writer(fifo)
        for text in ("{interval: 1h, top: 9}", "{interval: 1s, top: 8}"):
            writer.write(block({"x": 1}))
            time.sleep(0.3)
            config.write_text(text)
            daemon.process.send_signal(signal.SIGHUP)
            time.sleep(0.3)
        writer.write(block({"x": 1}))
        self.wait_for_stored({"a.x": 3})

    def test_restarts_hand_a_window_on_that_would_be_further_ahead(self):
        fifo = self.fifo("a")
        for run in range(8):
            daemon = self.start("-s", self.url, "--interval", "8s", fifo)
            self.write(fifo, block({"x": 1}))
            if run < 7:
                self.assertEqual(daemon.stop(), 0)
            self.assertLessEqual(max((point.time for point in self.sink.points()), default=0), time.time() + 8)
        time.sleep(8)
        self.wait_for_stored({"a.x": 8}, step=8)

    def test_quick_reloads_overwrite_nothing(self):
        fifo, config = self.fifo("a"), self.dir / "config.yaml"
        config.write_text("top: 99\n")
        daemon, writer = self.start("-s", self.url, "--config", config, fifo), self.writer(fifo)
        for turn in self.every(0.05, 30):
            writer.write(block({"x": 1}))
            config.write_text(f"top: {turn + 2}\n")
            daemon.process.send_signal(signal.SIGHUP)
        self.wait_for_stored({"a.x": 30})
        self.assertLessEqual(max(point.time for point in self.sink.points()), time.time() + 1)

    def test_a_daemon_that_cannot_write_its_notes_is_not_overwritten(self):
        self.need_linux()
        fifo = self.fifo("a")
        options = ("-s", self.url, "--interval", "4s", "--hold", "10s", fifo)
        time.sleep(-time.time() % 4)
        first, writer = self.start(*options), self.writer(fifo)
        writer.write(block({"x": 1}))
        resource.prlimit(first.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        first.stop()
        second = self.start(*options)
        writer.write("\n" + block({"x": 10}))
        self.wait_for_stored({"a.x": 11}, step=4)
        self.assertEqual(second.log.matching("crash"), [])


class Clock(Test):
    # The wall clock is off by as many seconds as the file "step" says.
    STEPPED = r"""
        #include <stdio.h>
        #include <time.h>
        int clock_gettime(clockid_t clock, struct timespec* time) {
          int result = REAL(clock_gettime)(clock, time);
          FILE* file = clock == CLOCK_REALTIME ? fopen("%s", "r") : NULL;
          long step = 0;
          if (file && fscanf(file, "%%ld", &step) == 1) time->tv_sec += step;
          if (file) fclose(file);
          return result;
        }
    """

    def test_a_step_is_ridden_out_across_restarts(self):
        preload(self, self.STEPPED % (self.dir / "step"))
        options = ("-s", self.url, "--interval", "1s", "--hold", "10s", self.fifo("a"))
        daemon = self.start(*options)
        writer, began = self.writer(self.dir / "a"), time.time()
        for tick in self.every(0.25, 20):
            (self.dir / "step").write_text(str((0, 3600, 0, -3600, -3600)[tick // 4]))
            writer.write(block({"x": 1}))
            if tick in (5, 14):
                daemon.stop()
                daemon = self.start(*options)
        self.wait_for_stored({"a.x": 20})
        self.assertTrue(all(began - 1 <= point.time <= time.time() for point in self.sink.points()))


if __name__ == "__main__":
    harness.main()
