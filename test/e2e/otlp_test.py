"""otlp+http://, against a mock that decodes with OpenTelemetry's own classes.

FIFOMUX_OTLP_PYTHON names a Python that has opentelemetry-proto, if this one has not.
"""

import collections
import importlib.util
import os
import sys
import time

from support import harness, http_mock, servers

if __name__ == "__main__" and (python := os.environ.pop("FIFOMUX_OTLP_PYTHON", None)):
    os.execv(python, [python, "-B", *sys.argv])
HAS_CLASSES = importlib.util.find_spec("opentelemetry") is not None
if HAS_CLASSES:
    from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as service
    from opentelemetry.proto.metrics.v1 import metrics_pb2 as metrics

SECOND = 10**9
START = 1772529300
ENDED = "ended"


def strings(attributes):
    assert all(each.value.WhichOneof("value") == "string_value" for each in attributes)
    found = {each.key: each.value.string_value for each in attributes}
    assert len(found) == len(attributes)
    return found


def value_of(kind, point):
    assert point.flags in (0, metrics.DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK) and not point.exemplars
    if point.flags:
        return ENDED
    if kind == "exponential_histogram":
        sides = [(side.offset, list(side.bucket_counts)) for side in (point.negative, point.positive)]
        assert point.scale == 0 and point.count == point.zero_count + sum(sum(counts) for _, counts in sides)
        return sides[0], (point.zero_threshold, point.zero_count), sides[1], point.HasField("sum")
    if kind != "histogram":
        return point.WhichOneof("value"), getattr(point, point.WhichOneof("value"))
    bounds, counts = list(point.explicit_bounds), list(point.bucket_counts)
    assert bounds == sorted(set(bounds)) and len(counts) == len(bounds) + 1 and sum(counts) == point.count
    assert not point.HasField("min") and not point.HasField("max")
    return bounds, counts, point.sum if point.HasField("sum") else None


def decode(requests):
    """{(name, kind, description, unit): [(attributes, start, time, value), ...]}, with times in seconds from START."""
    found = collections.defaultdict(list)
    for request in requests:
        assert request.headers["Content-Type"] == "application/x-protobuf"
        message = service.ExportMetricsServiceRequest.FromString(request.body)
        size = message.ByteSize()
        message.DiscardUnknownFields()
        assert message.ByteSize() == size, "a field has a wrong number or type"
        for resource in message.resource_metrics:
            own = strings(resource.resource.attributes)
            (scope,) = resource.scope_metrics
            assert scope.scope.name == "fifomux" and scope.scope.version[0].isdigit()
            (metric,) = scope.metrics
            kind = metric.WhichOneof("data")
            data = getattr(metric, kind)
            assert kind == "gauge" or data.aggregation_temporality == metrics.AGGREGATION_TEMPORALITY_CUMULATIVE
            assert kind != "sum" or data.is_monotonic
            for point in data.data_points:
                assert own == {"service.name": "fifomux", "host.name": strings(point.attributes)["source"]}
                times = [
                    each and (each - START * SECOND) / SECOND
                    for each in (point.start_time_unix_nano or None, point.time_unix_nano)
                ]
                found[metric.name, kind, metric.description, metric.unit].append(
                    (strings(point.attributes), *times, value_of(kind, point))
                )
    return dict(found)


def at(second):
    return time.strftime("%Y-%m-%d %H:%M:%S UTC\n", time.gmtime(START + second))


