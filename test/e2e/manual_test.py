"""The manual tells the truth: its options exist, its configurations pass, and its examples give their points."""

import re
import shlex
import textwrap

from support import harness
from support.harness import ROOT

# Each row of the option table: its key, its flag and its default.
TABLE = re.findall(
    r'\{"([\w.]+)", "([\w-]*)(?:,\w)?", "[^"]*", "([^"]*)",', (ROOT / "src/config/options.cpp").read_text()
)


def page(name):
    return (ROOT / "man" / name).read_text()


def displays(name):
    return [text.replace("\\&", "") for text in re.findall(r"^\.Bd -literal.*?\n(.*?)^\.Ed", page(name), re.M | re.S)]


def described_flags(name):
    return {flag for line in re.findall(r"^\.It .*", page(name), re.M) for flag in re.findall(r"Fl -([\w-]+)", line)}


class Manual(harness.Test):
    def help_flags(self, program):
        text = self.run_program("--help", program=program).stdout
        self.assertIn("Examples:", text)
        return set(re.findall(r"--([\w-]+)", text.split("Examples:")[0]))

    def test_the_table_the_help_and_the_page_have_the_same_flags(self):
        flags = {flag for _, flag, _ in TABLE if flag} | {"config", "help", "version"}
        self.assertEqual(self.help_flags("fifomux"), flags)
        self.assertEqual(self.help_flags("dtrace2wf"), flags)
        self.assertEqual(described_flags("fifomux.1"), flags)
        self.assertEqual(described_flags("fifomuxctl.1"), self.help_flags("fifomuxctl"))
        self.assertEqual(described_flags("fifomux-run.1"), self.help_flags("fifomux-run"))

    def test_the_table_and_the_page_have_the_same_keys(self):
        lines = re.findall(r"^\.(?:It )?Ic (.*)", page("fifomux.yaml.5"), re.M)
        described = {word for line in lines for word in re.findall(r"\w+", line)}
        structure = {"inputs", "rules", "limits", "path", "create", "mode", "group", "match", "zone", "aggregation"}
        structure |= {"of", "per", "column", "to"}
        self.assertEqual(described - structure, {key.removeprefix("limits.") for key, _, _ in TABLE})

    def test_the_pages_give_the_tables_defaults(self):
        for key, flag, default in TABLE:
            if key.startswith("limits."):
                self.assertRegex(page("fifomux.yaml.5"), rf"\.It Ic {key[7:]}\n{default}\b")
            elif flag and default not in ("", "false"):
                self.assertIn(
                    default, re.search(rf"^\.It .*Fl -{flag} .*\n((?!\.It).*\n)*", page("fifomux.1"), re.M)[0]
                )

    def test_every_configuration_passes_check(self):
        self.need_feature("regex")
        files = [path for path in ROOT.glob("[ce]*/**/*.yaml") if path.parent.name != "tools"]
        texts = displays("fifomux.yaml.5") + [path.read_text() for path in files]
        for path in [ROOT / "README.md", *ROOT.glob("examples/**/*.md")]:
            texts += map(textwrap.dedent, re.findall(r"```yaml\n(.*?)```", path.read_text(), re.S))
        self.assertGreater(len(texts), 15)
        for text in texts:
            with self.subTest(text):
                self.assertIn("sinks: ", self.run_program("--check", "-c", self.file("shown.yaml", text)).stdout)

    def test_the_description_shown_reads_its_table_and_a_bad_one_is_refused(self):
        (text,) = (each for each in displays("fifomux-formats.7") if each.startswith("tables:"))
        table = "QUEUE  DEPTH  SENT AVG WAIT\nin         4    1K     90ms\nin         5  1.2K       2s\n"
        points = self.run_program("-n", "q", "--tools", self.file("qstat.yaml", text), "-", text=table).points()
        sent = [(point.name, point.value) for point in points]
        self.assertCountEqual(sent, [("q.depth", 4), ("q.depth", 5), ("q.sent", 200), ("q.wait_ms", 2000)])
        bad = self.file("bad.yaml", text.replace("=total", "=totl"))
        self.assertIn(f"{bad}:7: ", self.run_program("--tools", bad, "-", status=2).stderr)

    def test_each_shape_gives_the_points_shown(self):
        examples = [text.splitlines() for text in displays("fifomux-formats.7") if text.startswith("$ ")]
        self.assertGreater(len(examples), 8)
        for command, *lines in examples:
            with self.subTest(command):
                text = "".join(line + "\n" for line in lines if not line.startswith("=> "))
                result = self.run_program("-q", *shlex.split(command)[2:], text=text)
                points = ["=> " + re.sub(r" \d+ source=\S+", "", line) for line in result.stdout.splitlines()]
                self.assertEqual(points, [line for line in lines if line.startswith("=> ")])
                self.assertEqual(result.stderr, "")

    def test_a_fault_in_the_usage_exits_with_2(self):
        self.assertIn("mkfifo", self.run_program(self.dir / "absent", status=2).stderr)
        self.assertIn("--interval", self.run_program("--intervall", "1s", "-", status=2).stderr)

    def test_a_configuration_past_the_stated_size_is_refused(self):
        self.assertIn("at most 4 MiB", page("fifomux.yaml.5"))
        self.run_program("--check", "-c", self.file("full.yaml", "#" * 2**22))
        for path in (self.file("over.yaml", "#" * (2**22 + 1)), "/dev/zero"):
            self.assertIn("at most 4MiB", self.run_program("--check", "-c", path, status=2).stderr)

    def test_an_error_quotes_no_more_than_a_line(self):
        path = self.file("long.yaml", "interval: |\n" + "  some words\n" * 1000)
        self.assertIn('interval: "some words..." is not', self.run_program("-c", path, "-", status=2).stderr)

    def test_a_feature_that_is_not_built_names_its_library(self):
        for feature, library, arguments in (
            ("regex", "RE2", ("--ignore", "x")),
            ("http", "libcurl", ("-s", "wavefront+http://127.0.0.1")),
            ("prometheus", "Beast", ("-s", "prometheus://127.0.0.1:1")),
        ):
            built = feature in harness.FEATURES
            result = self.run_program("--check", *arguments, "-", status=0 if built else 2)
            self.assertEqual(library in result.stderr, not built)


if __name__ == "__main__":
    harness.main()
