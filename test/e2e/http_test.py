"""wavefront+http:// and wavefront+https://, against a mock on loopback."""

import resource
import subprocess
import threading
import time

from support import harness, http_mock, servers
from support.http_mock import CONTINUE_AND_HANG_UP, HANG_UP

POINTS, DISTRIBUTIONS = "/report?f=wavefront", "/report?f=histogram"
TOKEN, NEW_TOKEN = "0ld-s3cr3t-t0k3n", "n3w-s3cr3t-t0k3n"


def histogram(count):
    return "\n" + harness.quantize({0: 0, 1: count, 2: 0})


def lines_of(request):
    return request.body.decode().splitlines(keepends=True)


class Mock(http_mock.Mock):
    @property
    def url(self):
        return "wavefront+" + self.address

    def statuses(self, path=POINTS):
        return [request.status for request in list(self.requests) if request.path == path]

    def taken(self, path=POINTS):
        return [line for request in self.taken_requests() if request.path == path for line in lines_of(request)]

    def values(self):
        """(name, value) of each point taken, in order."""
        return [harness.parse_point(line.rstrip("\n"))[:2] for line in self.taken()]

    def wait_for_values(self, expected):
        harness.wait_for(lambda: self.values() == expected, lambda: f"{expected}, but have {self.values()}")


def in_turn(*statuses, path=POINTS):
    """Answers requests for `path` with these statuses, and all others with 202."""
    rest = iter(statuses)
    return lambda request: next(rest, 202) if request.path == path else 202


