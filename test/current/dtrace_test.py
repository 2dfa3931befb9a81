"""A real DTrace. It traces only timers and the workload."""

import re
import subprocess
import time

from support import harness, live, screen, servers
from support.harness import wait_for

WRITES = ("write", 1000, "sleep", 1500, "write", 234)


class OneLiner(live.Test):
    def trace_writes(self, action, *options):
        """Returns the runner, once the workload has run."""
        workload = self.workload(*WRITES)
        program = f"syscall::write:entry /pid == {workload.pid}/ {{ {action} }}"
        runner = self.runner("--every", "1s", self.dir / "fifos/writes", "dtrace", *options, "-n", program)
        wait_for(lambda: self.input().get("blocks"), runner.log.text)
        self.release(workload)
        return runner

    def assert_no_warning(self, daemon, runner):
        self.assertEqual(runner.stop(), 0)
        wait_for(lambda: self.input()["last_end"] == "was stopped", "the end")
        self.assertEqual((self.input()["skipped"], self.input()["healthy"]), (0, True))
        self.assertEqual(daemon.log.matching("warning") + runner.log.matching("warning"), [])

    def check_prometheus(self, *options):
        port = harness.free_port()
        scraping, pushed_to = servers.Prometheus(self, port), servers.Prometheus(self)
        self.assertIn('"version":"3.', servers.get(scraping.port, "/api/v1/status/buildinfo")[1])
        daemon = self.watch("-s", f"prometheus://127.0.0.1:{port}", "-s", pushed_to.write_url)
        runner = self.trace_writes("@[execname] = count();", *options)
        for server in (scraping, pushed_to):
            servers.wait_for_equal(lambda: server.query("writes_total", by="execname"), {"workload": 1234})
        self.assert_no_warning(daemon, runner)
        # Neither its last printing nor its dump at exit may add to that.
        self.assertIn("} 1234\n", servers.get(port, "/metrics")[1])

    def test_exact_totals_in_prometheus(self):
        self.check_prometheus()

    def test_and_with_q(self):
        self.check_prometheus("-q")

    def test_exact_sums_and_buckets_by_otlp(self):
        victoria = servers.VictoriaMetrics(self)
        daemon = self.watch("--source", "db7", "-s", f"otlp+http://127.0.0.1:{victoria.port}/opentelemetry/v1/metrics")
        runner = self.trace_writes("@bytes[execname] = sum(arg2); @size = quantize(arg2);")
        servers.wait_for_equal(lambda: victoria.query('{__name__="writes.bytes"}', by="execname"), {"workload": 123400})
        servers.wait_for_equal(lambda: victoria.query('{__name__="writes.size_count"}'), {"db7": 1234})
        buckets = victoria.query('{__name__="writes.size_bucket"}', by="le")
        self.assertEqual((buckets["63"], buckets["127"], buckets["+Inf"]), (0, 1234, 1234))
        self.assert_no_warning(daemon, runner)

    def test_its_messages_are_no_rows_when_they_are_merged(self):
        program = 'tick-20ms /n < 100/ { n++; @["a"] = count(); } tick-20ms /n == 100/ { exit(0); }'
        output = self.once("--stderr", "merge", "--every", "1s", "-", "dtrace", "-n", program).stdout
        result = self.run_program("-q", "-n", "t", "-", text=output)
        self.assertEqual((harness.totals(result.points()), result.stderr), ({"t.a": 100}, ""))


