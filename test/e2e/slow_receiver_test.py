"""A receiver that is slow, or pauses, is not a dead one. One whose host has gone is."""

import ctypes
import signal
import socket
import struct
import threading
import time

from support import harness
from support.harness import wait_for

POINTS = 6000
PADDING = "k" * 80  # so that the points are several times what the kernels hold
SO_ATTACH_FILTER = 26


class PacedReceiver(harness.Receiver):
    """Reads at most `rate` bytes a second, through a small buffer, and only while `reading` is set."""

    def __init__(self, rate=None):
        super().__init__()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        self.rate, self.pause_after, self.tails = rate, None, []

    def gather(self, stream):
        rest = b""
        while self.reading.wait() and (data := stream.read1(4096)):
            *lines, rest = (rest + data).split(b"\n")
            self.lines += [line.decode() for line in lines]
            if self.pause_after and len(self.lines) >= self.pause_after:
                self.pause_after = None
                self.reading.clear()
            if self.rate:
                time.sleep(len(data) / self.rate)
        self.tails.append(rest)

    def numbers(self):
        return [int(line.split()[1]) for line in list(self.lines)]


def numbered(numbers):
    return harness.block({f"{PADDING}{number}": number for number in numbers})


class Test(harness.Test):
    def paced(self, rate=None, paused=False):
        receiver = PacedReceiver(rate)
        self.addCleanup(receiver.close)
        if paused:
            receiver.reading.clear()
        return receiver.listen()

    def serve(self, url, *options):
        fifo = self.dir / "in" if (self.dir / "in").exists() else self.fifo("in")
        return self.start("--control", self.dir / "control", "-s", url, *options, fifo)

    def sink(self):
        return self.status(self.dir / "control")["sinks"][0]

    def wait_for_sink(self, **expected):
        wait_for(lambda: expected.items() <= self.sink().items(), lambda: f"{expected} in {self.sink()}")

    def assert_each_once(self, receiver, count=POINTS):
        wait_for(lambda: len(receiver.lines) >= count, lambda: f"{count} points, but have {len(receiver.lines)}")
        self.assertTrue(receiver.numbers() == list(range(count)), "points are missing, repeated or out of order")

    def need_acknowledgements(self):
        self.need_linux()
        self.need_feature("linux")


