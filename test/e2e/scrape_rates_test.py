"""What a real Prometheus makes of a tracer whose ticks do not keep step with its scrapes."""

import json
import sys
import time

from support import harness, servers

# 110 events a second, printed every second, by a clock that does not drift.
TICKER = """
import os, time
start = time.monotonic()
for tick in range(1, 10**6):
    time.sleep(max(0, start + tick - time.monotonic()))
    print("@n[steady]: 110\\n" + "@n[early]: 5\\n" * (tick < 4), flush=True)
"""


class Rates(harness.Test):
    def test_steady_idle_and_ended_series(self):
        self.need_feature("prometheus")
        port, fifo = harness.free_port(), self.fifo("io")
        job = {"job_name": "fifomux", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
        config = {"global": {"scrape_interval": "1500ms"}, "scrape_configs": [job]}
        prometheus = servers.Prometheus(self, config=json.dumps(config))
        self.start("-s", f"prometheus://127.0.0.1:{port}?expire=24s", fifo)
        servers.wait_for_equal(lambda: prometheus.query("sum(up)"), {None: 1})
        runner = self.spawn(harness.BUILD / "fifomux-run", fifo, sys.executable, "-c", TICKER)

        def ask(query, **more):
            return prometheus.query(query, by="key", **more)

        harness.wait_for(lambda: ask("count_over_time(io_n_total[1m])").get("steady", 0) >= 12, "some scrapes")
        now = time.time()
        # At every phase, up to the present. Whole ticks would give 73 to 147, and 98 to 122.
        for query in ("irate(io_n_total[6s])", "rate(io_n_total[6s])"):
            rates = [ask(query, time=now - ago / 10)["steady"] for ago in range(60)]
            self.assertLess(sorted(abs(rate - 110) for rate in rates)[29], 3, (query, rates))
            self.assertLess(max(abs(rate - 110) for rate in rates), 11, (query, rates))
        self.assertEqual(ask("rate(io_n_total[6s])")["early"], 0)
        self.assertEqual(ask("io_n_total")["early"], 15)

        runner.terminate()
        servers.wait_for_equal(lambda: ask("rate(io_n_total[8s])").get("steady"), 0)
        self.assertEqual(ask("io_n_total")["steady"] % 110, 0)
        harness.wait_for(lambda: not ask("io_n_total"), "the series to end", harness.DEADLINE * 2)


if __name__ == "__main__":
    harness.main()
