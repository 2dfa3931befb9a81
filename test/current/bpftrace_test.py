"""Today's bpftrace, on timers and on the workload. test/run has run the other tests of bpftrace with it."""

from support import harness, live
from support.harness import wait_for


class Bpftrace(live.Test):
    def check_totals(self, *options):
        daemon, workload = self.watch(), self.workload("write", 1000, "sleep", 1500, "write", 234)
        program = f"""tracepoint:syscalls:sys_enter_write /pid == {workload.pid}/ {{
            @calls[comm] = count(); @size = hist(args.count); }}"""
        runner = self.runner("--every", "1s", self.dir / "fifos/t", "bpftrace", *options, "-e", program)
        wait_for(lambda: self.input().get("blocks"), runner.log.text)
        self.release(workload)
        self.assertEqual((runner.stop(), daemon.stop()), (0, 0))
        totals = harness.totals(point for point in daemon.out.points() if ".p" not in point.name)
        self.assertEqual(totals, {"t.calls.workload": 1234, "t.size.count": 1234})
        self.assertEqual(daemon.log.matching("warning"), [])

    def test_exact_totals(self):
        self.check_totals()

    def test_and_in_json(self):
        self.check_totals("-f", "json")

    def test_a_missing_probe_is_unhealthy_in_its_own_words(self):
        daemon = self.watch()
        self.redirect("no-tracepoint", "bpftrace", "-e", "tracepoint:sched:absent { @ = count(); }")
        self.assertIn("sched:absent", wait_for(lambda: self.input().get("complaint"), daemon.log.text))
        self.assertEqual((self.input()["healthy"], daemon.out.lines), (False, []))
