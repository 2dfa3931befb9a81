"""Wavefront lines, judged by a receiver that is at least as strict as the proxy and the service together."""

import collections
import itertools
import random
import re
import socket
import time

from support import harness, servers
from support.servers import AWKWARD, AWKWARD_SEGMENTS

Distribution = collections.namedtuple("Distribution", "name centroids time source tags")

HTTP_STARTS = (b"GE", b"PO", b"PU", b"HE", b"OP", b"PA", b"DE", b"TR", b"CO")
LARGEST_COUNT = 2**31 - 1
NAME = re.compile(r"[A-Za-z0-9_.,/-]+")
NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")
# A quote ends its token unless a backslash stands before it, whatever stands before that.
TOKEN = re.compile(r"""[ \t]*("(?:[^"]|(?<=\\)")*(?<!\\)"|'(?:[^']|(?<=\\)')*(?<!\\)'|[=#]|[^ \t="'#][^ \t=]*)""")


class Rejected(Exception):
    pass


def require(condition, why):
    if not condition:
        raise Rejected(why)


def tokenize(text):
    tokens, at = collections.deque(), 0
    while at < len(text):
        match = TOKEN.match(text, at)
        require(match, "unclosed quote")
        tokens.append(match[1])
        at = match.end()
    return tokens


def unquote(token):
    require(token not in ("=", "#"), "misplaced sign")
    return token[1:-1].replace("\\" + token[0], token[0]) if token[0] in "\"'" else token


def length(text):
    """Java counts UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


class Line:
    """Reads one line by the proxy's grammar, within the default limits of an account."""

    def __init__(self, data):
        require(len(data) <= 32768, "long line")
        try:
            text = data.decode()
        except UnicodeDecodeError:
            raise Rejected("invalid UTF-8") from None
        require(not re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text), "control byte")
        is_distribution = text.startswith("!M ")
        self.tokens = tokenize(text[3:] if is_distribution else text)
        self.result = self.distribution() if is_distribution else self.point()

    def take(self):
        require(self.tokens, "short line")
        return self.tokens.popleft()

    def point(self):
        return harness.Point(self.name(), self.number(), self.stamp(), *self.tags())

    def distribution(self):
        stamp, centroids = self.stamp(), []
        while self.tokens and self.tokens[0] == "#":
            self.take()
            count = self.take()
            require(count.isdigit() and int(count) <= LARGEST_COUNT, "bad count")
            centroids.append((int(count), self.number()))
        require(any(count for count, _ in centroids), "no centroids")
        require(len(centroids) <= 64, "too many centroids")
        # The proxy adds up adjacent equal values, in 32 bits.
        for _, run in itertools.groupby(centroids, lambda centroid: centroid[1]):
            require(sum(count for count, _ in run) <= LARGEST_COUNT, "count wraps")
        return Distribution(self.name(), centroids, stamp, *self.tags())

    def name(self):
        name = unquote(self.take())
        require(NAME.fullmatch(name), "bad name")
        require(len(name) <= 256, "long name")
        return name

    def number(self):
        text = self.take()
        require(NUMBER.fullmatch(text) and abs(float(text)) != float("inf"), "bad value")
        return float(text)

    def stamp(self):
        text = self.take()
        require(text.isdigit() and -8760 <= (int(text) - time.time()) / 3600 <= 24, "bad time")
        return int(text)

    def tags(self):
        tags = {}
        while self.tokens:
            key = unquote(self.take())
            require(self.take() == "=", "no tag")
            value = unquote(self.take())
            require(NAME.fullmatch(key), "bad tag name")
            require(key not in tags, "repeated tag")
            require(key not in ("host", "tag", "fqdn", "_merge"), "special tag")
            require(value.strip(), "blank tag")
            # Unquoted it would parse, but the proxy passes it on in quotes.
            require(not value.endswith("\\"), "trailing backslash")
            require(len(key) <= 64 and len(key) + length(value) <= 254, "long tag")
            tags[key] = value
        source = tags.pop("source", None)
        require(source, "no source")
        require(length(source) <= 128, "long source")
        require(len(tags) <= 20, "too many tags")
        return source, tags


class StrictProxy(harness.Receiver):
    def __init__(self):
        super().__init__()
        self.accepted, self.rejected, self.ended = [], [], []

    def gather(self, stream):
        for index, data in enumerate(stream):
            try:
                if index == 0 and data[:2] in HTTP_STARTS:
                    stream.read()
                    raise Rejected("taken for HTTP")
                require(data.endswith(b"\n"), "unfinished line")
                if data != b"\n":
                    self.accepted.append(Line(data[:-1]).result)
            except Rejected as why:
                self.rejected.append((str(why), data[:500]))
        self.ended.append(True)


