"""fifomux-run, with real processes, and a live bpftrace on timers."""

import grp
import os
import re
import shutil
import signal
import subprocess
import sys
import time

from support import harness, live, scripts, servers
from support.harness import wait_for

# Prints until it is stopped, and says when.
TICKER = """
import os, time
print("pid", os.getpid())
for number in range(10**6):
    print(f"\\n  t{number}  {int(time.time() * 1000)}")
    time.sleep(%s)
"""

# Refuses any program that has been added to.
FUSSY = """#!/bin/sh
case $1 in */fifomux-run.*) echo "$1:1:1: ERROR: no such thing" >&2; exit 1;; esac
echo '@c: 5'
"""


class RunTest(live.Test):
    def pid_of(self, lines):
        return int(lines.wait_for_line("pid ").split()[1])


class Processes(RunTest):
    def test_it_makes_the_fifo_and_can_merge_both_outputs(self):
        daemon = self.watch()
        fifo, group = self.dir / "fifos/io", grp.getgrgid(os.getegid()).gr_name
        script = "echo out 1; echo err 2 >&2; echo $LC_ALL 3; exit 4"
        self.once("--stderr", "merge", "--group", group, fifo, "sh", "-c", script, status=4)
        daemon.out.wait_for_totals({"io.out": 1, "io.err": 2, "io.C": 3})
        self.assertEqual(os.stat(fifo).st_mode, 0o10640)
        daemon.log.wait_for_line("exited with status 4")

    def test_errors_are_messages_and_no_rows(self):
        daemon = self.watch()
        script = "echo out 1; echo retry in 5 >&2; echo Lost 7 events >&2"
        self.assertIn("retry in 5", self.once(self.dir / "fifos/io", "sh", "-c", script).stderr)
        wait_for(lambda: self.input().get("last_end"), "the end")
        self.assertEqual(self.input()["tracer_drops"], 7)
        daemon.out.wait_for_totals({"io.out": 1})

    def test_a_message_is_no_part_of_a_stack(self):
        script = "echo '    read'; echo '    main'; sleep 0.02; echo oops >&2; sleep 0.02; echo '        7'"
        result = self.run_program("-q", "-n", "t", "-", text=self.once("-", "sh", "-c", script).stdout)
        self.assertEqual((harness.totals(result.points()), result.stderr), ({"t.read": 7}, ""))

    def test_a_tool_can_clear_its_screen(self):
        self.need_program("clear")
        self.env["TERM"] = "dumb"
        output = self.once("-", "sh", "-c", "clear && echo a 1").stdout
        self.assertEqual(harness.totals(self.run_program("-n", "t", "-", text=output).points()), {"t.a": 1})

    def test_stdio_and_python_hold_no_line_back(self):
        self.need_program("stdbuf", "sed")
        runner = self.runner("-", "sed", "s/a/b/", stdin=subprocess.PIPE)
        runner.process.stdin.write(b"a 1\n")
        runner.process.stdin.flush()
        runner.out.wait_for_line("b 1")
        self.runner("-", sys.executable, "-c", TICKER % 60).out.wait_for_line("t0")

    def test_a_crash_is_reported_and_the_tracer_restarted(self):
        self.config(self_metrics="1s")
        daemon = self.watch("-c", self.dir / "fifomux.yaml")
        gate = self.fifo("gate")
        script = 'read word <"$0"; echo pid $$; printf 12; exec sleep 60'
        runner = self.runner(self.dir / "fifos/t", "sh", "-c", script, gate)
        self.write(gate, "go\n")
        first = int(daemon.out.wait_for_line("t.pid ").split()[1])
        daemon.out.wait_for_line("fifomux.input.up 1")
        os.kill(first, signal.SIGSEGV)
        daemon.log.wait_for_line("was killed by signal 11")
        runner.log.wait_for_line("was killed by signal 11", "started again")
        shown = self.run_program("--control", self.dir / "control", "status", program="fifomuxctl", status=1)
        self.assertIn(" failed ", shown.stdout)
        self.write(gate, "go\n")
        wait_for(lambda: self.status(self.dir / "control")["healthy"], "health")
        self.assertEqual((self.input()["tracer_failures"], self.input()["skipped"]), (1, 1))
        self.assertEqual(runner.stop(), 0)
        wait_for(lambda: self.input()["last_end"] == "was stopped", "the stop")
        daemon.out.lines.clear()
        daemon.out.wait_for_line("fifomux.input.up 0")
        self.assertTrue(self.status(self.dir / "control")["healthy"])

    def test_restarts_back_off(self):
        runner = self.runner("-", "false")
        runner.log.wait_for_line("again in 2s")
        self.assertEqual(re.findall(r"again in (\w+)", runner.log.text()), ["500ms", "1s", "2s"])

    def test_signals_are_forwarded_and_last_words_passed_on(self):
        script = 'trap "echo hup 1" HUP; trap "echo last 2; exit" INT; echo ready; while :; do sleep 0.05; done'
        runner = self.runner("-", "sh", "-c", script, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
        runner.out.wait_for_line("ready")
        runner.process.send_signal(signal.SIGHUP)
        runner.out.wait_for_line("hup 1")
        self.assertEqual(runner.stop(signal.SIGINT), 0)
        self.assertIn("last 2", runner.out.lines)

    def test_ctrl_c_on_a_pipeline_loses_no_last_words(self):
        script = 'trap "sleep 0.3; echo last 2; exit" INT; echo first 1; while :; do sleep 0.05; done'
        read_end, write_end = os.pipe()
        runner = self.runner("-", "sh", "-c", script, stdout=write_end)
        daemon = self.start("-", stdin=read_end)
        os.close(read_end)
        os.close(write_end)
        daemon.out.wait_for_line("first 1")
        daemon.process.send_signal(signal.SIGINT)
        self.assertEqual((runner.stop(signal.SIGINT), daemon.wait()), (0, 0))
        daemon.out.wait_for_totals({"stdin.first": 1, "stdin.last": 2})

    def test_no_child_is_left(self):
        self.need_linux()
        stubborn = "trap '' TERM; sleep 600 >/dev/null 2>&1 & echo pid $!; trap - TERM; wait"
        cases = [(stubborn, signal.SIGTERM), (stubborn, signal.SIGKILL)]
        if "linux" in harness.FEATURES:
            cases.append(("setsid sh -c 'echo pid $$; exec sleep 600 >&- 2>&-' & wait", signal.SIGTERM))
        for script, number in cases:
            runner = self.runner("-", "sh", "-c", script)
            left = [self.pid_of(runner.out), *runner.children()]
            runner.stop(number)
            wait_for(lambda: not any(map(harness.is_running, left)), f"the end of {script}")

    def test_any_other_command_is_interrupted_at_each_period(self):
        daemon = self.watch()
        tool = "import time\ntry: time.sleep(600)\nexcept KeyboardInterrupt: print('calls 7')"
        runner = self.runner("--every", "700ms", self.dir / "fifos/t", sys.executable, "-c", tool)
        wait_for(lambda: len(daemon.out.matching("t.calls 7")) >= 2, "two periods")
        self.assertEqual((self.input()["up"], self.input()["tracer_failures"]), (True, 0))
        runner.log.wait_for_line("started again every 700ms")

    def test_a_flood_is_never_held_up_and_what_is_dropped_is_counted(self):
        done, rows = self.dir / "done", 200_000
        (self.dir / "fifos").mkdir()
        script = f"seq -f 'k%.0f 1' {rows}; touch {done}"
        runner = self.runner("--once", "--buffer", "256KiB", "--drain", "1m", self.dir / "fifos/t", "sh", "-c", script)
        wait_for(done.exists, "the tracer")
        daemon = self.watch("-s", "stdout:json", "--max-series", 1)
        self.assertEqual(runner.wait(), 0)
        self.assertEqual(daemon.stop(), 0)
        dropped = int(re.search(r"of (\d+) lines", daemon.log.matching("has dropped")[-1])[1])
        self.assertGreater(dropped, rows / 2)
        self.assertEqual(sum(point.value for point in daemon.out.points()), rows - dropped)

    def test_a_line_that_imitates_a_mark_is_only_a_line(self):
        marks = self.file("marks", self.once("-", "false", status=1).stdout)
        self.assertIn("status=1", marks.read_text())
        daemon = self.watch()
        self.runner(self.dir / "fifos/t", "sh", "-c", f"cat {marks}; echo after 1; exec sleep 60")
        daemon.out.wait_for_totals({"t.after": 1})
        state = self.input()
        self.assertEqual((state["writer"], state["last_end"], state["skipped"]), ("running", None, 4))

    def test_a_second_one_is_refused_and_a_removed_fifo_is_made_again(self):
        daemon, fifo = self.watch(), self.dir / "fifos/t"
        self.runner("-e", "200ms", fifo, "echo", "a 1")
        daemon.out.wait_for_line("t.a 1")
        self.assertIn("another fifomux-run", self.once(fifo, "true", status=2).stderr)
        fifo.unlink()
        wait_for(lambda: fifo.exists() and len(daemon.out.matching("t.a 1")) > 8, "more periods")
        self.assertEqual(daemon.log.matching("warning"), [])

    def test_mistakes_name_their_remedy(self):
        for arguments, remedy in (
            (["-"], "--help"),
            (["-", "no-such-tracer"], "give its path"),
            (["--every", "often", "-", "true"], "--every: "),
            (["-", "--once", "true"], "before the FIFO"),
            ([self.dir / "absent/io", "true"], "check its directory"),
            ([self.dir, "true"], "no FIFO"),
            (["--dry-run", "-e", "1s", "-", "dtrace", "-s", self.dir / "absent.d"], "cannot read the script"),
        ):
            self.assertIn(remedy, self.run_program(*arguments, program="fifomux-run", status=2).stderr)
        self.assertIn("last 1 line", self.once("--drain", "100ms", self.dir / "t", "echo", "a 1", status=1).stderr)


class Health(RunTest):
    def test_a_plain_writer_is_seen_to_come_and_go(self):
        fifo = self.fifo("fifos/t")
        daemon = self.watch()
        for _ in range(2):
            self.assertEqual(self.input()["writer"], "none")
            with self.writer(fifo):
                self.assertEqual(self.input()["writer"], "present")
            wait_for(lambda: not self.input()["up"], "the writer to leave")
        daemon.log.wait_for_line("its writer has left")
        self.assertTrue(self.status(self.dir / "control")["healthy"])

    def test_a_tracer_that_cannot_attach_is_unhealthy_until_it_yields_a_row(self):
        daemon, gate = self.watch(), self.fifo("gate")
        words = "WARNING: could not attach probe kprobe:absent, skipping."
        script = f'echo "{words}" >&2; read word <"$0"; echo @calls: 3; exec sleep 60'
        self.runner(self.dir / "fifos/t", "sh", "-c", script, gate)
        daemon.log.wait_for_line(words, "may trace nothing")
        daemon.stop()
        daemon = self.watch()
        shown = self.run_program("--control", self.dir / "control", "status", program="fifomuxctl", status=1).stdout
        self.assertRegex(shown, f"(?s) failed .*t: its tracer says: {words}")
        self.assertEqual((self.input()["complaint"], self.input()["up"]), (words, False))
        self.write(gate, "go\n")
        wait_for(lambda: self.input()["healthy"] and self.input()["up"], "health")

    def test_a_tracer_that_has_failed_is_not_up_after_a_restart(self):
        daemon = self.watch()
        self.runner(self.dir / "fifos/t", "false")
        daemon.log.wait_for_line("exited with status 1")
        daemon.stop()
        self.watch()
        state = self.input()
        self.assertEqual((state["up"], state["healthy"], state["last_end"]), (False, False, "exited with status 1"))

    def test_stale_after(self):
        fifo = self.fifo("fifos/t")
        daemon = self.watch("--stale-after", "1s")
        writer = self.writer(fifo)
        daemon.log.wait_for_line("stale", "--stale-after")
        self.assertFalse(self.status(self.dir / "control")["healthy"])
        wait_for(lambda: writer.write("a 1\n\n") or self.status(self.dir / "control")["healthy"], "health")

    def test_a_rule_that_matches_nothing_is_named(self):
        fifo = self.fifo("fifos/t")
        rules = ("match: t, name: u", "match: tt, top: 1", "aggregation: us, top: 1", "aggregation: ms, top: 1")
        config = self.file("rules.yaml", "rules:\n" + "".join(f"- {{{rule}}}\n" for rule in rules))
        self.assertEqual(re.findall(r"yaml:(\d)", self.run_program("--check", "-c", config, fifo).stderr), ["3"])
        daemon = self.watch("-c", config)
        self.write(fifo, "@us: 1\n")
        daemon.out.wait_for_line("u.us 1")
        unused = self.status(self.dir / "control")["unused_rules"]
        self.assertEqual(re.findall(r"yaml:(\d)", "".join(unused)), ["3", "5"])


class Every(RunTest):
    def check_bpftrace(self, *options):
        servers.need_bpftrace(self)
        text = """#!/usr/bin/env bpftrace
            // @comment = count();
            interval:ms:10 /@n < $1/ {
                @start[@n] = nsecs; @n++; $n = (int64)@n;
                @calls["a"] = count(); @size = hist($n); @most = max($n); @mean = avg($n); @net = sum(50 - $n);
                if (@n == $1) { exit(); }
            }
            END { printf("Calls: 5\\n"); print(@calls); clear(@calls); }"""
        script = self.file("tool.bt", text)
        script.chmod(0o755)
        daemon = self.watch()
        command = ["bpftrace", *options, script] if options else [script]
        output = self.once("--every", "1s", "-", *command, 250).stdout
        self.write(self.fifo("fifos/t"), output)
        self.assertEqual(daemon.stop(), 0)
        self.assertEqual(script.read_text(), text)

        points = [point for point in daemon.out.points() if not point.name.startswith("t.size.p")]
        totals = harness.totals(point for point in points if point.name not in ("t.most", "t.mean"))
        net = sum(50 - n for n in range(1, 251))
        self.assertEqual(totals, {"t.n": 250, "t.calls.a": 250, "t.size.count": 250, "t.net": net})
        self.assertGreaterEqual(len({point.time for point in points}), 2)
        # One window for the whole run.
        whole = harness.totals(self.run_program("-n", "t", "--chunks", 99, "-", text=output).points())
        self.assertEqual((whole["t.most"], whole["t.mean"]), (250, 125.5))

    def test_a_bpftrace_script_gives_exact_totals(self):
        self.check_bpftrace()

    def test_and_so_it_does_in_json(self):
        self.need_feature("json")
        self.check_bpftrace("-f", "json")

    def test_a_map_that_is_nearly_full_is_emptied_by_a_restart(self):
        servers.need_bpftrace(self)
        self.env.update(BPFTRACE_MAP_KEYS_MAX="50")
        runner = self.runner("-e", "100ms", "-", "bpftrace", "-e", "interval:ms:30 { @[nsecs] = count(); }")
        runner.log.wait_for_line("too many keys", "--clear")
        wait_for(lambda: len(runner.out.matching(" start pid=")) == 2, "the restart")

    def test_a_raised_limit_is_no_reason_for_a_restart(self):
        servers.need_bpftrace(self)
        self.env.update(BPFTRACE_MAP_KEYS_MAX="10")
        text = "interval:ms:10 { @[nsecs] = count(); if (++@n == 60) { exit(); } }"
        result = self.once("-e", "100ms", "-", "env", "BPFTRACE_MAP_KEYS_MAX=500", "bpftrace", "-e", text)
        self.assertEqual(result.stdout.count(" start pid="), 1)

    def test_an_idle_tick_has_no_minimum(self):
        servers.need_bpftrace(self)
        text = "interval:ms:350 { @least = min(100); } interval:ms:1200 { exit(); }"
        output = self.once("-e", "100ms", "-", "bpftrace", "-e", text).stdout
        points = self.run_program("-n", "t", "-", text=output).points()
        self.assertEqual({(point.name, point.value) for point in points}, {("t.least", 100)})

    def test_a_script_that_exits_after_its_period_is_started_again_at_once(self):
        servers.need_bpftrace(self)
        runner = self.runner("-e", "1s", "-", "bpftrace", "-e", "interval:ms:1100 { @ = count(); exit(); }")
        wait_for(lambda: len(runner.out.matching(" start pid=")) == 3, "two restarts")
        self.assertEqual(runner.log.matching("fifomux-run:"), [])


class Scripts(RunTest):
    def test_drawn_scripts_give_exact_results(self):
        servers.need_bpftrace(self)
        scripts.check_live(self, "bpftrace", range(6))

    def test_and_so_do_captures_of_them(self):
        captures = sorted(harness.ROOT.glob("test/golden/drawn/*.marked"))
        self.assertGreater(len(captures), 10)
        for path in captures:
            with self.subTest(path.name):
                scripts.Script(*path.stem.split("-")).check(self, path.read_text())

    def test_the_token_is_in_no_command_line_and_its_files_are_private(self):
        servers.need_bpftrace(self)
        self.env.update(TMPDIR=str(self.dir))
        runner = self.runner("-e", "100ms", "-", "bpftrace", "-e", "interval:ms:10 { @ = count(); }")
        runner.out.wait_for_line("aggregation")
        (directory,) = self.dir.glob("fifomux-run.*")
        token = re.search(r"fifomux-\w{16}", next(directory.glob("*/stdin")).read_text())[0]
        self.assertEqual(directory.stat().st_mode & 0o77, 0)
        self.assertNotIn(token, subprocess.getoutput("ps -ww -A -o args") + runner.out.text() + runner.log.text())
        self.assertEqual(runner.stop(), 0)
        self.assertFalse(directory.exists())

    def test_a_script_that_refuses_the_additions_runs_as_it_is(self):
        tracer = self.file("bpftrace", FUSSY)
        tracer.chmod(0o755)
        result = self.once("-", tracer, self.file("x.bt", "k:f { @c = count(); }"))
        self.assertRegex(result.stderr, r"^fifomux-run: .* runs as it is, .*/x.bt:1:1: ERROR.* need rules[^\n]*\n$")
        daemon = self.run_program("-q", "-n", "t", "-", text=result.stdout)
        self.assertEqual((harness.totals(daemon.points()), daemon.stderr), ({"t.c": 5}, ""))
        self.assertEqual(self.once("--as-is", "-", tracer, self.dir / "x.bt").stderr, "")

    def wrapper(self, line):
        servers.need_bpftrace(self)
        path = self.file("tool", f"#!/bin/sh\nPATH=/usr/sbin:/usr/bin:/bin\necho $0 $1 >&2\n{line}\n")
        path.chmod(0o755)
        return path

    def test_a_wrapper_is_not_restarted_and_its_last_printing_counts(self):
        tool = self.wrapper("bpftrace - <<END\ninterval:ms:10 /@n < $1/ { @n++; }\nEND\necho done")
        daemon = self.watch()
        runner = self.runner("-e", "200ms", self.dir / "fifos/t", tool, 70)
        daemon.out.wait_for_totals({"t.n": 70})
        self.assertEqual((runner.stop(), daemon.stop()), (0, 0))
        self.assertEqual((runner.log.lines[0], runner.log.matching("fifomux-run:")), (f"{tool} 70", []))

        line = """${TRACER:-%s} -e 'BEGIN { @n = sum(3); time(); }'; echo done""" % shutil.which("bpftrace")
        runner = self.runner("-", self.wrapper(line))
        wait_for(lambda: re.search(r"\d\d:\d\d", runner.out.text()), runner.log.text)
        self.assertEqual(runner.stop(), 0)
        runner.out.wait_for_line("aggregation name=n ")
        runner.out.wait_for_line("@n: 3")

    def test_a_wrapper_behaves_as_it_does_alone(self):
        tool = self.wrapper("""main() {
                [ -x "$(command -v bpftrace)" ] && grep -q '^PATH=' $0 || exit 1
                for turn in 1 2; do
                    bpftrace -e 'BEGIN { @n = sum(3); system("touch %s"); }' --unsafe &
                    until rm $0.up 2>/dev/null; do sleep 0.1; done
                    sleep 0.3  # so that bpftrace is back in its wait, and done with system()
                    kill $!; wait
                done
            }
            main""".replace("%s", f"{self.dir}/tool.up"))
        result = self.once("-", tool)
        self.assertNotIn("fifomux-run:", result.stderr)
        self.assertEqual(harness.totals(self.run_program("-n", "t", "-", text=result.stdout).points()), {"t.n": 6})

    def test_a_count_that_is_printed_by_value_and_set_to_zero(self):
        servers.need_bpftrace(self)
        text = """BEGIN { @n = 0; } interval:ms:10 /@all < 20/ { @n++; @all++; }
            interval:ms:500 { printf("%d of %d\\n", @n, @all); @n = 0; exit(); }"""
        output = self.once("-", "bpftrace", "-e", text).stdout
        totals = harness.totals(self.run_program("-n", "t", "-", text=output).points())
        self.assertEqual(totals, {"t.n": 20, "t.all": 20})

    def test_the_last_printing_comes_before_an_exit_in_end(self):
        servers.need_bpftrace(self)
        output = self.once("-e", "1m", "-", "bpftrace", "-e", "BEGIN { @n = sum(3); exit(); } END { exit(); }").stdout
        self.assertEqual(harness.totals(self.run_program("-n", "t", "-", text=output).points()), {"t.n": 3})

    def test_labels_are_the_scripts_names_as_far_as_prometheus_allows(self):
        self.need_feature("prometheus")
        port, keys = harness.free_port(), "comm,pid,comm,le,_1,,team,"
        self.watch("-s", f"prometheus://127.0.0.1:{port}", "--source", "h", "--tag", "team=x")
        mark = f"aggregation name=c kind=sum running=0 named=1 keys={keys} by=script form=plain alone=0 trimmed=0"
        text = f"\0fifomux/1 {mark} divisor=1 limit=0\n@c[a, 1, b, c, d, e, f]: 5\n\0fifomux/1 tick\n"
        self.write(self.fifo("fifos/t"), text)
        series = 't_c_total{source="h",comm="a",comm2="b",le_="c",key5="d",key6="e",team_="f",team="x"} 5'
        wait_for(lambda: series in servers.get(port, "/metrics")[1], lambda: servers.get(port, "/metrics")[1])

    def test_a_wrapper_that_filters_its_tracer_gets_no_cue(self):
        tool = self.wrapper("bpftrace -q -e 'BEGIN { @n = sum(3); exit(); }' | sed s/3/4/")
        result = self.once("-", tool)
        self.assertIn("since it filters", result.stderr)
        self.assertEqual([line for line in result.stdout.splitlines() if line and "fifomux/" not in line], ["@n: 4"])

    def test_a_slow_stop_is_waited_for_until_the_timeout(self):
        slow = ["sh", "-c", "trap 'sleep 1; echo last 1; exit' TERM; echo pid $$; while sleep 0.1; do :; done"]
        for options, is_killed in (([], False), (["--stop-timeout", "200ms"], True)):
            runner = self.runner(*options, "-", *slow)
            self.pid_of(runner.out)
            self.assertEqual(runner.stop(), 0)
            self.assertEqual(bool(runner.out.matching("last 1")), not is_killed)
            self.assertEqual(bool(runner.log.matching("raise --stop-timeout")), is_killed)
            self.assertEqual(runner.log.matching("privileges"), [])


class Absence(RunTest):
    def test_every_tick_keeps_its_second_while_the_daemon_is_away(self):
        receiver = self.receiver()
        first = self.watch("-s", f"graphite://{receiver.address}", "--source", "h")
        # One that never fills a pipe, and a table whose header is printed once.
        self.runner(self.dir / "fifos/t", sys.executable, "-c", TICKER % 0.25)
        table = "echo 'COMM  COUNT  BYTES'; while sleep 1; do printf 'sh    1      20\\n'; echo >>$0; done"
        other = self.runner(self.dir / "fifos/table", "sh", "-c", table, self.dir / "ticks")
        pid = int(receiver.wait_for_line("h.t.pid").split()[1])
        receiver.wait_for_line("h.table.bytes")
        before_exit = int(time.time())
        self.assertEqual(first.stop(), 0)
        exit_seconds = range(before_exit - 1, int(time.time()) + 1)

        back = time.time() + 30
        wait_for(lambda: time.time() > back, "the absence", 40)
        successor = self.watch("-s", f"graphite://{receiver.address}", "--source", "h")
        wait_for(lambda: any(int(line.split()[2]) > back + 1 for line in receiver.matching("h.t.t")), "live ticks")
        self.assertTrue(harness.is_running(pid))
        self.assertEqual(other.stop(), 0)
        self.assertEqual(successor.stop(), 0)

        ticks = [line.removeprefix("h.t.t").split() for line in receiver.matching("h.t.t")]
        self.assertEqual([int(number) for number, _, _ in ticks], list(range(len(ticks))))
        self.assertGreater(len(ticks), 100)
        for _, printed, stored in ticks:
            second = int(printed) // 1000
            # The second daemon keeps clear of the last second that the first has sent.
            if second in exit_seconds and int(stored) == second + 1:
                continue
            # The tracer takes its time a moment before fifomux-run does.
            self.assertIn(int(stored), {second, (int(printed) + 100) // 1000})
        self.assertEqual(len(receiver.matching("h.t.pid")), 1)
        stored = {line.split()[2]: int(line.split()[1]) for line in receiver.matching("h.table.bytes.sh")}
        self.assertAlmostEqual(sum(stored.values()), 20 * (self.dir / "ticks").stat().st_size, delta=20)


if __name__ == "__main__":
    harness.main()
