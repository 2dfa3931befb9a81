"""The guest, which the tests may do anything to."""

import json
import pathlib
import shutil
import subprocess

from support import harness, live

CONFIG = pathlib.Path("/etc/fifomux.yaml")
SCRIPTS = pathlib.Path("/etc/fifomux.d")


def sh(command, check=True):
    result = subprocess.run(["sh", "-c", command], capture_output=True, text=True, timeout=harness.DEADLINE * 2)
    assert result.returncode == 0 or not check, f"{command}:\n{result.stdout}{result.stderr}"
    return result


def stop_services():
    sh("systemctl stop 'fifomux-tracer@*' fifomux; systemctl kill --signal KILL fifomux", check=False)


def reset():
    """Leaves the package as it is after its first installation."""
    assert pathlib.Path("/share/job").exists(), "these tests run only in the guest of test/guest/run"
    stop_services()
    sh(
        "rm -rf /etc/fifomux.d /run/fifomux/* /run/fifomux-state /var/lib/fifomux /var/tracing /srv/fifomux"
        " /etc/systemd/system/*.wants/fifomux* /etc/systemd/system/fifomux.service.d; systemctl reset-failed"
    )
    if not shutil.which("fifomux"):
        sh("dpkg --install /share/fifomux.deb")
    if "NeedDaemonReload=yes" in sh("systemctl show -p NeedDaemonReload fifomux").stdout:
        sh("systemctl daemon-reload")
    shutil.copy("/usr/share/doc/fifomux/fifomux.yaml", CONFIG)


class Test(live.Test):
    def setUp(self):
        reset()
        super().setUp()
        self.addCleanup(stop_services)

    def start_daemon(self, *inputs):
        """Returns what it sends to."""
        proxy = self.receiver()
        sink = f"wavefront://{proxy.address}?resend=false"
        CONFIG.write_text(json.dumps({"inputs": ["/run/fifomux", *inputs], "sinks": [sink]}))
        sh("systemctl start fifomux")
        return proxy

    def start_tracer(self, name, script, options=""):
        SCRIPTS.mkdir(exist_ok=True)
        self.file(SCRIPTS / name, script).chmod(0o755)
        self.file(SCRIPTS / f"{name}.conf", f"OPTIONS={options}\n")
        sh(f"systemctl start fifomux-tracer@{name}")

    def served(self, name):
        """The service's status of one input."""
        inputs = self.status("/run/fifomux-state/control")["inputs"]
        return next((each for each in inputs if each["name"] == name), {})
