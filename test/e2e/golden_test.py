"""Each tracer's output in test/golden/ gives the points beside it. See the README there."""

import concurrent.futures
import json
import re
import shlex
import time

from support import harness

GOLDEN = harness.ROOT / "test" / "golden"
COMMON = ("--name", "m", "--source", "db7")
LONGEST_PAUSE = 1.5  # seconds; longer than any silence that ends a block


def without_time_and_source(lines):
    return [re.sub(r" \d+ source=db7", "", line, count=1) for line in lines]


def by_series(points):
    """Each series keeps its own order. That between series can depend on the clock."""
    return sorted(points, key=lambda point: re.sub(r" \S+", "", point, count=1))


def replay(capture, writer):
    """Writes the bytes of each read, with the pauses between them, and leaves."""
    reads = [json.loads(line) for line in capture.read_text().splitlines()]
    before = reads[0][0]
    with writer:
        for seconds, text in reads:
            time.sleep(min(seconds - before, LONGEST_PAUSE))
            writer.write(text.encode("latin-1"))
            before = seconds


class Golden(harness.Test):
    def cases(self, pattern):
        found = sorted(GOLDEN.glob(pattern))
        self.assertTrue(found, f"nothing matches {pattern}")
        return found

    def options(self, case):
        """Skips the case if the build lacks a feature that it needs."""
        text = case.with_suffix(".options").read_text()
        for feature in re.findall(r"^# needs: (\w+)$", text, re.MULTILINE):
            self.need_feature(feature)
        return [*COMMON, *shlex.split(text, comments=True)]

    def expected(self, case):
        return case.with_suffix(".points").read_text().splitlines()

    def check_log(self, case, log):
        """It has every phrase of the case's own, or no warning if there are none."""
        phrases = case.with_suffix(".log")
        if not phrases.exists():
            self.assertNotIn("warning:", log)
            return
        for phrase in phrases.read_text().splitlines():
            self.assertIn(phrase, log)

    def check_files(self, tracer):
        for case in self.cases(f"{tracer}/*.txt"):
            with self.subTest(case.stem):
                result = self.run_program(*self.options(case), case.name, cwd=case.parent)
                self.assertEqual(without_time_and_source(result.stdout.splitlines()), self.expected(case))
                self.check_log(case, result.stderr)

    def test_dtrace(self):
        self.check_files("dtrace")

    def test_bpftrace(self):
        self.check_files("bpftrace")

    def test_bcc(self):
        self.check_files("bcc")

    def test_live_captures(self):
        self.check_files("current")
        self.check_files("guest")

    def test_timed_captures_through_fifos(self):
        cases, running = self.cases("*/*.timed"), []
        with concurrent.futures.ThreadPoolExecutor(len(cases)) as pool:
            for case in cases:
                with self.subTest(case.stem):
                    fifo = self.fifo(f"{case.parent.name}/{case.stem}")
                    daemon = self.start(*self.options(case), fifo, cwd=case.parent)
                    running.append((case, daemon, pool.submit(replay, case, self.writer(fifo))))
        for case, daemon, replayed in running:
            with self.subTest(case.stem):
                replayed.result()
                expected = self.expected(case)
                harness.wait_for(lambda: len(daemon.out.lines) >= len(expected), lambda: f"more of {daemon.out.lines}")
                self.assertEqual(daemon.stop(), 0)
                self.assertEqual(by_series(without_time_and_source(daemon.out.lines)), by_series(expected))
                self.check_log(case, daemon.log.text())


if __name__ == "__main__":
    harness.main()
