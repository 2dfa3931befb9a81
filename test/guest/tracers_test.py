"""The README's example, the .bt examples and libbpf's tools, attached to the guest's kernel."""

import contextlib
import os
import pathlib
import re
import signal
import time

import machine
from machine import sh
from support import guide, harness
from support.harness import wait_for

# What the workload does for each example, and the least and the most that this may give. A range is for
# what is sampled, or what the rest of the guest adds to.
EXAMPLES = {
    "disk-latency": (("disk", 500), {"disk-latency.read.count": (500, 600)}),
    "new-processes": (("exec", 25), {"new-processes.workload": (25, 25)}),
    "offcpu": (("sleep", 500), {"offcpu.workload": (0.45, 5)}),
    "oncpu": (("spin", 1000), {"oncpu.workload": (67, 127)}),
    "signals": (("signal", 50), {"signals.10.workload": (50, 50)}),
    "tcp-peers": (("tcp", 200), {f"tcp-peers.{way} 127.0.0.1": (20000, 20000) for way in ("sent", "received")}),
    "write-sizes": (("write", 1000), {"write-sizes.bytes.bucket.le_127": (1000, 1050)}),
    # The rate over a tick of 5 s. The host may finish several requests with one interrupt.
    "interrupts": (("disk", 500), {"interrupts": (50, 200)}),
}


class Readme(machine.Test):
    def test_the_first_example_gives_the_workloads_count(self):
        command, shown = re.search(r"```sh\n(.*?) +# (.*)", (harness.ROOT / "README.md").read_text()).groups()
        shell, workload = guide.Shell(self, pathlib.Path("/")), self.workload("disk", 500)
        process = shell.start(command)
        wait_for(lambda: sh("dd if=/dev/vdb count=1 iflag=direct") and process.lines.matching("disk.dd."), command)
        self.release(workload)

        def counts():
            return [int(line.split()[1]) for line in process.lines.matching("disk.workload.count")]

        wait_for(lambda: sum(counts()) >= 500, process.lines.text)
        shell.end(process, signal.SIGINT)
        self.assertEqual((sum(counts()), process.lines.matching("warning")), (500, []))
        self.assertRegex(process.lines.text(), guide.pattern_for(shown.replace("postgres", "workload")))


class Examples(machine.Test):
    def test_every_example_counts_the_workload(self):
        scripts = {path.stem: path for path in pathlib.Path("/usr/share/doc/fifomux/examples").glob("*/*.bt")}
        self.assertCountEqual(scripts, EXAMPLES)
        for name, (actions, expected) in EXAMPLES.items():
            with self.afresh(name):
                script = self.file(f"{name}.bt", scripts[name].read_text().replace("interval:s:10", "interval:s:5"))
                script.chmod(0o755)
                totals = self.run_example(script, self.workload(*actions))
                totals["interrupts"] = sum(value for series, value in totals.items() if series.endswith(".rate"))
                for series, (least, most) in expected.items():
                    self.assertTrue(least <= totals.get(series, 0) <= most, f"{series} of {totals}")


class StockTools(machine.Test):
    def begins(self, *options):
        """Runs a tool through some work. Returns what fifomux-run wrote and logged, or nothing if it fails."""
        runner = self.runner("--once", *options)
        pid = int(runner.out.wait_for_line("start pid=").partition("=")[2])

        def is_attached():
            return any("perf_event" in os.readlink(each) for each in pathlib.Path(f"/proc/{pid}/fd").iterdir())

        def is_ready():
            with contextlib.suppress(FileNotFoundError):
                return runner.out.matching(" end status") or is_attached()

        wait_for(is_ready, runner.log.text)
        time.sleep(2)
        sh("workload write 20 disk 5 tcp 3 exec 2 signal 2 sleep 1200")
        status = runner.stop(signal.SIGINT)
        return (runner.out.text() + "\n", runner.log.matching("fifomux-run:")) if status == 0 else None

    def test_they_run_as_well_as_alone_and_give_no_scratch_series(self):
        tools = sorted(pathlib.Path("/usr/sbin").glob("*.bt"))
        self.assertGreater(len(tools), 30)
        for tool in tools:
            with self.afresh(tool.name):
                run = self.begins("--every", "1s", "-", tool)
                if run is None:
                    self.assertIsNone(self.begins("--as-is", "-", tool))
                    print(f"{tool.name} does not run here")
                    continue
                self.assertEqual([line for line in run[1] if "as it is" in line or "warning" in line], [])
                text = tool.read_text()
                assigned = set(re.findall(r"@(\w+)(?:\[.*\])? = (?!(?:count|sum|l?hist|stats|avg|min|max)\()", text))
                sent = {point.name for point in self.run_program("-n", "t", "-", text=run[0]).points()}
                print(tool.name, sorted(sent)[:3], run[1])
                self.assertEqual({name.split(".")[1] for name in sent if "." in name} & assigned, set())


