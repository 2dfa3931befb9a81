"""prometheus+http://, against a mock that checks the protocol, a real Prometheus and a real VictoriaMetrics."""

import base64
import collections
import os
import re
import time

from support import harness, http_mock, push_wire, servers
from support.push_wire import END


def histories(requests):
    """{(name, other labels than the source...): [value, ...]}. Each series must rise in time."""
    values, times = collections.defaultdict(list), {}
    for sample in (sample for request in requests for sample in push_wire.remote_write_samples(request.body)):
        key = (sample.name, *(value for name, value in sample.labels.items() if name != "source"))
        assert sample.time > times.get(key, 0), sample
        times[key] = sample.time
        values[key].append(sample.value)
    return dict(values)


def time_line(seconds_ago):
    return time.strftime("%Y-%m-%d %H:%M:%S UTC\n", time.gmtime(time.time() - seconds_ago))


class Test(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_feature("remote-write")
        self.input, self.control = self.fifo("io"), self.dir / "control"

    def mock(self, *answers, **options):
        mock = http_mock.Mock(self, http_mock.first(*answers, then=204), **options)
        mock.url = "prometheus+" + mock.address
        return mock

    def serve(self, url, *options):
        return self.start("--source", "db7", "--control", self.control, "-s", url, *options, self.input)

    def filter(self, url, text, *options, **more):
        return self.run_program("--source", "db7", "-n", "io", "-s", url, *options, "-", text=text, **more)

    def sink(self):
        return self.status(self.control)["sinks"][0]


class Protocol(Test):
    def test_a_counter_begins_with_0_and_all_series_end_at_a_stop(self):
        mock = self.mock()
        daemon = self.serve(mock.url, "--stat", "sum,max", "--columns", "tag:Zone,key,value", "--tag", "dc=x")
        for count, value in enumerate((3, 4), 1):
            self.write(self.input, f"a b {value}\n\n")
            servers.wait_for_equal(lambda: self.sink()["sent"], 2 * count)
        self.assertEqual(daemon.stop(), 0)
        expected = {("io_total", "a", "x", "b"): [0, 3, 7, END], ("io_max", "a", "x", "b"): [3, 4, END]}
        self.assertEqual(histories(mock.requests), expected)
        for path, headers, _, _ in mock.requests:
            self.assertEqual(path, "/api/v1/write")
            self.assertEqual(headers["Content-Type"], "application/x-protobuf")
            self.assertEqual(headers["Content-Encoding"], "snappy")
            self.assertEqual(headers["X-Prometheus-Remote-Write-Version"], "0.1.0")
            self.assertRegex(headers["User-Agent"], "^fifomux/")

    def test_the_keys_of_a_histogram_share_their_bounds(self):
        mock = self.mock()
        self.filter(mock.url + "/insert/7", "@[a]:\n[2, 4)  5 |@|\n\n@[b]:\n[1M, 2M)  1 |@|\n\n", "--stat", "count")
        found = histories(mock.requests)
        a, b = ({key[2]: values for key, values in found.items() if key[:2] == ("io_bucket", name)} for name in "ab")
        self.assertEqual((a["1"], a["3"], a["+Inf"], found["io_count", "a"]), ([0, 0], [0, 5], [0, 5], [0, 5]))
        self.assertEqual((b["1048575"], b["2097151"]), ([0, 0], [0, 1]))
        self.assertEqual(a.keys(), b.keys())
        self.assertEqual(mock.requests[0].path, "/insert/7")

    def test_series_that_a_receiver_refuses_while_it_keeps_the_rest_are_counted_once(self):
        newest = {}

        def as_mimir(request):
            errors = []
            for sample in push_wire.remote_write_samples(request.body):
                key = int(sample.labels["key"])
                if key % 4 == 1:
                    errors.append(b"series limit reached")
                elif sample.time < newest.get(key, (0, 0))[0]:
                    errors.append(b"out of order")
                else:
                    newest[key] = sample.time, sample.value
            return (400, errors[0]) if errors else 204

        mock = http_mock.Mock(self, as_mimir)
        text = "".join(time_line(ago) + "".join(f"@[{key}]: 1\n" for key in range(400)) for ago in (30, 20, 10))
        log = self.filter("prometheus+" + mock.address, text, "--clock", "input", status=1).stderr
        self.assertEqual(re.findall(r"(\d+) points? dropped", log)[-1], "300")
        self.assertIn('refuses a request: HTTP 400 "series limit reached"', log)
        self.assertEqual([value for _, value in newest.values()], [3] * 300)

    def test_a_series_that_keeps_failing_while_others_are_taken_is_dropped(self):
        mock = http_mock.Mock(self, lambda request: (500, b"no") if b"poison" in request.body else 204)
        daemon = self.serve("prometheus+" + mock.address)
        self.write(self.input, harness.block({"poison": 1, **{str(key): 1 for key in range(1000)}}))
        harness.wait_for(lambda: self.sink()["sent"] == 1000, daemon.log.text, harness.DEADLINE * 2)
        daemon.log.wait_for_line('1 point dropped so far: the receiver refuses them: HTTP 500 "no"')
        self.assertEqual(histories(mock.taken_requests()), {("io_total", str(key)): [0, 1] for key in range(1000)})

    def test_series_that_are_always_refused_cost_only_themselves(self):
        def is_bad(request):
            return any(key % 100 == 7 for key in map(int, re.findall(rb"\x03key\x12.(\d+)", request.body)))

        mock = http_mock.Mock(self, lambda request: 400 if is_bad(request) else 204)
        rows = "".join(f"@[{key}]: 1\n" for key in range(1000))
        text = "".join(time_line(ago) + rows for ago in range(100, 0, -5))
        log = self.filter("prometheus+" + mock.address, text, "--clock", "input", status=1).stderr
        self.assertIn(": 200 points dropped", log)
        expected = {("io_total", str(key)): list(range(21)) for key in range(1000) if key % 100 != 7}
        self.assertEqual(histories(mock.taken_requests()), expected)
        self.assertLess(len(mock.requests), 400)

    def test_a_receiver_that_refuses_every_point_is_down(self):
        mock = http_mock.Mock(self, http_mock.refusing((400, b"too old")))
        self.serve("prometheus+" + mock.address)
        self.write(self.input, harness.block({key: 1 for key in range(50)}))
        expected = {"state": "down", "last_error": 'HTTP 400 "too old"', "dropped": 50}
        servers.wait_for_equal(lambda: {name: self.sink()[name] for name in expected}, expected)
        mock.answer = lambda request: 204
        self.write(self.input, harness.block({1: 1}))
        servers.wait_for_equal(lambda: self.sink()["state"], "up")

    def test_credentials_come_from_files_and_reach_no_log(self):
        headers = self.file("headers", "# the tenant\nX-Scope-OrgID: t3nant\r\n\n")
        for parameter, text, expected in (
            ("token_file", "s3cret\n", "Bearer s3cret"),
            ("basic_auth_file", "me:s3cret x\n", "Basic " + base64.b64encode(b"me:s3cret x").decode()),
        ):
            with self.subTest(parameter):
                mock = self.mock(500, 401)
                url = f"{mock.url}?{parameter}={self.file('secret', text)}&headers_file={headers}"
                checked = self.filter(url, "", "--check")
                seen = checked.stdout + checked.stderr + self.filter(url, "@: 5\n", "-v").stderr
                self.assertRegex(seen, r"you sent \w+ \*\*\*")
                for secret in ("s3cret", "t3nant", expected.split()[1]):
                    self.assertNotIn(secret, seen)
                sent = {(each.headers["Authorization"], each.headers["X-Scope-OrgID"]) for each in mock.requests}
                self.assertEqual(sent, {(expected, "t3nant")})

    def test_faulty_credentials_are_refused_and_not_quoted(self):
        token = self.file("token", "s3cret")
        for query, text, complaint in (
            ("headers_file=", "A: b\ns3cret\n", "secret:2: write each header as NAME: VALUE"),
            ("headers_file=", "Content-Type: s3cret\n", "secret:1: that header is set already"),
            (f"token_file={token}&headers_file=", "authorization: s3cret", "set already"),
            ("basic_auth_file=", "s3cret\n", "must hold USER:PASSWORD"),
        ):
            with self.subTest(text):
                url = f"{self.mock().url}?{query}{self.file('secret', text)}"
                log = self.filter(url, "", "--check", status=2).stderr
                self.assertIn(complaint, log)
                self.assertNotIn("s3cret", log)

    def test_https(self):
        certificate = http_mock.make_certificate(self)
        mock = self.mock(certificate=certificate)
        self.filter(f"{mock.url}?ca_file={certificate}", "@: 5\n")
        self.assertEqual(histories(mock.requests), {("io_total",): [0, 5]})


class RealPrometheus(Test):
    def setUp(self):
        super().setUp()
        self.prometheus = servers.Prometheus(self)
        self.url = self.prometheus.write_url

    def test_awkward_keys_are_stored_and_vanish_at_a_stop(self):
        daemon = self.serve(self.url, "--columns", "tag:process,value")
        self.write(self.input, servers.raw_block(servers.AWKWARD))
        changed = {"": "_", "caf\udcc3": "caf_"}
        expected = {changed.get(key, key): value for key, value in servers.AWKWARD.items()}
        servers.wait_for_equal(lambda: self.prometheus.query("io_total", by="process"), expected)
        self.assertEqual(daemon.stop(), 0)
        servers.wait_for_equal(lambda: self.prometheus.query("io_total"), {})

    def test_one_refused_sample_costs_only_itself(self):
        self.filter(self.url, time_line(10) + "@[500]: 1\n", "--clock", "input", "--stat", "max")
        text = time_line(20) + "".join(f"@[{key}]: 2\n" for key in range(1000))
        log = self.filter(self.url, text, "--clock", "input", "--stat", "max", status=1).stderr
        self.assertRegex(log, '1 point dropped so far: the receiver refuses them: HTTP 400 "out of order sample"')
        self.assertEqual(self.prometheus.query("count(io_max == 2)"), {None: 999})

    def test_a_backlog_that_is_too_old_is_counted_and_what_follows_is_stored(self):
        self.filter(self.url, "@now: 1\n")
        rows = "".join(f"@[{key}]: 1\n" for key in range(500))
        text = "".join(time_line(ago) + rows for ago in (*range(9000, 8000, -10), 60, 50))
        log = self.filter(self.url, text, "--clock", "input", status=1).stderr
        self.assertIn('50000 points dropped so far: the receiver refuses them: HTTP 400 "out of bounds"', log)
        self.assertEqual(self.prometheus.query("sum(io_total offset 55s)"), {None: 101 * 500})
        self.assertEqual(self.prometheus.query("sum(io_total)"), {None: 102 * 500})


class RealVictoriaMetrics(Test):
    def test_its_400_for_a_wrong_path_loses_nothing(self):
        receiver, options = servers.VictoriaMetrics(self), ("--spool", self.dir / "spool", "--drain", "1s")
        log = self.filter(receiver.write_url + "/api/v1/wirte", "@[a]: 5\n@[b]: 6\n", *options).stderr
        self.assertIn("unsupported path", log)
        log = self.filter(receiver.write_url, "", *options).stderr
        old, new = re.search(r"warning: (\S+): points wait in this spool.* rename it to (\S+);", log).groups()
        os.rename(old, self.dir / "spool" / new)
        self.assertNotIn("warning", self.filter(receiver.write_url, "", *options).stderr)
        servers.wait_for_equal(lambda: receiver.query("io_total", by="key"), {"a": 5, "b": 6})

    def test_20_daemons_with_1000_series_each_add_up(self):
        receiver = servers.VictoriaMetrics(self)
        total = 0
        for host in range(20):
            fifo = self.fifo(f"{host}/calls")
            self.start("--source", f"host{host}", "-s", receiver.write_url, fifo)
            for tick in range(3):
                rows = {key: (host + 1) * 100_003 + key * 7 + tick for key in range(1000)}
                self.write(fifo, harness.block(rows))
                total += sum(rows.values())
        servers.wait_for_equal(lambda: receiver.query("sum(calls_total)"), {None: total})
        self.assertEqual(receiver.query("count(calls_total)"), {None: 20_000})
        self.assertEqual(receiver.query("sum(increase(calls_total[10m]))"), {None: total})


if __name__ == "__main__":
    harness.main()