class EachPointOnce(Test):
    def check(self, scheme, rate=None, pauses=False):
        receiver = self.paced(rate)
        receiver.pause_after = 1000 if pauses else None
        daemon = self.serve(f"{scheme}://{receiver.address}?timeout=200ms")
        self.write(self.dir / "in", numbered(range(POINTS)))
        if pauses:
            wait_for(lambda: not receiver.reading.is_set(), "the pause")
            self.wait_for_sink(state="down", last_error="the receiver has taken nothing for 200ms")
            time.sleep(1)  # the pause, which is then several times the timeout
            self.assertGreater(self.sink()["queued"], POINTS // 4)
            receiver.reading.set()
        self.wait_for_sink(state="up", last_error=None, sent=POINTS, dropped=0)
        self.assertEqual(daemon.stop(), 0)
        wait_for(lambda: receiver.tails, "the end of the connection")
        self.assert_each_once(receiver)
        self.assertEqual(len(receiver.connections), 1)

    def test_slow(self):
        self.check("graphite", rate=400_000)

    def test_paused(self):
        self.check("graphite", pauses=True)

    def test_slow_and_paused(self):
        self.check("graphite", rate=400_000, pauses=True)

    def test_slow_and_paused_under_resend(self):
        self.check("wavefront", rate=400_000, pauses=True)

    def test_slow_while_connections_grow_old(self):
        receiver = self.paced(rate=400_000)
        self.serve(f"wavefront://{receiver.address}?max_age=300ms")
        self.write(self.dir / "in", numbered(range(POINTS)))
        self.assert_each_once(receiver)
        self.assertGreater(len(receiver.connections), 1)

    def test_a_reload_during_a_pause_keeps_the_connection(self):
        receiver = self.paced(paused=True)
        url = f"graphite://{receiver.address}"
        daemon = self.start("-c", self.config(sinks=[url], control=self.dir / "control"), self.fifo("in"))
        self.write(self.dir / "in", numbered(range(POINTS)))
        self.wait_for_sink(produced=POINTS)
        self.config(sinks=[url + "?timeout=100ms"], control=self.dir / "control")
        self.assertIn("reloaded", daemon.reload())
        self.wait_for_sink(state="down")
        receiver.reading.set()
        self.assert_each_once(receiver)
        self.assertEqual(len(receiver.connections), 1)


class Files(Test):
    def test_a_slow_receiver_gets_a_whole_file(self):
        receiver = self.paced(rate=200_000)
        self.run_program("-s", f"graphite://{receiver.address}", "--drain", "1s", "-", text=numbered(range(POINTS)))
        self.assert_each_once(receiver)

    def test_by_default_a_pause_may_be_longer_than_the_drain(self):
        receiver = self.paced(paused=True)
        resume = threading.Timer(6.5, receiver.reading.set)
        resume.start()
        self.addCleanup(resume.cancel)
        self.run_program("-s", f"graphite://{receiver.address}", "-", text=numbered(range(POINTS)))
        self.assert_each_once(receiver)


class GivingUp(Test):
    def give_up_on_a_pause(self, scheme, points, status):
        """Returns the log, and how many points arrive afterwards."""
        receiver = self.paced(paused=True)
        arguments = "-s", f"{scheme}://{receiver.address}", "--drain", "300ms", "-"
        log = self.run_program(*arguments, text=numbered(range(points)), status=status).stderr
        receiver.reading.set()
        wait_for(lambda: receiver.tails, "the end of the connection")
        self.assertEqual(receiver.tails, [b""])
        self.assert_each_once(receiver, len(receiver.lines))
        return log, len(receiver.lines)

    def test_an_exit_counts_what_it_leaves_and_tears_no_line(self):
        log, arrived = self.give_up_on_a_pause("graphite", 60_000, status=1)
        self.assertIn(f"{60_000 - arrived} points dropped so far: the sink took nothing", log)

    def test_an_exit_leaves_what_it_can_to_the_kernel(self):
        self.need_acknowledgements()
        for scheme in ("graphite", "wavefront"):
            log, arrived = self.give_up_on_a_pause(scheme, 4000, status=0)
            self.assertEqual(arrived, 4000)
            self.assertIn("which the kernel goes on sending", log)

    def test_a_restart_during_a_pause_loses_and_repeats_nothing(self):
        receiver = self.paced(paused=True)
        options = f"graphite://{receiver.address}", "--spool", self.dir / "spool", "--drain", "100ms"
        daemon = self.serve(*options)
        self.write(self.dir / "in", numbered(range(POINTS)))
        self.wait_for_sink(produced=POINTS)
        self.assertEqual(daemon.stop(), 0)
        receiver.reading.set()
        wait_for(lambda: receiver.tails, "the end of the connection")
        self.serve(*options)
        self.assert_each_once(receiver)

    def test_a_stop_does_not_wait_for_a_slow_receiver_to_empty_the_spool(self):
        receiver = self.paced(rate=100_000)
        daemon = self.serve(f"graphite://{receiver.address}", "--spool", self.dir / "spool", "--drain", "2s")
        self.write(self.dir / "in", numbered(range(5 * POINTS)))
        self.wait_for_sink(produced=5 * POINTS)
        self.assertEqual(daemon.stop(signal.SIGTERM), 0)
        daemon.log.wait_for_line("stay in the spool")

    def test_a_break_costs_only_what_the_receiver_had_acknowledged_or_what_is_counted(self):
        self.need_acknowledgements()
        receiver = self.receiver(listening=False)
        receiver.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        receiver.socket.listen()
        self.serve(f"graphite://{receiver.address}?timeout=200ms")
        unread, _ = receiver.socket.accept()
        self.write(self.dir / "in", numbered(range(POINTS)))
        self.wait_for_sink(state="down")
        received = unread.recv(1 << 20, socket.MSG_PEEK).count(b"\n")
        self.assertEqual(self.sink()["sent"], received)
        unread.close()
        receiver.listen()
        self.wait_for_sink(queued=0)
        first = received + self.sink()["dropped"]
        receiver.wait_for_line(f"k{POINTS - 1} ")
        self.assertEqual([int(line.split()[1]) for line in receiver.lines], list(range(first, POINTS)))

    def first_connection_fails(self, query, spoil=lambda connection: None):
        receiver = self.receiver(listening=False)
        receiver.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        receiver.socket.listen()
        daemon = self.serve(f"wavefront://{receiver.address}?{query}")
        first, _ = receiver.socket.accept()
        self.addCleanup(first.close)
        spoil(first)
        self.write(self.dir / "in", numbered(range(POINTS)))
        receiver.listen()
        receiver.wait_for_line(f"k{POINTS - 1} ")
        self.assertEqual([int(line.split()[1]) for line in receiver.lines], list(range(POINTS)))
        return daemon.log

    def test_under_resend_a_connection_that_is_stuck_for_max_age_is_replaced(self):
        self.first_connection_fails("timeout=200ms&max_age=3s").wait_for_line("given up")

    def test_but_not_while_it_has_distributions_that_could_not_be_repeated(self):
        self.need_acknowledgements()
        receiver = self.paced(paused=True)
        self.serve(f"wavefront://{receiver.address}?timeout=100ms&max_age=2s", "--stat", "distribution")
        self.write(self.dir / "in", "\n" + "".join(harness.quantize({1: 5}, f"{PADDING}{n}") for n in range(2000)))
        self.wait_for_sink(state="down")
        time.sleep(2.5)  # the pause
        receiver.reading.set()
        self.wait_for_sink(sent=2000, dropped=0)

    def test_a_host_that_has_gone_silent_is_given_up_after_the_timeout(self):
        self.need_acknowledgements()

        def drop_every_packet(connection):
            program = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))  # return 0
            connection.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(program)))

        self.first_connection_fails("timeout=1s", drop_every_packet).wait_for_line("has not answered for 1s")


if __name__ == "__main__":
    harness.main()
