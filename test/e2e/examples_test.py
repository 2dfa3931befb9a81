"""The examples do what their walk-throughs say, and the demo runs and leaves nothing behind."""

import os
import pty
import re
import select
import shlex
import shutil
import signal
import subprocess

from support import harness, servers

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

    def test_samples_have_the_marks_of_their_scripts(self):
        for script in [*EXAMPLES.glob("*/*.d"), *EXAMPLES.glob("*/*.bt")]:
            added = self.run_program("--dry-run", "-", script, program="fifomux-run").stdout
            sample = script.with_name(f"sample-{'dtrace' if script.suffix == '.d' else 'bpftrace'}.txt").read_text()
            cues = set(re.findall(r"fifomux-\w{16} (.*?)\\n", added)) - {"exit"}
            self.assertEqual(set(re.findall(r"\0fifomux/\d (?!start)(.*)", sample)), cues, script)

    def test_rules_that_describe_a_printed_form_still_read_it(self):
        rules = """rules:
          - match: nfs
            columns: [key, "value:ops", "value:ns", "value:ms", "value:mb"]
            ratios: [{name: avg_ms, of: ns, per: ops, scale: 1e-6}]
          - {match: nfs, aggregation: ns, drop: true}
          - {match: nfs, aggregation: ms, stat: [max], scale: 1e-6}
          - {match: nfs, aggregation: mb, stat: [rate], scale: 1e-6}"""
        options = ["-q", "-c", self.file("old.yaml", rules), "-n", "nfs", "--clock", "input", "-"]
        marked = (EXAMPLES / "nfs/sample-dtrace.txt").read_text()
        plain = self.run_program(*options, text=re.sub(r"\0.* by=copy .*\n[^\0]*|\0.*\n", "", marked))
        self.assertIn("nfs.write.ms.max 61.75 ", plain.stdout)
        self.assertEqual(self.run_program(*options, text=marked).stdout, plain.stdout)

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


# The kinds of line that quiet DTrace prints for printf("%T\n") and for printa() with no format.
DTRACE_LINES = {
    "blank": "",
    "time": r"\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d UTC",
    "header": " {11}value  -{13} Distribution -{13} count {4}",
    "bucket": r"[ \d-]{15}\d \|[@ ]{40} \d[\d ]{8}",
    "key": r"  \S.{49}",
    "row": r"(  \S.{49}| [ \d]{7}\d)+( [ \d]{15}\d)+",
}


class Layouts(harness.Test):
    """The D samples were written by the format, so they are held to what a real DTrace printed."""

    def kinds_in(self, path):
        kinds = ["start"]
        # Nor are the marks DTrace's, and what it prints after one of a copy is the same again.
        for line in re.sub(r"\0.* by=copy .*\n[^\0]*|\0.*\n", "", path.read_text()).splitlines():
            kinds.append(next((kind for kind, form in DTRACE_LINES.items() if re.fullmatch(form, line)), None))
            self.assertIsNotNone(kinds[-1], f"{path}: {line!r}")
        return [*kinds, "end"]

    def check_bars(self, path):
        for histogram in path.read_text().split("Distribution")[1:]:
            buckets = [(len(bar), int(count)) for bar, count in re.findall(r"\|(@*) +(\d+)", histogram)]
            total = sum(count for _, count in buckets) or 1
            self.assertEqual(buckets, [(int(40 * count / total + 0.5), count) for _, count in buckets], path)
            self.assertEqual([count for _, count in buckets[:1] + buckets[-1:]], [0, 0][: len(buckets)], path)

    def test_samples_have_the_lines_of_the_captures_in_their_order(self):
        names = ("clock-T", "joined", "quantize", "two-keys-ii", "two-keys-si")
        followers = set()
        for capture in (harness.ROOT / f"test/golden/dtrace/{name}.txt" for name in names):
            kinds = self.kinds_in(capture)
            followers |= set(zip(kinds, kinds[1:]))
            self.check_bars(capture)
        for folder in FOLDERS:
            kinds = self.kinds_in(folder / "sample-dtrace.txt")
            self.assertLessEqual(set(zip(kinds, kinds[1:])), followers, folder.name)
            self.check_bars(folder / "sample-dtrace.txt")


# The kernel's structure for each tracepoint whose own name is not that of its class.
EVENT_CLASSES = {
    "block_rq_issue": "block_rq",
    "block_rq_complete": "block_rq_completion",
    "sys_enter_write": "sys_enter",
}


def without_tracefs(script):
    """bpftrace needs tracefs to compile a tracepoint. This takes the same fields from the kernel's BTF."""

    def as_kprobe(clause):
        event = f"((struct trace_event_raw_{EVENT_CLASSES.get(clause[1], clause[1])} *)arg0)->"
        return "kprobe:vfs_read" + clause[2].replace("args->count", "args->args[2]").replace("args->", event)

    return re.sub(r"^tracepoint:\w+:(\w+)(.*?^})", as_kprobe, script, flags=re.M | re.S)


class Scripts(harness.Test):
    def compile(self, script):
        """Both ways stop before anything is loaded or attached. --emit-elf and --dry-run do not."""
        if "--mode" in subprocess.getoutput("bpftrace --help"):
            # It looks for each probe, and a kernel may have no kprobes.
            options, script = ("--mode", "codegen"), re.sub(r"kprobe:\w+", "uprobe:libc:malloc", script)
        else:
            options, script = ("-d",), without_tracefs(script)
        command = ["bpftrace", *options, self.file("script.bt", script)]
        return subprocess.run(command, capture_output=True, text=True, timeout=harness.DEADLINE * 2)

    def test_bpftrace_scripts_compile(self):
        servers.need_bpftrace(self)
        self.need(os.path.exists("/sys/kernel/btf/vmlinux"), "a kernel with BTF")
        for path in sorted(EXAMPLES.glob("*/*.bt")):
            with self.subTest(path.name):
                result = self.compile(path.read_text())
                self.assertEqual(result.returncode, 0, result.stderr)
        misspelt = (EXAMPLES / "signals/signals.bt").read_text().replace("args->sig", "args->signal")
        self.assertIn("field named 'signal'", self.compile(misspelt).stderr)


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
