"""Watched directories, zones, and the answers to "why is my graph empty?"."""

import grp
import os
import pathlib
import resource
import shutil
import stat

from support import harness
from support.harness import block, totals, wait_for


def by_source(point):
    return point.source, point.name


class Watched(harness.Test):
    def setUp(self):
        super().setUp()
        self.top = self.dir / "top"
        self.top.mkdir()


class Discovery(Watched):
    def test_200_fifos_in_10_zones_come_and_go(self):
        self.need_linux()
        self.fifo("top/first")  # whose lock has a descriptor that all share
        daemon = self.start("--interval", "1h", self.top)
        at_start = daemon.descriptors()
        fifos = [self.fifo(f"top/zone{zone}/m{number}") for zone in range(10) for number in range(20)]
        for _ in range(3):
            for value, fifo in enumerate(fifos):
                self.write(fifo, block({"x": value}))
        for zone in range(10):
            shutil.rmtree(self.top / f"zone{zone}")
        expected = {(fifo.parent.name, f"{fifo.name}.x"): 3 * value for value, fifo in enumerate(fifos)}
        daemon.out.wait_for_totals(expected, key=by_source)
        # The first count may have caught a scan with a directory open.
        wait_for(lambda: at_start - 2 <= daemon.descriptors() <= at_start, "the descriptors to be freed")

    def test_a_replaced_fifo_is_read_and_its_old_writer_lives(self):
        (self.dir / "b").symlink_to(self.top / "b")
        for watched in (self.top, self.top / "b", self.dir / "b"):
            fifo = self.fifo("top/b")
            daemon = self.start(watched)
            old = self.writer(fifo)
            fifo.unlink()
            new = self.writer(self.fifo("top/b"))
            old.write(block({"x": 2}))
            new.write(block({"x": 10}))
            daemon.out.wait_for_totals({"b.x": 12})
            old.write(block({"x": 500}))
            daemon.log.wait_for_line("discarded", "stop the old tracer")
            daemon.stop()
            self.assertEqual(totals(daemon.out.points()), {"b.x": 12})
            fifo.unlink()

    def test_a_renamed_fifo_takes_its_new_name(self):
        fifo, control = self.fifo("top/old"), self.dir / "control"
        daemon = self.start("--control", control, self.top)
        writer = self.writer(fifo)
        fifo.rename(self.top / "new")
        wait_for(lambda: [each["name"] for each in self.status(control)["inputs"]] == ["new"], "the new name")
        writer.write(block({"x": 1}))
        daemon.out.wait_for_totals({"new.x": 1})

    def test_create_makes_the_fifo_with_its_mode_and_group(self):
        path, group = self.dir / "made", grp.getgrgid(os.getgid()).gr_name
        config = self.config(inputs=[{"path": path, "create": True, "mode": "0662", "group": group}])
        self.run_program("--check", "-c", config)
        self.assertFalse(path.exists())
        self.start("-c", config)
        self.assertEqual((path.stat().st_mode, path.stat().st_gid), (stat.S_IFIFO | 0o662, os.getgid()))

    def test_rules_go_by_path_and_zone(self):
        rules = [{"zone": "web*", "zone_tag": "zone"}, {"match": "io.*", "zone": "db", "scale": 10}]
        fifos = [self.fifo(f"top/{name}") for name in ("io.a", "web1/io.a", "web2/io.a", "db/io.a")]
        daemon = self.start("-c", self.config(source="host", rules=rules), self.top)
        for fifo in fifos:
            self.write(fifo, block({"x": 1}))
        expected = {("host", None): 1, ("host", "web1"): 1, ("host", "web2"): 1, ("db", None): 10}
        daemon.out.wait_for_totals(expected, key=lambda point: (point.source, point.tags.get("zone")))

    def test_another_user_in_its_own_mount_namespace_delivers_through_a_bind_mount(self):
        self.need_root()
        self.need_program("unshare", "setpriv")
        zone, inside = self.top / "web1", self.dir / "inside"
        for directory in (zone, inside):
            directory.mkdir()
        os.chown(zone, 4321, 4321)
        daemon = self.start("--user", "nobody", self.top)
        status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
        self.assertRegex(status, r"Uid:(\t[1-9]\d*){4}\nGid:(\t[1-9]\d*){4}\n")
        tracer = "mkfifo -m 644 $0/intr.cpu && echo '0 378' > $0/intr.cpu"
        enter = 'mount --bind "$1" "$2" && exec setpriv --reuid 4321 --regid 4321 --clear-groups sh -c "$3" "$2"'
        self.spawn("unshare", "--mount", "sh", "-c", enter, "sh", zone, inside, tracer)
        daemon.out.wait_for_totals({("web1", "intr.cpu.0"): 378}, key=by_source)


