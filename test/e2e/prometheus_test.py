"""prometheus://, scraped by a real Prometheus, by promtool and by clients that misbehave."""

import gzip
import http.client
import re
import select
import socket
import subprocess
import threading
import time

from support import harness, servers
from support.servers import AWKWARD

NAME = r"[a-zA-Z_][a-zA-Z0-9_]*"
LABEL = rf'({NAME})="((?:[^"\\]|\\[\\"n])*)"'
REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"


def series(name, source="db7", **labels):
    return (name, *sorted({"source": source, **labels}.items()))


def parse(text):
    """{series: value}. It also refuses what promtool misses: twins, and a family that is split."""
    assert text == "" or text.endswith("\n")
    samples, families, kind = {}, [], None
    for line in text.split("\n")[:-1]:
        if line.startswith("# TYPE "):
            family, kind = line.split(" ")[2:]
            assert family not in families, line
            families.append(family)
        elif not line.startswith("# HELP "):
            name, _, rest = line.partition("{")
            inside, _, value = rest.rpartition("} ")
            assert re.fullmatch(NAME, name) and set(re.sub(LABEL, "", inside)) <= {","}, line
            endings = ("_bucket", "_count", "_sum") if kind == "histogram" else ("",)
            assert name in [families[-1] + ending for ending in endings], line
            labels = [(label, re.sub(r"\\(.)", r"\1", value)) for label, value in re.findall(LABEL, inside)]
            assert len(dict(labels)) == len(labels) and all(value for _, value in labels), line
            key = (name, *sorted(labels))
            assert key not in samples, f"a twin: {line}"
            samples[key] = float(value)
    return samples


def is_closed(connection):
    try:
        return bool(select.select([connection], [], [], 0)[0]) and connection.recv(1) == b""
    except ConnectionError:
        return True


