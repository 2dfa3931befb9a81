"""A daemon that watches a directory, and tracers that write into it.

The workload, and captures, are for test/current and test/guest.
"""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import time

from support import harness


class Test(harness.Test):
    def runner(self, *arguments, **options):
        runner = harness.Daemon(arguments, **{"program": "fifomux-run", "env": self.env, **options})
        self.addCleanup(runner.finish)
        return runner

    def once(self, *arguments, **options):
        return self.run_program("--once", *arguments, program="fifomux-run", **options)

    def watch(self, *options):
        (self.dir / "fifos").mkdir(exist_ok=True)
        return self.start("--control", self.dir / "control", *options, self.dir / "fifos")

    def input(self):
        inputs = self.status(self.dir / "control")["inputs"]
        return inputs[0] if inputs else {}

    @contextlib.contextmanager
    def afresh(self, name):
        """A subtest that has nothing left of those before it."""
        self.doCleanups()
        self.setUp()
        with self.subTest(name):
            yield

    def workload(self, *actions):
        """Starts test/workload.cpp, which does nothing until release()."""
        process = self.spawn("workload", "await", 1, *actions, stdin=subprocess.PIPE)
        self.addCleanup(process.stdin.close)
        return process

    def release(self, workload):
        workload.communicate(b"\n", harness.DEADLINE)
        self.assertEqual(workload.returncode, 0)

    def redirect(self, name, *command):
        """Runs a tracer into the FIFO `name` with 2>&1, and into a capture. Returns the capture's path, and a
        function that stops the tracer as Ctrl-C does."""
        capture = self.file(f"{name}.txt", "")
        self.addCleanup(shutil.copy, capture, os.environ["FIFOMUX_CAPTURES"])
        with self.writer(self.fifo(f"fifos/{name}")) as stream:
            line = f"trap : INT; {shlex.join(map(str, command))} 2>&1 | tee -i {capture}"
            shell = self.spawn("sh", "-c", line, stdout=stream.fd, start_new_session=True, preexec_fn=heed_ctrl_c)

        def stop(number=signal.SIGINT):
            with contextlib.suppress(ProcessLookupError):
                if shell.poll() is None:
                    os.killpg(shell.pid, number)
            shell.wait(harness.DEADLINE)

        self.addCleanup(stop, signal.SIGKILL)
        return capture, stop

    def run_example(self, script, workload):
        """The totals that an example gives under its own rule, by name and tags. `script` is a copy of its script.

        It prints and then clears, so the workload runs between two ticks."""
        name = script.stem
        daemon = self.watch("-c", harness.ROOT / f"examples/{name}/fifomux.yaml")
        runner = self.runner(self.dir / "fifos" / name, script)

        def wait_for_ticks(count):
            harness.wait_for(lambda: self.input().get("blocks", 0) >= count, runner.log.text)

        wait_for_ticks(1)
        time.sleep(1)  # its clearing prints nothing to wait for
        self.release(workload)
        wait_for_ticks(self.input()["blocks"] + 1)
        self.assertEqual((runner.stop(), daemon.stop()), (0, 0))
        self.assertEqual(daemon.log.matching("warning") + runner.log.matching("fifomux-run:"), [])
        return harness.totals(daemon.out.points(), key=lambda point: " ".join([point.name, *point.tags.values()]))


def heed_ctrl_c():
    """A shell starts its background jobs with SIGINT ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
