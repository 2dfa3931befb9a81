"""Draws D and bpftrace scripts whose numbers are known, and checks what is sent of them.

One timer makes the events and has the script print, with a pause before it clears, so that no event is lost."""

import collections
import pathlib
import random
import re
import shlex
import shutil
import time

ROUND, BUSY, ROUNDS = 8, 4, 3  # in ticks of 50 ms, of which the first few have events
WORDS = ["read", "two words", "12", "a:b", "CPU"]
FUNCTIONS = {
    "dtrace": ["count", "sum", "min", "max", "avg", "quantize", "lquantize"],
    "bpftrace": ["count", "sum", "min", "max", "avg", "hist", "lhist", "++", "+="],
}


class Aggregation:
    def __init__(self, draw, name, is_d):
        self.name, self.is_d = name, is_d
        self.function = draw.choice(FUNCTIONS["dtrace" if is_d else "bpftrace"])
        self.is_histogram = self.function.endswith(("quantize", "hist"))
        self.keys = [draw.choice(["word", "small", "wide", "pid"]) for _ in range(draw.randrange(3))]
        self.words = draw.sample(WORDS, 2)
        self.factor = draw.randrange(1, 9) * 10
        self.reset = draw.choice([None, "clear", "trunc" if is_d else "clear"])
        self.is_trimmed = bool(self.keys) and draw.random() < 0.25
        self.divisor = 10 if self.function in ("sum", "max", "avg") and draw.random() < 0.3 else 1
        self.layout = draw.choice([None, " ", ",", "="])

    def update(self):
        n = "n" if self.is_d else "$n"
        spelt = {
            "word": f'{n} % 2 ? "{self.words[1]}" : "{self.words[0]}"',
            "small": f"(int){n} % 3" if self.is_d else "$n % 3",
            "wide": f"{n} % 2 + 5000000000",
            "pid": "this->pid" if self.is_d else "$pid",
        }
        target = f"@{self.name}" + (f"[{', '.join(spelt[key] for key in self.keys)}]" if self.keys else "")
        value = f"({n} % {ROUND} + 1) * {self.factor}"
        if self.function in ("++", "+="):
            return f"{target}++;" if self.function == "++" else f"{target} += {value};"
        arguments = {"count": "", "lquantize": f"{value}, 0, 400, 50", "lhist": f"{value}, 0, 400, 50"}
        return f"{target} = {self.function}({arguments.get(self.function, value)});"

    def printing(self):
        name = f"@{self.name}"
        if not self.is_d:
            more = f", {99 * self.is_trimmed}, {self.divisor}" if self.is_trimmed or self.divisor > 1 else ""
            return f"print({name}{more});"
        before = f"trunc({name}, 99); " * self.is_trimmed + f"normalize({name}, {self.divisor}); " * (self.divisor > 1)
        fields = [self.name, *("%s" if key == "word" else "%d" for key in self.keys), "%@d"]
        layout = f'"{self.layout.join(fields)}\\n", ' if self.layout else ""
        return f"{before}printa({layout}{name});"

    def expected(self, path, is_divided):
        """What one window must give, by name."""
        kept = [key for key in self.keys if key != "pid"] or self.keys
        values = collections.defaultdict(list)
        for n in (n for n in range(ROUND * ROUNDS) if n % ROUND < BUSY):
            parts = {"word": self.words[n % 2], "small": n % 3, "wide": n % 2 + 5000000000, "pid": 100 + n % 4}
            name = ".".join([path, *(re.sub(r"\W", "_", str(parts[key])) for key in kept)])
            values[name].append((n % ROUND + 1) * self.factor // (self.divisor if is_divided else 1))
        if self.is_histogram:
            return {f"{name}.count": len(each) for name, each in values.items()}
        arithmetic = {"count": len, "++": len, "min": min, "max": max, "avg": lambda each: sum(each) / len(each)}
        return {name: round(arithmetic.get(self.function, sum)(each), 6) for name, each in values.items()}


class Script:
    def __init__(self, tracer, seed):
        draw = random.Random(f"{tracer} {seed}")
        self.tracer, self.is_d = tracer, tracer == "dtrace"
        self.aggregations = [Aggregation(draw, name, self.is_d) for name in "abcd"[: draw.randrange(1, 5)]]
        self.prints = draw.choice(["timer", "timer", "end", "never"])
        self.place = draw.choice(["file", "one-liner", "wrapper"])
        self.has_every, self.has_title, self.has_stray, self.is_plain = (draw.random() < 0.5 for _ in range(4))
        self.is_periodic = self.has_every and self.prints != "timer"

    def text(self):
        updates = " ".join(each.update() for each in self.aggregations)
        stray = f'printf("slow call of %d\\n", {"n" if self.is_d else "$n"});' * self.has_stray
        prints = 'printf("NAME  COUNT\\n"); ' * self.has_title + " ".join(each.printing() for each in self.aggregations)
        resets = " ".join(f"{each.reset}(@{each.name});" for each in self.aggregations if each.reset)
        timer = f"{prints} {resets}" if self.prints == "timer" else ""
        end = f"END {{ {prints} }}" if self.prints == "end" else ""
        if self.is_d:
            return f"""int64_t n;
                tick-50ms /n % {ROUND} < {BUSY} && n < {ROUND * ROUNDS}/ {{
                    this->pid = 100 + n % 4; {updates} {stray}
                }}
                tick-50ms /n % {ROUND} == {BUSY}/ {{ self->x = 0; {timer} }}
                tick-50ms /++n == {ROUND * ROUNDS}/ {{ exit(0); }}
                {end}"""
        return f"""BEGIN {{ @n = (uint64)0; }}
            interval:ms:50 {{
                $n = @n; @n = $n + 1; $pid = 100 + $n % 4; @start[$n] = nsecs;
                if ($n % {ROUND} < {BUSY} && $n < {ROUND * ROUNDS}) {{ {updates} {stray} }}
                if ($n % {ROUND} == {BUSY}) {{ {timer} }}
                if ($n + 1 == {ROUND * ROUNDS}) {{ exit(); }}
            }}
            {end}"""

    def arguments(self, test):
        """For fifomux-run."""
        flags = [] if self.is_plain else ["-q"]
        if self.place == "file":
            command = [self.tracer, *flags, *["-s"] * self.is_d, test.file("script", self.text())]
        else:
            command = [self.tracer, *flags, "-n" if self.is_d else "-e", self.text()]
        if self.place == "wrapper":
            command[0] = shutil.which(self.tracer) if self.is_plain else self.tracer
            command = [test.file("wrapper", f"#!/bin/sh\n{shlex.join(command)}\n")]
            command[0].chmod(0o755)
        return [*["--every", "500ms"] * self.has_every, "-", *command]

    def expected(self):
        is_bare = self.is_d and len(self.aggregations) == 1 and not self.is_periodic
        is_divided = self.prints != "never" and not self.is_periodic
        found = {}
        for each in self.aggregations:
            found |= each.expected("t" if is_bare else f"t.{each.name}", is_divided)
        return found

    def check(self, test, output):
        """`output` is that of fifomux-run, at any time in the past."""
        start = int(re.search(r" time ms=(\d+)", output)[1])
        shift = int(time.time()) // 3600 * 3600_000 - 3600_000 - start
        output = re.sub(r" time ms=(\d+)", lambda found: f" time ms={int(found[1]) + shift}", output)
        for window in (["--chunks", 99], ["--interval", "1h"]):
            result = test.run_program("-q", "-n", "t", *window, "-", text=output)
            sent = [point for point in result.points() if not re.search(r"\.p\d\d$", point.name)]
            found = {point.name: round(point.value, 6) for point in sent}
            test.assertEqual((found, len(sent)), (self.expected(), len(found)), self.text())
            test.assertEqual([line for line in result.stderr.splitlines() if "RLIMIT" not in line], [], self.text())


def check_live(test, tracer, seeds, keep=None):
    """`keep` is a directory for the captures."""
    for seed in seeds:
        with test.subTest(seed=seed):
            script = Script(tracer, seed)
            result = test.once(*script.arguments(test))
            test.assertNotRegex(result.stderr, "fifomux-run: (?!the script already prints)", script.text())
            script.check(test, result.stdout)
            if keep:
                output = re.sub(".* message text=.*\n", "", result.stdout)
                pathlib.Path(keep, f"{tracer}-{seed}.marked").write_text(output)
