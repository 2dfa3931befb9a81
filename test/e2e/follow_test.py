"""--follow, on real files, and on a real FUSE mount."""

import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

from support import harness
from support.harness import wait_for


class Follow(harness.Test):
    def setUp(self):
        super().setUp()
        self.root = self.dir / "shared"
        (self.root / "vm1").mkdir(parents=True)

    def append(self, name, text):
        with open(self.root / name, "a") as file:
            file.write(text)

    def follow(self, *options):
        return self.start("--follow", "--control", self.dir / "control", *options, self.root)

    def mount(self, backing, mount):
        """Returns the FUSE server."""
        self.need_root()
        self.need_program("bindfs", "umount")
        self.need(os.path.exists("/dev/fuse"), "FUSE")
        server = self.spawn("bindfs", "-f", "-o", "attr_timeout=0,entry_timeout=0", backing, mount)
        self.addCleanup(subprocess.run, ["umount", "-l", mount])
        wait_for(lambda: os.path.ismount(mount) or server.poll() is not None, "the mount")
        self.need(server.poll() is None, "the right to mount")
        return server

    def test_fifomux_run_makes_no_fifo_on_a_share(self):
        self.mount(self.fifo("backing/old").parent, self.root / "vm1")
        new, old = (
            self.run_program("--once", self.root / name, "true", program="fifomux-run", status=status).stderr
            for name, status in (("vm1/new", 2), ("vm1/old", 0))
        )
        self.assertRegex(new + old, "error: .*add --append.*\n.*warning: .*add --append")
        # FUSE keeps a removed file under a hidden name until it has heard of its closing.
        wait_for(lambda: os.listdir(self.dir / "backing") == ["old"], lambda: os.listdir(self.dir / "backing"))

    def test_numbered_rows_arrive_once_through_rotations_and_restarts(self):
        live, receiver = self.root / "vm1/io", self.receiver()
        options = ("--spool", self.dir / "spool", "-s", f"graphite://{receiver.address}")
        self.append("vm1/io", "before 1\n")
        daemon = self.follow(*options)

        def make_way():
            ages = [int(path.suffix[1:]) for path in live.parent.glob("io.[0-9]*") if path.suffix != ".gz"]
            for age in sorted(ages, reverse=True):
                os.rename(f"{live}.{age}", f"{live}.{age + 1}")

        for step, first in enumerate(range(0, 10_000, 250)):
            self.append("vm1/io", "".join(f"r{number} 1\n" for number in range(first, first + 250)))
            if daemon and step % 3 == 0:
                receiver.wait_for_line(f"vm1.io.r{first + 249} ")
                if step % 9 == 0:
                    live.unlink()
                    (live.parent / "io.9.gz").write_bytes(gzip.compress(b"packed 1\n"))
                    continue
            if step % 4 == 1:
                make_way()
                live.rename(f"{live}.1")
            elif step % 4 == 2:
                make_way()
                shutil.copy(live, f"{live}.1")
                os.truncate(live, 0)
            if step % 10 == 3:
                self.assertEqual(daemon.stop(), 0)
                daemon = None
            elif step % 10 == 7:
                daemon = self.follow(*options)
        receiver.wait_for_line("vm1.io.r9999 ")
        self.assertEqual(daemon.stop(), 0)
        stored = sorted(line.rsplit(" ", 1)[0] for line in receiver.lines)
        self.assertEqual(stored, sorted(f"vm1.io.r{n} 1" for n in range(10_000)))

    def test_fifomux_run_appends_and_rotates(self):
        daemon = self.follow()
        script = "import time\nfor n in range(3000):\n print(f'r{n} 1')\n n % 100 or time.sleep(0.03)"
        arguments = ("--once", "--rotate", "4KiB", "--keep", 20, self.root / "vm1/io", sys.executable, "-c", script)
        self.run_program(*arguments, program="fifomux-run")
        daemon.out.wait_for_totals({f"io.r{n}": 1 for n in range(3000)})
        daemon.log.wait_for_line("exited with status 0")
        self.assertTrue((self.root / "vm1/io.5").exists())
        self.assertLessEqual(max(path.stat().st_size for path in self.root.glob("vm1/*")), 8192)

    def test_a_tracer_that_has_ended_is_not_up_for_a_daemon_that_starts_later(self):
        for name, command, status in (("bad", "false", 1), ("good", "true", 0)):
            self.run_program("--once", "--append", self.root / name, command, program="fifomux-run", status=status)
        self.follow()

        def states():
            return [(each["up"], each["healthy"]) for each in self.status(self.dir / "control")["inputs"]]

        wait_for(lambda: states() == [(False, False), (False, True)], states)

    def test_an_earlier_tracers_rows_excuse_no_later_one(self):
        daemon = self.follow()
        self.append("io", "x 1\n")
        daemon.out.wait_for_line("io.x 1")
        self.append("io", "ERROR: failed to attach probe kprobe:x\n")
        wait_for(lambda: not self.status(self.dir / "control")["healthy"], "its complaint")

    def test_a_restart_goes_on_amid_a_line_and_a_crash_repeats_nothing(self):
        options = ("--spool", self.dir / "spool")
        first = self.follow(*options)
        self.append("io", "COMM  COUNT  BYTES\nsh    1      20\nvi    3      4")
        wait_for(lambda: [each for each in self.status(self.dir / "control")["inputs"] if each["bytes"]], "the read")
        self.assertEqual(first.stop(), 0)
        self.append("io", "0\n")
        self.append("vm1/new", "made_meanwhile 1\n")
        second = self.follow(*options)
        second.out.wait_for_totals({"io.count": 3, "io.bytes": 40, "new.made_meanwhile": 1})
        second.stop(signal.SIGKILL)
        self.append("vm1/new", "later 2\n")
        self.follow(*options).out.wait_for_totals({"new.later": 2})

    def test_a_crash_repeats_nothing_even_if_no_position_could_be_saved(self):
        options = ("--spool", self.dir / "spool")
        first = self.follow(*options)
        resource.prlimit(first.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        self.append("io", "early 1\n\n")
        first.out.wait_for_totals({"io.early": 1})
        first.stop(signal.SIGKILL)
        second = self.follow(*options)
        wait_for(lambda: self.append("io", "late 1\n\n") or second.out.matching("late"), "a later row")
        self.assertEqual(second.out.matching("early"), [])
        second.log.wait_for_line("its position could not be saved")

    def test_a_copy_that_keeps_its_extension_is_no_new_metric(self):
        daemon = self.follow()
        self.append("cpu.0.idle", "x 7\n\n")
        for turn in (1, 2, 3):
            self.append("io.log", f"k{turn} {turn}\n\n")
            daemon.out.wait_for_line(f"io.log.k{turn}")
            self.append("io.log", f"last{turn} {turn}\n\n")
            for age in range(turn - 1, 0, -1):
                os.rename(self.root / f"io.{age}.log", self.root / f"io.{age + 1}.log")
            shutil.copy(self.root / "io.log", self.root / "io.1.log")
            os.truncate(self.root / "io.log", 0)
        self.append("marker", "x 1\n\n")
        rows = {f"io.log.{key}{turn}": turn for key in ("k", "last") for turn in (1, 2, 3)}
        daemon.out.wait_for_totals({**rows, "cpu.0.idle.x": 7, "marker.x": 1})
        self.assertEqual(daemon.log.matching("warning"), [])

    def test_a_named_file_is_waited_for_and_a_rule_chooses_zones(self):
        self.append("vm1/io", "old 1\n")
        self.file("shared/web/io", "")
        named = {"path": self.dir / "late.1", "follow": True}
        daemon = self.start("-c", self.config(inputs=[named, self.root]))
        daemon.log.wait_for_line("vm1/io", "mkfifo", "--follow")
        self.append("vm1/io", "still_old 1\n")
        self.config(inputs=[named, self.root], rules=[{"zone": "vm*", "follow": True}])
        daemon.reload()
        self.file("late.1", "a 1\n")
        daemon.out.wait_for_line("late.1.a 1")
        self.append("web/io", "not_followed 1\n")
        self.append("vm1/io", "new 2\n")
        daemon.out.wait_for_totals({"late.1.a": 1, "io.new": 2})

    def test_a_share_that_goes_and_comes_back_is_not_read_again(self):
        daemon = self.follow()
        self.append("vm1/io", "a 1\n")
        daemon.out.wait_for_line("io.a 1")
        (self.root / "vm1").rename(self.dir / "away")
        wait_for(lambda: time.sleep(0.5) or not self.status(self.dir / "control")["inputs"], "its close", 90)
        (self.dir / "away").rename(self.root / "vm1")
        self.append("vm1/io", "b 2\n")
        self.append("vm1/io.80", "")
        daemon.out.wait_for_totals({"io.a": 1, "io.b": 2})
        daemon.log.wait_for_line("io.80", "rename it")

    def test_without_the_flag_a_file_is_warned_of_with_both_remedies(self):
        self.append("vm1/io", "")
        self.assertRegex(self.run_program("--check", self.root).stderr, "vm1/io: .*mkfifo.*--follow")
        checked = self.run_program("--check", "--follow", self.root)
        self.assertEqual((checked.stderr, checked.stdout.count("vm1/io:  # followed file")), ("", 1))

    def test_a_zones_files_are_not_trusted(self):
        secret = self.file("secret", "")
        daemon = self.follow("-c", self.config(limits={"zone_fifos": 4, "zone_rate": "200KiB"}))
        os.symlink(secret, self.root / "vm1/soft")
        os.link(secret, self.root / "vm1/hard")
        secret.write_text("password 1234\n")
        with open(self.root / "vm1/sparse", "wb") as file:
            file.seek(1 << 40)
            file.write(b"end 1\n")
        # More than its rate allows at once, which can wait.
        self.append("vm1/large", "k 1\n\n" * 80_000)
        daemon.log.wait_for_line("vm1/soft", "not followed")
        daemon.log.wait_for_line("vm1/hard", "second link")
        daemon.out.wait_for_totals({"sparse.end": 1, "large.k": 80_000})
        for number in range(9):
            self.append(f"vm1/more{number}", "")
        daemon.log.wait_for_line("limits.zone_fifos")
        self.assertEqual(len(self.status(self.dir / "control")["inputs"]), 4)
        self.assertTrue(self.status(self.dir / "control")["healthy"])

    def test_a_mount_that_hangs_delays_no_fifo_and_no_other_file(self):
        backing, mount = self.file("backing/io", ""), self.root / "vm1"
        server = self.mount(backing.parent, mount)
        config = self.config(inputs=[self.root, {"path": mount / "named", "name": "named"}], follow=True)
        first = self.start("-c", config)
        # Before the daemons are ended, which cannot exit while it hangs.
        self.addCleanup(server.send_signal, signal.SIGCONT)
        backing.write_text("before 1\n")
        first.out.wait_for_line("io.before 1")

        # It stays stopped until the end, so whatever arrives has not waited for it.
        server.send_signal(signal.SIGSTOP)
        with open(backing, "a") as file:
            file.write("during 2\n")
        first.log.wait_for_line("vm1", "does not answer")
        self.assertIn("reloaded", first.reload())
        self.write(self.fifo("shared/host"), "a 1\n")
        self.write(self.fifo("shared/web/calls"), "b 1\n")
        self.append("web/file", "c 1\n")
        expected = {"io.before": 1, "host.a": 1, "calls.b": 1, "file.c": 1}
        first.out.wait_for_totals(expected)

        second = self.start("--follow", mount, self.fifo("other"))
        self.addCleanup(server.send_signal, signal.SIGCONT)
        self.write(self.dir / "other", "d 1\n")
        second.out.wait_for_line("other.d 1")
        server.send_signal(signal.SIGCONT)
        first.out.wait_for_totals({**expected, "io.during": 2})


if __name__ == "__main__":
    harness.main()
