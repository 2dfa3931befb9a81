"""Each recipe of fifomux-guide(7) is replayed, and what its receiver gets is checked."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import threading

from support import guide, harness, servers
from support.harness import ROOT, wait_for

# The tests may trace only timers and their own processes. This one counts 100 events a second.
PROBE = {
    "profile:hz:99": "interval:ms:10",
    "profile:hz:97\n/pid != 0/": "interval:ms:10",
    "@[comm]": '$comm = "sshd"; @[$comm]',
}


class Recipe(harness.Test):
    def setUp(self):
        super().setUp()
        self.need_linux()
        self.need_program("bash", "vmstat")
        self.proxy = self.receiver()
        self.root = self.prepare_machine()
        self.shell = guide.Shell(self, self.root)
        self.shell.replacements = {"proxy:2878": self.proxy.address, "10s": "1s", **self.stand_in_probes}
        self.services = {}
        self.addCleanup(self.end_holders)
        self.holders = []

    # test/guest has its own of these five, with a real machine.
    stand_in_probes = PROBE

    def prepare_machine(self):
        """Returns the directory that stands for /."""
        self.env["PATH"] = f"{harness.BUILD}:{self.env['PATH']}"
        self.env["FIFOMUX_CONTROL"] = str(self.dir / "run/fifomux-state/control")
        for name in ("run", "etc/tmpfiles.d", "var/lib/fifomux"):
            (self.dir / name).mkdir(parents=True)
        shutil.copytree(ROOT / "examples", self.dir / "usr/share/doc/fifomux/examples")
        script = self.dir / "usr/share/doc/fifomux/examples/oncpu/oncpu.bt"
        for shown, own in {**PROBE, "interval:s:10": "interval:s:1"}.items():
            script.write_text(script.read_text().replace(shown, own))
        return self.dir

    def build_workload(self):
        self.need_program("c++")
        subprocess.run(["c++", "-std=c++20", ROOT / "test/workload.cpp", "-o", self.dir / "workload"], check=True)
        return self.dir / "workload"

    def systemctl(self, typed):
        """Starts or restarts the command of the unit file, as it would be installed."""
        service = typed.split()[-1]
        name, at, instance = service.partition("@")
        unit = (ROOT / f"config/{name}{at}.service.in").read_text().replace("\\\n", " ").replace("%i", instance)
        command = re.search("^ExecStart=(.*)", unit, re.M)[1]
        command = command.replace("@CMAKE_INSTALL_FULL_BINDIR@/", "").replace("@CMAKE_INSTALL_FULL_SYSCONFDIR@", "/etc")
        for directory in ("run/fifomux", "run/fifomux-state"):
            (self.dir / directory).mkdir(exist_ok=True)
        if service in self.services:
            self.shell.end(self.services[service])
        process = self.services[service] = self.shell.start(command)
        if not instance:
            process.lines.wait_for_line("sending to")
            self.note_holder(process)

    def stop_services(self):
        for service in reversed(self.services.values()):
            self.shell.end(service)

    def end_holders(self):
        for pid in filter(harness.is_running, self.holders):
            os.kill(pid, signal.SIGKILL)

    def sessions(self, title):
        return [text for text in guide.displays(title) if text.startswith("$ ")]

    def replay(self, *sessions):
        for command, shown in itertools.chain(*map(guide.COMMAND.findall, sessions)):
            if command.startswith("systemctl "):
                self.systemctl(command)
            else:
                process = self.shell.run(command, shown)
                self.note_holder(process)

    def note_holder(self, process):
        if "--hold" in process.args[-1]:
            self.holders += harness.children_of(process.pid)

    def start_daemon(self):
        self.replay(self.sessions("A HOST OF MANY SCRIPTS")[0])

    def add_followed_input(self):
        (inputs,) = [text for text in guide.displays("ZONES, CONTAINERS AND NFS") if text.startswith("inputs:")]
        config = self.root / "etc/fifomux.yaml"
        config.write_text(re.sub("inputs: .*\n", self.shell.local(inputs), config.read_text()))

    def wait_for_point(self, name, **expected):
        def is_wanted(point):
            return point.name == name and all(getattr(point, key) == value for key, value in expected.items())

        return wait_for(lambda: next(filter(is_wanted, self.proxy.points()), None), lambda: f"{name} {expected}")

    def trace(self, path, text):
        """Prints `text` ten times a second, as a redirected tracer does. Returns a function that stops it, and
        gives the number of times."""
        stream, stopped, ticks = self.writer(path), threading.Event(), []

        def print_ticks():
            while not stopped.wait(0.1):
                stream.write(text)
                ticks.append(text)

        thread = harness.in_background(print_ticks)

        def stop():
            self.assertTrue(thread.is_alive() or stopped.is_set(), "the tracer has died")
            stopped.set()
            thread.join()
            return len(ticks)

        self.addCleanup(stop)
        return stop


class Recipes(Recipe):
    def test_every_recipe_has_a_test(self):
        for title in guide.titles():
            self.assertTrue(hasattr(self, "test_" + re.sub(r"\W+", "_", title.lower())), title)

    def test_graph_a_one_liner(self):
        servers.need_bpftrace(self)
        self.replay(*self.sessions("GRAPH A ONE-LINER"))
        self.assertGreater(self.wait_for_point("oncpu", tags={"process": "sshd"}).value, 0)

    def test_vmstat_and_friends(self):
        self.need_program("iostat", "df")
        self.replay(*self.sessions("VMSTAT AND FRIENDS"))

    def test_replace_dtrace2wf_rb(self):
        switch = guide.COMMAND.findall(self.sessions("REPLACE DTRACE2WF.RB")[0])
        fifo = self.fifo(self.root / "var/tracing/interrupts.cpu")
        script = self.shell.start("exec cat <> /var/tracing/interrupts.cpu")
        self.env["pid"] = str(script.pid)
        stop_tracer = self.trace(fifo, harness.printa({0: 3}))
        sleep = self.shell.run(*switch[0])
        wait_for(lambda: "sleep\n" in harness.ps("-o", "comm=", "-g", str(sleep.pid)), "sleep to hold the FIFO")
        self.shell.run(*switch[1])
        script.wait(harness.DEADLINE)
        dtrace2wf = self.shell.run(*switch[2])
        self.wait_for_point("interrupts.cpu.0", value=30)
        self.shell.end(dtrace2wf)
        self.proxy.lines.clear()
        self.replay(self.sessions("REPLACE DTRACE2WF.RB")[1])
        self.wait_for_point("interrupts.cpu.0", value=30)
        stop_tracer()

    def test_a_host_of_many_scripts(self):
        servers.need_bpftrace(self)
        daemon_service, daemon_by_hand, tracer_service, *rest = self.sessions("A HOST OF MANY SCRIPTS")
        self.replay(daemon_service, tracer_service)
        self.wait_for_point("oncpu", tags={"process": "sshd"})
        self.stop_services()
        self.proxy.lines.clear()
        self.replay(daemon_by_hand, *rest)
        self.wait_for_point("oncpu", tags={"process": "sshd"})
        self.wait_for_point("vm.free", tags={"team": "storage"})

    def test_zones_containers_and_nfs(self):
        self.need_program("systemd-tmpfiles")
        self.need_root()
        # This machine need not have the daemon's group.
        self.shell.replacements.update({"root fifomux -": "root root -", "-g fifomux": "-g root"})
        self.start_daemon()
        (self.dir / "mnt").mkdir()
        (self.dir / "fifomux").symlink_to("run/fifomux/web1")
        (self.dir / "mnt/fifomux").symlink_to("../srv/fifomux/web2")
        self.add_followed_input()
        self.replay(*self.sessions("ZONES, CONTAINERS AND NFS"))
        self.wait_for_point("vm.free", source="web1")
        self.wait_for_point("vm.free", source="web2")

    def test_graphite_without_surprises(self):
        servers.need_bpftrace(self)
        self.need_program("whisper-info")
        schemas, aggregation, setting, session = guide.displays("GRAPHITE WITHOUT SURPRISES")
        files = {"storage-schemas.conf": schemas.replace("10s", "1s"), "storage-aggregation.conf": aggregation}
        carbon = servers.Carbon(self, settings=[setting], files=files)
        self.shell.replacements["carbon:2003"] = f"127.0.0.1:{carbon.port}"
        self.start_daemon()
        self.replay(session)
        (name,) = wait_for(lambda: [name for name in carbon.names() if ".sshd." in name], carbon.names)
        if self.stand_in_probes:  # they have no other key
            self.assertEqual(carbon.names(), {name})
        for each in carbon.names():
            self.assertRegex(each, r"^tracing\.[\w-]+\.oncpu\.[\w-]+\.rate$")
        times = wait_for(lambda: len(history := carbon.history(name)) >= 3 and history, "three points")
        self.assertTrue(all(0 <= rate < 1000 for rate in times.values()) and max(times.values()) > 0, times)
        info = subprocess.check_output(["whisper-info", "--json", next(carbon.whisper.rglob("*.wsp"))])
        self.assertEqual(json.loads(info)["xFilesFactor"], 0)

    def test_prometheus_and_alerts(self):
        self.need_feature("prometheus")
        self.need_program("curl")
        servers.need_bpftrace(self)
        self.shell.replacements.update({":9464": f":{harness.free_port()}", "self_metrics: true": "self_metrics: 1s"})
        *sessions, config, query = guide.displays("PROMETHEUS AND ALERTS")
        self.start_daemon()
        self.replay(*sessions)
        prometheus = servers.Prometheus(self, config="global: {scrape_interval: 1s}\n" + self.shell.local(config))
        wait_for(lambda: prometheus.query(query, by="comm").get("sshd", 0) > 0, "the query to give a rate")
        self.assertIn("FifomuxTracerDead", servers.get(prometheus.port, "/api/v1/rules")[1])

    def test_from_an_alert_to_its_cause(self):
        self.need_feature("prometheus")
        self.need_feature("otlp")  # whose libraries pprof needs
        self.need_program("go")
        servers.need_bpftrace(self)
        program = self.build_workload()
        server = self.spawn(program, "serve", 10**6)
        port = harness.free_port()
        self.env.update(server=str(program), pid=str(server.pid))
        self.shell.replacements.update({":9464": f":{port}", "1m": "2s", "5m": "4s"})
        tracer, rules, comparison = guide.displays("FROM AN ALERT TO ITS CAUSE")
        self.start_daemon()
        for command in guide.COMMAND.findall(self.sessions("PROMETHEUS AND ALERTS")[0])[:2]:
            self.shell.run(*command)
        self.replay(tracer)
        prometheus = servers.Prometheus(
            self,
            config="global: {scrape_interval: 250ms, evaluation_interval: 250ms}\n"
            f"scrape_configs: [{{job_name: fifomux, static_configs: [{{targets: ['127.0.0.1:{port}']}}]}}]\n"
            f"rule_files: [{self.file('rules.yml', self.shell.local(rules))}]",
        )
        steady = "sum(rate(reads_total[2s] offset 5s)) > 0.8 * sum(rate(reads_total[2s])) unless on () ALERTS"
        wait_for(lambda: prometheus.query(steady), "a steady rate to compare with")
        server.send_signal(signal.SIGUSR2)
        wait_for(lambda: prometheus.query("ALERTS", by="alertname").get("ReadsHaveDoubled"), "the alert")
        self.replay(comparison)

    def test_upgrade_without_a_gap(self):
        self.start_daemon()
        stop_tracer = self.trace(self.fifo(self.root / "run/fifomux/calls"), harness.block({"read": 7}))
        self.wait_for_point("calls.read")
        self.replay(*self.sessions("UPGRADE WITHOUT A GAP"))
        before = len(self.proxy.lines)
        wait_for(lambda: len(self.proxy.lines) > before, "a point from the new daemon")
        self.proxy.wait_for_totals({"calls.read": 7 * stop_tracer()})
        self.assertEqual(len({point.time for point in self.proxy.points()}), len(self.proxy.points()))

    def test_why_is_my_graph_empty(self):
        dead = self.receiver(listening=False)
        self.shell.replacements["proxy:2878"] = dead.address
        self.start_daemon()
        self.file(self.root / "run/fifomux/calls", "  read  3\n")
        self.trace(self.fifo(self.root / "run/fifomux/disks"), self.file("capture.txt", "sd0  41  7\n").read_text())
        self.replay(*self.sessions("WHY IS MY GRAPH EMPTY"))

        config, rule = self.root / "etc/fifomux.yaml", guide.displays("WHY IS MY GRAPH EMPTY")[-1]
        config.write_text(config.read_text().replace(dead.address, self.proxy.address) + "  " + rule)
        self.replay("$ fifomuxctl reload\n")
        self.wait_for_point("disks.reads", tags={"disk": "sd0"})


if __name__ == "__main__":
    harness.main()
