"""?histograms=native, against a real Prometheus and a real VictoriaMetrics. otlp_test.py has OTLP's bytes."""

import json
import re
import shutil
import subprocess
import urllib.request

from support import harness, servers
from support.servers import wait_for_equal

NATIVE = "?histograms=native"
FLAGS = ["--enable-feature=native-histograms"]
PROTOBUF = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"
# Together, 97% are below 4K and the rest above 1M.
FAST, SLOW = {"[0]": 7, "[2K, 4K)": 90}, {"[1M, 2M)": 3}
DECLARED = "aggregation name=h kind=sum running=1 named=1 keys= by={} form={} alone=0 trimmed=0 divisor=1 limit=4096"
SUMMED = (  # as by fifomux-run --sums
    "\0fifomux/1 start pid=1\n"
    f"\0fifomux/2 {DECLARED.format('copy', 'sums')}\n@fifomux_sums_h: 3000\n"
    f"\0fifomux/1 {DECLARED.format('runner', 'plain')}\n@h:\n[2K, 4K) 1 |@|\n\n"
    "\0fifomux/1 tick\n"
)


def hist(name, buckets):
    return f"@{name}:\n" + "".join(f"{label} {count} |@|\n" for label, count in buckets.items()) + "\n"


def takes_exponential_otlp():
    """VictoriaMetrics does from 1.105. Debian 12 has 1.79, and test/current/run a newer one."""
    if not shutil.which("victoria-metrics"):
        return False
    usage = subprocess.run(["victoria-metrics", "-help"], capture_output=True, text=True, timeout=harness.DEADLINE)
    return "-opentelemetry.maxRequestSize" in usage.stdout + usage.stderr


class Test(harness.Test):
    def serve(self, source, *urls, **more):
        """Returns the daemon and its FIFO."""
        fifo = self.dir / source / "io"
        if not fifo.exists():
            self.fifo(fifo)
        settings = {"source": source, "stat": "sum,count", "sinks": urls, "inputs": [fifo], **more}
        return self.start("-c", self.config(**settings), "--control", fifo.with_name("control")), fifo

    def check_quantiles(self, server, histogram, **more):
        for share, low, high in ((0.5, 2**11, 2**12), (0.99, 2**20, 2**21)):
            (value,) = server.query(f"histogram_quantile({share}, {histogram})", **more).values()
            self.assertTrue(low < value < high, (share, value))


class Pushed(Test):
    def setUp(self):
        super().setUp()
        self.need_feature("remote-write")

    def test_one_series_for_each_key_and_exact_counts_across_hosts_and_a_restart(self):
        prometheus = servers.Prometheus(self, flags=FLAGS)
        url = prometheus.write_url + NATIVE
        (daemon, fifo), (_, other) = self.serve("a", url), self.serve("b", url)
        self.write(other, hist("[slow]", SLOW) * 10)
        self.write(fifo, hist("[fast]", FAST))
        wait_for_equal(lambda: prometheus.query("histogram_count(io)", by="key"), {"fast": 97, "slow": 30})
        self.assertEqual(daemon.stop(), 0)
        wait_for_equal(lambda: prometheus.query("histogram_count(io)"), {"b": 30})
        daemon, _ = self.serve("a", url)
        self.write(fifo, hist("[fast]", FAST))
        wait_for_equal(lambda: prometheus.query("histogram_count(io)"), {"a": 97, "b": 30})
        self.assertEqual(len(prometheus.ask('{__name__=~"io.*"}')), 2)
        self.assertEqual(prometheus.query("histogram_sum(io)"), {"a": 0, "b": 0})
        grown = 'increase(io{source="a"}[1m])'
        self.assertAlmostEqual(prometheus.query(f"histogram_fraction(-1, 1, {grown})")["a"], 7 / 97)
        self.assertGreaterEqual(prometheus.query(f"histogram_count({grown})")["a"], 2 * 97)  # it extrapolates
        self.check_quantiles(prometheus, "sum(io)")
        self.check_quantiles(prometheus, "sum(increase(io[1m]))")
        self.assertEqual(daemon.log.matching("warning"), [])

    def test_a_known_sum_waits_in_the_spool(self):
        prometheus = servers.Prometheus(self, flags=FLAGS)
        prometheus.stop()
        options = ["--source", "a", "-n", "io", "--spool", self.dir / "spool", "--drain", "100ms", "-"]
        log = self.run_program("-s", prometheus.write_url + NATIVE, *options, text=SUMMED).stderr
        self.assertIn("in the spool", log)
        prometheus.start()
        # The form is no part of the spool's address.
        self.start("-s", prometheus.write_url, "--spool", self.dir / "spool", self.fifo("idle"))
        wait_for_equal(lambda: prometheus.query("histogram_sum(io_h)"), {"a": 3000})

    def test_negative_buckets_and_a_change_of_form(self):
        prometheus = servers.Prometheus(self, flags=FLAGS)
        daemon, fifo = self.serve("a", prometheus.write_url + NATIVE)
        self.write(fifo, harness.quantize({-4: 0, -2: 3, -1: 0, 0: 4, 1: 0, 2: 5, 4: 0}))
        wait_for_equal(lambda: prometheus.query("histogram_count(io)"), {"a": 12})
        (stored,) = prometheus.ask("io")
        buckets = [[float(each) for each in bucket[1:]] for bucket in stored["histogram"][1]["buckets"]]
        self.assertEqual(buckets, [[-4, -2, 3], [0, 0, 4], [2, 4, 5]])
        self.write(fifo, harness.quantize({10: 0, 20: 1, 30: 0}))
        wait_for_equal(lambda: prometheus.query("io_count"), {"a": 13})
        self.assertEqual(prometheus.ask("io"), [])

    def test_a_receiver_that_refuses_them_gets_the_rest(self):
        prometheus = servers.Prometheus(self)
        version = json.loads(servers.get(prometheus.port, "/api/v1/status/buildinfo")[1])["data"]["version"]
        if tuple(map(int, re.findall(r"\d+", version)[:2])) >= (3, 9):
            self.skipTest("this Prometheus always takes them")
        daemon, fifo = self.serve("a", prometheus.write_url + NATIVE)
        for tick in (1, 2):
            self.write(fifo, "".join(hist(f"us[{key}]", FAST) for key in range(3000)) + f"@n[{tick}]: 1\n\n")
            wait_for_equal(lambda: prometheus.query("io_n_count", by="key").get(str(tick)), 1)

        def outcome():
            (sink,) = self.status(fifo.with_name("control"))["sinks"]
            return sink["sent"], sink["queued"], sink["dropped"], sink["state"]

        wait_for_equal(outcome, (4, 0, 6000, "up"))
        daemon.log.wait_for_line("dropped so far", "--enable-feature=native-histograms", "remove histograms=native")


