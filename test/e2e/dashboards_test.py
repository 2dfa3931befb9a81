"""The queries and the alerts in examples/ work in a real Prometheus, on the names that fifomux sends."""

import math
import re
import subprocess

from support import harness, servers

EXAMPLES = harness.ROOT / "examples"
PAGE = (EXAMPLES / "prometheus.md").read_text()
LAST_TICK = 1772529330  # of the samples


class Dashboards(harness.Test):
    def receiver(self):
        self.need_feature("remote-write")
        return servers.Prometheus(self)

    def replay(self, prometheus, name, config=None):
        options = ["--name", name, "--source", "db7", "--clock", "input", "-s", prometheus.write_url]
        self.run_program("-c", config or "fifomux.yaml", *options, "sample-dtrace.txt", cwd=EXAMPLES / name)

    def test_each_example_has_queries_that_answer(self):
        prometheus = self.receiver()
        queries = re.findall(r"^\| ([\w-]+) \| (.*) \| `(.*)` \|$", PAGE, re.M)
        names = {path.parent.name for path in EXAMPLES.glob("*/fifomux.yaml")}
        self.assertEqual({name for name, _, _ in queries}, names)
        for name in names:
            self.replay(prometheus, name)
        answers = {}
        for name, shows, query in queries:
            with self.subTest(query):
                values = [float(each["value"][1]) for each in prometheus.ask(query, time=LAST_TICK)]
                self.assertTrue(all(map(math.isfinite, values)) and max(values) > 0, values)
                answers[name, shows] = sorted(values)
                for label in re.findall(r"by \((\w+)", query):
                    metric = re.search(r"\((\w+)[{[]", query)[1]
                    self.assertIn(label, prometheus.ask(f"{metric}[1h]", time=LAST_TICK)[0]["metric"])
        # As in the walk-throughs, but that Prometheus begins a bucket at the end of the one below.
        for found, shown in zip(answers["disk-latency", "p99, in ms"], (14.33525, 14.7448)):
            self.assertAlmostEqual(found, shown, delta=0.001)
        self.assertEqual(answers["nfs", "Slowest, in ms"], [12.5, 61.75])
        self.assertEqual(answers["interrupts", "Mean rate of each CPU"], [388, 4510])

    def test_the_conventional_names(self):
        prometheus = self.receiver()
        self.replay(prometheus, "disk-latency", self.file("rules.yaml", re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1]))
        series = re.search(r"That gives `(.*?)`", PAGE)[1]
        self.assertEqual(len(prometheus.ask(series, time=LAST_TICK)), 1)
        self.assertEqual(len(prometheus.ask('{op="read"}', time=LAST_TICK)), 7)

    def test_the_alerts_fire_when_they_should(self):
        self.need_program("promtool")
        command = ["promtool", "test", "rules", harness.ROOT / "test/e2e/support/alerts_test.yml"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=harness.DEADLINE)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_their_metrics_exist(self):
        prometheus, fifo = self.receiver(), self.fifo("io")
        self.start("-c", self.config(source="db7", inputs=[fifo], sinks=[prometheus.write_url], self_metrics="1s"))
        self.write(fifo, "@: 1\nhalf a li")
        for name in set(re.findall(r"fifomux_\w+", (EXAMPLES / "alerts.yml").read_text())):
            label = "input" if "_input_" in name else "sink"
            harness.wait_for(lambda: prometheus.query(f'{name}{{source="db7", {label}!=""}}'), name)


if __name__ == "__main__":
    harness.main()