class CannotAttach(machine.Test):
    def test_a_service_that_attaches_nothing_is_unhealthy_in_its_own_words(self):
        proxy = self.start_daemon()
        self.start_tracer("disk", pathlib.Path("/usr/sbin/biolatency.bt").read_text(), "--every 1s")
        wait_for(lambda: self.served("disk").get("blocks", 0) > 1, "empty ticks")
        for _ in range(2):
            shown = sh("fifomuxctl status", check=False)
            self.assertRegex(shown.stdout, r"(?s)disk .* failed .*its tracer says: WARNING: could not attach probe")
            self.assertEqual((shown.returncode, self.served("disk")["up"]), (1, False))
            sh("systemctl restart fifomux")
            wait_for(lambda: self.served("disk").get("blocks"), "another empty tick")
        self.assertEqual(proxy.lines, [])

    def test_one_probe_of_two_is_enough(self):
        proxy = self.start_daemon()
        script = '#!/usr/bin/bpftrace\nkprobe:absent, kprobe:__x64_sys_kill /comm == "workload"/ { @ = count(); }'
        self.start_tracer("kills", script, "--every 1s")
        wait_for(lambda: self.served("kills").get("blocks"), "a tick")
        self.assertIn("absent", self.served("kills")["complaint"])
        sh("workload signal 7")
        proxy.wait_for_totals({"kills": 7})
        self.assertEqual((self.served("kills")["healthy"], self.served("kills")["complaint"]), (True, None))

    def test_nor_is_a_redirected_one_advised_to_use_columns(self):
        for name in ("biolatency.bt", "biosnoop", "biotop"):
            with self.afresh(name):
                daemon = self.watch()
                _, stop = self.redirect(name.removesuffix(".bt"), f"/usr/sbin/{name}")
                daemon.log.wait_for_line("the tracer says", "may trace nothing")
                wait_for(lambda: name == "biolatency.bt" or self.input()["writer"] == "none", "its end")
                stop()
                self.assertFalse(self.input()["healthy"])
                self.assertEqual(daemon.stop(), 0)
                self.assertEqual(daemon.out.lines + daemon.log.matching("--columns"), [])


class Libbpf(machine.Test):
    def test_a_tool_that_cannot_load_gives_no_point(self):
        proxy = self.start_daemon()
        # The second exits with 0.
        for name in ("biosnoop", "biotop"):
            self.start_tracer(name, f"#!/bin/sh\nexec {name}\n")
            wait_for(lambda: self.served(name).get("last_end"), "its end")
            wait_for(lambda: "libbpf: " in (self.served(name)["complaint"] or ""), "its words")
            self.assertFalse(self.served(name)["healthy"])
        self.assertEqual(proxy.lines, [])

    def test_filetop_runs_with_no_terminal(self):
        proxy, workload = self.start_daemon(), self.workload("write", 300)
        self.start_tracer("files", "#!/bin/sh\nexec filetop --all --rows 500 5\n")
        wait_for(lambda: self.served("files").get("blocks"), "a tick")
        time.sleep(1)  # it empties its map after it prints
        self.release(workload)
        wait_for(lambda: proxy.matching("files.writes 300 ", "comm=workload"), lambda: proxy.matching("workload"))
        self.assertEqual((self.served("files")["skipped"], self.served("files")["last_end"]), (0, None))

    def test_their_names_have_no_units_pids_or_arguments(self):
        work = "workload write 300 disk 20 exec 5 sleep 300; mount -t tmpfs none /media; umount /media; sync"
        for command, wanted in {
            "klockstat -d 5": r"t\.total_wait_us .* caller=",
            "ext4slower -m 0": r"t\.lat_ms\.count .* comm=",
            "exitsnoop": r"t\.events .* pcomm=workload",
            "mountsnoop": r"t\.events 1 .* comm=umount$",
            "runqlat -P 5 1": r"t\.workload\.count ",
            "offcputime 5": r"t\.workload\.__schedule ",
            "wakeuptime 5": r"t\.workload\.",
            "funclatency -i 1 -d 5 vfs_write": r"t\.count ",
        }.items():
            with self.afresh(command.split()[0]):
                runner = self.runner("--once", "-", *command.split())
                runner.out.wait_for_line("start pid=")
                for _ in range(6):
                    time.sleep(1)
                    sh(work)
                runner.stop(signal.SIGINT)
                read = self.run_program("-n", "t", "-", text=runner.out.text() + "\n")
                self.assertRegex(read.stdout, re.compile(wanted, re.MULTILINE), runner.log.text())
                self.assertNotRegex(read.stdout, r"bpf_prog|=(ms|us|s)\b|\.\d+_|tmpfs\"")
                self.assertNotRegex(read.stderr, "skipped|running totals")

    def test_lost_events_are_drops(self):
        runner = self.runner("-", "sigsnoop", "--signal", int(signal.SIGUSR1))
        runner.out.wait_for_line("TIME")
        tool = int(runner.out.wait_for_line("start pid=").partition("=")[2])
        # While it is stopped its buffer overflows, which it learns with the next event on that CPU.
        os.kill(tool, signal.SIGSTOP)
        sh("taskset 1 workload signal 20000")
        os.kill(tool, signal.SIGCONT)
        runner.out.wait_for_line("workload")
        sent = 20000
        while not runner.log.matching("lost"):
            sh("taskset 1 workload signal 1 sleep 200")
            sent += 1
            self.assertLess(sent, 20200, runner.log.text())
        lost = sum(int(line.split()[1]) for line in runner.log.matching("lost"))
        wait_for(lambda: len(runner.out.matching("workload")) + lost == sent, "the rest")
        self.assertEqual(runner.stop(), 0)

        daemon = self.watch()
        self.write(self.fifo("fifos/t"), runner.out.text() + "\n")
        wait_for(lambda: self.input().get("last_end"), daemon.log.text)
        self.assertEqual([self.input()[count] for count in ("tracer_drops", "rows", "skipped")], [lost, sent - lost, 0])
