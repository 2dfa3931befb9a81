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

    def watch(self, *command, options=(), runner=False):
        """Runs the tool into a FIFO. Returns what it printed, and {(name, tags...): values}."""
        self.need_program(command[0])
        fifo = self.fifo("m")
        daemon = self.start("--sink", "stdout:json", *options, fifo)
        prefix = (harness.BUILD / "fifomux-run", "--once", "-") if runner else ()
        pace = ("-d", 1, "-n", REPORTS) if command[0] == "top" else (1, REPORTS)
        tool = self.spawn(*prefix, *command, *pace, stdout=subprocess.PIPE)
        printed = b""
        with self.writer(fifo) as writer, tool.stdout:
            while data := tool.stdout.read1():
                writer.write(data)
                printed += data
        self.assertEqual(tool.wait(), 0)
        self.assertEqual(daemon.stop(), 0)
        self.assertEqual(daemon.log.matching("warning") + daemon.log.matching("guess"), [])
        series = collections.defaultdict(list)
        for point in daemon.out.points():
            series[(point.name, *point.tags.items())].append(point.value)
        return "".join(line for line in printed.decode().splitlines(True) if "\0" not in line), series

    def check(self, series, rows, names, left_out=0, **tags):
        """`names` and `tags` give the heading that each comes from. The first reports may be `left_out`."""
        self.assertGreaterEqual(len(rows), REPORTS)
        expected = collections.defaultdict(list)
        for row in rows:
            for name, heading in names.items():
                expected[(f"m.{name}", *((tag, row[tags[tag]]) for tag in tags))].append(float(row[heading]))
        expected = {key: values[left_out:] for key, values in expected.items()}
        self.assertEqual({key: values for key, values in series.items() if key[0][2:] in names}, expected)

    def check_vmstat(self, left_out, *flags, **how):
        text, series = self.watch("vmstat", *flags, **how)
        rows, levels = under("swpd", text), {"r", "b", "swpd", "free", "buff", "cache"}
        self.check(series, rows, {heading: heading for heading in levels})
        self.check(series, rows, {heading: heading for heading in rows[0].keys() - levels}, left_out)
        self.assertEqual(len(series), len(rows[0]))

    def check_iostat(self, left_out, *flags, **how):
        text, series = self.watch("iostat", "-x", *flags, **how)
        if devices := under("Device", text):  # a container may see none
            names = {"r_per_s": "r/s", "wkb_per_s": "wkB/s", "r_await": "r_await", "aqu_sz": "aqu-sz"}
            self.check(series, devices, {**names, "util_pct": "%util"}, left_out, device="Device")
        cpu = under("%idle", text.replace("avg-cpu:", ""))
        self.check(series, cpu, {"user_pct": "%user", "iowait_pct": "%iowait", "idle_pct": "%idle"}, left_out)

    def test_vmstat_without_its_averages_since_boot(self):
        self.check_vmstat(1)

    def test_vmstat_y_in_a_pipe(self):
        self.check_vmstat(0, "-y", options=("--first-report", "keep"))

    def test_iostat_without_its_report_since_boot(self):
        self.check_iostat(1, runner=True)

    def test_iostat_y_under_the_runner(self):
        self.check_iostat(0, "-y", runner=True)

    def test_top(self):
        busy = self.spawn("sh", "-c", "while :; do :; done")
        text, series = self.watch("top", "-b", "-p", busy.pid)
        rows = under("%CPU", text)
        self.check(series, rows, {"res": "RES", "virt": "VIRT"}, user="USER", command="COMMAND")
        self.check(series, rows, {"cpu_pct": "%CPU"}, 1, user="USER", command="COMMAND")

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
            expected["m.cpu_pct", ("command", "busy loop")].append(float(row["%CPU"]))
        self.assertEqual({key: series[key] for key in expected}, expected)
        self.assertEqual({name for name, *_ in series} & {"m.pid", "m.uid", "m.cpu"}, set())

    def test_sar(self):
        text, series = self.watch("sar", "-n", "DEV")
        names = {"rxpck_per_s": "rxpck/s", "txkb_per_s": "txkB/s", "ifutil_pct": "%ifutil"}
        self.check(series, under("IFACE", text), names, iface="IFACE")


if __name__ == "__main__":
    harness.main()
