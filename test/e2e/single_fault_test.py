"""Faults that the seeded suite does not draw, or draws too seldom to rely on."""

import signal

from support import harness
from support.fault_shim import HOST, Shim
from support.harness import wait_for


def numbered(count):
    return {f"k{number}": number for number in range(count)}


class Hangs(harness.Test):
    def test_a_lookup_that_never_answers_does_not_hold_up_the_exit(self):
        shim = Shim(self)
        shim.hang("getaddrinfo")
        arguments = "-s", f"wavefront://{HOST}", "--spool", self.dir / "spool", "--drain", "100ms"
        daemon = self.start(*arguments, self.fifo("in"))
        wait_for(lambda: shim.has_caught("getaddrinfo"), "the lookup")
        self.write(self.dir / "in", harness.block(numbered(2)))
        self.assertEqual(daemon.stop(), 0)
        daemon.log.wait_for_line("2 points stay in the spool")

    def write_past_a_hung_disk(self, first_block):
        """Returns a receiver that has just come up. More than a pipe holds was written while the disk hung."""
        self.shim = Shim(self)
        self.shim.hang("fsync")
        receiver = self.receiver(listening=False)
        arguments = "-s", f"wavefront://{HOST}:{receiver.port}", "--stat", "sum,distribution"
        daemon = self.start(*arguments, "--spool", self.dir / "spool", self.fifo("in"))
        self.addCleanup(self.shim.release, "fsync")
        self.write(self.dir / "in", first_block)
        wait_for(lambda: self.shim.has_caught("fsync"), "the disk")
        source = self.file("rows", harness.block(numbered(5000)))
        self.assertEqual(self.spawn("cp", source, self.dir / "in").wait(harness.DEADLINE), 0, daemon.log.text())
        return receiver.listen()

    def test_a_hung_disk_holds_up_neither_writer_nor_receiver(self):
        receiver = self.write_past_a_hung_disk(harness.block({"first": 1}))
        receiver.wait_for_line("in.k4999 ")
        self.assertEqual(len(receiver.lines), 5001)

    def test_a_distribution_on_its_way_to_a_hung_disk_is_sent_when_that_answers(self):
        receiver = self.write_past_a_hung_disk("\n" + harness.quantize({1: 0, 2: 5, 4: 0}))
        wait_for(lambda: receiver.connections, "the connection")
        self.shim.release("fsync")
        receiver.wait_for_line("in.k4999 ")
        self.assertEqual([line.startswith("!M") for line in receiver.lines], [True] + [False] * 5000)


class TornLines(harness.Test):
    """The daemon is killed when it has read half a line, and the rest comes only after the restart."""

    def check(self, clean_restarts):
        arguments = "--hold", "30s", self.fifo("in")
        daemon = self.start(*arguments)
        writer = self.writer(self.dir / "in")
        writer.write("  first  1\n\n  torn")
        daemon.out.wait_for_line("in.first ")
        daemon.stop(signal.SIGKILL)
        for _ in range(clean_restarts):
            self.assertEqual(self.start(*arguments).stop(), 0)
        daemon = self.start(*arguments[2:])
        writer.write("key  2\n  last  3\n\n")
        daemon.out.wait_for_line("in.last ")
        self.assertEqual(harness.totals(daemon.out.points()), {"in.last": 3})

    def test_the_rest_is_no_row(self):
        self.check(clean_restarts=0)

    def test_nor_is_it_after_another_restart(self):
        self.check(clean_restarts=1)


if __name__ == "__main__":
    harness.main()
