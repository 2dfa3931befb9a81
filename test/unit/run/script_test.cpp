// What --every finds in a script, and what it adds.

#include <fmt/ranges.h>

#include "run/clauses.hpp"
#include "run/plan.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"

namespace fifomux::test {
namespace {

/// Each as "name kind", with a + if it is left to run.
Strings declared_in(const Strings& command, bool clears = false) {
  const run::Plan plan = run::make_plan(
      {.command = command, .every = std::chrono::seconds(10), .clears = clears}, "P");
  Strings found;
  for (const mark::Aggregation& each : plan.cues.aggregations) {
    constexpr std::array kKinds{"sum", "mean", "min", "max", "level"};
    found.push_back(fmt::format("{} {}{}", each.name,
                                kKinds.at(static_cast<std::size_t>(each.kind)),
                                each.is_running ? "+" : ""));
  }
  return found;
}
Strings in_bpftrace(const std::string& script) { return declared_in({"bpftrace", "-e", script}); }
Strings in_d(const std::string& script) { return declared_in({"dtrace", "-n", script}); }

Strings command_for(const Strings& command, Duration every = std::chrono::seconds(10)) {
  return run::make_plan({.command = command, .every = every}, "P").command;
}

}  // namespace

TEST_CASE("each function gets its arithmetic") {
  CHECK(
      in_bpftrace("k:f { @ = count(); @s[comm] = sum(arg0); @h[@k[tid], 1] =\n hist (arg0); "
                  "@l = lhist(1, 0, 9, 1); @t = stats(1); @a = avg(1); @lo = min(1); @hi = max(1); "
                  "@i[comm]++; ++@j; @b[1] += arg2 }") ==
      Strings{" sum+", "s sum+", "h sum+", "l sum+", "t sum+", "a mean+", "lo min", "hi max",
              "i sum+", "j sum+", "b sum+"});
  CHECK(in_d("a { @q = quantize(1); @a = avg(1); @d = stddev(1); @m[cpu] = max(1) }") ==
        Strings{"q sum+", "a mean", "d mean", "m max"});
  CHECK(in_bpftrace("k:f { @open++ } kr:f { @open-- }") == Strings{"open level"});
}

TEST_CASE("scratch maps, comments and strings are left out") {
  CHECK(in_bpftrace(R"(#!/usr/bin/env bpftrace
    #define X @macro = count(); \
       @continued = count()
    // @line = count(); isn't code
    /* @block = count(); } */
    BEGIN { printf("\"@text = count(); {"); @n = 0 }
    uprobe:/bin/sh:f /@start[tid] == count/ { @start[tid] = nsecs; @depth[tid]++; @n++; @v = maxval }
    kr:f { delete(@depth[tid]); @us = hist(nsecs - @start[tid]); @seen[tid] += 1; @seen[tid] = 0 }
    END { clear(@us); clear(@start) })") == Strings{"n sum+", "us sum+"});
}

TEST_CASE("a wildcard in a path opens no comment") {
  CHECK(in_bpftrace("uprobe:/usr/lib/*/libc.so.6:malloc { @a++ } k:f/* @no++ */{ @b++ }") ==
        Strings{"a sum+", "b sum+"});
}

TEST_CASE("a script that prints as it runs is left alone") {
  for (const char* printing :
       {"i:s:1 { print(@c) }", "interval:s:1, END { print(@c, 5); clear(@c) }",
        R"(i:s:1 { printf("%d\n", @n) })"}) {
    const Strings command{"bpftrace", "-e", std::string("k:f { @c = count(); @n++ } ") + printing};
    CHECK(command_for(command) == command);
  }
  CHECK(in_d(R"(a { @c = count() } tick-1s /n++ < 3/ { printa("%@d\n", @c) })").empty());
  CHECK(in_d("a { @c = count() } dtrace:::END { printa(@c) }") == Strings{"c sum+"});
}

TEST_CASE("totals are cleared on request, and where their keys may be renamed") {
  CHECK(in_d("a { @u[ustack()] = count(); @k[stack()] = count(); self->s = 1; @v[self->s] = sum(1) "
             "}") == Strings{"u sum", "k sum+", "v sum"});
  CHECK(declared_in({"bpftrace", "-e", "k:f { @c[pid]++; if (++@n > 9) { exit() } }"}, true) ==
        Strings{"c sum", "n sum+"});
}

TEST_CASE("DTrace gets a program on either side of its own") {
  const std::string script =
      "a { @x[$1] = count(); @m = max(1) } END { normalize(@x, 5); clear(@m) }";
  CHECK(command_for({"sudo", "/usr/sbin/dtrace", "-qn", script, "7"}) ==
        Strings{"sudo", "/usr/sbin/dtrace", "-x", "argref", "-n", R"(END { printf("P exit\n"); })",
                "-qn", script, "-n", R"(tick-10s {
  printf("P 0\n"); printa(@x);
  printf("P 1\n"); printa(@m); trunc(@m);
  printf("P tick\n");
}
END {
  denormalize(@x);
  printf("P 0\n"); printa(@x);
  printf("P tick\n");
})",
                "7"});
  const Strings fast = command_for({"dtrace", "-na{@=count()}"}, std::chrono::milliseconds(500));
  CHECK(Strings(fast.begin() + 1, fast.begin() + 5) ==
        Strings{"-x", "aggrate=125ms", "-x", "switchrate=125ms"});
  CHECK(fast.back().starts_with("tick-500ms {"));
}

TEST_CASE("bpftrace gets one END, in which ours comes first") {
  const auto program = [](const std::string& script) {
    std::string text = command_for({"bpftrace", "-e", script}).back();
    std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
    return text;
  };
  const std::string prints = R"(printf("P0\n");print(@a);printf("Ptick\n");)";
  const std::string ours = "interval:s:10{" + prints + R"(}END{printf("Pexit\n");)" + prints;
  CHECK(program("k:f { @a = avg(1) }") == "k:f{@a=stats(1)}" + ours + "}");
  CHECK(program("END { clear(@a) } k:f { @a++ }") == "k:f{@a++}" + ours + "clear(@a)}");
  CHECK(program("k:f, END /x / 2/ { @a = avg(1) }") ==
        "k:f/x/2/{@a=stats(1)}" + ours + "if(x/2){@a=stats(1)}}");
}

TEST_CASE("no text makes the lexer fail") {
  const std::string script =
      "#x\\\nEND,k:/a/b /@a[\"]\"]/ { @a[1] = avg('}'); /* */ print(@b); ++@c; } END/1/{@c--}";
  for (std::size_t begin = 0; begin < script.size(); ++begin) {
    for (std::size_t size = 0; begin + size <= script.size(); ++size) {
      const std::string part = script.substr(begin, size);
      run::Cues cues;
      REQUIRE(
          contains(run::bpftrace_program(part, run::Script(part), {Duration(5)}, cues), "\nEND\n"));
    }
  }
}

}  // namespace fifomux::test
