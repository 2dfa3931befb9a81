"""The recipes of fifomux-guide(7), with the package, systemd, probes and mounts that they speak of."""

import os
import pathlib
import re
import shutil

import guide_test
import machine
from machine import sh
from support import guide, harness

ZONES = "ZONES, CONTAINERS AND NFS"


class Recipes(guide_test.Recipes):
    stand_in_probes = {}

    def prepare_machine(self):
        machine.reset()
        self.addCleanup(machine.stop_services)
        if any(word in self.id() for word in ("one_liner", "many_scripts", "graphite", "prometheus")):
            # What the guide shows on the CPU.
            self.spawn("nice", shutil.copy("/usr/bin/workload", self.dir / "sshd"), "spin", 10**6)
        return pathlib.Path("/")

    def build_workload(self):
        return "/usr/bin/workload"

    def systemctl(self, typed):
        self.shell.run(typed, "")

    def stop_services(self):
        machine.stop_services()

    def in_container(self, command):
        for name in ("usr", "etc"):
            (self.dir / "web1" / name).mkdir(parents=True)
        for name in ("bin", "lib", "lib64", "sbin"):
            (self.dir / "web1" / name).symlink_to(f"usr/{name}")
        for name in ("os-release", "passwd", "group"):
            shutil.copy(f"/etc/{name}", self.dir / "web1/etc")
        (mount,) = re.findall(r"docker run -v (\S+)", guide.PAGE)
        return f"systemd-nspawn -q --console=pipe -D {self.dir}/web1 --bind-ro=/usr --bind={mount} {command}"

    def mount_over_nfs(self):
        (export,) = [text for text in guide.displays(ZONES) if "root_squash" in text]
        self.file("/etc/exports", export.replace(" web2(", " 127.0.0.1("))
        sh("systemctl unmask nfs-server rpcbind.socket rpcbind && systemctl start nfs-server && exportfs -r")
        self.addCleanup(sh, "systemctl stop nfs-server")
        sh("echo Y >/proc/fs/nfsd/v4_end_grace", check=False)
        sh("mkdir -p /mnt/fifomux && mount -t nfs4 127.0.0.1:/srv/fifomux/web2 /mnt/fifomux")
        self.addCleanup(sh, "umount /mnt/fifomux")

    def test_zones_containers_and_nfs(self):
        directory, in_container, status, share, in_guest = self.sessions(ZONES)
        self.start_daemon()
        self.replay(directory, "$ " + self.in_container(in_container[2:]), status)
        self.wait_for_point("vm.free", source="web1")

        self.add_followed_input()
        self.replay(share)
        self.mount_over_nfs()
        forgetful = sh(in_guest[2:].replace("--append", "").replace("&", ""), check=False)
        self.assertEqual((forgetful.returncode, os.listdir("/mnt/fifomux")), (2, []))
        self.assertIn("add --append", forgetful.stderr)
        self.replay(in_guest)
        self.wait_for_point("vm.free", source="web2")
        self.assertEqual(pathlib.Path("/srv/fifomux/web2/vm").owner(), "nobody")
        for path in ("/run/fifomux/web1/vm", "/srv/fifomux/web2/vm"):
            self.assertEqual((pathlib.Path(path).group(), os.stat(path).st_mode & 0o777), ("fifomux", 0o640))


class Over9p(machine.Test):
    def test_a_daemon_under_another_kernel_gets_exact_totals(self):
        path, workload = "/share/zones/guest/writes", self.workload("write", 1000, "sleep", 1500, "write", 234)
        program = 'tracepoint:syscalls:sys_enter_write /comm == "workload"/ { @[comm] = count(); }'
        self.assertIn("add --append", self.once(path, "true", status=2).stderr)
        runner = self.runner("--every", "1s", "--rotate", "1KiB", "--keep", 99, path, "bpftrace", "-e", program)
        harness.wait_for(lambda: os.path.exists(f"{path}.1"), runner.log.text)
        self.release(workload)
        self.assertEqual(runner.stop(), 0)

        def sent():
            points = map(harness.parse_point, pathlib.Path("/share/points").read_text().splitlines())
            return harness.totals(points, key=lambda point: (point.source, point.name))

        harness.wait_for(lambda: sent() == {("guest", "writes.workload"): 1234}, lambda: f"more than {sent()}")
