"""Replays the recipes of fifomux-guide(7) in a scratch directory.

A display that begins with "$ " is a session: commands, each followed by some of the lines that it
prints. In those, a number stands for any number and "..." for any text. "^C" interrupts the command.
"""

import contextlib
import os
import re
import signal
import subprocess

from support import harness

PAGE = (harness.ROOT / "man/fifomux-guide.7").read_text()
COMMAND = re.compile(r"\$ (.*<<'END'\n(?s:.*?)\nEND|(?:.*[\\|]\n)*.*)\n((?:(?!\$ ).*\n)*)")


def titles():
    return [title for title in re.findall(r"^\.Sh (.*)", PAGE, re.M) if displays(title)]


def displays(title):
    section = PAGE.partition(f".Sh {title}\n")[2].partition("\n.Sh ")[0]
    found = re.findall(r"^\.Bd -literal.*?\n(.*?)^\.Ed", section, re.M | re.S)
    return [text.replace("\\&", "").replace("\\e", "\\") for text in found]


def pattern_for(line):
    def part(match):
        text = match[0]
        if text == "...":
            return ".*"
        if text in ("db7", "vda"):
            return r"\S+"
        return r"\s*" if text.isspace() else r"\d[\d.e-]*" if text[0].isdigit() else re.escape(text)

    return re.compile(re.sub(r"\.\.\.|db7|vda|\s+|\b\d[\d.]*\b|.", part, line.replace("/dev/vda", "vda")))


class Shell:
    """Runs commands as if typed, with the guide's paths and servers replaced by the test's own."""

    def __init__(self, test, root):
        self.test = test
        self.root = root
        self.replacements = {}

    def local(self, text):
        text = re.sub(
            r"(?<![\w/.])/(etc|run|srv|var|usr/share|mnt|fifomux)/", lambda path: f"{self.root / path[1]}/", text
        )
        for shown, own in self.replacements.items():
            text = text.replace(shown, own)
        assert not re.search(r"//(proxy|carbon|victoria)|:9464", text), f"a server is not replaced in: {text}"
        return text

    def start(self, command):
        """Returns the process, which leads a group. Its output is in `lines`."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
        process = self.test.spawn("bash", "-c", self.local(command), cwd=self.test.dir, **options)
        process.lines = harness.Lines()
        process.reader = harness.in_background(process.lines.gather, process.stdout)
        self.test.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process, number=signal.SIGTERM):
        with contextlib.suppress(ProcessLookupError):
            if process.reader.is_alive():
                os.killpg(process.pid, number)
        process.wait(harness.DEADLINE)
        process.reader.join(harness.DEADLINE)
        assert not process.reader.is_alive(), f"something of {process.args} still runs"
        process.stdout.close()

    def run(self, command, shown):
        lines = [line for line in shown.splitlines() if line.strip() not in ("", "^C", "...")]
        patterns = [pattern_for(self.local(line)) for line in lines]
        process = self.start(command.removesuffix("&"))

        def has_printed_all():
            nonlocal process
            has_ended = not process.reader.is_alive()
            if all(any(pattern.match(line) for line in list(process.lines.lines)) for pattern in patterns):
                return True
            # As a user would, ask again until the daemon has caught up.
            if has_ended and command.startswith(("fifomuxctl status", "fifomuxctl tap", "curl")):
                self.end(process)
                last, process = process.lines, self.start(command)
                process.lines.earlier = last.text()
            return False

        def printed():
            return process.lines.text() or getattr(process.lines, "earlier", "")

        harness.wait_for(has_printed_all, lambda: f"{command} to print:\n{shown}but it printed:\n{printed()}")
        if "^C" in shown:
            self.end(process, signal.SIGINT)
        elif not command.endswith("&"):
            status = process.wait(harness.DEADLINE)
            self.test.assertTrue(status == 0 or command == "fifomuxctl status", f"{command}:\n{printed()}")
        return process