class Test(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_feature("prometheus")
        self.port, self.control = harness.free_port(), self.dir / "control"

    def serve(self, *names, query="", **settings):
        """Starts the daemon on FIFOs of these names, and returns a writer for each."""
        fifos = [self.fifo(name) for name in names]
        sinks = [f"prometheus://127.0.0.1:{self.port}{query}"]
        config = self.config(source="db7", inputs=fifos, sinks=sinks, control=self.control, **settings)
        self.daemon = self.start("-c", config)
        return [self.writer(fifo) for fifo in fifos]

    def text(self):
        status, text = servers.get(self.port, "/metrics")
        self.assertEqual(status, 200)
        return text

    def scrape(self):
        return parse(self.text())

    def wait_for_scrape(self, expected):
        servers.wait_for_equal(self.scrape, expected)

    def wait_for_drops(self, **reasons):
        servers.wait_for_equal(lambda: self.status(self.control)["sinks"][0]["dropped_by_reason"], reasons)

    def promtool(self):
        """Its exit status (1 for an error, 3 for a remark on style), and what it said."""
        self.need_program("promtool")
        command = ["promtool", "check", "metrics"]
        result = subprocess.run(command, input=self.text().encode(), capture_output=True, timeout=harness.DEADLINE)
        return result.returncode, (result.stdout + result.stderr).decode()


class RealPrometheus(Test):
    def test_a_live_histogram_and_awkward_keys(self):
        self.need_program("bpftrace", "prometheus", "promtool")
        self.need_root()
        rules = [{"match": "cpu", "columns": ["tag:process", "value"]}]
        _, cpu = self.serve("io", "cpu", rules=rules)
        prometheus = servers.Prometheus(self, self.port)
        cpu.write(servers.raw_block(AWKWARD))
        script = """BEGIN {
            unroll(10) { @size = hist(100); }
            unroll(8) { @size = hist(3000); }
            unroll(2) { @size = hist(70000); }
            exit();
        }"""
        servers.bpftrace(self, script, self.dir / "io")()

        harness.wait_for(lambda: prometheus.query("io_size_count") == {"db7": 20}, "a scrape", harness.DEADLINE * 2)
        for quantile, low, high in ((0.25, 64, 127), (0.7, 2048, 4095), (0.95, 65536, 131071)):
            value = prometheus.query(f"histogram_quantile({quantile}, io_size_bucket)")["db7"]
            self.assertTrue(low <= value <= high, (quantile, value))
        changed = {"": "_", "caf\udcc3": "caf_"}
        servers.wait_for_equal(
            lambda: prometheus.query('cpu_total{source="db7"}', by="process"),
            {changed.get(key, key): value for key, value in AWKWARD.items()},
        )
        self.assertEqual(self.promtool(), (0, ""))

    def test_the_usual_queries_over_two_daemons(self):
        self.need_program("prometheus")
        ports, tracers = [], []
        for host in ("fast", "slow"):
            ports.append(harness.free_port())
            sink = f"prometheus://127.0.0.1:{ports[-1]}?start=zero"
            self.start("--source", host, "--stat", "sum,rate,count", "-s", sink, self.fifo(f"{host}/io"))
            tracers.append(self.writer(self.dir / host / "io"))
        fast, slow = tracers
        prometheus = servers.Prometheus(self, *ports)
        servers.wait_for_equal(lambda: prometheus.query("sum(up)"), {None: 2})
        fast.write("@errors[rare]: 1\n")

        def answer(query, reads="[2K, 4K)", keys=("busy", "gone")):
            """Prints a tick, and asks."""
            fast.write(f"@us[read]: \n{reads}   96 |@|\n\n@us[sync]: \n[64K, 128K)   1 |@|\n\n")
            fast.write("".join(f"@ops[{key}]: 5\n" for key in keys))
            slow.write("@us[read]: \n[1M, 2M)   3 |@|\n\n")
            time.sleep(0.2)
            return prometheus.query(query, by="key")

        quantile = "histogram_quantile(0.9, sum by (le) (rate(io_us_bucket[4s])))"
        harness.wait_for(lambda: len(answer("rate(io_us_count[4s]) > 0")) == 2, "rates")
        harness.wait_for(lambda: answer("min(count_over_time(io_us_count[9s]))")[None] > 4, "some scrapes")
        self.assertTrue(2047 < answer(quantile)[None] <= 4095)
        harness.wait_for(lambda: 7 < answer(quantile, reads="[8, 16)")[None] <= 15, "a bucket that is new")
        self.assertEqual(answer("io_ops_rate").keys(), {"busy", "gone"})
        servers.wait_for_equal(lambda: answer("io_ops_rate", keys=["busy"]).keys(), {"busy"})
        self.assertAlmostEqual(answer("increase(io_errors_total[5m])")["rare"], 1, delta=0.25)


class Series(Test):
    def test_sums_are_counters_and_other_statistics_gauges(self):
        (tracer,) = self.serve("9p.io-ops", stat=["sum", "max"], tags={"data.centre": "north"})

        def expect(total, largest):
            labels = {"key": "sda", "key2": "read", "data_centre": "north"}
            values = {"_9p_io_ops_total": total, "_9p_io_ops_max": largest}
            self.wait_for_scrape({series(name, **labels): value for name, value in values.items()})

        tracer.write("@[sda, read]: 10\n\n")
        expect(10, 10)
        tracer.write("@[sda, read]: 4\n\n")
        expect(14, 4)
        self.assertEqual(re.findall("# TYPE (.*)", self.text()), ["_9p_io_ops_max gauge", "_9p_io_ops_total counter"])
        self.assertEqual(self.promtool(), (0, ""))

    def test_rules_give_names_labels_help_and_buckets(self):
        rules = [
            {"aggregation": "by_comm", "columns": ["tag:comm"], "rename": "calls", "help": "Calls,\nin C:\\\n"},
            {"aggregation": "usecs", "rename": "seconds", "scale": 1e-6, "stat": "count", "buckets": [0.001, 0.1]},
        ]
        (tracer,) = self.serve("io", rules=rules)
        tracer.write("@by_comm[sh]: 3\n\n@usecs:\n[256, 512)  2 |@|\n[2K, 4K)  5 |@|\n\n")
        buckets = {series("io_seconds_bucket", le=le): n for le, n in (("0.001", 2), ("0.1", 7), ("+Inf", 7))}
        self.wait_for_scrape({series("io_calls_total", comm="sh"): 3, series("io_seconds_count"): 7, **buckets})
        self.assertIn("# HELP io_calls_total Calls, in C:\\\\\n", self.text())
        self.assertEqual(self.promtool(), (0, ""))

    def test_a_level_is_a_gauge(self):
        (tool,) = self.serve("io")
        for reads, busy in ((3, 80.5), (4, 2.25)):
            tool.write(f"Device   READS   %util\nvda      {reads}       {busy}\n\n")
        self.wait_for_scrape({series("io_reads_total", device="vda"): 7, series("io_util_pct", device="vda"): 2.25})
        self.assertEqual(re.findall("# TYPE (.*)", self.text()), ["io_reads_total counter", "io_util_pct gauge"])

    def test_samples_of_events_have_an_exact_sum(self):
        (tool,) = self.serve("io")
        tool.write("PID    COMM   LAT(us)\n4242   dd     17.25\n4242   dd     1003\n")
        wanted = {series(name, comm="dd"): value for name, value in
                  (("io_events_total", 2), ("io_lat_us_count", 2), ("io_lat_us_sum", 1020.25))}
        harness.wait_for(lambda: wanted.items() <= self.scrape().items(), self.text)
        self.assertIn("# TYPE io_lat_us histogram\n", self.text())

    def test_buckets_accumulate_and_stay(self):
        (tracer,) = self.serve("io")

        def histogram():
            samples = self.scrape()
            buckets = [(dict(key[1:])["le"], value) for key, value in samples.items() if key[0] == "io_bucket"]
            return buckets, samples.get(series("io_count"))

        tracer.write("\n" + harness.quantize({1: 0, 2: 5, 4: 1, 8: 0}))
        bounds = [str(2**power - 1) for power in range(63)] + ["+Inf"]
        servers.wait_for_equal(histogram, (list(zip(bounds, [0, 0, 5] + [6] * 61)), 6))
        tracer.write("\n" + harness.quantize({512: 0, 1024: 2, 2048: 0}))
        servers.wait_for_equal(histogram, (list(zip(bounds, [0, 0, 5] + [6] * 8 + [8] * 53)), 8))
        self.assertIn("# TYPE io histogram\n", self.text())

    def test_the_widest_histogram_has_distinct_bounds(self):
        (tracer,) = self.serve("io")
        labels = [-(2**power) for power in range(62, -1, -1)] + [0] + [2**power for power in range(63)]
        tracer.write("\n" + harness.quantize(dict.fromkeys(labels, 1)))
        harness.wait_for(lambda: self.scrape().get(series("io_count")) == len(labels), self.text)
        bounds = [float(dict(key[1:])["le"]) for key in self.scrape() if key[0] == "io_bucket"]
        self.assertEqual(bounds, sorted(set(bounds)))
        self.assertEqual(self.promtool(), (0, ""))

    def test_an_idle_series_expires_and_frees_its_place(self):
        (tracer,) = self.serve("io", query="?expire=500ms&series=2")

        def keys_after_writing(*keys):
            tracer.write(harness.block(dict.fromkeys(keys, 1)))
            return {dict(key[1:])["key"] for key in self.scrape()}

        harness.wait_for(lambda: keys_after_writing("busy", "idle") == {"busy", "idle"}, "both series")
        harness.wait_for(lambda: keys_after_writing("busy") == {"busy"}, "the idle one to go")
        harness.wait_for(lambda: keys_after_writing("busy", "new") == {"busy", "new"}, "a new one in its place")
        servers.wait_for_equal(self.text, "")

    def test_a_reload_keeps_the_totals(self):
        (tracer,) = self.serve("io")
        tracer.write(harness.block({0: 10}))
        self.wait_for_scrape({series("io_total", key="0"): 10})
        self.assertIn("reloaded", self.daemon.reload())
        tracer.write(harness.block({0: 4}))
        self.wait_for_scrape({series("io_total", key="0"): 14})

    def test_series_beyond_the_cap_are_counted(self):
        (tracer,) = self.serve("io", query="?series=2")
        tracer.write(harness.block({0: 1, 1: 2, 2: 3}) * 2)
        self.wait_for_drops(too_many_series=2)
        self.assertEqual(self.scrape(), {series("io_total", key="0"): 2, series("io_total", key="1"): 4})

    def test_negative_sums_are_counted_apart_and_their_series_named(self):
        summed, last = self.serve("heap", "level", rules=[{"match": "level", "stat": ["last"]}])
        summed.write(harness.block({0: 10}) + harness.block({0: -3, 1: -1}) + harness.block({0: 5}))
        last.write(harness.block({0: -3}))
        falls = {series("heap_negative_total", key="0"): 3, series("heap_negative_total", key="1"): 1}
        self.wait_for_scrape({series("heap_total", key="0"): 15, series("level_last", key="0"): -3, **falls})
        self.wait_for_drops()
        self.daemon.log.wait_for_line('heap source="db7" key="0" has a negative sum', "--stat last")

    def test_a_negative_bucket_is_dropped_and_its_series_named(self):
        self.serve("io", stat="count")[0].write("\n" + harness.quantize({1: 0, 2: -4, 4: 0}, "sd0"))
        self.wait_for_drops(negative=1)
        self.daemon.log.wait_for_line("dropped", 'key="sd0"')

    def test_tags_that_become_the_same_make_no_twins(self):
        (tracer,) = self.serve("cpu", columns=["tag:process", "value"], stat=["sum", "max"])
        tracer.write(servers.raw_block({"a\udcff": 1, "a\x01": 2, "a_": 4}))
        harness.wait_for(lambda: self.scrape().get(series("cpu_total", process="a_")) == 7, self.text)
        self.assertEqual(set(self.scrape()), {series("cpu_total", process="a_"), series("cpu_max", process="a_")})
        # The maximum of the three is right, and so is one of them with the others counted as lost.
        drops = self.status(self.control)["sinks"][0]["dropped_by_reason"]
        self.assertIn((self.scrape()[series("cpu_max", process="a_")], drops), [(4, {}), (1, {"twin": 2})])

    def test_histograms_whose_tags_become_the_same_are_added(self):
        (tracer,) = self.serve("io", columns=["tag:disk", "value"], stat=["count"])
        tracer.write(b"@[a\xff]: \n[1]   2 |@@|\n\n@[a_]: \n[2, 4)   3 |@@@|\n\n")
        buckets = {"0": 0, "1": 2, "3": 5, "+Inf": 5}
        expected = {series("io_bucket", disk="a_", le=bound): count for bound, count in buckets.items()}
        harness.wait_for(lambda: expected.items() <= self.scrape().items(), self.text)
        self.assertEqual({dict(key[1:])["disk"] for key in self.scrape()}, {"a_"})

    def test_two_inputs_whose_names_become_one_are_not_added(self):
        dotted, dashed = self.serve("a.b", "a-b", stat=["sum", "last"])
        dotted.write(harness.block({0: 1}))
        self.wait_for_scrape({series("a_b_total", key="0"): 1, series("a_b_last", key="0"): 1})
        dashed.write(harness.block({0: 20}))
        self.wait_for_drops(name_taken=2)
        self.assertEqual(self.scrape(), {series("a_b_total", key="0"): 1, series("a_b_last", key="0"): 1})
        self.daemon.log.wait_for_line("dropped", "inputs a.b and a-b", "a_b_total")

    def test_nor_are_they_mixed_in_silence(self):
        plain, total = self.serve("x", "x_total")
        plain.write(harness.block({0: 1}))
        total.write(harness.block({1: 20}))
        self.wait_for_scrape({series("x_total", key="0"): 1, series("x_total", key="1"): 20})
        self.daemon.log.wait_for_line("both need the name x_total", "rename")

    def check_clash(self, histogram_first):
        """A histogram's io_count and the gauge of --stat count have one name."""
        histogram, rows = self.serve("a.io", "a-io", stat=["count"])
        turns = [(histogram, "\n" + harness.quantize({0: 0, 1: 5, 2: 0})), (rows, harness.block({"": 9}))]
        (first, text), (second, more) = turns if histogram_first else reversed(turns)
        first.write(text)
        before = harness.wait_for(self.scrape, "the first metric")
        self.assertEqual(before[series("a_io_count")], 5 if histogram_first else 1)
        second.write(more)
        self.wait_for_drops(name_taken=1)
        self.daemon.log.wait_for_line("dropped", "a.io", "a-io")
        self.assertEqual(self.scrape(), before)
        self.assertIn(self.promtool()[0], (0, 3))

    def test_a_gauge_cannot_take_the_name_of_a_histogram(self):
        self.check_clash(histogram_first=True)

    def test_a_histogram_cannot_take_the_name_of_a_gauge(self):
        self.check_clash(histogram_first=False)

    def test_tag_names_that_would_fail_a_scrape_are_refused(self):
        sink = f"prometheus://127.0.0.1:{self.port}"
        for tags in (["a.b", "a-b"], ["le"], ["key2"], ["source"], ["__name__"]):
            with self.subTest(tags=tags):
                columns = ",".join(f"tag:{tag}" for tag in tags) + ",value"
                result = self.run_program("--check", "-s", sink, "--columns", columns, "-", status=2)
                self.assertIn(f'"{tags[-1]}"', result.stderr)


class Clients(Test):
    def connect(self, receive_buffer=None):
        connection = socket.socket()
        self.addCleanup(connection.close)
        if receive_buffer:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        connection.settimeout(harness.DEADLINE)
        connection.connect(("127.0.0.1", self.port))
        return connection

    def ask(self, request):
        """The head and the body of the answer."""
        connection = self.connect()
        connection.sendall(request)
        with connection.makefile("rb") as stream:
            return stream.read().decode().split("\r\n\r\n", 1)

    def test_each_request_gets_the_right_status(self):
        (tracer,) = self.serve("io")
        tracer.write(harness.block({0: 1}))
        self.wait_for_scrape({series("io_total", key="0"): 1})
        for status, request in [
            (200, b"GET /metrics?x=1 HTTP/1.0\r\n\r\n"),
            (200, b"GET HTTP://db7:9100/metrics?x=/ HTTP/1.1\r\n\r\n"),
            (200, b"GET /metrics HTTP/1.1\r\nAccept-Encoding: br, gzip;q=0.0\r\n\r\n"),
            (404, b"GET http://metrics HTTP/1.1\r\n\r\n"),
            (404, b"GET / HTTP/1.1\r\n\r\n"),
            (405, b"DELETE /metrics HTTP/1.1\r\n\r\n"),
            (400, b"\x16\x03\x01 not HTTP\r\n\r\n"),
            (431, b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 20000 + b"\r\n\r\n"),
            (431, b"GET /" + b"x" * 20000),
        ]:
            with self.subTest(request=request[:40]):
                head, body = self.ask(request)
                self.assertRegex(head, f"^HTTP/1.1 {status} ")
                self.assertEqual("io_total" in body, status == 200)
        head, body = self.ask(b"HEAD /metrics HTTP/1.1\r\n\r\n")
        self.assertIn("Content-Type: text/plain; version=0.0.4", head)
        self.assertEqual(body, "")

    def test_an_answer_of_any_length_can_be_gzipped(self):
        self.need_feature("http")
        (tracer,) = self.serve("io")
        for count in (0, 1, 30000):
            tracer.write(harness.block({key: 1 for key in range(count)}))
            harness.wait_for(lambda: len(self.scrape()) == count, "the series")
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=harness.DEADLINE)
            self.addCleanup(connection.close)
            connection.request("GET", "/metrics", headers={"Accept-Encoding": "zstd, GZIP;q=0.5"})
            answer = connection.getresponse()
            self.assertEqual(answer.headers["Content-Encoding"], "gzip")
            self.assertEqual(gzip.decompress(answer.read()).decode(), self.text())

    def test_idle_clients_give_way(self):
        self.serve("io", query="?clients=4&timeout=10m")
        idle = [self.connect() for _ in range(20)]
        servers.wait_for_equal(lambda: [is_closed(each) for each in idle], [True] * 16 + [False] * 4)
        self.assertEqual(self.scrape(), {})

    def test_a_silent_or_dribbling_client_runs_out_of_time(self):
        self.serve("io", query="?timeout=300ms")
        silent, dribbling = self.connect(), self.connect()
        # At the pace of wait_for(), the deadline passes before this outgrows the cap on size.
        request = iter(b"GET /" + b"x" * 8000)

        def dribble():
            try:
                dribbling.send(bytes([next(request)]))
            except ConnectionError:
                return True
            return is_closed(dribbling)

        harness.wait_for(dribble, "the end of the dribbling client")
        harness.wait_for(lambda: is_closed(silent), "the end of the silent client")

    def test_a_stalled_scrape_blocks_no_writer(self):
        rules = [{"match": "big", "columns": ["tag:path", "value"]}]
        big, last = self.serve("big", "last", query="?timeout=10m", rules=rules)
        # Twice what the kernel's buffers hold.
        rows = {f"/{key:0900}": key for key in range(9000)}
        big.write(harness.block(rows))
        servers.wait_for_equal(lambda: self.status(self.control)["sinks"][0]["sent"], len(rows))

        stalled = self.connect(receive_buffer=65536)
        stalled.sendall(REQUEST)
        response = http.client.HTTPResponse(stalled)
        self.addCleanup(response.close)
        response.begin()

        # Several times what a FIFO holds.
        tracer = threading.Thread(target=last.write, args=(harness.block({"k" * 200: 1}) * 20000,), daemon=True)
        tracer.start()
        harness.wait_for(lambda: not tracer.is_alive(), "the writer")
        harness.wait_for(lambda: self.text().endswith("} 20000\n"), "a second client to see the last block")

        # The end of the stalled answer is new, so the answer was still being made while the writer wrote.
        expected = {series("big_total", path=path): value for path, value in rows.items()}
        self.assertTrue(parse(response.read().decode()) == {**expected, series("last_total", key="k" * 200): 20000})

    def test_a_client_may_leave_in_mid_answer(self):
        (tracer,) = self.serve("big", columns=["tag:path", "value"])
        tracer.write(harness.block({f"/{key:0900}": 1 for key in range(1000)}))
        harness.wait_for(lambda: self.text().count("\nbig_total{") == 1000, "every series")
        for _ in range(5):
            with self.connect(receive_buffer=4096) as connection:
                connection.sendall(REQUEST)
                connection.recv(1)
        # HTTP/1.0 has no chunks, so the end of the connection marks the end of this one.
        self.assertEqual(len(parse(self.ask(b"GET /metrics HTTP/1.0\r\n\r\n")[1])), 1000)
        self.assertEqual(self.daemon.stop(), 0)


if __name__ == "__main__":
    harness.main()