class Test(harness.Test):
    def deliver(self, send):
        """Returns a proxy that has read to the end what send(address) sent it."""
        proxy = StrictProxy().listen()
        self.addCleanup(proxy.close)
        send(proxy)
        harness.wait_for(lambda: proxy.ended, "the end of the connection")
        return proxy


class TheReceiver(Test):
    """It proves nothing unless it can say no."""

    def test_it_reads_good_lines(self):
        now = int(time.time())
        self.assertEqual(
            Line(f'"a/b,c" -1.5e3 {now} source="db 7"\t"p"="a\\"b\\\\c" q=\'x=y\''.encode()).result,
            ("a/b,c", -1500, now, "db 7", {"p": 'a"b\\\\c', "q": "x=y"}),
        )
        self.assertEqual(
            Line(f"!M {now} #2147483647 1.5 #3 -2 a source=s".encode()).result,
            ("a", [(LARGEST_COUNT, 1.5), (3, -2)], now, "s", {}),
        )
        tags = "".join(f" {letter * 64}={'é' * 190}" for letter in "abcdefghijklmnopqrst")
        self.assertEqual(len(Line(f"{'n' * 256} 1 {now} source={'s' * 128}{tags}".encode()).result.tags), 20)

    def test_it_rejects_bad_lines(self):
        now = int(time.time())
        good = f"a 1 {now} source=s"
        for why, line in [
            ("bad name", f"a:b 1 {now} source=s"),
            ("bad name", f'"a b" 1 {now} source=s'),
            ("bad name", f"café 1 {now} source=s"),
            ("long name", f"{'a' * 257} 1 {now} source=s"),
            ("bad value", f"a NaN {now} source=s"),
            ("bad value", f"a 0x10 {now} source=s"),
            ("bad value", f"a 1e999 {now} source=s"),
            ("bad time", "a 1 source=s"),
            ("bad time", f"a 1 {now + 25 * 3600} source=s"),
            ("no source", f"a 1 {now}"),
            ("long source", good + "s" * 128),
            ("repeated tag", good + " p=x source=evil"),
            ("special tag", good + " host=evil"),
            ("bad tag name", good + " p:q=x"),
            ("no tag", good + " p=Web Content q=x"),
            ("misplaced sign", good + " p=a=b"),
            ("misplaced sign", good + " p=#1"),
            ("short line", good + " p="),
            ("blank tag", good + ' p=""'),
            ("blank tag", good + ' p=" "'),
            ("unclosed quote", good + ' p="C:\\"'),
            ("unclosed quote", good + ' p="C:\\\\"'),
            ("trailing backslash", good + " p=C:\\"),
            ("long tag", good + " p=" + "v" * 254),
            ("long tag", good + " p=" + "\U0001f600" * 127),
            ("long tag", good + f" {'p' * 65}=v"),
            ("too many tags", good + "".join(f" p{index}=v" for index in range(21))),
            ("control byte", good + ' p="\x04"'),
            ("invalid UTF-8", good + " p=caf\udcc3"),
            ("long line", good + " " * 32768),
            ("no centroids", f"!M {now} a source=s"),
            ("no centroids", f"!M {now} #0 5 a source=s"),
            ("bad count", f"!M {now} #2147483648 5 a source=s"),
            ("bad count", f"!M {now} #1.5 5 a source=s"),
            ("bad count", f"!M {now} #-1 5 a source=s"),
            ("count wraps", f"!M {now} #2147483647 5 #1 5 a source=s"),
            ("too many centroids", f"!M {now} {' '.join(f'#1 {value}' for value in range(65))} a source=s"),
        ]:
            with self.subTest(line=line[:80]), self.assertRaisesRegex(Rejected, why):
                Line(line.encode(errors="surrogateescape"))

    def test_it_loses_a_connection_that_begins_like_http(self):
        def send(proxy):
            with socket.create_connection(("127.0.0.1", proxy.port)) as connection:
                connection.sendall(f"TRAPS 1 {time.time():.0f} source=s\na 1 {time.time():.0f} source=s\n".encode())

        proxy = self.deliver(send)
        self.assertEqual((proxy.accepted, [why for why, _ in proxy.rejected]), ([], ["taken for HTTP"]))


