"""Graphite lines, read back from real receivers."""

import time

from support import harness, servers
from support.servers import AWKWARD, AWKWARD_SEGMENTS

# carbon's own traps: its separator, a leading tilde, a space that is not ASCII, and its second syntax for tags.
AWKWARD_TAGS = {**AWKWARD, "y;source=evil": 9, "~home": 10, "no\u00a0break": 11, 'z{source="evil"}': 12, "café": 13}
TAG_VALUES = {
    "Web_Content": 1,
    "kworker/0:1": 2,
    'a"b': 3,
    "C:\\": 4,
    "_": 5,
    "caf_": 6,
    "k" * 300: 7,
    "x_source=evil": 8,
    "y_source=evil": 9,
    "_home": 10,
    "no_break": 11,
    'z{source="evil"_': 12,
    "café": 13,
}


class Graphite(harness.Test):
    def send(self, url, columns, rows, *options):
        arguments = ["--source", "db7.example", "-n", "cpu", "--columns", columns, "-s", url, *options, "-"]
        return self.run_program(*arguments, text=servers.raw_block(rows))

    def assert_awkward_segments(self, values, head):
        """`values` is {name: [value]}."""
        (long,) = [name for name in values if "kkk" in name]
        self.assertRegex(long, rf"^{head}\.k{{100,242}}-[0-9a-f]{{8}}$")
        expected = {f"{head}.{segment}": [value] for segment, value in AWKWARD_SEGMENTS.items()}
        self.assertEqual(values, {**expected, long: [7]})


class Carbon(Graphite):
    def stored(self, carbon, count):
        """Waits for that many series, each with a value."""
        harness.wait_for(lambda: len(carbon.names()) >= count, lambda: f"{count} series:\n{carbon.log()[-3000:]}")
        return harness.wait_for(lambda: all((values := carbon.values()).values()) and values, "their values")

    def test_live_bpftrace_reaches_whisper(self):
        carbon = servers.Carbon(self)
        fifo = self.fifo("intr.cpu")
        daemon = self.start("--source", "db7", "--chunks", "3", "-s", carbon.url, fifo)
        script = r"""
            interval:ms:100 {
                @tick++;
                printf("\n%9d %16d\n%9d %16d\n", 0, @tick * 10, 1, 378);
                if (@tick == 3) { exit(); }
            }
            END { clear(@tick); }"""
        began = int(time.time())
        servers.bpftrace(self, script, fifo)()

        self.assertEqual(self.stored(carbon, 2), {"db7.intr.cpu.0": [10 + 20 + 30], "db7.intr.cpu.1": [3 * 378]})
        (stamp,) = carbon.history("db7.intr.cpu.0")
        self.assertTrue(began <= stamp <= time.time(), stamp)
        self.assertEqual(daemon.stop(), 0, daemon.log.text())

    def test_awkward_keys_as_segments(self):
        carbon = servers.Carbon(self)
        self.send(carbon.url, "key,value", AWKWARD, "--prefix", "keys")
        # Without ?tags=true, a tag's value is a segment too.
        self.send(carbon.url, "tag:process,value", AWKWARD, "--prefix", "tags")
        values = self.stored(carbon, 2 * len(AWKWARD))
        self.assertEqual(len(values), 2 * len(AWKWARD))
        for prefix in ("keys", "tags"):
            part = {name: value for name, value in values.items() if name.startswith(prefix)}
            self.assert_awkward_segments(part, f"{prefix}.db7_example.cpu")

    def test_awkward_keys_as_tags(self):
        carbon = servers.Carbon(self)
        self.send(carbon.url + "?tags=true", "tag:process,value", AWKWARD_TAGS)
        expected = {
            carbon.stored_name("cpu", source="db7.example", process=text): [value] for text, value in TAG_VALUES.items()
        }
        self.assertEqual(self.stored(carbon, len(expected)), expected)

    def test_the_longest_line_does_not_end_the_connection(self):
        carbon = servers.Carbon(self)
        tags = [f"tag:{letter * 64}" for letter in "abcdefghijklmnopqrst"]
        columns = ",".join(["key"] * 12 + tags + ["value"])
        text = ",".join(["v" * 1000] * 32) + ",1\n" + ",".join(["v"] * 32) + ",2\n"
        options = ["--source", "s" * 1000, "--separator", ",", "--columns", columns]
        self.run_program(*options, "-s", carbon.url + "?tags=true", "-s", carbon.url, "-", text=text)
        self.assertEqual(sorted(self.stored(carbon, 4).values()), [[1], [1], [2], [2]])

    def test_a_relay_spreads_every_point_over_two_carbons(self):
        carbons = [servers.Carbon(self), servers.Carbon(self)]
        relay = servers.Relay(self, carbons)
        first = int(time.time()) - 100
        stamps, keys = range(first, first + 50), range(12)
        text = "".join(
            time.strftime("%Y %b %d %H:%M:%S\n", time.gmtime(stamp))
            + harness.block({key: (stamp - first) * 100 + key for key in keys})
            for stamp in stamps
        )
        options = ["--source", "db7", "-n", "intr", "--clock", "input", "-s", relay.url]
        self.run_program(*options, "-", text=text, env={**self.env, "TZ": "UTC"})

        harness.wait_for(lambda: sum(len(carbon.names()) for carbon in carbons) >= len(keys), relay.log)
        for key in keys:
            name = f"db7.intr.{key}"
            (home,) = [carbon for carbon in carbons if name in carbon.names()]
            servers.wait_for_equal(lambda: home.history(name), {stamp: (stamp - first) * 100 + key for stamp in stamps})
        self.assertTrue(all(carbon.names() for carbon in carbons))


class VictoriaMetrics(Graphite):
    def stored(self, server, count):
        harness.wait_for(lambda: len(server.points()) >= count, lambda: f"{count} points in {server.points()}")
        points = server.points()
        self.assertEqual(len(points), count, points)
        return points

    def test_awkward_keys_as_segments(self):
        server = servers.VictoriaMetrics(self)
        self.send(server.url, "key,value", AWKWARD)
        points = self.stored(server, len(AWKWARD))
        self.assert_awkward_segments({point.name: [point.value] for point in points}, "db7_example.cpu")
        self.assertEqual([point for point in points if point.source or point.tags], [])

    def test_awkward_keys_as_tags(self):
        server = servers.VictoriaMetrics(self)
        self.send(server.url + "?tags=true", "tag:process,value", AWKWARD_TAGS)
        self.assertEqual(
            [(point.name, point.source, point.tags, point.value) for point in self.stored(server, len(TAG_VALUES))],
            [("cpu", "db7.example", {"process": text}, value) for text, value in TAG_VALUES.items()],
        )


if __name__ == "__main__":
    harness.main()
