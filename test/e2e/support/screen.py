"""What a user looks at: `top` in tmux, and a profile in pprof."""

import re
import subprocess

from support import harness


class Screen:
    """A shell command on a terminal of 80 by 24."""

    def __init__(self, test, command):
        test.need_feature("top")
        test.need_program("tmux")
        self.socket = test.dir / "tmux"
        start = f"unset NO_COLOR; PATH={harness.BUILD}:$PATH; {command}"
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", start)
        test.addCleanup(self.tmux, "kill-server")

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=harness.DEADLINE).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def see(self, *parts):
        """Waits for them, and returns the screen with its colours."""

        def shown():
            screen = self.tmux("capture-pane", "-p", "-e")
            return screen if all(part in screen for part in parts) else None

        return harness.wait_for(shown, lambda: f"{parts} in:\n{self.tmux('capture-pane', '-p')}")

    def wait_for_end(self):
        harness.wait_for(lambda: not self.tmux("list-sessions"), "top to end")


def pprof_top(*arguments):
    """Each function's own count and its count with its callees, by its name without the module."""
    command = ["go", "tool", "pprof", "-top", "-nodefraction=0", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    rows = re.findall(r"^ *(-?\d+) +\S+% +\S+% +(-?\d+) +\S+% +(?:\S*`)?(.*)", result.stdout, re.M)
    return {name: (int(own), int(whole)) for own, whole, name in rows}
