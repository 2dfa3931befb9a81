"""fifomuxctl, with `top` driven in tmux."""

import gzip
import shlex
import socket
import subprocess

from support import harness, screen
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
        for request in (b"tap calls\n", b"history 0 0 calls\n", b"history 9 -1 calls\n", b"\xff" * 9000, *[b""] * 40):
            client = socket.socket(socket.AF_UNIX)
            self.addCleanup(client.close)
            client.connect(str(self.control))
            client.sendall(request)
        self.write(self.calls, block({key: 1 for key in range(1000)}) * 50)
        wait_for(lambda: self.status(self.control)["inputs"][0]["rows"] == 50_000, "every row")


def stacks(sums):
    """As DTrace prints them, from folded ones."""
    return "\n" + "".join(
        "\n" + "".join(f"              app`{frame}+0x1c\n" for frame in reversed(stack.split(";"))) + f"{count:17}\n"
        for stack, count in sums.items()
    )


class Profiles(Controlled):
    def setUp(self):
        super().setUp()
        self.write(self.calls, stacks({"main;path_a;do_mask": 300, "main;path_b;do_mask": 100}) * 2)
        wait_for(lambda: self.status(self.control)["inputs"][0]["rows"] == 4, "the stacks")

    def test_folded(self):
        folded = "app`main;app`path_a;app`do_mask 600\napp`main;app`path_b;app`do_mask 200\n"
        self.assertEqual(self.ctl("profile", "calls").stdout, folded)
        result = self.ctl("profile", "calls", "--last=1h")
        self.assertEqual(result.stdout, folded)
        self.assertIn("its history has only", result.stderr)

    def test_go_reads_pprof(self):
        self.need_feature("otlp")  # whose libraries pprof needs
        self.need_program("go")
        command = [harness.BUILD / "fifomuxctl", "--control", self.control, "profile", "calls", "--format", "pprof"]
        (self.dir / "profile").write_bytes(packed := subprocess.check_output(command))
        self.assertIn(b"path_a", gzip.decompress(packed))
        rows = screen.pprof_top(self.dir / "profile")
        self.assertEqual(rows, {"do_mask": (800, 800), "main": (0, 800), "path_a": (0, 600), "path_b": (0, 200)})

    def test_what_cannot_be_given_is_explained(self):
        self.assertIn("no stacks", self.ctl("profile", "latency", status=1).stderr)
        self.assertIn("no input", self.ctl("profile", "absent", status=1).stderr)
        self.assertIn("before the daemon", self.ctl("profile", "calls", "--ago", "1h", status=1).stderr)
        self.assertIn("--last: ", self.ctl("profile", "calls", "--last", "soon", status=2).stderr)
        self.assertIn("folded, pprof", self.ctl("profile", "calls", "--format", "svg", status=2).stderr)
        self.ctl("status", "--last", "1m", status=2)
        self.config(history=0)
        self.ctl("reload")
        self.assertIn("keeps no history", self.ctl("profile", "calls", status=1).stderr)


class Top(Controlled):
    def open(self, *environment):
        top = screen.Screen(self, f"{' '.join(environment)} fifomuxctl --control {self.control} top")
        top.see("web1/latency")
        return top

    def test_rows_and_a_histogram_that_came_before_it(self):
        self.write(self.calls, block({"read": 1, "write": 900}))
        self.write(self.latency, "\n" + quantize({32: 1, 64: 90, 128: 0}))
        top = self.open("LC_ALL=C.UTF-8")
        shown = top.press("Enter").see("write", "█")
        self.assertLess(shown.index("write"), shown.index("read"))
        self.assertRegex(shown, r"\d\d:\d\d:\d\d\^")
        self.assertRegex(top.press("Left", "Down", "Enter").see("64 │", "p50", "p99"), "\x1b\\[3[1-6]m")
        self.write(self.latency, "\n" + quantize({256: 0, 512: 7, 1024: 0}))
        top.see("512 │")
        top.tmux("resize-window", "-x", "40", "-y", "10")
        wait_for(lambda: "Up/Down" in top.tmux("capture-pane", "-p").splitlines()[9], "the smaller screen")
        top.press("q").wait_for_end()

    def test_without_colour_or_utf8(self):
        self.write(self.latency, "\n" + quantize({32: 1, 64: 90, 128: 0}))
        shown = self.open("LC_ALL=C", "NO_COLOR=1").press("Down", "Enter").see("64 |", "#")
        self.assertTrue(shown.isascii())
        self.assertNotRegex(shown, "\x1b\\[3[1-6]m")

    def test_a_pipe_whose_tracer_prints_only_at_ctrl_c(self):
        self.file("stacks", stacks({"main;path_a;do_mask": 600, "main;path_b;do_mask": 200}))
        tracer = shlex.quote(f"trap 'cat {self.dir}/stacks; exit' INT; echo tracing >&2; while :; do sleep 0.1; done")
        top = screen.Screen(self, f"trap : INT; sh -c {tracer} | fifomuxctl top -")
        top.see("tracing", "waiting for a block")
        top.press("C-c").see("(ended)", "|path_a", "|path_b")
        top.press("Up", "Right", "Enter").see("app`path_b  200, 25.0%")
        top.press("C-c").wait_for_end()

    def test_it_needs_a_terminal(self):
        self.need_feature("top")
        self.assertIn("use status", self.ctl("top", status=1).stderr)


if __name__ == "__main__":
    harness.main()
