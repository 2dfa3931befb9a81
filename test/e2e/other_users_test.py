"""What other users of the machine, and zones, cannot do to the host's data."""

import fcntl
import os
import pathlib
import pwd
import re
import shutil
import subprocess
import sys

from support import harness, spool_files
from support.harness import block, wait_for

DAEMON, GUEST, STRANGER = 4321, 4322, 4323


def as_user(user):
    return ["setpriv", "--reuid", str(user), "--regid", str(user), "--clear-groups"]


class Test(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.need_program("setpriv")
        # The build may lie where other users cannot reach it.
        self.addCleanup(setattr, harness, "BUILD", harness.BUILD)
        for program in ("fifomux", "fifomux-run"):
            shutil.copy(harness.BUILD / program, self.dir)
        harness.BUILD = self.dir
        os.chown(self.dir / "runtime", DAEMON, DAEMON)

    def directory(self, name, user=0, group=0, mode=0o755):
        path = self.dir / name
        path.mkdir()
        os.chown(path, user, group)
        path.chmod(mode)
        return path

    def daemon(self, *arguments, user=DAEMON):
        return self.start(*arguments, wrapper=as_user(user))

    def runner(self, *arguments, user=0):
        command = ("sh", "-c", "echo x 1; echo; exec sleep 600")
        runner = harness.Daemon([*arguments, *command], "fifomux-run", as_user(user), env=self.env)
        self.addCleanup(runner.finish)
        return runner

    def can_read(self, user, path):
        return subprocess.run([*as_user(user), "test", "-r", path]).returncode == 0


class Access(Test):
    def test_only_the_daemon_can_read_what_the_runner_makes(self):
        for name, owner, group, mode, writer in (
            ("owned", DAEMON, DAEMON, 0o755, 0),
            ("own", DAEMON, DAEMON, 0o755, DAEMON),
            ("by-group", 0, DAEMON, 0o755, 0),
            ("of-a-guest", GUEST, DAEMON, 0o2755, GUEST),
        ):
            with self.subTest(name):
                directory = self.directory(name, owner, group, mode)
                daemon = self.daemon("--follow", directory)
                self.runner(directory / "fifo", user=writer)
                self.runner("--append", directory / "file", user=writer)
                daemon.out.wait_for_totals({"fifo.x": 1, "file.x": 1})
                self.assertEqual([each for each in directory.iterdir() if self.can_read(STRANGER, each)], [])
                self.assertEqual(daemon.log.matching("warning"), [])

    def test_a_zone_that_tells_nothing_of_the_daemon_gets_one_step(self):
        self.directory("top")
        zone = self.directory("top/web1")
        daemon = self.daemon(zone.parent)
        self.runner(zone / "first")
        step = daemon.log.wait_for_line("first: cannot be read").rpartition(": ")[2]
        self.assertFalse(self.can_read(STRANGER, zone / "first"))
        subprocess.run(step, shell=True, check=True)
        self.runner(zone / "second")
        daemon.out.wait_for_totals({"first.x": 1, "second.x": 1})
        self.assertEqual([each for each in ("first", "second") if self.can_read(STRANGER, zone / each)], [])

    def test_the_runner_refuses_what_was_planted(self):
        shared, other = self.directory("shared", mode=0o1777), self.fifo("other")
        (shared / "link").symlink_to(other)
        os.link(other, shared / "hard")
        for path in (self.fifo("shared/fifo"), self.file("shared/file", "")):
            os.chown(path, STRANGER, STRANGER)
        (shared / "way").symlink_to(self.directory("roots"))
        os.lchown(shared / "way", STRANGER, STRANGER)
        signs = {"link": "symbolic", "hard": "hard link", "fifo": STRANGER, "file": STRANGER, "way/io": "user's link"}
        for name, words in signs.items():
            with self.subTest(name):
                options = {"program": "fifomux-run", "status": 2}
                log = self.run_program("--once", "--drain", "100ms", shared / name, "echo", "x 1", **options).stderr
                self.assertIn(str(words), log)

    def test_and_what_is_planted_while_it_runs(self):
        shared, other = self.directory("shared", mode=0o777), self.fifo("other")
        reader = os.open(other, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        runner = self.runner("--drain", "100ms", shared / "io")
        wait_for((shared / "io").exists, "the FIFO")
        (shared / "new").symlink_to(other)
        (shared / "new").rename(shared / "io")
        runner.log.wait_for_line("cannot be written to", "link")
        self.assertEqual(os.read(reader, 100), b"")

    def test_a_fifo_that_the_daemon_has_created_is_no_strangers(self):
        path = self.directory("tracing") / "io"
        config = self.config(inputs=[{"path": path, "create": True}], user=pwd.getpwnam("nobody").pw_name)
        daemon = self.start("-c", config)
        self.runner(path)
        daemon.out.wait_for_totals({"io.x": 1})


class Locks(Test):
    def test_no_readers_lock_keeps_the_daemon_out(self):
        for mode in (0o644, 0o640):
            with self.subTest(mode):
                fifo = self.fifo(f"{mode}/io")
                os.chown(fifo, 0, DAEMON)
                fifo.chmod(mode)
                reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
                self.addCleanup(os.close, reader)
                fcntl.flock(reader, fcntl.LOCK_EX)
                fcntl.lockf(reader, fcntl.LOCK_SH)
                daemon = self.daemon(fifo)
                self.write(fifo, block({"x": 1}))
                daemon.out.wait_for_totals({"io.x": 1})

    def test_nor_does_a_strangers_lock_file_keep_the_runner_out(self):
        shared = self.directory("shared", mode=0o1777)
        with open(self.file("shared/.io.lock", "")) as lock:
            os.fchown(lock.fileno(), STRANGER, STRANGER)
            fcntl.flock(lock, fcntl.LOCK_EX)
            daemon = self.start(shared)
            self.runner(shared / "io")
            daemon.out.wait_for_totals({"io.x": 1})

    def test_a_daemon_of_another_account_is_still_kept_out(self):
        self.need_feature("linux")
        top = self.directory("top", 0, DAEMON, 0o750)
        fifo = self.fifo("top/io")
        first = self.daemon(top)
        self.start(top).log.wait_for_line("another fifomux is reading it")
        self.write(fifo, block({"x": 1}))
        first.out.wait_for_totals({"io.x": 1})

    def test_a_strangers_directory_in_tmp_does_not_stop_the_holder(self):
        user = 100_000 + os.getpid()

        def clear():
            for path in pathlib.Path("/tmp").glob(f"fifomux-{user}*"):
                if re.fullmatch(rf"fifomux-{user}(\..*)?", path.name):
                    shutil.rmtree(path)

        self.addCleanup(clear)
        squatted = pathlib.Path(f"/tmp/fifomux-{user}")
        squatted.mkdir()
        os.chown(squatted, STRANGER, STRANGER)
        del self.env["RUNTIME_DIRECTORY"]
        fifo = self.fifo("io")
        first = self.daemon("--hold", "20s", "--chunks", 2, fifo, user=user)
        tracer = self.writer(fifo)
        tracer.write(block({"x": 1}))
        self.assertEqual(first.stop(), 0)
        squatted.rmdir()
        second = self.daemon("--chunks", 2, fifo, user=user)
        tracer.write(block({"x": 2}))
        second.out.wait_for_totals({"io.x": 3})
        self.assertEqual((first.out.lines, len(second.out.lines)), ([], 1))


FLOOD = """
import sys
with open(sys.argv[1], "w") as fifo:
    for tick in range(60):
        print(f"2026-01-01T00:00:{tick:02}Z", *(f"k{key} 1" for key in range(2000)), sep="\\n", end="\\n\\n", file=fifo)
"""


class Outage(harness.Test):
    def check_flood(self, reason, restarts, **settings):
        receiver, control = self.receiver(listening=False), self.dir / "control"
        host, zone, url = self.fifo("top/io"), self.fifo("top/web1/io"), f"wavefront://{receiver.address}"
        config = self.config(sinks=[url], source="db7", clock="input", control=control, drain="100ms", **settings)
        for run in range(restarts + 1):
            daemon = self.start("-c", config, host.parent)
            self.write(host, block({f"run{run}": 1}))
            wait_for(lambda: self.status(control)["sinks"][0]["produced"] > 0, "the host's point")
            self.assertEqual(self.spawn(sys.executable, "-c", FLOOD, zone).wait(harness.DEADLINE), 0)
            wait_for(lambda: self.status(control)["sinks"][0]["dropped_by_reason"].get(reason, 0) > 50_000, "drops")
            if run < restarts:
                daemon.stop()
                segments = spool_files.segments(spool_files.directory_of(settings["spool"], url))
                self.assertLessEqual(sum(each.stat().st_size for each in segments), 2**20)
        receiver.listen()
        wait_for(lambda: len(receiver.matching("source=db7")) == restarts + 1, "the host's points")
        self.assertTrue(receiver.wait_for_line("source=web1"))

    def test_a_zone_does_not_push_the_host_out_of_the_queue(self):
        self.check_flood("queue_full", 0, limits={"queue": "1MiB"})

    def test_nor_out_of_the_spool_even_after_a_restart(self):
        self.check_flood("spool_full", 1, limits={"spool": "1MiB"}, spool=self.dir / "spool")


if __name__ == "__main__":
    harness.main()
