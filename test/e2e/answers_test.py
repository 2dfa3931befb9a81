"""What every HTTP sink does with an answer that is not about its points."""

import re
import subprocess

from support import harness, http_mock, servers

SCHEMES = {"http": "wavefront+", "remote-write": "prometheus+", "otlp": "otlp+"}
PAGE = b"<!DOCTYPE html>\n<html><title>Sign in</title></html>"
ROWS = harness.block({f"key{number}": 1 for number in range(20)})


class Answers(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_feature("http")
        self.schemes = [scheme for feature, scheme in SCHEMES.items() if feature in harness.FEATURES]
        self.control = self.dir / "control"

    def serve(self, mocks, query=""):
        """One daemon, with a sink for each of `mocks`, which are (scheme, mock), and some points for them."""
        sinks, fifo = [f"{scheme}{mock.address}{query}" for scheme, mock in mocks], self.fifo("io")
        daemon = self.start("-c", self.config(sinks=sinks, control=self.control, spool=self.dir / "spool"), fifo)
        self.write(fifo, ROWS)
        return daemon

    def wait_for_sinks(self, **expected):
        def found():
            return [{name: sink[name] for name in expected} for sink in self.status(self.control)["sinks"]]

        servers.wait_for_equal(found, [expected] * len(found()))

    def assert_all_arrived(self, mocks):
        self.wait_for_sinks(state="up", sent=20, dropped=0)
        for _, mock in mocks:
            bodies = b"".join(each.body for each in mock.taken_requests() if each.status == 204)
            self.assertEqual(len(set(re.findall(rb"key\d+", bodies))), 20)

    def test_points_are_kept_and_the_sink_is_down_in_the_receivers_words(self):
        answers = [(status, b"Sign in") for status in (302, 400, 401, 403, 404, 408, 415, 429, 500, 503)]
        answers += [(200, PAGE), (200, b"<form>Sign in</form>", "text/html")]
        mocks = [(each, http_mock.Mock(self, lambda _, it=it: it)) for each in self.schemes for it in answers]
        self.serve(mocks)
        harness.wait_for(lambda: all(len(mock.requests) > 4 for _, mock in mocks), "some attempts")
        self.wait_for_sinks(state="down", queued=20, dropped=0)
        status = self.status(self.control)
        self.assertFalse(status["healthy"])
        for sink in status["sinks"]:
            self.assertIn("Sign in", sink["last_error"])
        for _, mock in mocks:
            mock.answer = lambda _: 204
        self.assert_all_arrived(mocks)

    def test_an_answer_of_ok_is_no_web_page_whatever_its_type(self):
        self.serve([(scheme, http_mock.Mock(self, lambda _: (200, b"OK", "text/html"))) for scheme in self.schemes])
        self.wait_for_sinks(state="up", sent=20)

    def test_a_refusal_of_the_points_drops_them(self):
        answers = [http_mock.refusing((status, b"no")) for status in (400, 409, 413, 422)]
        self.serve([(scheme, http_mock.Mock(self, answer)) for scheme in self.schemes for answer in answers])
        self.wait_for_sinks(state="down", queued=0, dropped_by_reason={"rejected": 20})

    def test_credentials_are_read_again_with_no_reload(self):
        def guard(request):
            return 204 if request.headers["Authorization"] == "Bearer fresh" else 401

        mocks = [(scheme, http_mock.Mock(self, guard)) for scheme in self.schemes]
        token = self.file("token", "stale")
        daemon = self.serve(mocks, f"?token_file={token}")
        self.wait_for_sinks(state="down", queued=20)
        token.unlink()
        daemon.log.wait_for_line("cannot read the token_file", "the old credentials stay")
        self.file("token", "fresh")
        self.assert_all_arrived(mocks)

    def test_headers_do_not_vanish_with_their_files_contents(self):
        mock = http_mock.Mock(self, lambda _: 503)
        daemon = self.serve([("wavefront+", mock)], f"?headers_file={self.file('headers', 'X-Scope-OrgID: team7')}")
        self.file("headers", "")
        daemon.log.wait_for_line("the old credentials stay")
        mock.answer = lambda _: 204
        self.assert_all_arrived([("wavefront+", mock)])
        self.assertEqual({each.headers["X-Scope-OrgID"] for each in mock.requests}, {"team7"})

    def test_a_clients_certificate(self):
        server, client = (http_mock.make_certificate(self, name) for name in ("server", "client"))
        options = {"certificate": server, "client_certificate": client}
        mocks = [(scheme, http_mock.Mock(self, lambda _: 204, **options)) for scheme in self.schemes]
        self.serve(mocks, f"?ca_file={server}&cert_file={client}&key_file={client.with_suffix('.key')}")
        self.assert_all_arrived(mocks)

    def test_a_spool_that_a_reload_leaves_behind_is_reported(self):
        wrong, right = http_mock.Mock(self, lambda _: 404), http_mock.Mock(self, lambda _: 204)
        daemon = self.serve([("wavefront+", wrong)])
        self.wait_for_sinks(state="down", queued=20)
        config = self.config(sinks=["wavefront+" + right.address], control=self.control, spool=self.dir / "spool")
        daemon.reload()
        parts = (f"{wrong.server_port}: points wait", f"rename it to wavefront+http_127.0.0.1_{right.server_port}")
        warning = daemon.log.wait_for_line(*parts).partition("warning: ")[2]
        self.assertEqual(self.status(self.control)["problems"], [warning])
        self.assertIn(warning, self.run_program("--check", "-c", config).stderr)

    def test_an_old_libcurl_is_refused(self):
        self.need_linux()
        self.need_program("cc")
        source = (harness.ROOT / "src/sink/transport/http_client.cpp").read_text()
        names = set(re.findall(r"^  FIFOMUX_CURL_FUNCTION\((\w+)\);", source, re.M)) - {"version_info"}
        stub = "".join(f"void curl_{name}(void) {{}}\n" for name in names)
        stub += 'struct { int age; const char* text; unsigned number; } old = {9, "7.79.1", 0x074f01};\n'
        stub += "void* curl_version_info(void) { return &old; }\n"
        command = ["cc", "-shared", "-fPIC", "-o", self.dir / "libcurl.so.4", "-xc", "-"]
        subprocess.run(command, input=stub, text=True, check=True)
        self.env["LD_LIBRARY_PATH"] = str(self.dir)
        log = self.run_program("-s", "wavefront+http://127.0.0.1:1", "--check", "-", status=2).stderr
        self.assertIn("libcurl 7.80 or later, and this one is 7.79.1", log)


if __name__ == "__main__":
    harness.main()
