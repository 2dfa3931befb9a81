"""The host's own *stat tools, live and with no option. The points are checked against what they printed."""

import collections
import subprocess

from support import harness

REPORTS = 3


def under(header_word, text):
    """Each row under a header that has this word, as {heading: cell}. A blank line ends a table."""
    rows, headings = [], None
    for cells in map(str.split, text.splitlines()):
        if header_word in cells:
            headings = cells
        elif not cells:
            headings = None
        elif headings and cells[0] != "Average:" and len(cells) >= len(headings):
            rows.append(dict(zip(headings, cells)))
    return rows


class StatTools(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_linux()
        self.env.update(LC_ALL="C")

    def watch(self, *command):
        """Runs the tool into a FIFO. Returns what it printed, and {(name, tags...): values}."""
        self.need_program(command[0])
        fifo = self.fifo("m")
        daemon = self.start("--sink", "stdout:json", fifo)
        tool = self.spawn(*command, 1, REPORTS, stdout=subprocess.PIPE)
        printed = b""
        with self.writer(fifo) as writer, tool.stdout:
            while data := tool.stdout.read1():
                writer.write(data)
                printed += data
        self.assertEqual(tool.wait(), 0)
        self.assertEqual(daemon.stop(), 0)
        self.assertEqual(daemon.log.matching("warning"), [])
        series = collections.defaultdict(list)
        for point in daemon.out.points():
            series[(point.name, *point.tags.items())].append(point.value)
        return printed.decode(), series

    def check(self, series, rows, names, **tags):
        """`names` and `tags` give the heading that each comes from."""
        self.assertGreaterEqual(len(rows), REPORTS)
        expected = collections.defaultdict(list)
        for row in rows:
            for name, heading in names.items():
                expected[(f"m.{name}", *((tag, row[tags[tag]]) for tag in tags))].append(float(row[heading]))
        self.assertEqual({key: values for key, values in series.items() if key[0][2:] in names}, expected)

    def test_vmstat(self):
        text, series = self.watch("vmstat")
        rows = under("swpd", text)
        self.check(series, rows, {heading: heading for heading in rows[0]})
        self.assertEqual(len(series), len(rows[0]))

    def test_iostat(self):
        text, series = self.watch("iostat", "-x")
        if devices := under("Device", text):  # a container may see none
            names = {"r_per_s": "r/s", "wkb_per_s": "wkB/s", "r_await": "r_await", "aqu_sz": "aqu-sz"}
            self.check(series, devices, {**names, "util_pct": "%util"}, device="Device")
        cpu = under("%idle", text.replace("avg-cpu:", ""))
        self.check(series, cpu, {"user_pct": "%user", "iowait_pct": "%iowait", "idle_pct": "%idle"})

    def test_mpstat(self):
        text, series = self.watch("mpstat", "-P", "ALL")
        rows = under("%idle", text)
        self.assertLessEqual({"all", "0"}, {row["CPU"] for row in rows})
        self.check(series, rows, {"usr_pct": "%usr", "sys_pct": "%sys", "idle_pct": "%idle"}, cpu="CPU")

    def test_mpstat_in_colour(self):
        self.env.update(S_COLORS="always")
        text, series = self.watch("mpstat", "-P", "ALL")
        self.assertIn("\x1b[", text)
        self.assertEqual(len(series["m.idle_pct", ("cpu", "all")]), REPORTS)

    def test_pidstat(self):
        busy = self.dir / "busy loop"
        busy.symlink_to("/bin/sh")
        self.spawn(busy, "-c", "while :; do :; done")
        text, series = self.watch("pidstat")
        rows = [row for row in under("%CPU", text) if row["Command"] == "busy"]
        self.assertEqual(len(rows), REPORTS)
        expected = collections.defaultdict(list)
        for row in rows:
            expected["m.cpu_pct", ("cpu", row["CPU"]), ("command", "busy loop")].append(float(row["%CPU"]))
        self.assertEqual({key: series[key] for key in expected}, expected)
        self.assertEqual({name for name, *_ in series} & {"m.pid", "m.uid", "m.cpu"}, set())

    def test_sar(self):
        text, series = self.watch("sar", "-n", "DEV")
        names = {"rxpck_per_s": "rxpck/s", "txkb_per_s": "txkB/s", "ifutil_pct": "%ifutil"}
        self.check(series, under("IFACE", text), names, iface="IFACE")


if __name__ == "__main__":
    harness.main()
