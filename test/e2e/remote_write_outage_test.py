"""A real Prometheus and a real VictoriaMetrics are away for 30 seconds, in which the daemon restarts."""

import os
import signal
import time

from support import harness, servers

OUTAGE = 30
TICKS = 48
# Each tick is 7 calls, and 10 latencies of which the slowest tenth is in [65536, 131072).
# It counts its ticks, since the kernel may skip one while another BPF program is at work.
SCRIPT = f"""interval:s:1 {{
    unroll(7) {{ @calls["read"] = count(); }}
    unroll(6) {{ @usecs = hist(100); }}
    unroll(3) {{ @usecs = hist(3000); }}
    @usecs = hist(70000);
    print(@calls); print(@usecs); clear(@calls); clear(@usecs);
    @ticks++;
    if (@ticks == {TICKS}) {{ exit(); }}
}}
END {{ clear(@ticks); }}"""


class Outage(harness.Test):
    def test_the_usual_queries_give_the_known_values(self):
        self.need_feature("remote-write")
        servers.need_bpftrace(self)
        prometheus, victoria = receivers = servers.Prometheus(self), servers.VictoriaMetrics(self)
        fifo = self.fifo("io")
        rules = [
            {"aggregation": "calls", "columns": ["tag:syscall"]},
            {"aggregation": "usecs", "rename": "seconds", "scale": 1e-6},
        ]
        sinks = [each.write_url for each in receivers]
        config = self.config(
            source="db7", inputs=[fifo], sinks=sinks, spool=self.dir / "spool", hold="60s", rules=rules
        )
        daemon = self.start("-c", config)
        wait_for_tracer = servers.bpftrace(self, SCRIPT, fifo)
        for each in receivers:
            harness.wait_for(lambda: each.query("io_calls_total > 14"), "the first ticks")

        for each in receivers:
            each.stop()
        time.sleep(OUTAGE / 2)
        self.assertEqual(daemon.stop(), 0, daemon.log.text())
        daemon = self.start("-c", config)
        self.addCleanup(os.kill, *daemon.children(), signal.SIGKILL)
        daemon.log.wait_for_line("in the spool")
        time.sleep(OUTAGE / 2)
        for each in receivers:
            each.start()
        wait_for_tracer()

        for name, total in (('io_calls_total{syscall="read"}', 7 * TICKS), ("io_seconds_count", 10 * TICKS)):
            servers.wait_for_equal(lambda: victoria.query(f"increase({name}[10m])"), {"db7": total})
            # Prometheus extrapolates to the end of the range, so that is put at the last sample.
            servers.wait_for_equal(
                lambda: prometheus.query(f"increase({name}[10m])", time=prometheus.query(f"timestamp({name})")["db7"]),
                {"db7": total},
            )
        for each in receivers:
            for quantile, value in ((0.3, 95e-6), (0.75, 3071e-6), (0.95, 98303e-6)):
                found = each.query(f"histogram_quantile({quantile}, sum by (le) (increase(io_seconds_bucket[10m])))")
                self.assertAlmostEqual(found[None], value, places=9)
        self.assertEqual(daemon.log.matching("dropped"), [])


if __name__ == "__main__":
    harness.main()
