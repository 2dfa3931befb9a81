"""The package and its units, under a real systemd."""

import json
import os
import time

import machine
from machine import CONFIG, sh
from support.harness import wait_for

CHECK = "fifomux --check --config /etc/fifomux.yaml"
TICKER = "#!/bin/sh\nwhile sleep 0.5; do printf 'ticks 1\\n\\n'; done\n"


def show(unit, name):
    return sh(f"systemctl show --value -p {name} {unit}").stdout.strip()


def processes():
    return sh("pgrep --list-full '^fifomux|^ticker'", check=False).stdout


class Readiness(machine.Test):
    def test_a_restart_returns_when_the_daemon_answers(self):
        sh("systemctl start fifomux && fifomuxctl status && systemctl restart fifomux && fifomuxctl status")

    def test_and_fails_for_a_bad_configuration(self):
        self.start_daemon()
        CONFIG.write_text("intervall: 1s\n")
        self.assertNotEqual(sh("systemctl restart fifomux", check=False).returncode, 0)
        self.assertEqual((show("fifomux", "ActiveState"), show("fifomux", "ExecMainStatus")), ("failed", "2"))


class Check(machine.Test):
    def assert_refused(self, cause, **settings):
        """By the check, and then in the same words by the service."""
        CONFIG.write_text(json.dumps({"inputs": ["/run/fifomux"], **settings}))
        checked = sh(CHECK, check=False)
        self.assertEqual(checked.returncode, 2, checked.stderr)
        self.assertIn(cause, checked.stderr)
        self.assertNotEqual(sh("systemctl restart fifomux", check=False).returncode, 0)
        journal = f"journalctl _SYSTEMD_INVOCATION_ID={show('fifomux', 'InvocationID')} -o cat"
        wait_for(lambda: cause in sh(journal).stdout, lambda: f"{cause} in {sh(journal).stdout}")

    def drop_in(self, *lines):
        self.file("/etc/systemd/system/fifomux.service.d/own.conf", "\n".join(("[Service]", *lines, "")))
        sh("systemctl daemon-reload")

    def assert_accepted(self):
        self.assertNotRegex(sh(CHECK).stderr, "warning|error")
        sh("systemctl restart fifomux")

    def test_a_token_that_only_root_can_read(self):
        token = self.file("/etc/fifomux.token", "secret\n")
        self.addCleanup(token.unlink)
        token.chmod(0o600)
        self.assert_refused("for the user fifomux", sinks=[f"wavefront+http://127.0.0.1:1?token_file={token}"])
        sh(f"chown fifomux {token}")
        self.assert_accepted()

    def test_a_directory_that_the_sandbox_hides(self):
        sh("mkdir -p -m 755 /home/fifos /tmp/fifos")
        self.assert_refused("sandbox has a /tmp of its own", inputs=["/tmp/fifos"])
        self.assert_refused("sandbox hides /home", inputs=["/home/fifos"])

    def test_a_fifo_that_it_cannot_create(self):
        sh("install -d -o fifomux /srv/fifomux")
        self.assert_refused("ReadWritePaths=", inputs=[{"path": "/srv/fifomux/io", "create": True}])
        self.drop_in("ReadWritePaths=/srv/fifomux")
        self.assert_accepted()
        self.assertTrue(os.path.exists("/srv/fifomux/io"))

    def test_a_drop_in_is_read_as_systemd_reads_it(self):
        token = self.file("/etc/fifomux.token", "secret\n")
        self.addCleanup(token.unlink)
        token.chmod(0o600)
        sink = "wavefront+http://127.0.0.1:1?token_file=/run/credentials/fifomux.service/token&timeout=1s"
        command = f"-/usr/bin/fifomux --config {CONFIG} --ignore ^(a|b)x|y --sink {sink}"
        self.drop_in("ExecStart=", f"ExecStart={command}", "PrivateTemp=no", f"LoadCredential=token:{token}")
        self.assertIn("^(a|b)x|y", sh(f"{CHECK} -q").stdout)
        self.assertEqual(processes(), "")
        self.assert_accepted()

    def test_a_wrapper_is_not_run(self):
        for command in ("/bin/sh -c 'exec fifomux /run/fifomux'", "@/usr/bin/fifomux name /run/fifomux"):
            self.drop_in("ExecStart=", f"ExecStart={command}")
            self.assertIn("does not run fifomux itself", sh(CHECK, check=False).stderr)
            self.assertEqual(processes(), "")

    def test_it_passes_before_the_first_start_and_beside_the_running_daemon(self):
        self.assert_accepted()
        self.start_tracer("ticker", TICKER)
        wait_for(lambda: self.served("ticker").get("rows"), "a row")
        daemon = show("fifomux", "MainPID")
        for command in (CHECK, f"{CHECK} --user root"):
            self.assertNotIn("warning", sh(command).stderr)
        self.assertEqual((show("fifomux", "MainPID"), self.served("ticker")["healthy"]), (daemon, True))


class Tracers(machine.Test):
    def test_a_failing_one_does_not_start_a_stopped_daemon(self):
        self.start_daemon()
        self.start_tracer("bad", "#!/bin/sh\nexit 3\n")
        sh("systemctl stop fifomux")
        wait_for(lambda: int(show("fifomux-tracer@bad", "NRestarts")) >= 2, "its restarts")
        self.assertEqual(show("fifomux", "ActiveState"), "inactive")

    def test_a_failing_one_is_never_up_after_a_restart_of_the_daemon(self):
        self.start_daemon()
        self.start_tracer("bad", "#!/bin/sh\nsleep 3\nexit 3\n")
        wait_for(lambda: self.served("bad").get("last_end"), "its failure")
        sh("systemctl restart fifomux")
        end = time.monotonic() + 10
        while time.monotonic() < end:
            state = self.served("bad")
            self.assertEqual((state["up"], state["healthy"]), (False, False))

    def test_nor_is_a_followed_one_that_has_ended(self):
        sh("install -d -m 2750 -g fifomux /srv/fifomux")
        self.start_daemon({"path": "/srv/fifomux", "follow": True})
        self.once("--append", "/srv/fifomux/job", "echo", "a 1")
        wait_for(lambda: self.served("job").get("writer") == "ended", "its end")
        sh("systemctl restart fifomux")
        self.assertEqual((self.served("job")["writer"], self.served("job")["up"]), ("ended", False))


class Package(machine.Test):
    def test_an_upgrade_stops_nothing_and_a_removal_everything(self):
        proxy = self.start_daemon()
        self.start_tracer("ticker", TICKER)
        sh("systemctl enable fifomux fifomux-tracer@ticker")
        proxy.wait_for_line("ticker.ticks")
        before = show("fifomux", "MainPID"), show("fifomux-tracer@ticker", "MainPID")
        sh("dpkg --install /share/fifomux.deb")
        self.assertEqual((show("fifomux", "MainPID"), show("fifomux-tracer@ticker", "MainPID")), before)

        sh("dpkg --remove fifomux")
        wait_for(lambda: not processes(), processes, deadline=10)
        sh("dpkg --purge fifomux")
        self.assertEqual(sh("find /etc/systemd -name 'fifomux*'").stdout, "")