class Test(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_feature("otlp")
        self.need(HAS_CLASSES, "opentelemetry-proto")
        self.env = {name: value for name, value in self.env.items() if not name.startswith("OTEL_")}

    def mock(self, *answers, **options):
        mock = http_mock.Mock(self, http_mock.first(*answers, then=200), **options)
        mock.url = "otlp+" + mock.address
        return mock

    def filter(self, url, text, *options, status=0, **settings):
        config = self.config(source="db7", name="io", clock="input", sinks=[url], **settings)
        return self.run_program("-c", config, *options, "-", text=text, status=status)

    def points(self, text, **settings):
        mock = self.mock()
        self.filter(mock.url, text, **settings)
        self.assertEqual(
            {(each.path, each.headers["Content-Encoding"]) for each in mock.requests}, {("/v1/metrics", "gzip")}
        )
        return decode(mock.requests)


class Points(Test):
    def test_sums_and_gauges_of_integers_and_of_doubles(self):
        text = at(0) + "@n[a b, r]: 3\n@ms: 1500\n" + at(10) + f"@n[a b, r]: {2**62}\n@ms: 250\n"
        rules = [
            {
                "aggregation": "n",
                "columns": ["tag:proc.name", "key"],
                "stat": ["sum", "min"],
                "help": "Calls",
                "unit": "{call}",
            },
            {"aggregation": "ms", "rename": "time", "scale": 0.001, "stat": ["sum", "rate", "count"], "unit": "s"},
        ]
        host = {"source": "db7", "dc": "x"}
        keyed = {**host, "key": "r", "proc.name": "a b"}
        self.assertEqual(
            self.points(text, rules=rules, tags={"dc": "x"}),
            {
                ("io.n", "sum", "Calls", "{call}"): [
                    (keyed, -0.9, -0.9, ("as_int", 0)),
                    (keyed, -0.9, 0, ("as_int", 3)),
                    (keyed, -0.9, 10, ("as_int", 2**62 + 3)),
                ],
                ("io.n.min", "gauge", "Calls", "{call}"): [
                    (keyed, None, 0, ("as_int", 3)),
                    (keyed, None, 10, ("as_int", 2**62)),
                ],
                ("io.time", "sum", "", "s"): [
                    (host, -0.9, -0.9, ("as_int", 0)),
                    (host, -0.9, 0, ("as_double", 1.5)),
                    (host, -0.9, 10, ("as_double", 1.75)),
                ],
                ("io.time.rate", "gauge", "", "s/s"): [(host, None, 10, ("as_double", 0.025))],
                ("io.time.count", "gauge", "", ""): [(host, None, 0, ("as_int", 1)), (host, None, 10, ("as_int", 1))],
            },
        )

    def test_a_tracers_histogram_has_no_sum(self):
        text = at(0) + "@:\n[2, 4)  5 |@|\n[4, 8)  1 |@|\n\n" + at(1) + "@:\n[4, 8)  2 |@|\n[1K, 2K)  9 |@|\n\n"
        host, bounds = {"source": "db7"}, [2.0**power - 1 for power in range(63)]
        counts = [[0] * 64, [0, 0, 5, 1] + [0] * 60, [0, 0, 5, 3] + [0] * 7 + [9] + [0] * 52]
        self.assertEqual(
            self.points(text, stat="count"),
            {
                ("io", "histogram", "", ""): [
                    (host, -0.9, when, (bounds, each, None)) for when, each in zip((-0.9, 0, 1), counts)
                ]
            },
        )

    def test_powers_of_two_can_be_exponential(self):
        mock, host, none = self.mock(), {"source": "db7"}, (0, [])
        signed = harness.quantize({-4: 0, -2: 3, -1: 0, 0: 4, 1: 0, 2: 5, 4: 1, 8: 0})
        bcc = "usecs : count distribution\n0 -> 1 : 7 |*|\n2 -> 3 : 2 |*|\n\n"
        for text, value in ((signed, ((1, [3]), (0, 4), (1, [5, 1]))), (bcc, (none, (1, 7), (1, [2])))):
            mock.requests.clear()
            self.filter(mock.url + "?histograms=native", at(0) + text, stat="count")
            (((_, kind, _, _), points),) = decode(mock.requests).items()
            start = none, (value[1][0], 0), none, False
            self.assertEqual(kind, "exponential_histogram")
            self.assertEqual(points, [(host, -0.9, -0.9, start), (host, -0.9, 0, (*value, False))])

    def test_a_receiver_that_refuses_those_gets_the_rest(self):
        mock = self.mock()
        mock.answer = lambda request: (500, b"native histograms are disabled") if b"io.us" in request.body else 200
        text = at(0) + "@us:\n[2, 4)  5 |@|\n\n@n: 7\n"
        log = self.filter(mock.url + "?histograms=native", text, stat="sum,count", status=1).stderr
        self.assertRegex(log, "1 point dropped so far: .* remove histograms=native")
        self.assertEqual({name for name, *_ in decode(mock.taken_requests())}, {"io.n", "io.n.count"})

    def test_a_histogram_of_samples_has_one_and_a_rules_buckets(self):
        settings = {"columns": ["sample:ms"], "stat": "count", "scale": 0.001, "buckets": [0.003, 0.25], "unit": "s"}
        host, bounds = {"source": "db7"}, [0.003, 0.25]
        self.assertEqual(
            self.points(at(0) + "3\n4\n250\n743\n", **settings),
            {
                ("io.events", "sum", "", ""): [(host, -0.9, -0.9, ("as_int", 0)), (host, -0.9, 0, ("as_int", 4))],
                ("io.ms", "histogram", "", "s"): [
                    (host, -0.9, -0.9, (bounds, [0, 0, 0], 0)),
                    (host, -0.9, 0, (bounds, [1, 2, 1], 1)),
                ],
            },
        )

    def test_every_kind_ends_at_a_stop(self):
        mock, fifo = self.mock(), self.fifo("io")
        daemon = self.start("--source", "db7", "--stat", "sum,max,count", "-s", mock.url, fifo)
        self.write(fifo, "@n: 3\n\n@us:\n[2, 4)  5 |@|\n\n")
        harness.wait_for(lambda: len(decode(list(mock.requests))) == 4, "the points")
        self.assertEqual(daemon.stop(), 0)
        found = decode(mock.requests)
        self.assertEqual({kind for _, kind, _, _ in found}, {"sum", "gauge", "histogram"})
        for *_, last, end in found.values():
            self.assertEqual((end[:2], end[3]), (last[:2], ENDED))
            self.assertGreater(end[2], last[2])

    def test_a_histogram_that_begins_again_has_a_new_start(self):
        mock, fifo = self.mock(), self.fifo("io")
        settings = {"inputs": [fifo], "sinks": [mock.url], "stat": "count"}
        daemon = self.start("-c", self.config(**settings, buckets=[3]))
        for count in (2, 4):
            self.write(fifo, "@:\n[2, 4)  5 |@|\n\n")
            servers.wait_for_equal(lambda: sum(map(len, decode(list(mock.requests)).values())), count)
            self.config(**settings, buckets=[7])
            daemon.reload()
        (points,) = decode(mock.requests).values()
        self.assertEqual([value[1] for *_, value in points], [[0, 0], [5, 0], [0, 0], [5, 0]])
        self.assertEqual([start for _, start, _, _ in points], [points[0][2]] * 2 + [points[2][2]] * 2)

    def test_many_awkward_keys(self):
        rows = {**servers.AWKWARD, **{key: key for key in range(20000)}}
        found = self.points(at(0).encode() + servers.raw_block(rows), columns=["tag:t", "value"], stat="max")
        changed = {"": "_", "caf\udcc3": "caf_"}
        self.assertEqual(
            [(attributes["t"], value) for attributes, _, _, (_, value) in found["io.max", "gauge", "", ""]],
            [(changed.get(key, str(key)), value) for key, value in rows.items()],
        )


class Answers(Test):
    def test_a_refused_metric_costs_no_other(self):
        words = b"\x08\x03\x12\x09its words"  # a google.rpc.Status
        mock = self.mock()
        mock.answer = lambda request: (400, words) if b"io.bad" in request.body else 200
        log = self.filter(mock.url, at(0) + "@bad[a]: 5\n@bad[b]: 6\n@good: 7\n", status=1).stderr
        self.assertIn('2 points dropped so far: the receiver refuses them: HTTP 400 "its words"', log)
        self.assertEqual([name for name, *_ in decode(mock.taken_requests())], ["io.good"])

    def test_a_partial_success_is_counted_and_not_retried(self):
        for rejected, message, status, phrase in (
            (2, "x" * 5000, 1, "3 points produced, 1 sent, 2 dropped"),
            (99, "too old", 1, '3 points dropped so far: the receiver refuses them: HTTP 200 "too old"'),
            (0, "use gRPC", 0, 'takes the points, but remarks: HTTP 200 "use gRPC"'),
        ):
            with self.subTest(rejected):
                partial = {"rejected_data_points": rejected, "error_message": message}
                mock = self.mock(
                    (200, service.ExportMetricsServiceResponse(partial_success=partial).SerializeToString())
                )
                self.assertIn(phrase, self.filter(mock.url, "@[a]: 1\n@[b]: 2\n@[c]: 3\n", "-v", status=status).stderr)
                self.assertEqual(len(mock.requests), 1)

    def test_an_answer_that_is_no_protobuf(self):
        self.assertNotIn("warning", self.filter(self.mock((200, b"\n\x7f<html>")).url, "@: 1\n").stderr)
        self.assertIn('"<html>"', self.filter(self.mock((502, b"<html>")).url, "@: 1\n").stderr)


class Environment(Test):
    def set(self, **variables):
        self.env.update({f"OTEL_EXPORTER_OTLP_{name}": str(value) for name, value in variables.items()})

    def test_the_resource_and_the_tags_that_it_would_replace(self):
        def sent(path="", **variables):
            self.env.update(variables)
            mock = self.mock()
            self.filter(mock.url + path, "@: 5\n", tags={"job": "backup", "instance": "i1"})
            (resource,) = service.ExportMetricsServiceRequest.FromString(mock.requests[0].body).resource_metrics
            point = resource.scope_metrics[0].metrics[0].sum.data_points[0]
            return strings(resource.resource.attributes), sorted(strings(point.attributes))

        usual = {"service.name": "fifomux", "host.name": "db7"}
        self.assertEqual(sent(), (usual, ["exported_job", "instance", "source"]))
        self.assertEqual(sent("/api/v1/otlp/v1/metrics")[0], {"service.name": "fifomux"})
        given = sent(OTEL_RESOURCE_ATTRIBUTES="service.name=x, team=a%2Cb,service.instance.id=7")
        resource = {"service.name": "x", "host.name": "db7", "team": "a,b", "service.instance.id": "7"}
        self.assertEqual(given, (resource, ["exported_instance", "exported_job", "source"]))
        self.assertEqual(sent(OTEL_SERVICE_NAME="y")[0], {**resource, "service.name": "y"})
        self.assertEqual(sent(OTEL_RESOURCE_ATTRIBUTES="host.name=")[0], {"service.name": "y"})
        self.env["OTEL_RESOURCE_ATTRIBUTES"] = "team"
        self.assertIn("OTEL_RESOURCE_ATTRIBUTES must", self.filter(self.mock().url, "", "--check", status=2).stderr)

    def test_endpoints(self):
        for variables, address in (
            ({}, "http://localhost:4318/v1/metrics"),
            ({"ENDPOINT": "https://example.invalid"}, "https://example.invalid:443/v1/metrics"),
            ({"ENDPOINT": "http://example.invalid/otlp/"}, "http://example.invalid:80/otlp/v1/metrics"),
            ({"METRICS_ENDPOINT": "http://example.invalid:1"}, "http://example.invalid:1/"),
        ):
            with self.subTest(address):
                self.set(**variables)
                self.assertIn(f"# otlp+{address}: ", self.filter("otlp+http://", "", "--check").stdout)
        self.assertIn(
            "otlp+http://h.invalid:4318/v1/metrics: ", self.filter("otlp+http://h.invalid", "", "--check").stdout
        )

    def test_headers_compression_and_certificates(self):
        server, client = (http_mock.make_certificate(self, name) for name in ("server", "client"))
        mock = self.mock(503, certificate=server, client_certificate=client)
        self.set(
            ENDPOINT=mock.address, CERTIFICATE=server, CLIENT_CERTIFICATE=client, CLIENT_KEY=client.with_suffix(".key")
        )
        self.set(HEADERS="a=b", METRICS_HEADERS="Authorization=Bearer%20s3cret=, x-y = 1", TIMEOUT=5000)
        seen = self.filter("otlp+http://", "", "--check").stdout + self.filter("otlp+http://", "@: 5\n").stderr
        self.assertIn("you sent Bearer ***", seen)
        self.assertNotIn("s3cret", seen)
        headers = mock.requests[-1].headers
        self.assertEqual(
            [headers[name] for name in ("Authorization", "x-y", "a", "Content-Encoding")],
            ["Bearer s3cret=", "1", None, None],
        )
        self.set(COMPRESSION="gzip")
        self.filter("otlp+https://", "@: 5\n")
        self.assertEqual(mock.requests[-1].headers["Content-Encoding"], "gzip")

    def test_they_do_not_apply_to_a_url_with_a_host(self):
        mock = self.mock()
        self.set(HEADERS="Authorization=s3cret", PROTOCOL="grpc")
        self.filter(mock.url + "?compression=none", "@: 5\n")
        self.assertEqual(
            [mock.requests[0].headers[name] for name in ("Authorization", "Content-Encoding")], [None, None]
        )

    def test_what_cannot_be_followed_is_refused(self):
        clean = self.env
        for name, value in (
            ("PROTOCOL", "grpc"),
            ("ENDPOINT", "http://me:s3cret@example.invalid"),
            ("ENDPOINT", "example.invalid:4317"),
            ("HEADERS", "s3cret"),
            ("HEADERS", "a=s3cret%0D%0Ab: c"),
            ("TIMEOUT", "10s"),
            ("COMPRESSION", "zstd"),
        ):
            with self.subTest(value):
                self.env = {**clean, f"OTEL_EXPORTER_OTLP_{name}": value}
                log = self.filter("otlp+http://", "", "--check", status=2).stderr
                self.assertIn(f"OTEL_EXPORTER_OTLP_{name}", log)
                self.assertNotIn("s3cret", log)


if __name__ == "__main__":
    harness.main()
