"""Scripts under fifomux-run, with a real DTrace and today's bpftrace. They trace only timers and the workload."""

import os

from support import harness, live, scripts, servers
from support.harness import wait_for

SEEDS = range(*map(int, os.environ["FIFOMUX_SEEDS"].split()))


class Drawn(live.Test):
    def test_d(self):
        scripts.check_live(self, "dtrace", SEEDS, os.environ["FIFOMUX_CAPTURES"])

    def test_bpftrace(self):
        scripts.check_live(self, "bpftrace", SEEDS, os.environ["FIFOMUX_CAPTURES"])


class Written(live.Test):
    def totals(self, *arguments, **options):
        result = self.once(*arguments, **options)
        self.assertNotIn("fifomux-run:", result.stderr)
        daemon = self.run_program("-q", "-n", "t", "--chunks", 99, "--stat", "sum", "-", text=result.stdout)
        self.assertEqual(daemon.stderr, "")
        return harness.totals(daemon.points())

    def test_dtraces_own_preprocessor_decides(self):
        text = """#define COUNT(x) @calls[x] = count()
            #if defined(__SUNW_D) && LEVEL > 1
            BEGIN { COUNT("a"); exit(0); }
            #endif
            #ifdef VERBOSE
            BEGIN { @verbose = count(); }
            #endif\n""".replace("    ", "")
        script = self.file("x.d", text)
        self.assertEqual(self.totals("-e", "1s", "-", "dtrace", "-DLEVEL=2", "-Cs", script), {"t.calls.a": 1})

    def test_constant_conditions_as_in_shell_wrappers(self):
        text = """inline int ON = 1; inline int OFF = 0;
            BEGIN { ON ? @a["k"] = avg(4) : 1; ON && OFF ? @b = count() : 1; exit(0); }
            END { ON ? printa("%s %@d\\n", @a) : printf("none\\n"); OFF ? printa(@b) : 1; }"""
        # What is switched off does not count as a second aggregation.
        for options, name in (([], "t.k"), (["-e", "1s"], "t.a.k")):
            self.assertEqual(self.totals(*options, "-", "dtrace", "-n", text), {name: 4})

    def test_a_format_that_converts_its_keys(self):
        text = 'BEGIN { @[255, 97] = sum(3); printa("%#x is %c: %@d\\n", @); exit(0); }'
        self.assertEqual(self.totals("-", "dtrace", "-qn", text), {"t.0xff.a": 3})

    def test_macros_imports_and_records(self):
        self.file("lib/more.bt", "macro bump(@m, k) { @m[k] = count(); }\nbegin { @imported = sum(7); }\n")
        text = """import "more.bt";
            begin { bump(@calls, "a"); @r[(who = "sh", size = 3)] = count(); exit(); }
            end {} end {}"""
        for options in ([], ["-f", "json"]):
            self.assertEqual(
                self.totals("-e", "1s", "-", "bpftrace", *options, self.file("lib/main.bt", text)),
                {"t.imported": 7, "t.calls.a": 1, "t.r.sh.3": 1},
            )

    def test_the_counts_of_a_histogram_in_json_stay_decimal(self):
        text = "begin { unroll(26) { @h = hist(5); } exit(); }"
        output = self.once("-", "bpftrace", "-f", "json", "-e", text).stdout
        self.assertEqual(harness.totals(self.run_program("-n", "t", "-", text=output).points())["t.h.count"], 26)

    def test_errors_keep_their_file_and_line(self):
        for name, command, error in (
            ("x.d", ["dtrace", "-s"], "BEGIN { @ = count(); }\n\ntick-1s { printa(@); nonsense(); }"),
            ("y.d", ["dtrace", "-s"], "BEGIN { @ = count(); printa(@); }\n\nsyscall::absent:entry { }"),
            ("x.bt", ["bpftrace"], "begin { @ = count(); }\n\ninterval:s:1 { print(@); nonsense(); }"),
        ):
            errors = self.once("-e", "100ms", "-", *command, self.file(name, error), status=1).stderr
            self.assertRegex(errors, rf"(?m)(^| ){self.dir / name}(: line 3:|:3:)")
            self.assertNotRegex(errors, "fifomux-run[.]|fifomux-[0-9a-f]{16}|as it is")

    def test_a_profile_by_function_counts_each_sample_once(self):
        daemon, workload = self.watch(), self.workload("spin", 1500)
        text = f"profile-997 /pid == {workload.pid} && arg1/ {{ @[ufunc(arg1)] = count(); @n = count(); }}"
        runner = self.runner("-e", "1s", self.dir / "fifos/t", "dtrace", "-qn", text)
        wait_for(lambda: self.input().get("blocks"), runner.log.text)
        self.release(workload)
        blocks = self.input()["blocks"]
        wait_for(lambda: self.input()["blocks"] > blocks + 6, "three idle ticks")
        self.assertEqual((runner.stop(), daemon.stop()), (0, 0))
        totals = harness.totals(daemon.out.points())
        samples = totals.pop("t.n")
        self.assertGreater(samples, 20)
        # A sample between a printing and its clearing is lost.
        self.assertTrue(samples - 5 <= sum(totals.values()) <= samples, totals)
        self.assertEqual([name for name in totals if "_0x" in name], [])

    def test_a_full_aggregation_is_emptied_by_a_restart(self):
        text = "tick-20ms { @[timestamp] = count(); }"
        runner = self.runner("-e", "1s", "-", "dtrace", "-x", "aggsize=4k", "-qn", text)
        runner.log.wait_for_line("no room for new keys", "aggsize")
        wait_for(lambda: len(runner.out.matching(" start pid=")) == 2, "the restart")

    def test_labels_and_exact_sums_in_prometheus(self):
        prometheus = servers.Prometheus(self)
        text = """tick-20ms /n++ < 50/ { this->op = "read"; @size[pid, this->op] = quantize(100, 2); }
            tick-20ms /n == 75/ { printa(@size); trunc(@size); exit(0); }"""
        output = self.once("--sums", "-", "dtrace", "-qn", "int n; " + text).stdout
        self.run_program("-n", "t", "-s", prometheus.write_url, "-", text=output)
        servers.wait_for_equal(lambda: prometheus.query("t_sum", by="op"), {"read": 10000})
        self.assertEqual(prometheus.query("t_count", by="op"), {"read": 100})