class Test(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_feature("http")
        self.env.pop("WAVEFRONT_TOKEN", None)
        self.input, self.control = self.fifo("io"), self.dir / "control"

    def mock(self, answer=lambda request: 202, certificate=None, port=0):
        return Mock(self, answer, certificate, port)

    def serve(self, url, *options):
        return self.start("--source", "db7", "--control", self.control, "-s", url, *options, self.input)

    def filter(self, url, text, *options, **more):
        arguments = ["--source", "db7", "-n", "io", "--drain", "30s", "-s", url, *options, "-"]
        return self.run_program(*arguments, text=text, **more)

    def wait_for_sink(self, **expected):
        def sink():
            return self.status(self.control)["sinks"][0]

        harness.wait_for(lambda: expected.items() <= sink().items(), lambda: f"{expected} in {sink()}")


class Delivery(Test):
    def test_points_go_in_gzip_batches_of_whole_lines(self):
        mock = self.mock()
        self.filter(mock.url, harness.block({key: key * 3 for key in range(30000)}))
        self.assertEqual(mock.values(), [(f"io.{key}", key * 3) for key in range(30000)])
        self.assertRegex(mock.taken()[1], r"^io\.1 3 [0-9]{10} source=db7\n$")
        self.assertIn(len(mock.requests), range(2, 100))
        for request in mock.requests:
            self.assertEqual((request.path, request.headers["Content-Encoding"]), (POINTS, "gzip"))
            self.assertEqual(request.headers["Content-Type"], "application/octet-stream")
            self.assertNotIn("Authorization", request.headers)
            self.assertTrue(lines_of(request)[-1].endswith("\n"))

    def test_a_window_far_larger_than_the_queue_arrives_whole(self):
        mock = self.mock()
        self.serve(mock.url, "--config", self.config(limits={"queue": "256KiB"}))
        self.write(self.input, harness.block({key: 1 for key in range(60000)}))
        self.wait_for_sink(sent=60000, dropped=0)
        self.assertEqual(mock.values(), [(f"io.{key}", 1) for key in range(60000)])

    def test_any_2xx_is_an_acknowledgement(self):
        for status in (200, 204):
            with self.subTest(status=status):
                mock = self.mock(in_turn(status))
                self.filter(mock.url, harness.block({0: 1}))
                self.assertEqual(mock.statuses(), [status])

    def test_a_batch_is_queued_until_it_is_answered(self):
        arrived, release = threading.Event(), threading.Event()

        def answer(_):
            arrived.set()
            release.wait()
            return 202

        mock = self.mock(answer)
        self.addCleanup(release.set)
        self.serve(mock.url + "?timeout=10m")
        self.write(self.input, harness.block({0: 1, 1: 2}))
        harness.wait_for(arrived.is_set, "the request")
        self.write(self.input, harness.block({2: 3}))
        self.wait_for_sink(sent=0, queued=3)
        release.set()
        self.wait_for_sink(sent=3, queued=0, dropped=0)
        self.assertEqual(mock.values(), [("io.0", 1), ("io.1", 2), ("io.2", 3)])

    def test_a_batch_that_was_not_taken_is_sent_again(self):
        for status in (406, 429, 500, 502, 503, 504, 302, HANG_UP):
            with self.subTest(status=status):
                mock = self.mock(in_turn(status, status))
                log = self.filter(mock.url, harness.block({0: 1, 1: 2})).stderr
                self.assertEqual([request.status for request in mock.requests], [status, status, 202])
                self.assertEqual([lines_of(request) for request in mock.requests], [mock.taken()] * 3)
                self.assertEqual(mock.values(), [("io.0", 1), ("io.1", 2)])
                self.assertIn("trying again" if status == HANG_UP else f"HTTP {status}", log)

    def test_a_request_that_is_never_answered_is_sent_again(self):
        release, turns = threading.Event(), iter([True])

        def answer(_):
            if not next(turns, False):
                return 202
            release.wait()
            return HANG_UP

        mock = self.mock(answer)
        self.addCleanup(release.set)
        self.filter(mock.url + "?timeout=1s", harness.block({0: 1}))
        self.assertEqual(set(mock.values()), {("io.0", 1)})

    def test_a_receiver_that_always_needs_longer_than_the_timeout_gets_everything(self):
        mock = self.mock(lambda request: time.sleep(0.5) or 202)
        self.filter(mock.url + "?timeout=200ms", harness.block({0: 1}))
        self.assertEqual(set(mock.values()), {("io.0", 1)})

    def test_retry_after_is_obeyed(self):
        times, answer = [], in_turn(429)
        mock = self.mock(lambda request: times.append(time.monotonic()) or answer(request))
        mock.retry_after = "2"
        self.filter(mock.url, harness.block({0: 1}))
        self.assertEqual(mock.statuses(), [429, 202])
        self.assertGreaterEqual(times[1] - times[0], 2)

    def test_what_is_spooled_outlasts_a_stop_amid_its_request_and_a_full_disk(self):
        def no_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        mock, options = self.mock(lambda request: 503), ("--spool", self.dir / "spool", "--drain", "100ms")
        self.run_program("-n", "io", "-s", mock.url, *options, "-", text=harness.block({"old": 1}))
        release = threading.Event()
        self.addCleanup(release.set)
        mock.answer = lambda request: release.wait() and 503
        daemon = self.start("-s", mock.url, *options, self.input, preexec_fn=no_room)
        self.write(self.input, harness.block({key: 1 for key in range(50)}))
        daemon.log.wait_for_line("cannot write the spool")
        self.assertEqual(daemon.stop(), 1)
        mock.answer = lambda request: 202
        self.run_program("-n", "io", "-s", mock.url, "--spool", self.dir / "spool", "-")
        self.assertEqual(mock.values(), [("io.old", 1)])

    def test_and_so_it_does_when_later_records_have_been_taken_before_it(self):
        def no_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

        mock = self.mock(lambda request: 503)
        options = ("--stat", "distribution,count", "--spool", self.dir / "spool", "--drain", "100ms", "-s", mock.url)
        self.run_program("-n", "io", *options, "-", text=histogram(3) + histogram(4))
        mock.answer = lambda request: 503 if request.path == DISTRIBUTIONS else 202
        daemon = self.start(*options, self.input, preexec_fn=no_room)
        harness.wait_for(lambda: mock.statuses(DISTRIBUTIONS), "the distributions")
        self.write(self.input, harness.block({key: 1 for key in range(50)}))
        daemon.log.wait_for_line("cannot write the spool")
        daemon.stop()
        mock.answer = lambda request: 202
        self.run_program(*options, "-")
        self.assertEqual([line.split()[2] for line in mock.taken(DISTRIBUTIONS)], ["#3", "#4"])

    def test_the_start_of_a_400_is_logged_without_the_token(self):
        self.env["WAVEFRONT_TOKEN"] = TOKEN
        log = self.filter(self.mock(http_mock.refusing(400)).url, harness.block({0: 1}), status=1).stderr
        self.assertIn(f'HTTP 400 "you sent Bearer {"*" * len(TOKEN)}"', log)

    def test_points_that_are_never_taken_fail_the_run(self):
        mock = self.mock(lambda request: 503)
        result = self.run_program("--drain", "200ms", "-s", mock.url, "-", text=harness.block({0: 1, 1: 2}), status=1)
        self.assertIn("2 points dropped", result.stderr)

    def test_413_splits_the_batch(self):
        mock = self.mock(lambda request: 413 if len(lines_of(request)) > 40 else 202)
        self.filter(mock.url, harness.block({key: key for key in range(1000)}))
        self.assertIn(413, mock.statuses())
        self.assertEqual(mock.values(), [(f"io.{key}", key) for key in range(1000)])

    def test_a_line_that_is_too_large_alone_costs_only_itself(self):
        mock = self.mock(lambda request: 413 if any(line.startswith("io.5 ") for line in lines_of(request)) else 202)
        log = self.filter(mock.url, harness.block({key: key for key in range(20)}), status=1).stderr
        self.assertEqual(mock.values(), [(f"io.{key}", key) for key in range(20) if key != 5])
        self.assertIn("1 point dropped", log)

    def test_401_and_403_are_explained_and_lose_nothing(self):
        mock = self.mock(lambda request: 401)
        daemon = self.serve(mock.url)
        self.write(self.input, harness.block({0: 1}))
        daemon.log.wait_for_line("401", "token_file", "WAVEFRONT_TOKEN")
        mock.answer = lambda request: 403
        daemon.log.wait_for_line("403", "permission")
        self.wait_for_sink(state="down", sent=0, queued=1)
        mock.answer = lambda request: 202
        self.wait_for_sink(state="up", last_error=None, sent=1, queued=0, dropped=0)
        self.assertEqual(mock.values(), [("io.0", 1)])


class Distributions(Test):
    def counts(self, requests):
        return [line.split()[2] for request in requests if request.path == DISTRIBUTIONS for line in lines_of(request)]

    def test_they_are_posted_apart(self):
        mock = self.mock()
        self.filter(mock.url, histogram(3) + histogram(4), "--stat", "distribution,count")
        self.assertEqual(mock.values(), [("io.count", 3), ("io.count", 4)])
        self.assertEqual(self.counts(mock.requests), ["#3", "#4"])

    def test_a_refused_one_is_sent_again(self):
        mock = self.mock(in_turn(429, 503, path=DISTRIBUTIONS))
        self.filter(mock.url, histogram(3), "--stat", "distribution")
        self.assertEqual(mock.statuses(DISTRIBUTIONS), [429, 503, 202])
        self.assertEqual(self.counts(mock.requests), ["#3"] * 3)

    def test_one_waits_while_nothing_listens(self):
        gone = self.mock()
        daemon = self.serve(gone.url, "--stat", "distribution")
        self.write(self.input, histogram(3))
        self.wait_for_sink(sent=1)
        gone.close()
        self.write(self.input, histogram(4))
        daemon.log.wait_for_line("trying again")
        back = self.mock(port=gone.server_port)
        self.wait_for_sink(sent=2, dropped=0)
        self.assertEqual(self.counts(back.requests), ["#4"])

    def check_dropped(self, status, reason):
        """The second of three distributions gets the status, at a time when a connection is there to be reused."""
        mock = self.mock(in_turn(202, status, path=DISTRIBUTIONS))
        self.serve(mock.url, "--stat", "distribution,count")
        for turn, count in enumerate((3, 4, 5), 1):
            self.write(self.input, histogram(count))
            self.wait_for_sink(produced=2 * turn, queued=0)
        self.assertEqual(self.counts(mock.requests), ["#3", "#4", "#5"])
        self.assertEqual(mock.values(), [("io.count", 3), ("io.count", 4), ("io.count", 5)])
        self.wait_for_sink(sent=5, dropped_by_reason={reason: 1})

    def test_one_is_not_repeated_after_a_lost_answer(self):
        self.check_dropped(HANG_UP, "in_doubt")

    def test_one_is_not_repeated_after_100_continue_and_a_close(self):
        self.check_dropped(CONTINUE_AND_HANG_UP, "in_doubt")

    def test_one_waits_while_a_proxy_refuses_to_connect(self):
        proxy = self.mock()
        self.env["https_proxy"] = f"http://127.0.0.1:{proxy.server_port}"
        self.serve(self.mock().url.replace("http:", "https:"), "--stat", "distribution")
        self.write(self.input, histogram(3))
        harness.wait_for(lambda: len(proxy.statuses("CONNECT")) > 1, "a second attempt")
        self.wait_for_sink(state="down", queued=1, dropped=0)

    def test_the_answer_to_one_is_awaited_beyond_the_timeout(self):
        release = threading.Event()
        mock = self.mock(lambda request: release.wait() and 202)
        self.addCleanup(release.set)
        self.serve(mock.url + "?timeout=200ms", "--stat", "distribution")
        self.write(self.input, histogram(3))
        self.wait_for_sink(state="down", queued=1)
        release.set()
        self.wait_for_sink(state="up", sent=1, dropped=0)
        self.assertEqual(self.counts(mock.requests), ["#3"])

    def test_one_is_not_repeated_after_a_gateway_timed_out(self):
        self.check_dropped(504, "in_doubt")

    def test_an_account_without_them_still_gets_points(self):
        self.check_dropped(403, "rejected")


class Certificates(Test):
    def check_refused(self, certificate, query=""):
        mock = self.mock(certificate=certificate)
        daemon = self.serve(mock.url + query)
        self.write(self.input, harness.block({0: 1}))
        daemon.log.wait_for_line("certificate", "trying again")
        self.wait_for_sink(state="down", queued=1)
        self.assertEqual(mock.requests, [])

    def test_a_self_signed_one_is_refused(self):
        self.check_refused(http_mock.make_certificate(self, "server"))

    def test_it_is_accepted_with_ca_file(self):
        certificate = http_mock.make_certificate(self, "server")
        mock = self.mock(certificate=certificate)
        self.filter(f"{mock.url}?ca_file={certificate}", harness.block({0: 1}))
        self.assertEqual(mock.values(), [("io.0", 1)])

    def test_one_from_another_authority_is_refused(self):
        self.check_refused(
            http_mock.make_certificate(self, "server"), f"?ca_file={http_mock.make_certificate(self, 'other')}"
        )

    def test_a_trusted_one_for_another_host_is_refused(self):
        certificate = http_mock.make_certificate(self, "server", "DNS:other.invalid")
        self.check_refused(certificate, f"?ca_file={certificate}")


class Tokens(Test):
    def guarded(self, token):
        return self.mock(lambda request: 202 if request.headers["Authorization"] == f"Bearer {token}" else 401)

    def assert_secret(self, *texts):
        for text in texts:
            self.assertNotIn("s3cr3t", text)

    def test_from_the_environment(self):
        mock = self.guarded(TOKEN)
        self.env["WAVEFRONT_TOKEN"] = TOKEN
        self.assert_secret(self.filter(mock.url, harness.block({0: 1}), "-v").stderr)
        self.assertEqual(mock.statuses(), [202])

    def test_a_file_comes_before_the_environment(self):
        mock = self.guarded(NEW_TOKEN)
        self.env["WAVEFRONT_TOKEN"] = TOKEN
        path = self.file("token", NEW_TOKEN + "\n")
        self.filter(f"{mock.url}?token_file={path}", harness.block({0: 1}))
        self.assertEqual(mock.statuses(), [202])

    def test_a_reload_takes_up_a_new_one_and_keeps_the_queue(self):
        mock = self.guarded(NEW_TOKEN)
        daemon = self.serve(f"{mock.url}?token_file={self.file('token', TOKEN)}", "-v")
        self.write(self.input, harness.block({0: 1}))
        daemon.log.wait_for_line("401")
        for options in ([], ["--json"]):
            command = [harness.BUILD / "fifomuxctl", "--control", self.control, "status", *options]
            shown = subprocess.run(command, capture_output=True, text=True, timeout=harness.DEADLINE)
            self.assertIn("401", shown.stdout)
            self.assert_secret(shown.stdout, shown.stderr)

        self.file("token", NEW_TOKEN)
        self.assertIn("reloaded", daemon.reload())
        mock.wait_for_values([("io.0", 1)])
        self.assertEqual(daemon.stop(), 0, daemon.log.text())
        self.assert_secret(daemon.log.text(), daemon.out.text())

    def test_a_reload_that_fails_for_want_of_it_has_changed_nothing(self):
        before, added, port = self.mock(), self.receiver(), harness.free_port()
        daemon = self.start("-c", self.config(sinks=[before.url], inputs=[self.input]))
        made = {"path": self.dir / "made", "create": True}
        for last in (f"{self.mock().url}?token_file={self.dir / 'missing'}", f"prometheus://{added.address}"):
            sinks = [f"graphite://{added.address}", f"prometheus://127.0.0.1:{port}", last]
            self.config(sinks=sinks, inputs=[self.input, made])
            self.assertIn("configuration stays", daemon.reload())
        self.write(self.input, harness.block({0: 1}))
        before.wait_for_values([("io.0", 1)])
        self.assertEqual((added.connections, made["path"].exists(), servers.is_listening(port)), ([], False, False))

    def test_check_does_not_show_it(self):
        mock = self.mock()
        self.env["WAVEFRONT_TOKEN"] = TOKEN
        for url in (mock.url, f"{mock.url}?token_file={self.file('token', NEW_TOKEN)}"):
            result = self.run_program("--check", "-v", "-s", url, self.input)
            self.assertIn(mock.url, result.stdout)
            self.assert_secret(result.stdout, result.stderr)

    def test_a_misplaced_or_malformed_one_is_refused_and_not_shown(self):
        url = self.mock().url
        for wrong in (
            f"{url}?token={TOKEN}",
            url.replace("://", f"://{TOKEN}@"),
            f"{url}?token_file={self.file('lines', TOKEN + chr(10) + 'X-Other: header')}",
            f"{url}?token_file={self.file('empty', '')}",
            f"{url}?token_file={self.dir / 'missing'}",
        ):
            with self.subTest(url=wrong):
                result = self.run_program("--check", "-s", wrong, self.input, status=2)
                self.assertIn("token", result.stderr)
                self.assert_secret(result.stdout, result.stderr)


if __name__ == "__main__":
    harness.main()
