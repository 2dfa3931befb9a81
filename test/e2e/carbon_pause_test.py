"""A real carbon-cache that stops reading, under fifomux's default settings. A file of its own, as it takes a minute."""

import signal
import struct
import time

from support import harness, servers

FULL = "MetricCache is full"
SERIES = 300
PADDING = "k" * 150  # so that the points are more than the kernels hold


def stored_total(path):
    """Of the values in a whisper file with one archive, which may be half made."""
    points = path.read_bytes()[28:]
    return sum(value for stamp, value in struct.iter_unpack("!Ld", points[: len(points) // 12 * 12]) if stamp)


class Pauses(harness.Test):
    def connect(self, carbon):
        self.daemon = self.start("--control", self.dir / "control", "-s", carbon.url, self.fifo("a"))
        harness.wait_for(lambda: self.status(self.dir / "control")["sinks"][0]["state"] == "up", "the connection")

    def trace(self, seconds):
        """Every point is a 1. Returns how many there were."""
        tracer, began = self.writer(self.dir / "a"), time.monotonic()
        for second in range(1, seconds + 1):
            tracer.write(harness.block({f"{PADDING}{key}": 1 for key in range(SERIES)}))
            time.sleep(max(0, began + second - time.monotonic()))
        return seconds * SERIES

    def assert_all_reached(self, carbon, points):
        """When its cache fills, carbon itself discards the rest of what it has just read, with a line for each."""

        def accounted_for():
            time.sleep(0.2)
            return sum(map(stored_total, carbon.whisper.rglob("*.wsp"))) + carbon.log().count(FULL)

        servers.wait_for_equal(accounted_for, points)
        self.assertEqual(self.daemon.stop(), 0, self.daemon.log.text())
        self.assertEqual(self.daemon.log.matching("dropped") + self.daemon.log.matching("connection lost"), [])

    def test_stopped_for_a_minute(self):
        carbon = servers.Carbon(self)
        self.connect(carbon)
        carbon.process.send_signal(signal.SIGSTOP)
        points = self.trace(60)
        self.daemon.log.wait_for_line("has taken nothing for 20s")
        carbon.process.send_signal(signal.SIGCONT)
        self.assert_all_reached(carbon, points)
        self.assertNotIn(FULL, carbon.log())

    def test_a_small_cache(self):
        carbon = servers.Carbon(self, settings=["MAX_CACHE_SIZE = 500", "MAX_UPDATES_PER_SECOND = 60"])
        self.connect(carbon)
        self.assert_all_reached(carbon, self.trace(6))
        self.assertIn(FULL, carbon.log())


if __name__ == "__main__":
    harness.main()