class Scraped(Test):
    def setUp(self):
        super().setUp()
        self.need_feature("prometheus")
        self.need_feature("otlp")  # for protozero
        self.port = harness.free_port()
        self.url = f"prometheus://127.0.0.1:{self.port}"

    def test_prometheus_stores_one_series_for_each_key_and_the_rest_as_ever(self):
        other_port = harness.free_port()
        tagged = [{"aggregation": "us", "columns": ["tag:file", "value"]}]
        daemon, fifo = self.serve("a", self.url + NATIVE, rules=tagged)
        _, other = self.serve("b", f"prometheus://127.0.0.1:{other_port}{NATIVE}")
        # More than one step of a scrape holds.
        keys = {'C:\\"=': 97, **{str(key): 97 for key in range(199)}}
        self.write(other, hist("us[slow]", {"[1M, 2M)": 600}))
        text = "".join(hist(f"us[{key}]", FAST) for key in keys) + hist("linear", {"[10, 20)": 4}) + "@n: 5\n\n"
        self.write(fifo, text)
        prometheus = servers.Prometheus(self, self.port, other_port, flags=FLAGS)
        wait_for_equal(lambda: prometheus.query("sum by (source) (histogram_count(io_us))"), {"a": 19400, "b": 600})
        self.assertEqual(len(prometheus.ask('{__name__=~"io_us.*"}')), 201)
        self.check_quantiles(prometheus, "sum(io_us)")
        self.assertEqual(prometheus.query('histogram_count(io_us{source="a"})', by="file"), keys)
        self.assertEqual(prometheus.query('{__name__=~"io_n_.*"}', by="__name__"), {"io_n_total": 5, "io_n_count": 1})
        buckets = prometheus.query("io_linear_bucket", by="le")
        self.assertEqual([buckets[bound] for bound in ("9.0", "19.0", "+Inf")], [0, 4, 4])
        self.assertEqual(daemon.stop(), 0)
        self.serve("a", self.url + NATIVE, rules=tagged)
        self.write(fifo, hist("us[0]", {"[2K, 4K)": 5}))
        wait_for_equal(lambda: prometheus.query('histogram_count(io_us{file="0"})'), {"a": 5})
        self.assertEqual(prometheus.query('histogram_fraction(2048, 4096, increase(io_us{file="0"}[1m]))'), {"a": 1})

    def test_protobuf_is_only_for_a_sink_and_a_client_that_both_ask(self):
        def scrape(accepted):
            request = urllib.request.Request(f"http://127.0.0.1:{self.port}/metrics", headers={"Accept": accepted})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.headers.get_content_subtype(), response.read()

        daemon, fifo = self.serve("a", self.url)
        self.write(fifo, hist("", FAST))
        harness.wait_for(lambda: b'io_count{source="a"} 97' in scrape(PROTOBUF)[1], "the histogram")
        classic = scrape(PROTOBUF)
        self.config(source="a", stat="sum,count", sinks=[self.url + NATIVE], inputs=[fifo])
        self.assertIn("reloaded", daemon.reload())
        for accepted in ("*/*", PROTOBUF + ";q=0,text/plain", PROTOBUF.replace("delimited", "text")):
            self.assertEqual(scrape(accepted), classic)
        self.assertEqual(scrape(f"text/plain;q=0.3, {PROTOBUF};q=0.5")[0], "vnd.google.protobuf")

    def test_a_bad_value(self):
        log = self.run_program("--check", "-s", self.url + "?histograms=true", "-", status=2).stderr
        self.assertIn('"true" is not a value for histograms; give classic or native', log)


if takes_exponential_otlp():

    class ByOtlp(Test):
        def test_victoria_metrics_has_exact_counts_across_hosts_and_a_restart(self):
            self.need_feature("otlp")
            victoria = servers.VictoriaMetrics(self)
            url = f"otlp+http://127.0.0.1:{victoria.port}/opentelemetry/v1/metrics{NATIVE}"
            (daemon, fifo), (_, other) = self.serve("a", url), self.serve("b", url)
            self.write(other, hist("[slow]", SLOW))
            self.write(fifo, hist("[fast]", FAST) * 2)
            wait_for_equal(lambda: victoria.query("sum by (source) (io_bucket)"), {"a": 194, "b": 3})
            self.assertEqual(daemon.stop(), 0)
            self.serve("a", url)
            self.write(fifo, hist("[fast]", FAST))
            wait_for_equal(lambda: victoria.query("sum by (source) (io_bucket)"), {"a": 97, "b": 3})
            self.assertEqual(victoria.query("increase(io_count[1m])"), {"a": 291, "b": 3})
            self.check_quantiles(victoria, "sum by (vmrange) (io_bucket)")


if __name__ == "__main__":
    harness.main()
