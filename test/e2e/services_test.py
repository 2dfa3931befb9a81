"""The files in config/, as far as they can be checked without their service managers."""

import os
import pwd
import re
import shlex
import signal
import socket
import subprocess
import xml.etree.ElementTree

from support import harness

CONFIG = harness.ROOT / "config"
CONTROL = "/var/run/fifomux-state/control"

# Prints what the real one would run.
RC_SUBR = """
load_rc_config() { :; }
run_rc_command() { echo "$command $command_args"; }
"""


def arguments_of(program, command):
    return command.partition(f"{harness.BUILD}/{program} ")[2].partition("||")[0].split()


class Services(harness.Test):
    def configured(self, name):
        """The file as CMake would install it."""
        text = (CONFIG / f"{name}.in").read_text()
        text = text.replace("@CMAKE_INSTALL_FULL_BINDIR@", str(harness.BUILD))
        text = text.replace("@CMAKE_INSTALL_FULL_SYSCONFDIR@", str(self.dir / "etc"))
        self.assertNotRegex(text, r"@[\w./+-]+@", "CMake would take this for a variable")
        return self.file(name, text)

    def output_of(self, *command):
        result = subprocess.run(command, capture_output=True, text=True, timeout=harness.DEADLINE, cwd=self.dir)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def unit(self, name):
        text = self.configured(name).read_text().replace("\\\n", " ")
        return dict(re.findall(r"^(\w+)=(.*)$", text, re.M))

    def manifest(self):
        return xml.etree.ElementTree.parse(self.configured("fifomux.xml"))

    def command_lines(self):
        """The daemon's arguments under each service manager."""
        script = self.configured("fifomux.rc").read_text().replace("/etc/rc.subr", str(self.file("rc.subr", RC_SUBR)))
        commands = {
            "systemd": self.unit("fifomux.service")["ExecStart"],
            "smf": shlex.split(self.manifest().find(".//exec_method[@name='start']").get("exec"))[-1],
            "rc": self.output_of("sh", "-c", script, "fifomux", "start"),
        }
        return {name: arguments_of("fifomux", text) for name, text in commands.items()}

    def moved_here(self, arguments):
        """The same arguments and sample configuration, with their places and account made ours."""

        def move(text):
            return re.sub(r"(?<!\S)(/var)?/(run|lib|spool)/", rf"{self.dir}/\2/", text)

        for directory in ("run/fifomux", "run/fifomux-state", "lib/fifomux", "spool"):
            (self.dir / directory).mkdir(parents=True, exist_ok=True)
        self.file("etc/fifomux.yaml", move((CONFIG / "fifomux.yaml").read_text()))
        user = "nobody" if os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name
        return [user if each == "fifomux" else each if str(self.dir) in each else move(each) for each in arguments]

    def test_sample_configuration_uses_no_network(self):
        self.assertRegex(self.run_program("--check", "-c", CONFIG / "fifomux.yaml").stdout, r"(?m)^sinks: \[?stdout]?$")

    def test_sample_configuration_is_right_with_its_comments_in_force(self):
        self.need_feature("prometheus")
        self.need_feature("remote-write")
        text = re.sub(r"(?m)^( *)# (?= *- |[a-z_]+:)", r"\1", (CONFIG / "fifomux.yaml").read_text())
        self.assertIn("graphite://", self.run_program("--check", "-c", self.file("all.yaml", text)).stdout)

    def test_command_lines_pass_check(self):
        self.assertIn(CONTROL, self.run_program("--help", program="fifomuxctl").stdout)
        for name, arguments in self.command_lines().items():
            with self.subTest(name):
                flags = dict(zip(arguments[::2], arguments[1::2]))
                self.assertEqual(flags["--hold"], "60s")
                self.assertIn(flags["--control"], (CONTROL, CONTROL.removeprefix("/var")))
                self.assertIn("--spool", flags)
                self.assertEqual(self.run_program("--check", *self.moved_here(arguments)).stderr, "")

    def test_a_writer_lives_through_a_crash_under_each_command_line(self):
        self.env["RUNTIME_DIRECTORY"] = str(self.dir / "run/fifomux-state")
        for name, arguments in self.command_lines().items():
            with self.subTest(name):
                self.output_of("rm", "-rf", self.dir / "run")
                arguments = self.moved_here(arguments)
                fifo = self.fifo("run/fifomux/calls")
                fifo.chmod(0o644)
                first = self.start(*arguments)
                (holder,) = first.children()
                self.addCleanup(end_holder, holder)
                writer = self.writer(fifo)
                writer.write(harness.block({"before": 1}))
                first.out.wait_for_line("calls.before 1")
                first.stop(signal.SIGKILL)
                writer.write(harness.block({"between": 2}))
                second = self.start(*arguments)
                (successor,) = second.children()
                self.addCleanup(end_holder, successor)
                second.out.wait_for_line("calls.between 2")
                self.run_program("--control", self.dir / "run/fifomux-state/control", "reload", program="fifomuxctl")
                self.assertEqual(second.stop(), 0)
                # Or it could make its directory again, amid the next command line's set-up.
                end_holder(successor)
                harness.wait_for(lambda: not harness.is_running(successor), "the holder to end")

    def test_systemd_is_told_when_the_daemon_answers_and_not_if_it_cannot_start(self):
        self.need_linux()
        self.assertEqual(self.unit("fifomux.service")["Type"], "notify")
        for name in (str(self.dir / "notify"), f"@{self.dir}"):
            with self.subTest(name), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.bind(name.replace("@", "\0"))
                self.env["NOTIFY_SOCKET"] = name
                self.run_program("--control", self.dir / "absent/control", self.dir / "runtime", status=1)
                self.assertRaises(BlockingIOError, manager.recv, 100, socket.MSG_DONTWAIT)
                daemon = harness.Daemon(("--control", self.dir / "control", self.dir / "runtime"), env=self.env)
                self.addCleanup(daemon.finish)
                manager.settimeout(harness.DEADLINE)
                self.assertEqual(manager.recv(100), b"READY=1")
                self.assertTrue(self.status(self.dir / "control")["healthy"])
                daemon.stop()

    def smf_start_status(self, manifest):
        """Runs the start method in the scratch directory, with a ctrun that only runs its command."""
        method = xml.etree.ElementTree.parse(self.configured(manifest)).find(".//exec_method[@name='start']")
        text = re.sub(r"%{tracer/\w+}|/usr/bin/ctrun -l child|--user fifomux", "", method.get("exec"))
        text = re.sub(r"(?<!\S)/var/", f"{self.dir}/var/", text.replace("%i", "io"))
        text = text.replace("chgrp fifomux", f"chgrp {os.getegid()}").replace("--hold 60s", "--duration 1ms")
        command = ["sh", "-c", f"exec {text}"]  # as svc.startd does
        return subprocess.run(command, env=self.env, capture_output=True, timeout=harness.DEADLINE).returncode

    def test_smf_does_not_restart_a_bad_configuration(self):
        (self.dir / "var/spool").mkdir(parents=True)
        self.file("etc/fifomux.yaml", f"inputs: [{self.dir}/var/run/fifomux, {self.dir}/var/fifomux]")
        self.assertEqual(self.smf_start_status("fifomux.xml"), 0)
        self.assertEqual(self.smf_start_status("fifomux-tracer.xml"), 96)  # its script is missing
        for fault in ("intervall: 1s", f"inputs: [{self.dir}/missing]"):
            self.file("etc/fifomux.yaml", fault)
            self.assertEqual(self.smf_start_status("fifomux.xml"), 96)

    def test_the_holder_is_left_alone(self):
        unit = self.unit("fifomux.service")
        self.assertEqual((unit["KillMode"], unit["RuntimeDirectoryPreserve"]), ("process", "yes"))
        self.assertFalse({"Wants", "Requires", "BindsTo", "PartOf"} & self.unit("fifomux-tracer@.service").keys())
        manifest = self.manifest()
        self.assertIn("ctrun -l child", manifest.find(".//exec_method[@name='start']").get("exec"))
        self.assertEqual(manifest.find(".//envvar[@name='RUNTIME_DIRECTORY']").get("value"), os.path.dirname(CONTROL))
        self.assertIn(f"export RUNTIME_DIRECTORY={os.path.dirname(CONTROL)}\n", (CONFIG / "fifomux.rc.in").read_text())

    def tracer_command_lines(self, options, arguments):
        """What each service manager would run for the script disk.io."""
        settings = f"fifomux_tracer_disk_io_options='{options}' fifomux_tracer_disk_io_arguments='{arguments}'\n"
        subr = self.file("rc.subr", RC_SUBR + settings + "fifomux_tracer_list=disk.io\n")
        script = self.configured("fifomux_tracer.rc").read_text().replace("/etc/rc.subr", str(subr))
        manifest = xml.etree.ElementTree.parse(self.configured("fifomux-tracer.xml"))
        for text in (
            self.unit("fifomux-tracer@.service")["ExecStart"],
            manifest.find(".//exec_method[@name='start']").get("exec"),
            self.output_of("sh", "-c", script, "fifomux_tracer", "start"),
        ):
            text = re.sub(r"\$OPTIONS|%{tracer/options}", options, text.replace("%i", "disk.io"))
            text = re.sub(r"\$ARGUMENTS|%{tracer/arguments}", arguments, text)
            text = re.sub("(/var)?/run/fifomux/", f"{self.dir}/fifos/", text)
            yield arguments_of("fifomux-run", text)

    def test_a_tracer_gets_its_options_and_its_arguments(self):
        (self.dir / "fifos").mkdir()
        self.file("etc/fifomux.d/disk.io", '#!/bin/sh\necho "$1  $2"\n').chmod(0o755)
        daemon = self.start(self.dir / "fifos")
        for runs, arguments in enumerate(self.tracer_command_lines("--once", "reads 7"), 1):
            self.run_program(*arguments, program="fifomux-run")
            daemon.out.wait_for_totals({"disk.io.reads": 7 * runs})
        self.assertEqual(runs, 3)

    def test_tracer_unit_gives_the_metrics_of_a_plain_redirect(self):
        (self.dir / "fifos").mkdir()
        self.file("etc/fifomux.d/disk.io", "#!/bin/sh\necho '  reads  7'; echo retry in 5 >&2\n").chmod(0o755)
        daemon = self.start(self.dir / "fifos")
        arguments = next(self.tracer_command_lines("", ""))
        for runs in (1, 2):
            self.assertIn("retry in 5", self.run_program(*arguments, program="fifomux-run").stderr)
            daemon.out.wait_for_totals({"disk.io.reads": 7 * runs})

    def test_systemd_accepts_the_units(self):
        self.need_program("systemd-analyze")
        units = [self.configured("fifomux.service"), self.configured("fifomux-tracer@.service")]
        self.assertNotIn("fifomux", self.output_of("systemd-analyze", "verify", "--man=no", *units))

    def test_systemd_finds_the_daemon_hardened(self):
        self.need_program("systemd-analyze")
        # The threshold is in tenths: an exposure of 2.0 out of 10.
        unit = self.configured("fifomux.service")
        self.output_of("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)

    def test_account_and_directory_are_made(self):
        self.need_program("systemd-sysusers", "systemd-tmpfiles")
        self.need_root()
        root = self.dir / "root"
        (root / "etc").mkdir(parents=True)
        self.output_of("systemd-sysusers", f"--root={root}", CONFIG / "fifomux.sysusers")
        self.output_of("systemd-tmpfiles", f"--root={root}", "--create", CONFIG / "fifomux.tmpfiles")
        self.assertEqual((root / "run/fifomux").stat().st_mode & 0o7777, 0o2750)

    def test_manifest_is_well_formed(self):
        self.need_program("xmllint")
        self.output_of("xmllint", "--noout", "--nonet", *map(self.configured, ("fifomux.xml", "fifomux-tracer.xml")))

    def test_shellcheck(self):
        self.need_program("shellcheck")
        scripts = map(self.configured, ("fifomux.rc", "fifomux_tracer.rc"))
        self.output_of("shellcheck", *scripts, CONFIG / "fifomux.bash")
        for method in self.manifest().iter("exec_method"):
            script = shlex.split(method.get("exec").replace("%{restarter/contract}", "1"))[-1]
            self.output_of("shellcheck", "--shell=sh", "--severity=warning", self.file("method", script))


def end_holder(pid):
    if harness.is_running(pid):
        os.kill(pid, signal.SIGKILL)


class Completion(harness.Test):
    def complete(self, *words):
        self.need_program("bash")
        script = """
            source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _fifomux "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
            printf '%s\\n' "${COMPREPLY[@]}"
        """
        command = ["bash", "-c", script, CONFIG / "fifomux.bash", harness.BUILD / words[0], *words[1:]]
        return [line for line in subprocess.check_output(command, text=True, cwd=self.dir).splitlines() if line]

    def test_every_flag(self):
        for program in ("fifomux", "dtrace2wf", "fifomuxctl"):
            options = self.run_program("--help", program=program).stdout.partition("Options:")[2]
            flags = re.findall(r"--[a-z-]+", options.partition("Examples:")[0])
            self.assertEqual(set(self.complete(program, "-")), set(flags))

    def test_arguments(self):
        self.file("my rules.yaml", "")
        self.assertEqual(self.complete("fifomux", "-c", "my"), ["my rules.yaml"])
        self.assertEqual(self.complete("fifomux", "--check", "my"), ["my rules.yaml"])
        self.assertEqual(self.complete("fifomux", "--spool", ""), ["runtime"])
        self.assertEqual(self.complete("fifomux", "--clock", ""), ["now", "input"])
        self.assertEqual(self.complete("fifomux", "--clock", "=", "i"), ["input"])
        self.assertEqual(self.complete("fifomux", "--interval", ""), [])

    def test_commands(self):
        self.assertEqual(self.complete("fifomuxctl", "t"), ["top", "tap"])
        self.assertEqual(self.complete("fifomuxctl", "--control", "socket", "re"), ["reload"])
        self.assertEqual(self.complete("fifomuxctl", "status", "--j"), ["--json"])
        self.assertEqual(self.complete("fifomuxctl", "tap", ""), [])


if __name__ == "__main__":
    harness.main()