class Fifomux(Test):
    def send(self, text, *options, name="cpu", source="db7"):
        def run(proxy):
            sink = f"wavefront://{proxy.address}"
            self.log = self.run_program("--source", source, "-n", name, "-s", sink, *options, "-", text=text).stderr

        proxy = self.deliver(run)
        self.assertEqual(proxy.rejected, [])
        return proxy.accepted

    def test_awkward_keys_as_segments(self):
        points = self.send(servers.raw_block(AWKWARD), "--columns", "key,value")
        self.assertEqual([(point.source, point.tags) for point in points], [("db7", {})] * len(AWKWARD))
        values = {point.name: point.value for point in points}
        (long,) = [name for name in values if name.startswith("cpu.kkk")]
        self.assertEqual(values, {long: 7, **{f"cpu.{key}": value for key, value in AWKWARD_SEGMENTS.items()}})

    def test_awkward_keys_as_tags(self):
        kept = ["#1", "'q", "it's", "a=b", 'a\\"b', "a\\nb", '"', "café", '" source="evil']
        rows = {**AWKWARD, **{key: 100 + index for index, key in enumerate(kept)}, "a\x04b": 9}
        points = self.send(servers.raw_block(rows), "--columns", "tag:process,value")
        self.assertEqual([(p.name, p.source, *p.tags) for p in points], [("cpu", "db7", "process")] * len(rows))
        texts = {point.value: point.tags["process"] for point in points}
        self.assertRegex(texts.pop(7), r"^k{238}-[0-9a-f]{8}$")
        changed = {"C:\\": "C:_", "": "_", "caf\udcc3": "caf_", "a\x04b": "a_b"}
        self.assertEqual(texts, {value: changed.get(key, key) for key, value in rows.items() if value != 7})

    def test_awkward_keys_as_dtrace_prints_them(self):
        # DTrace draws a key that is empty, or not ASCII, as a hex dump.
        text = "\n"
        for key, value in AWKWARD.items():
            if key and key.isascii():
                text += harness.printa({key: value})[1:]
                continue
            data = key.encode(errors="surrogateescape").ljust(256, b"\0")
            text += "\n" + " " * 11 + "".join(f"{digit:3x}" for digit in range(16)) + "  0123456789abcdef\n"
            for at in range(0, len(data), 16):
                row = data[at : at + 16]
                shown = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
                text += f"{at:10x}: {row.hex(' ')}  {shown}\n"
            text += f" {value:16}\n"
        options = ["--columns", "tag:process,value"]
        expected = [point._replace(time=0) for point in self.send(servers.raw_block(AWKWARD), *options)]
        self.assertEqual([point._replace(time=0) for point in self.send(text, *options)], expected)

    def test_random_tags_are_legal_and_keep_the_total(self):
        choose = random.Random(1)
        pieces = [*" \\\"'=#a", "é", "\U0001f600", "\udcff", "\u00a0", "\u3000", "\x1b", " source=evil", "w" * 80]
        keys = ["".join(choose.choices(pieces, k=choose.randint(1, 12))) for _ in range(1000)]
        text = "".join(f"x,{key},{index}\n" for index, key in enumerate(keys)).encode(errors="surrogateescape")
        points = self.send(text, "--separator", ",", "--columns", "key,tag:process,value", "--chunks", "1000")
        self.assertEqual(harness.totals(points, lambda point: (point.name, point.source)), {("cpu.x", "db7"): 499500})
        self.assertEqual(len({point.tags["process"] for point in points}), len(points))

    def test_tags_that_become_the_same_are_added(self):
        points = self.send(harness.block({"C:\\": 1, "C:_": 2}), "--columns", "tag:disk,value")
        self.assertEqual([(point.tags, point.value) for point in points], [({"disk": "C:_"}, 3)])

    def test_names_around_the_limit_stay_apart(self):
        sizes = range(40, 70)
        rows = {"k" * size + ending: size * 10 + index for size in sizes for index, ending in enumerate("ab")}
        points = self.send(harness.block(rows), "--stat", "sum,max", name="n" * 200)
        self.assertEqual(len({point.name for point in points}), 2 * len(rows))
        self.assertEqual(sorted(point.value for point in points), sorted([*rows.values()] * 2))
        values = {point.name: point.value for point in points}
        self.assertEqual(values[f"{'n' * 200}.{'k' * 54}a"], 540, "a name of just 256 bytes is left whole")

    def test_the_longest_source_and_tags(self):
        values = ["\U0001f600" * 100, "\\" * 300 + "x", '"' * 300, "é" * 300, "v" * 189 + "\\"] * 4
        names = [letter * 64 for letter in "abcdefghijklmnopqrst"]
        columns = ",".join(f"tag:{name}" for name in names) + ",value"
        (point,) = self.send(",".join(values) + ",5\n", "--separator", ",", "--columns", columns, source="s" * 200)
        self.assertEqual((point.value, point.source[:100]), (5, "s" * 100))
        self.assertEqual([point.tags[name][:40] for name in names], [value[:40] for value in values])

    def test_extreme_values(self):
        values = [0, -1, 2**63 - 2, 1 - 2**63, 2**64 - 1]
        points = self.send(harness.block(dict(enumerate(values))))
        self.assertEqual([point.value for point in points], [float(value) for value in values])

    def test_a_name_that_begins_like_http(self):
        for start in HTTP_STARTS:
            name = start.decode() + "X"
            with self.subTest(name=name):
                points = self.send(harness.block({0: 1, 1: 2}), name=name)
                self.assertEqual(harness.totals(points), {f"{name}.0": 1, f"{name}.1": 2})

    def test_it_may_begin_like_http_on_a_later_connection(self):
        proxy = StrictProxy().listen()
        self.addCleanup(proxy.close)
        fifo = self.fifo("TRAPS")
        self.start("-s", f"wavefront://{proxy.address}", fifo)
        self.write(fifo, harness.block({0: 1}))
        harness.wait_for(lambda: proxy.accepted or proxy.rejected, "the first point")
        proxy.hang_up()
        harness.wait_for(lambda: len(proxy.connections) > 1, "a second connection")
        self.write(fifo, harness.block({1: 2}))
        harness.wait_for(lambda: "TRAPS.1" in harness.totals(proxy.accepted), lambda: f"a point; {proxy.rejected}")
        self.assertEqual(proxy.rejected, [])

    def distribution(self, buckets):
        """{value: count}, merged over the lines as the service would."""
        lines = self.send("\n" + harness.quantize(buckets) + harness.block({0: 1}), "--stat", "distribution,sum")
        self.assertEqual((lines[-1].name, lines[-1].value), ("cpu.0", 1), "the point behind it")
        merged = collections.Counter()
        for line in lines:
            if isinstance(line, Distribution):
                self.assertEqual((line.name, line.source), ("cpu.distribution", "db7"))
                for count, value in line.centroids:
                    merged[value] += count
        return dict(merged)

    def test_a_distribution_has_a_centroid_in_the_middle_of_each_bucket(self):
        buckets = {-2: 0, -1: 4, 0: 1, 1: 0, 2: 12, 4: 0, 8: 3, 16: 0}
        self.assertEqual(self.distribution(buckets), {-1: 4, 0: 1, 2.5: 12, 11.5: 3})

    def test_a_distribution_with_many_buckets(self):
        for size in (64, 65, 200):
            with self.subTest(size=size):
                buckets = {"< 0": 0, **{value: value + 1 for value in range(size)}, f">= {size}": 0}
                self.assertEqual(self.distribution(buckets), {value: value + 1 for value in range(size)})

    def test_a_distribution_with_counts_beyond_32_bits(self):
        buckets = {0: 0, 1: LARGEST_COUNT, 2: 2**31, 4: 10**10, 8: 1, 16: 0}
        self.assertEqual(self.distribution(buckets), {1: LARGEST_COUNT, 2.5: 2**31, 5.5: 10**10, 11.5: 1})

    def test_close_centroids_far_from_zero_stay_apart(self):
        base = 2 * 10**9
        buckets = {f"< {base}": 0, base: LARGEST_COUNT, base + 1: LARGEST_COUNT, f">= {base + 2}": 0}
        self.assertEqual(self.distribution(buckets), {base: LARGEST_COUNT, base + 1: LARGEST_COUNT})

    def test_a_distribution_that_cannot_be_written_is_counted(self):
        self.assertEqual(self.distribution({0: 0, 1: 2**62, 2: 0}), {})
        self.assertIn("1 point dropped", self.log)

    def test_an_empty_or_negative_distribution_gives_no_line(self):
        self.assertEqual(self.distribution({0: 0, 1: 0}), {})
        self.assertEqual(self.distribution({0: 0, 1: 5, 2: -3, 4: 0}), {})

    def test_distributions_under_awkward_keys(self):
        keys = {key: count for key, count in AWKWARD.items() if key}
        text = "\n" + "".join(harness.quantize({0: 0, 1: count, 2: 0}, key) for key, count in keys.items())
        options = ["--stat", "distribution", "--columns", "tag:process,value"]
        lines = self.send(text.encode(errors="surrogateescape"), *options, name="n" * 240 + ".latency.of.reads")
        self.assertEqual(
            [(line.source, line.tags["process"][:2], line.centroids) for line in lines],
            [("db7", key[:2], [(count, 1)]) for key, count in keys.items()],
        )


if __name__ == "__main__":
    harness.main()
