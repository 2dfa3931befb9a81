"""A real carbon-cache is away for 30 seconds. This is a file of its own because it takes that long."""

import signal
import time

from support import harness, servers

OUTAGE = 30


class Outage(harness.Test):
    def test_resend_leaves_no_hole(self):
        carbon = servers.Carbon(self)
        fifo = self.fifo("ticks")
        daemon = self.start("--source", "db7", "-i", "1s", "-s", carbon.url + "?resend=true", "-s", "stdout", fifo)
        tracer = self.writer(fifo)
        ticks = 0

        def trace_until(condition, what, deadline=harness.DEADLINE):
            def tick():
                nonlocal ticks
                ticks += 1
                tracer.write(harness.block({0: ticks}))
                time.sleep(0.2)  # the tracer's pace
                return condition()

            harness.wait_for(tick, what, deadline)

        def trace_windows(count):
            enough = len(daemon.out.lines) + count
            trace_until(lambda: len(daemon.out.lines) >= enough, f"{count} more windows")

        trace_until(lambda: carbon.history("db7.ticks.0"), "a first point in whisper")

        # These reach carbon's socket and die with it, so only a resend can bring them back.
        carbon.process.send_signal(signal.SIGSTOP)
        trace_windows(3)
        carbon.kill()
        back_at = time.monotonic() + OUTAGE
        trace_until(lambda: time.monotonic() >= back_at, "the end of the outage", OUTAGE + harness.DEADLINE)
        daemon.log.wait_for_line(carbon.url, "connection lost")
        carbon.start()
        trace_windows(2)

        daemon.out.wait_for_totals({"ticks.0": ticks * (ticks + 1) // 2})
        produced = {point.time: point.value for point in daemon.out.points()}
        self.assertGreater(max(produced) - min(produced), OUTAGE)
        servers.wait_for_equal(lambda: carbon.history("db7.ticks.0"), produced)
        self.assertEqual(daemon.stop(), 0, daemon.log.text())


if __name__ == "__main__":
    harness.main()
