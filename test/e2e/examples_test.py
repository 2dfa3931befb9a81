"""The examples do what their walk-throughs say, and the demo runs and leaves nothing behind."""

import os
import pty
import re
import select
import shlex
import shutil
import signal
import subprocess

from support import harness

EXAMPLES = harness.ROOT / "examples"
FOLDERS = sorted(path.parent for path in EXAMPLES.glob("*/fifomux.yaml"))


def walk_through(folder):
    """The arguments of the command shown, and its output."""
    command, output = re.search(r"```console\n\$ (.*?)\n(.*?)```", (folder / "README.md").read_text(), re.S).groups()
    return shlex.split(command)[1:], output


def without_times(output):
    """Also without empty buckets, which only DTrace prints at a histogram's ends."""
    lines = [line.split(" ", 3) for line in output.splitlines()]
    return sorted((name, value, rest) for name, value, _, rest in lines if ".bucket." not in name or value != "0")


class Library(harness.Test):
    def test_index_lists_every_example(self):
        listed = re.findall(r"\]\(([\w-]+)/README\.md\)", (EXAMPLES / "README.md").read_text())
        self.assertTrue(listed)
        self.assertCountEqual(listed, [folder.name for folder in FOLDERS])

    def test_every_script_is_executable_and_has_a_sample(self):
        for folder in FOLDERS:
            for suffix, tracer in ((".d", "dtrace"), (".bt", "bpftrace")):
                script = folder / (folder.name + suffix)
                self.assertEqual(os.access(script, os.X_OK), (folder / f"sample-{tracer}.txt").exists(), script)

    def test_dtrace_samples_give_the_output_shown(self):
        for folder in FOLDERS:
            with self.subTest(folder.name):
                arguments, shown = walk_through(folder)
                result = self.run_program(*arguments, cwd=folder, env={**self.env, "TZ": "JST-9"})
                self.assertEqual((result.stdout, result.stderr), (shown, ""))

    def test_bpftrace_samples_give_the_same_points(self):
        for sample in sorted(EXAMPLES.glob("*/sample-bpftrace.txt")):
            with self.subTest(sample.parent.name):
                arguments, shown = walk_through(sample.parent)
                result = self.run_program(*arguments[:-1], sample, cwd=sample.parent)
                self.assertEqual((without_times(result.stdout), result.stderr), (without_times(shown), ""))

    def test_rules_apply_to_fifos_named_after_the_examples(self):
        for folder in FOLDERS:
            with self.subTest(folder.name):
                fifo = self.fifo(f"{folder.name}/{folder.name}")
                daemon = self.start("-c", folder / "fifomux.yaml", "--source", "db7", "--clock", "input", fifo.parent)
                self.write(fifo, (folder / "sample-dtrace.txt").read_text())
                shown = walk_through(folder)[1].splitlines()
                harness.wait_for(lambda: len(daemon.out.lines) >= len(shown), daemon.out.text)
                self.assertEqual(daemon.stop(), 0)
                self.assertEqual(daemon.out.lines, shown)


class Demo(harness.Test):
    def setUp(self):
        super().setUp()
        self.scratch = self.dir / "tmp"
        self.scratch.mkdir()
        self.env.update(FIFOMUX_BUILD=str(harness.BUILD), TMPDIR=str(self.scratch))

    def demo(self, *arguments, script=EXAMPLES / "demo", **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return self.spawn(script, *arguments, start_new_session=True, **options)

    def finish(self, demo, status=0):
        out, log = demo.communicate(timeout=harness.DEADLINE)
        self.assertEqual(demo.returncode, status, log)
        self.assertEqual(list(self.scratch.iterdir()), [])
        self.assertRaises(ProcessLookupError, os.killpg, demo.pid, 0)
        return out, log

    def copy_of_demo(self):
        del self.env["FIFOMUX_BUILD"]
        (self.dir / "examples").mkdir()
        return shutil.copy(EXAMPLES / "demo", self.dir / "examples")

    def test_shows_every_fifo(self):
        self.need_linux()
        self.need_program("vmstat")
        out, log = self.finish(self.demo(3))
        names = {line.split()[0] for line in out.splitlines()}
        self.assertLessEqual({"cpu.ticks.idle", "memory.kib", "process.kib.p99", "disk.kib.free", "vm.free"}, names)
        self.assertNotIn("warning", log)

    def test_cleans_up_when_interrupted(self):
        demo = self.demo(60)
        demo.stdout.readline()
        demo.terminate()
        self.finish(demo, 128 + signal.SIGTERM)

    def test_builds_first_in_a_checkout(self):
        script = self.copy_of_demo()
        self.file("test/build", f'#!/bin/sh\nln -s "{harness.BUILD}" "{self.dir}/build"\n').chmod(0o755)
        self.assertIn("sending to", self.finish(self.demo(1, script=script))[1])

    def test_installed_copy_uses_the_path(self):
        self.env["PATH"] = f"{harness.BUILD}:{self.env['PATH']}"
        self.assertIn("sending to", self.finish(self.demo(1, script=self.copy_of_demo()))[1])

    def test_refuses_other_arguments(self):
        for arguments in (["soon"], ["0"], ["1", "2"]):
            self.assertIn("usage:", self.finish(self.demo(*arguments), 2)[1])

    def test_top(self):
        self.need_feature("top")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.env.update(TERM="xterm", LINES="24", COLUMNS="80")
        demo = self.demo("top", stdin=terminal, stdout=terminal)
        shown = bytearray()

        def drawn():
            if select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 65536))
            return shown

        harness.wait_for(lambda: b"process.kib" in drawn(), lambda: f"an input in {shown}")
        os.write(screen, b"q")
        harness.wait_for(lambda: drawn() and demo.poll() is not None, "the demo to end")
        self.finish(demo)

    def test_shellcheck(self):
        self.need_program("shellcheck")
        subprocess.run(["shellcheck", EXAMPLES / "demo"], check=True)


if __name__ == "__main__":
    harness.main()