class Cause(live.Test):
    def profile(self, name, *span):
        command = [harness.BUILD / "fifomuxctl", "--control", self.dir / "control", "profile", "writes", *span]
        (self.dir / name).write_bytes(subprocess.check_output([*command, "--format", "pprof"]))
        return self.dir / name

    def test_a_slow_path_that_is_switched_on_is_found(self):
        self.watch()
        workload = self.workload("serve", 12000, "await", 1, "slow", 1, "serve", 4000, "await", 1)
        program = f"syscall::write:entry /pid == {workload.pid}/ {{ @[ustack()] = count(); }}"
        command = (harness.BUILD / "fifomux-run", "--every", "1s", "-", "dtrace", "-n", program)
        capture, _ = self.redirect("writes", *command)
        wait_for(lambda: self.input().get("blocks"), capture.read_text)

        def serve():
            """Until the workload waits again, and DTrace has printed that."""
            workload.stdin.write(b"\n")
            workload.stdin.flush()
            rows = None
            while rows != self.input()["rows"]:
                rows = self.input()["rows"]
                time.sleep(3)

        serve()
        began = time.monotonic() - 1.5
        serve()
        top = screen.Screen(self, f"NO_COLOR=1 fifomuxctl --control {self.dir / 'control'} top")
        top.see("writes")
        top.press("Enter").see("|use_index")
        top.press("c").see("workload`scan_table  ", "(new)", "|++scan_table")

        since = f"{time.monotonic() - began:.3f}s"
        before, now = self.profile("before", "--ago", since), self.profile("now", "--last", since)
        printed = sum(map(int, re.findall(r"^ +(\d+)$", capture.read_text(), re.M)))
        self.assertEqual(sum(screen.pprof_top(each)["serve"][1] for each in (before, now)), printed)
        growth = screen.pprof_top("-diff_base", before, now)
        self.assertEqual(max(growth, key=lambda name: growth[name][1]), "scan_table")


# What the workload does for each example, and what that must give.
FIRING = {
    "syscalls": (("write", 300), {"kernel.syscalls.write": 300}),
    "write-sizes": (("write", 300), {"write-sizes.bytes.count": 300, "write-sizes.bytes.bucket.le_127": 300}),
    "new-processes": (("exec", 25), {"new-processes.workload": 25}),
}
# DTrace lists their probes, but builds them on fbt, so they fire only on a kernel that has it.
ON_FBT = {
    "signals": (("signal", 50), "signals.10.workload", 50, 50),
    "tcp-peers": (("tcp", 200), "tcp-peers.sent 127.0.0.1", 20000, 20000),
    "offcpu": (("sleep", 300), "offcpu.workload", 0.3, 3),
}
# These need providers of illumos, or io.d.
ABSENT = ("disk-latency", "interrupts", "nfs")


class Examples(live.Test):
    def confined(self, name, pid):
        """The example's script, with a shorter tick, and with every other clause held to one process and its
        children."""
        text = (harness.ROOT / f"examples/{name}/{name}.d").read_text().replace("tick-10s", "tick-3s")
        text, clauses = re.subn(
            r"^(?!tick)(\w.*)\n(?:/(.*)/\n)?{",
            lambda clause: f"{clause[1]}\n/(pid == {pid} || ppid == {pid}) && ({clause[2] or 1})/\n{{",
            text,
            flags=re.M,
        )
        self.assertEqual(clauses, text.count("\n{") - 1)
        script = self.file(f"{name}.d", text)
        script.chmod(0o755)
        return script

    def totals(self, name, actions):
        workload = self.workload(*actions)
        return self.run_example(self.confined(name, workload.pid), workload)

    def test_every_example_is_tried(self):
        names = [path.stem for path in harness.ROOT.glob("examples/*/*.d")]
        self.assertCountEqual(names, ["oncpu", *FIRING, *ON_FBT, *ABSENT])

    def test_exact_counts(self):
        for name, (actions, expected) in FIRING.items():
            with self.afresh(name):
                totals = self.totals(name, actions)
                self.assertEqual({series: totals.get(series) for series in expected}, expected)

    def test_oncpu(self):
        self.assertAlmostEqual(self.totals("oncpu", ("spin", 1000))["oncpu.workload"], 97, delta=30)

    def test_those_that_need_fbt(self):
        has_fbt = subprocess.run(["dtrace", "-ln", "fbt::vfs_read:entry"], capture_output=True).stdout.count(b"fbt")
        for name, (actions, series, least, most) in ON_FBT.items():
            with self.afresh(name):
                totals = self.totals(name, actions)
                self.assertTrue(least <= totals[series] <= most if has_fbt else totals == {}, totals)

    def test_those_that_cannot_run_here_are_unhealthy_in_dtraces_words(self):
        for name in ABSENT:
            with self.afresh(name):
                daemon = self.watch()
                self.once(self.dir / "fifos/t", self.confined(name, self.workload().pid), status=1)
                wait_for(lambda: self.input().get("last_end"), "the end")
                self.assertRegex(self.input()["complaint"], "^dtrace: failed to compile script")
                self.assertEqual((self.input()["healthy"], daemon.out.lines), (False, []))
