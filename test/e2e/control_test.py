"""fifomuxctl, with `top` driven in tmux."""

import shlex
import socket
import subprocess

from support import harness
from support.harness import block, quantize, wait_for


class Controlled(harness.Test):
    def setUp(self):
        super().setUp()
        self.control = self.dir / "control"
        self.calls, self.latency = self.fifo("top/calls"), self.fifo("top/web1/latency")
        self.daemon = self.start("--control", self.control, "-c", self.config(interval="1h"), self.dir / "top")

    def ctl(self, *arguments, status=0):
        return self.run_program("--control", self.control, *arguments, program="fifomuxctl", status=status)


class Commands(Controlled):
    def test_status_shows_inputs_and_sinks(self):
        self.write(self.calls, block({"read": 1, "write": 2}) + "1 2 3\ndtrace: 4 drops on CPU 0\n")
        wait_for(lambda: self.status(self.control)["inputs"][0]["tracer_drops"], "the block")
        calls, latency = self.status(self.control)["inputs"]
        wanted = {"format": "dtrace", "rows": 2, "series": 2, "skipped_by_reason": {"ambiguous": 1}, "tracer_drops": 4}
        self.assertEqual({name: calls[name] for name in wanted}, wanted)
        self.assertEqual((latency["source"], latency["seconds_since_block"]), ("web1", None))
        table = self.ctl("status").stdout
        self.assertRegex(table, r"web1/latency +web1 .* never received data")
        self.assertRegex(table, r"stdout +up")
        self.assertIn('calls: last skipped "1 2 3"', table)
        self.assertEqual(self.control.stat().st_mode & 0o777, 0o600)

    def test_the_exit_status_is_a_health_check(self):
        absent = self.receiver(listening=False)
        self.config(sinks=[f"graphite://{absent.address}"])
        self.ctl("reload")
        self.daemon.log.wait_for_line("cannot connect")
        self.assertIn("Connection refused", self.ctl("status", status=1).stdout)
        absent.listen()
        wait_for(lambda: self.status(self.control)["healthy"], "the sink to come up")
        self.ctl("status")
        self.daemon.stop()
        self.assertIn("cannot reach", self.ctl("status", status=1).stderr)
        self.ctl("stats", status=2)

    def test_a_fifo_of_the_host_that_cannot_be_read_is_unhealthy(self):
        second = self.dir / "second"
        self.start("--control", second, self.calls)
        status = self.status(second)
        self.assertFalse(status["healthy"])
        self.assertIn("another fifomux", status["problems"][0])

    def test_reload_says_why_not(self):
        self.config(chunks=0)
        self.assertIn("fifomux.yaml:1: chunks", self.ctl("reload", status=1).stderr)

    def test_tap_explains_lines_and_shows_points(self):
        self.config()
        self.ctl("reload")
        tap = harness.Daemon(("--control", self.control, "tap", "latency"), program="fifomuxctl")
        self.addCleanup(tap.finish)
        tap.log.wait_for_line("tapping")
        self.write(self.latency, block({"read": 7}))
        tap.out.wait_for_line('<- row: key "read" value 7')
        tap.out.wait_for_line("point: latency.read 7 ", "source=web1")
        self.daemon.out.wait_for_totals({"latency.read": 7})
        self.assertIn("no input", self.ctl("tap", "absent", status=1).stderr)

    def test_dead_and_babbling_clients_hold_up_nothing(self):
        for request in (b"tap calls\n", b"watch calls\n", b"\xff" * 9000, *[b""] * 40):
            client = socket.socket(socket.AF_UNIX)
            self.addCleanup(client.close)
            client.connect(str(self.control))
            client.sendall(request)
        self.write(self.calls, block({key: 1 for key in range(1000)}) * 50)
        wait_for(lambda: self.status(self.control)["inputs"][0]["rows"] == 50_000, "every row")


class Top(Controlled):
    def setUp(self):
        super().setUp()
        self.need_feature("top")
        self.need_program("tmux")

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.dir / "tmux", *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=harness.DEADLINE).stdout

    def open(self, *environment):
        command = [
            "env",
            "-u",
            "NO_COLOR",
            *environment,
            harness.BUILD / "fifomuxctl",
            "--control",
            self.control,
            "top",
        ]
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", shlex.join(map(str, command)))
        self.addCleanup(self.tmux, "kill-server")
        self.see("web1/latency", "no data")

    def see(self, *parts, feeding=None):
        def shown():
            if feeding:
                self.write(*feeding)
            screen = self.tmux("capture-pane", "-p", "-e")
            return screen if all(part in screen for part in parts) else None

        return wait_for(shown, lambda: f"{parts} in:\n{self.tmux('capture-pane', '-p')}")

    def test_rows_and_a_histogram(self):
        self.open("LC_ALL=C.UTF-8")
        self.tmux("send-keys", "Enter")
        screen = self.see("write", "█", feeding=(self.calls, block({"read": 1, "write": 900})))
        self.assertLess(screen.index("write"), screen.index("read"))
        self.tmux("send-keys", "Left", "Down", "Enter")
        screen = self.see("64 │", "p50", "p99", feeding=(self.latency, "\n" + quantize({32: 1, 64: 90, 128: 0})))
        self.assertRegex(screen, "\x1b\\[3[1-6]m")
        self.tmux("resize-window", "-x", "40", "-y", "10")
        wait_for(lambda: "Up/Down" in self.tmux("capture-pane", "-p").splitlines()[9], "the smaller screen")
        self.tmux("send-keys", "q")
        wait_for(lambda: not self.tmux("list-sessions"), "top to end")

    def test_without_colour_or_utf8(self):
        self.open("LC_ALL=C", "NO_COLOR=1")
        self.tmux("send-keys", "Down", "Enter")
        screen = self.see("64 |", "#", feeding=(self.latency, "\n" + quantize({32: 1, 64: 90, 128: 0})))
        self.assertTrue(screen.isascii())
        self.assertNotRegex(screen, "\x1b\\[3[1-6]m")

    def test_it_needs_a_terminal(self):
        self.assertIn("use status", self.ctl("top", status=1).stderr)


if __name__ == "__main__":
    harness.main()
