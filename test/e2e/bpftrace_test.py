"""A live bpftrace, with made-up values, in text and in JSON."""

import subprocess

from support import harness, servers

MAPS = """
    @ = sum(5);
    @calls["Web Content"] = sum(3);
    @calls["sh"] = sum(7);
    @calls["x]: 9"] = sum(11);
    @io["sda", 1] = sum(512);
    @io["sda", -4] = sum(4096);
    @big = sum(9007199254740993);
    @delta[3] = -20;
    @size = hist(5); @size = hist(6); @size = hist(100); @size = hist(3000);
    @skew["vda", 2] = hist(-3); @skew["vda", 2] = hist(0); @skew["vda", 2] = hist(1);
    @wait["vda"] = lhist(15, 10, 40, 10); @wait["vda"] = lhist(35, 10, 40, 10);
    @wait["vdb"] = lhist(3, 10, 40, 10); @wait["vdb"] = lhist(99, 10, 40, 10);
    @bytes["read"] = stats(10); @bytes["read"] = stats(30);
"""
SCALARS = {
    "t": 5,
    "t.calls.Web_Content": 3,
    "t.calls.sh": 7,
    "t.calls.x___9": 11,
    "t.io.sda.1": 512,
    "t.io.sda.-4": 4096,
    "t.big": 2**53 + 1,
    "t.delta.3": -20,
    "t.bytes.read.count": 2,
    "t.bytes.read.average": 20,
    "t.bytes.read.total": 40,
}
# By the inclusive upper bound of each bucket that is not empty.
HISTOGRAMS = {
    "t.size": {7: 2, 127: 1, 4095: 1},
    "t.skew.vda.2": {-1: 1, 0: 1, 1: 1},
    "t.wait.vda": {19: 1, 39: 1},
    "t.wait.vdb": {9: 1, "inf": 1},
}


def json_keeps_blanks():
    """bpftrace 0.27 itself takes them out of keys."""
    command = ["bpftrace", "-f", "json", "-e", 'BEGIN { @["a b"] = 1; exit(); }']
    return b'"ab"' not in subprocess.run(command, capture_output=True, timeout=harness.DEADLINE).stdout


class Bpftrace(harness.Test):
    def trace(self, script, output, **settings):
        """The points of one whole run, as sorted (name, value) pairs."""
        if output == "json":
            self.need_feature("json")
        fifo = self.fifo(f"{output}/t")
        # On a busy machine bpftrace may pause in mid-map, and that must not end a block.
        daemon = self.start("-c", self.config(inputs=[fifo], source="db7", settle="10m", **settings))
        servers.bpftrace(self, script, fifo, "-f", output)()
        # An exit takes in what the FIFO still holds.
        self.assertEqual(daemon.stop(), 0, daemon.log.text())
        self.assertEqual(daemon.log.matching("skipped"), [])
        self.assertEqual({point.source for point in daemon.out.points()}, {"db7"})
        return sorted((point.name, point.value) for point in daemon.out.points())

    def check_maps(self, output):
        rules = [{"aggregation": name, "stat": ["count", "p50", "buckets"]} for name in ("size", "skew", "wait")]
        points = self.trace(f"BEGIN {{ {MAPS} exit(); }}", output, rules=rules)
        if output == "json" and not json_keeps_blanks():
            names = {"t.calls.WebContent": "t.calls.Web_Content", "t.calls.x__9": "t.calls.x___9"}
            points = sorted((names.get(name, name), value) for name, value in points)
        values = dict(points)
        self.assertEqual(len(values), len(points), points)

        medians = {name: values.pop(f"{name}.p50") for name in HISTOGRAMS}
        self.assertEqual(medians, {"t.size": 7, "t.skew.vda.2": 0, "t.wait.vda": 19, "t.wait.vdb": 9})
        expected = dict(SCALARS)
        for name, buckets in HISTOGRAMS.items():
            expected[f"{name}.count"] = sum(buckets.values())
            expected.update({f"{name}.bucket.le_{bound}": count for bound, count in buckets.items()})
        self.assertEqual({name: value for name, value in values.items() if value or ".bucket." not in name}, expected)
        return points

    def test_maps_in_text(self):
        self.check_maps("text")

    def test_maps_in_json_give_the_same_points(self):
        self.assertEqual(self.check_maps("json"), self.check_maps("text"))

    def check_scratch_maps(self, output):
        script = """
            BEGIN { @calls["sh"] = sum(3); @calls["vi"] = sum(100); @start[77] = 123456; @started = 1; }
            interval:ms:20 {
                if (@tick < 4) { @tick++; print(@calls); } else { exit(); }
            }"""
        # Four print()s and the dump at exit make five blocks; the fifth is flushed when the daemon stops.
        rules = [{"aggregation": "tick", "drop": True}, {"aggregation": "start*", "drop": True}]
        self.assertEqual(
            self.trace(script, output, rules=rules, chunks=2),
            [("t.calls.sh", value) for value in (3, 6, 6)] + [("t.calls.vi", value) for value in (100, 200, 200)],
        )

    def test_a_rule_keeps_scratch_maps_out_of_text(self):
        self.check_scratch_maps("text")

    def test_a_rule_keeps_scratch_maps_out_of_json(self):
        self.check_scratch_maps("json")


if __name__ == "__main__":
    harness.main()
