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

        harness.wait_for(lambda: ask("count_over_time(io_n_total[1m])").get("steady", 0) >= 9, "some scrapes")
        now = time.time()
        # The median, since a busy machine can make a tick late. With the scrape's time, none is near.
        for query in ("irate(io_n_total[6s])", "rate(io_n_total[5s])"):
            rates = [ask(query, time=now - 2 - ago / 2)["steady"] for ago in range(9)]
            self.assertLess(sorted(abs(rate - 110) for rate in rates)[4], 3, (query, rates))
        self.assertEqual(ask("rate(io_n_total[6s])")["early"], 0)
        self.assertEqual(ask("io_n_total")["early"], 15)

        runner.terminate()
        servers.wait_for_equal(lambda: ask("rate(io_n_total[8s])").get("steady"), 0)
        harness.wait_for(lambda: not ask("io_n_total"), "the series to end", harness.DEADLINE * 2)
        refused = [
            line
            for line in servers.get(prometheus.port, "/metrics")[1].splitlines()
            if line.startswith("prometheus_target_scrapes_sample_")
        ]
        self.assertEqual({line.split()[1] for line in refused}, {"0"}, refused)


if __name__ == "__main__":
    harness.main()