class Zones(Watched):
    def test_a_hostile_zone_changes_nothing_for_its_neighbour(self):
        good, flood = self.fifo("top/good/m"), self.fifo("top/evil/flood")
        evil = flood.parent
        limits = {"zone_rate": "256KiB", "zone_series": 100}
        daemon = self.start("-c", self.config(source="host", limits=limits, interval="1s"), self.top)
        writer = self.writer(good)
        (evil / "soft").symlink_to(good)
        (evil / "elsewhere").symlink_to(good.parent)
        os.link(good, evil / "hard")
        self.write(self.fifo("top/evil/fifomux.sink"), block({"sent": 1}))
        self.spawn("awk", 'BEGIN { for (;;) print "k" i++, 1 }', stdout=self.writer(flood).fd)
        for number in range(50_000):
            if number % 500 == 0:
                writer.write(block({f"key{number % 1500}": 1}))
            os.link(self.dir / "fifomux.yaml", evil / f"junk{number}")
        for remedy in ("limits.zone_entries", "limits.zone_rate", "limits.zone_series", "daemon's own"):
            daemon.log.wait_for_line(str(evil), remedy)
        self.assertEqual(daemon.stop(), 0)
        points = daemon.out.points()
        self.assertEqual(
            totals(p for p in points if p.source != "evil"), {"m.key0": 34, "m.key500": 33, "m.key1000": 33}
        )
        self.assertEqual({point.name.split(".")[0] for point in points if point.source == "evil"}, {"flood"})
        self.assertLess(len(daemon.log.lines), 120)

    def test_fifos_over_the_limit_are_drained_and_not_sent(self):
        fifos = [self.fifo(f"top/zone/{name}") for name in "abc"]
        daemon = self.start("-c", self.config(limits={"zone_fifos": 2}), self.top)
        for fifo in fifos:
            self.write(fifo, block({"x": 1}) * 2000)
        daemon.log.wait_for_line("zone/c", "discarded", "limits.zone_fifos")
        daemon.out.wait_for_totals({"a.x": 2000, "b.x": 2000})

    def test_a_zone_cannot_speak_as_the_host(self):
        own, other = self.fifo("top/m"), self.fifo("top/host/m")
        daemon = self.start("--source", "host", self.top)
        self.write(other, block({"x": 100}))
        self.write(own, block({"x": 1}))
        daemon.log.wait_for_line(str(other), "same source and metric path")
        daemon.stop()
        self.assertEqual(totals(daemon.out.points()), {"m.x": 1})


class EmptyGraph(Watched):
    def warns_once(self, *parts, arguments=(), **options):
        """At run time, even after further scans, and from --check."""
        daemon = self.start(*arguments, self.top, **options)
        daemon.log.wait_for_line(*parts)
        daemon.reload()
        daemon.stop()
        self.assertEqual(len(daemon.log.matching(*parts)), 1)
        checked = self.run_program("--check", *arguments, self.top, **options).stderr.splitlines()
        self.assertEqual(len([line for line in checked if all(part in line for part in parts)]), 1, checked)

    def test_a_regular_file(self):
        self.warns_once(str(self.file("top/early", "x 1\n")), "mkfifo")

    def test_an_unreadable_fifo(self):
        fifo = self.fifo("top/private")
        fifo.chmod(0o200)
        self.warns_once(str(fifo), "chmod", arguments=("--user", "nobody") if os.geteuid() == 0 else ())

    def test_a_file_that_the_account_cannot_read(self):
        self.need_root()
        self.need_feature("http")
        token = self.file("token", "secret")
        token.chmod(0o600)
        sink = f"wavefront+http://127.0.0.1:1?token_file={token}"
        checked = self.run_program("--check", "--user", "nobody", "-s", sink, self.top).stderr
        self.assertRegex(checked, "token: Permission denied for the user nobody.*every reload will fail")

    def test_check_finds_a_fifo_that_cannot_be_created(self):
        config = self.config(inputs=[{"path": self.dir / "absent/io", "create": True}])
        self.assertIn("cannot create the FIFO", self.run_program("--check", "-c", config).stderr)

    def test_and_a_spool_or_a_socket_that_cannot_be_made(self):
        options = ("--spool", self.dir / "absent/spool", "--control", self.dir / "absent/control")
        self.assertEqual(self.run_program("--check", *options, self.top).stderr.count("fifomux will not start"), 2)

    def test_a_second_daemon_which_takes_over_when_the_first_has_gone(self):
        fifo = self.fifo("top/a")
        first = self.start(self.top)
        self.write(fifo, block({"x": 1}))
        first.out.wait_for_totals({"a.x": 1})
        checked = self.run_program("--check", self.top)
        self.assertEqual((checked.stdout.count("which a fifomux is reading"), checked.stderr), (1, ""))
        second = self.start(self.top)
        second.reload()
        self.assertEqual(len(second.log.matching(str(fifo), "another fifomux")), 1)
        first.stop()
        self.write(fifo, block({"x": 2}))
        second.out.wait_for_totals({"a.x": 2})

    def test_no_descriptors_left(self):
        for number in range(200):
            self.fifo(f"top/m{number}")
        self.warns_once(
            str(self.top), "ulimit -n", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        )

    def test_a_sticky_directory_under_protected_fifos(self):
        self.need_root()
        self.need_program("unshare")
        self.top.chmod(0o1777)
        self.fifo("top/a")
        for level, warnings in (("0\n", 0), ("1\n", 1)):
            # Only this process sees the setting: a file is mounted over it in a private namespace.
            pretend = 'mount --bind "$0" /proc/sys/fs/protected_fifos && exec "$@"'
            wrapper = ("unshare", "--mount", "sh", "-c", pretend, self.file("level", level))
            daemon = harness.Daemon(("--check", self.top), wrapper=wrapper)
            self.assertEqual(daemon.wait(), 0)
            self.assertEqual(len(daemon.log.matching(str(self.top), "not sticky")), warnings)

    def test_input_that_never_yields_a_row(self):
        fifo = self.fifo("top/prose")
        daemon = self.start(self.top)
        for _ in range(20):
            self.write(fifo, "nothing to see here\n")
        daemon.stop()
        self.assertEqual(len(daemon.log.matching("warning")), 1)
        self.assertTrue(daemon.log.matching(str(fifo), "no row yet", "--explain"))

    def test_check_does_not_release_a_waiting_tracer(self):
        fifo = self.fifo("top/a")
        self.spawn("sh", "-c", 'echo "x 1" > "$0"', fifo)
        self.run_program("--check", self.top)
        self.start(self.top).out.wait_for_totals({"a.x": 1})


if __name__ == "__main__":
    harness.main()
