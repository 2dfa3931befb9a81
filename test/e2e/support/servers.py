"""Real receivers on loopback, each in a scratch directory, and ways to read values back from them."""

import functools
import hashlib
import http.client
import json
import pathlib
import socket
import subprocess
import tempfile
import urllib.parse

from support import harness

# Keys that are illegal, or mean something, in one protocol or another. Each has a value of its own.
AWKWARD = {
    "Web Content": 1,
    "kworker/0:1": 2,
    'a"b': 3,
    "C:\\": 4,
    "": 5,
    "caf\udcc3": 6,  # half a UTF-8 character
    "k" * 300: 7,
    "x source=evil": 8,
}
# What they are as segments of a path. The long one is left out: it ends in a checksum.
AWKWARD_SEGMENTS = {"Web_Content": 1, "kworker_0_1": 2, "a_b": 3, "C__": 4, "_": 5, "caf_": 6, "x_source_evil": 8}


def raw_block(rows):
    """A map as bpftrace prints it, since that passes on any bytes of a key, or none, as they are."""
    return "".join(f"@[{key}]: {value}\n" for key, value in rows.items()).encode(errors="surrogateescape") + b"\n"


def get(port, path, **query):
    """Returns the status and the body."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=harness.DEADLINE)
    try:
        connection.request("GET", path + ("?" + urllib.parse.urlencode(query) if query else ""))
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for_equal(read, expected):
    """Waits until read() gives what is expected, and otherwise shows what it gave last."""
    last = None

    def matches():
        nonlocal last
        last = read()
        return last == expected

    harness.wait_for(matches, lambda: f"{str(expected)[:3000]}, but have {str(last)[:3000]}")


@functools.cache
def bpftrace_runs():
    """In a container, root may still lack the right to load a program."""
    command = ["bpftrace", "-e", "BEGIN { exit(); }"]
    return subprocess.run(command, capture_output=True, timeout=harness.DEADLINE * 2).returncode == 0


def need_bpftrace(test):
    test.need_program("bpftrace")
    test.need_root()
    test.need(bpftrace_runs(), "a kernel that lets bpftrace run")


def bpftrace(test, script, fifo, *options):
    """Starts a live bpftrace that prints into a FIFO. Returns a function that waits for its end."""
    need_bpftrace(test)
    with test.writer(fifo) as stream, tempfile.NamedTemporaryFile(dir=test.dir, delete=False) as errors:
        process = test.spawn("bpftrace", *options, "-e", script, stdout=stream.fd, stderr=errors)
    return lambda: test.assertEqual(process.wait(harness.DEADLINE * 2), 0, pathlib.Path(errors.name).read_text())


class Server:
    """A program that serves on `port` until the test ends."""

    def __init__(self, test, *programs):
        test.need_program(*programs)
        self.test = test
        self.dir = pathlib.Path(tempfile.mkdtemp(prefix=f"{programs[0]}-", dir=test.dir))
        self.port = harness.free_port()
        self.process = None

    def log(self):
        return (self.dir / "log").read_text(errors="replace")

    def launch(self, *command, ready=lambda: True):
        with open(self.dir / "log", "ab") as log:
            self.process = self.test.spawn(*command, stdout=log, stderr=log, cwd=self.dir)

        def is_up():
            assert self.process.poll() is None, f"{command[0]} has ended:\n{self.log()}"
            return is_listening(self.port) and ready()

        harness.wait_for(is_up, lambda: f"{command[0]} to start:\n{self.log()}", harness.DEADLINE * 2)

    def configure(self, name, *lines):
        (self.dir / name).write_text("".join(line + "\n" for line in lines))
        return self.dir / name


class Carbon(Server):
    """carbon-cache, with a slot for every `step` seconds."""

    def __init__(self, test, step=1, settings=(), files=None):
        super().__init__(test, "carbon-cache", "whisper-fetch")
        self.url = f"graphite://127.0.0.1:{self.port}"
        self.whisper = self.dir / "whisper"
        self.configure("storage-schemas.conf", "[all]", "pattern = .*", f"retentions = {step}s:20m")
        for name, text in (files or {}).items():
            self.configure(name, text)
        self.config = self.configure(
            "carbon.conf",
            "[cache]",
            f"STORAGE_DIR = {self.dir}",
            f"LOCAL_DATA_DIR = {self.whisper}",
            "LINE_RECEIVER_INTERFACE = 127.0.0.1",
            f"LINE_RECEIVER_PORT = {self.port}",
            "PICKLE_RECEIVER_INTERFACE = 127.0.0.1",
            "PICKLE_RECEIVER_PORT = 0",
            "CACHE_QUERY_INTERFACE = 127.0.0.1",
            "CACHE_QUERY_PORT = 0",
            # Otherwise it calls graphite-web. Tagged points are stored all the same.
            "ENABLE_TAGS = False",
            "CARBON_METRIC_INTERVAL = 0",
            *settings,
        )
        self.start()

    def start(self):
        self.launch("carbon-cache", f"--config={self.config}", "--debug", "start")

    def kill(self):
        self.process.kill()
        self.process.wait()
        for stale in self.dir.glob("*.pid"):
            stale.unlink()

    def names(self):
        """The series on disk. Tagged ones appear as stored_name() gives them."""
        return {".".join(path.relative_to(self.whisper).parts)[: -len(".wsp")] for path in self.whisper.rglob("*.wsp")}

    @staticmethod
    def stored_name(name, **tags):
        """carbon files a tagged series under a digest of its name and sorted tags."""
        text = name + "".join(sorted(f";{tag}={value}" for tag, value in tags.items()))
        digest = hashlib.sha256(text.encode()).hexdigest()
        return f"_tagged.{digest[:3]}.{digest[3:6]}.{digest}"

    def history(self, name):
        """{time: value}; empty while the file is missing or half made."""
        path = self.whisper / (name.replace(".", "/") + ".wsp")
        if not path.exists():
            return {}
        result = subprocess.run(["whisper-fetch", "--json", path], capture_output=True, timeout=harness.DEADLINE)
        if result.returncode != 0:
            return {}
        series = json.loads(result.stdout)
        times = range(series["start"], series["end"], series["step"])
        return {time: value for time, value in zip(times, series["values"]) if value is not None}

    def values(self):
        """{name: [value, ...]} of every series, oldest first."""
        return {name: list(self.history(name).values()) for name in self.names()}


class Relay(Server):
    """carbon-c-relay, which spreads series over the carbons by consistent hashing."""

    def __init__(self, test, carbons):
        super().__init__(test, "carbon-c-relay")
        self.url = f"graphite://127.0.0.1:{self.port}"
        # The ring is made of the instance names, so the spread does not depend on the ports.
        members = " ".join(f"127.0.0.1:{carbon.port}=carbon{index}" for index, carbon in enumerate(carbons))
        config = self.configure(
            "relay.conf",
            f"listen type linemode 127.0.0.1:{self.port} proto tcp;",
            f"cluster carbons carbon_ch {members};",
            "match * send to carbons stop;",
        )
        self.launch("carbon-c-relay", "-s", "-w", "1", "-f", config)


class QueriedServer(Server):
    """Speaks PromQL, and takes remote-write."""

    @property
    def write_url(self):
        return f"prometheus+http://127.0.0.1:{self.port}"

    def stop(self):
        self.process.terminate()
        self.process.wait(harness.DEADLINE)

    def ask(self, expression, **more):
        status, body = get(self.port, "/api/v1/query", query=expression, **more)
        assert status == 200, body
        return json.loads(body)["data"]["result"]

    def query(self, expression, by="source", **more):
        """{value of the label `by`: value}"""
        return {each["metric"].get(by): float(each["value"][1]) for each in self.ask(expression, **more)}


class VictoriaMetrics(QueriedServer):
    def __init__(self, test):
        super().__init__(test, "victoria-metrics")
        self.graphite = harness.free_port()
        self.url = f"graphite://127.0.0.1:{self.graphite}"
        self.start()

    def start(self):
        self.launch(
            "victoria-metrics",
            f"-storageDataPath={self.dir}/data",
            f"-httpListenAddr=127.0.0.1:{self.port}",
            f"-graphiteListenAddr=127.0.0.1:{self.graphite}",
            "-search.latencyOffset=0s",
            "-memory.allowedBytes=64MB",
            ready=lambda: get(self.port, "/health")[0] == 200 and is_listening(self.graphite),
        )

    def ask(self, expression, **more):
        get(self.port, "/internal/force_flush")
        return super().ask(expression, nocache=1, **more)

    def points(self):
        """Everything stored, in order of value. Repeats are kept."""
        get(self.port, "/internal/force_flush")
        status, body = get(self.port, "/api/v1/export", **{"match[]": '{__name__!=""}'})
        assert status == 200, body
        points = []
        for series in map(json.loads, body.split("\n")[:-1]):
            tags = series["metric"]
            name, source = tags.pop("__name__"), tags.pop("source", None)
            for value, stamp in zip(series["values"], series["timestamps"]):
                points.append(harness.Point(name, value, stamp // 1000, source, tags))
        return sorted(points, key=lambda point: point.value)


class Prometheus(QueriedServer):
    """Scrapes some ports every second, unless it is given a whole configuration."""

    def __init__(self, test, *targets, config=None, flags=()):
        super().__init__(test, "prometheus")
        job = {"job_name": "fifomux", "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in targets]}]}
        settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        self.flags = flags
        self.config = self.configure("prometheus.yml", config or json.dumps(settings))
        self.start()

    def start(self):
        self.launch(
            "prometheus",
            f"--config.file={self.config}",
            "--web.enable-remote-write-receiver",
            *self.flags,
            f"--storage.tsdb.path={self.dir}/data",
            f"--web.listen-address=127.0.0.1:{self.port}",
            ready=lambda: get(self.port, "/-/ready")[0] == 200,
        )
