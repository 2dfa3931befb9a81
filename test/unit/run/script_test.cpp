// What is found in a script, and what is added to it.

#include <fmt/ranges.h>

#include "run/plan.hpp"
#include "run/script/additions.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"

namespace fifomux::test {
namespace {

using run::Language;

struct Added {
  Added(const std::string& text, Language language, run::AdditionSettings settings = {}) {
    settings.token = "P0";
    const run::Script script(text, language);
    const run::Additions additions = run::additions_to(script, settings);
    in_place = additions.edits.applied_to({0, text.size()});
    whole = in_place + additions.clauses;
    notes = additions.notes;
    for (std::size_t at = 0; (at = whole.find("P0 aggregation", at)) != kNowhere; at += 3) {
      std::string_view words = std::string_view(whole).substr(at + 3);
      const auto each =
          std::get<mark::Aggregation>(mark::read_words(take_until(words, '\\')).value());
      if (std::ranges::count(declared, each.name, &mark::Aggregation::name) == 0) {
        declared.push_back(each);
      }
    }
  }

  /// Each as "name kind", with a + for running totals and a ? if it is in doubt.
  [[nodiscard]] Strings meanings() const {
    constexpr std::array kKinds{"sum", "mean", "min", "max", "level"};
    Strings found;
    for (const mark::Aggregation& each : declared) {
      const auto doubts = [&](const std::string& note) {
        return note.starts_with('@' + each.name + ' ');
      };
      found.push_back(fmt::format(
          "{} {}{}{}{}", each.name, kKinds.at(static_cast<std::size_t>(each.meaning.kind)),
          each.meaning.is_running ? "+" : "", each.is_trimmed ? " trimmed" : "",
          std::ranges::any_of(notes, doubts) ? "?" : ""));
    }
    return found;
  }

  std::string in_place;
  std::string whole;
  Strings notes;
  std::vector<mark::Aggregation> declared;
};

const run::AdditionSettings kEvery{.every = std::chrono::seconds(10)};

Strings in_bpftrace(const std::string& text) {
  return Added(text, Language::kBpftrace, kEvery).meanings();
}
std::string unit_in(const std::string& text, Language language) {
  return Added(text, language, kEvery).declared.back().unit;
}
Strings in_d(const std::string& text) { return Added(text, Language::kD, kEvery).meanings(); }

Strings key_names(const std::string& text, Language language = Language::kD) {
  return Added(text, language).declared.at(0).keys.value();
}

/// The first word that is printed by each printf() that is no data.
Strings texts_in(const std::string& text) {
  const std::string added = Added(text, Language::kBpftrace).in_place;
  Strings found;
  for (std::size_t at = 0; (at = added.find("(\"P0", at)) != kNowhere; at += 4) {
    std::string_view rest = std::string_view(added).substr(at + 4);
    found.emplace_back(take_while(rest, is_letter));
  }
  return found;
}

run::Plan plan_for(const Strings& command) {
  return run::make_plan({.command = command, .every = kEvery.every}, FileId());
}

/// With the names of its files for their paths.
Strings command_for(const Strings& command) {
  run::Plan plan = plan_for(command);
  for (std::string& word : plan.command) word = plan.workspace->as_of_user(word);
  return plan.command;
}

}  // namespace

TEST_CASE("each function gets its arithmetic") {
  CHECK(
      in_bpftrace("k:f { @ = count(); @s[comm] = sum(arg0); @h[@k[tid], 1] =\n hist (arg0); "
                  "@l = lhist(1, 0, 9, 1); @t = stats(1); @a = avg(1); @lo = min(1); @hi = max(1); "
                  "@i[comm]++; ++@j; @b[1] += arg2; @c = @c + 2 }") ==
      Strings{" sum+", "s sum+", "h sum+", "l sum+", "t sum+", "a mean+", "lo min", "hi max",
              "i sum+", "j sum+", "b sum+", "c sum+"});
  CHECK(in_d("a { @q = quantize(1); @a = avg(1); @d = stddev(1); @m[cpu] = max(1) }") ==
        Strings{"q sum+", "a mean+", "d mean", "m max"});
  CHECK(in_bpftrace("k:f { @open++ } kr:f { @open-- }") == Strings{"open level"});
}

TEST_CASE("what happens between a script's printings says what their numbers are") {
  const auto [timer, meaning] = GENERATE(Catch::Generators::table<std::string, std::string>({
      {"tick-1s { printa(@c); trunc(@c); }", "sum"},
      {"tick-1s, END { printa(@c); } profile:::tick-1sec { clear(@c); }", "sum"},
      {"tick-1s { if (n > 1) { printa(@c); } clear(@c); }", "sum"},
      {"tick-1s /n == 0/ { TOP ? trunc(@c, 9) : 1; normalize(@c, secs); printa(@c); clear(@c); }",
       "sum"},
      {"END { printa(@c); }", "sum"},
      {"inline int RESET = 1; tick-1s { printa(@c); RESET && !(RESET == 0) ? clear(@c) : 1; }",
       "sum"},
      {"inline int KEEP = 1; tick-1s { printa(@c); } tick-1s /KEEP == 0 && n/ { trunc(@c); }",
       "sum+"},
      {R"(inline string M = "a"; inline int N = 1; tick-1s { printa(@c); M != "b" && N >= 1 && N < 2 ? clear(@c) : 1; })",
       "sum"},
      {"tick-1s /n == 0 && m/ { printa(@c); } tick-1s /n == 0/ { trunc(@c); }", "sum"},
      {"tick-1s { printa(@c); } END { clear(@c); }", "sum+"},
      {"inline int MS = 1000; tick-1s { normalize(@c, MS * 2); printa(@c); }", "sum+"},
      {"tick-1s { trunc(@c, 10); printa(@c); }", "sum+ trimmed"},
      {"tick-1s { normalize(@c, secs); printa(@c); }", "level"},
      {"b { @c = sum(arg0 ? 1 : -1); } tick-1s { printa(@c); }", "level"},
      {"tick-1s { printa(@c); } tick-10s { clear(@c); }", "sum?"},
      {"tick-1s { printa(@c); } tick-1s /n % 5 == 0/ { trunc(@c); }", "sum?"},
      {"tick-1s { printa(@c); if (n) clear(@c); }", "sum?"},
      {"tick-1s { printa(@c); RESET ? clear(@c) : 1; }", "sum?"},
      {"tick-1s { printa(@c); trunc(@c, 10); }", "sum?"},
      {"tick-1s { printa(@c); normalize(@c, 10); }", "sum?"},
  }));
  CAPTURE(timer);
  CHECK(Added("a { @c = sum(1); } " + timer, Language::kD).meanings() == Strings{"c " + meaning});
}

TEST_CASE("and so it does in bpftrace") {
  CHECK(in_bpftrace("k:f { @n++; @v[comm] = arg0; @d[tid] = count(); @start[tid] = 1 } kr:f { "
                    "delete(@d, tid) } "
                    "i:s:1 { print(@n); @n = 0; print(@v); print(@d) }") ==
        Strings{"n sum", "v level", "d sum?"});
  CHECK(in_bpftrace("macro flush(@m) { print(@m); clear(@m) } macro add(@m, v) { @m = max(v) } "
                    "k:f { @a++; add(@b, 1) } i:s:1 { flush(@a); flush(@b) }") ==
        Strings{"a sum", "b max"});
}

TEST_CASE("a map that is printed by its values is declared, unless its text will do") {
  const std::string counts = "k:f { @n++; @m[comm] = count() } ";
  CHECK(in_bpftrace(counts + R"(i:s:1 { printf("%d\n", @n); for ($e : @m) { print($e) } })") ==
        Strings{"n sum+", "m sum+"});
  CHECK(in_bpftrace(counts + R"(i:s:1 { printf("%d\n", @n); @n = 0; print(@m) })") ==
        Strings{"n sum", "m sum+"});
  CHECK(in_bpftrace(counts + R"(i:s:1 { printf("n %d\n", @n); @n = 0 })").empty());
  CHECK(
      in_bpftrace(
          counts +
          R"(k:g { @v = 3; @w++ } i:s:1 { $n = @n; printf("%d %d %d\n", $n, @v, @w); @w = 0 })") ==
      Strings{"n sum+", "v level", "w sum"});
  CHECK(in_bpftrace("k:f { @depth[arg0] = arg1 }") == Strings{"depth level"});
}

TEST_CASE("running totals are not sent in another unit at the end") {
  const auto printings = [](const std::string& text, Language language) {
    const std::string added = Added(text, language).whole;
    return contains(added.substr(added.find("END")), " aggregation ");
  };
  CHECK(printings("k:f { @++ } i:s:1 { print(@, 0, 10) } END { print(@, 0, 10) }",
                  Language::kBpftrace));
  CHECK(!printings("k:f { @++ } i:s:1 { print(@, 0, 10) } END { print(@) }", Language::kBpftrace));
  CHECK(!printings(
      "a { @ = count() } tick-1s { normalize(@, 10); printa(@); denormalize(@) } END { printa(@) }",
      Language::kD));
}

TEST_CASE("keys are named by their expressions") {
  CHECK(
      key_names(
          "a { @[execname, this->type, args[0]->dev, (int)arg0, copyinstr(self->path), ustack(3), "
          "\"x\", 7, arg0 + 1, args[2], a ? b : c] = count(); }") ==
      Strings{"execname", "type", "dev", "arg0", "path", "ustack", "", "", "", "", ""});
  CHECK(key_names("a { @[pid, in] = count(); } b { @[pid, out] = count(); }") ==
        Strings{"pid", ""});
  CHECK(key_names("macro m(@a, k) { @a[k, $op, @name[tid], str(args.file), (who = comm, n = 1)]++ "
                  "} k:f { m(@x, comm) }",
                  Language::kBpftrace) == Strings{"comm", "op", "name", "file", "who", "n"});
}

TEST_CASE("scratch maps, comments and strings are left out") {
  CHECK(in_bpftrace(R"(#!/usr/bin/env bpftrace
    #define X 1 \
       + 2 }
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

TEST_CASE("a script that prints as it runs gets no timer") {
  for (const char* printing :
       {"i:s:1 { print(@c) }", "interval:s:1, END { print(@c, 5); clear(@c) }",
        R"(i:s:1 { printf("%d\n", @n) })"}) {
    const Added added(std::string("k:f { @c = count(); @n++ } ") + printing, Language::kBpftrace,
                      kEvery);
    CHECK(!contains(added.whole, "interval:s:10"));
  }
  CHECK(
      contains(Added("a { @c = count() } dtrace:::END { printa(@c) }", Language::kD, kEvery).whole,
               "tick-10s"));
}

TEST_CASE("only rows under a header are data beside an aggregation") {
  const std::string header =
      R"(BEGIN { printf("Tracing...\n"); printf("%-6s %-8s %s\n", "PID", "OP", "MS"); })";
  const std::string events =
      R"(k:f { printf("%-6d read %d\n", pid, 1); printf("slow read by %s of %d\n", comm, 2); })";
  CHECK(texts_in(header + events) == Strings{"Tracing", "slow"});
  CHECK(texts_in(events + "k:g { @ = count() }") == Strings{"", "slow"});
  CHECK(texts_in(events).empty());
}

TEST_CASE("totals are cleared on request, and where their keys may be renamed or evicted") {
  CHECK(in_d("a { @u[uaddr(arg1)] = count(); @k[stack()] = count(); self->s = 1; @v[self->s] = "
             "sum(1) }") == Strings{"u sum", "k sum+", "v sum"});
  CHECK(in_bpftrace("let @l = lruhash(9); u:a:f { @u[func]++ } k:f { @k[func]++; @l[pid]++ }") ==
        Strings{"u sum", "k sum+", "l sum"});
  CHECK(Added("k:f { @c[pid]++; if (++@n > 9) { exit() } }", Language::kBpftrace,
              {.every = kEvery.every, .clears = true})
            .meanings() == Strings{"c sum", "n sum+"});
}

TEST_CASE("a raised limit on keys is known") {
  const auto limits = [](const std::string& start) {
    const Added added(start + " k:f { @a[1]++; @b[1]++ }", Language::kBpftrace,
                      {.most_keys = 4096});
    return std::pair(added.declared.at(0).most_keys, added.declared.at(1).most_keys);
  };
  CHECK(limits("") == std::pair<std::int64_t, std::int64_t>(4096, 4096));
  CHECK(limits("config = { BPFTRACE_Max_Map_Keys = 70 } let @b = percpuhash(9000);") ==
        std::pair<std::int64_t, std::int64_t>(70, 9000));
  CHECK(contains(
      plan_for({"env", "BPFTRACE_MAX_MAP_KEYS=99", "bpftrace", "-e", "k:f { @[1]++ }"}).text(),
      "limit=99\\"));
}

TEST_CASE("no program stays on the command line") {
  CHECK(command_for({"sudo", "/usr/sbin/dtrace", "-qn", "a { @[$1] = count() }", "-fread", "7"}) ==
        Strings{"sudo", "/usr/sbin/dtrace", "-qs", "description", "-s", "description", "7"});
  CHECK(command_for({"bpftrace", "--pid", "1", "-qe", "k:f { @ = count() }", "7"}) ==
        Strings{"bpftrace", "stdin", "--pid", "1", "-q", "7"});
  CHECK(contains(plan_for({"dtrace", "-P", "a, b { @ = count() }", "-m", "c"}).text(),
                 "\na:::, b::: {"));
}

TEST_CASE("a script that is not understood runs as it is") {
  const Strings command{"bpftrace", "-e", "#define HIT @ = count()\nk:f { HIT }"};
  const run::Plan plan = plan_for(command);
  CHECK(plan.command == command);
  CHECK(plan.interrupt_every == kEvery.every);
  CHECK(contains(plan.notes.at(0), "runs as it is"));
}

TEST_CASE("no text makes the reader fail, or moves a line") {
  const Language language = GENERATE(Language::kD, Language::kBpftrace);
  const std::string script =
      "#x\\\nmacro m(@a){print(@a)}END,k:/a/b /@a[\"]\"]/ { @a[1,\n2] = avg('}'); /* */ if (x) "
      "m(@a); else x ? "
      "printa(\"%\",@b):1; ++@c;printf(\"\\n\") } END/1/{@c--;@h=hist()}";
  for (std::size_t begin = 0; begin < script.size(); begin += 3) {
    for (std::size_t size = 0; begin + size <= script.size(); ++size) {
      const std::string part = script.substr(begin, size);
      CAPTURE(part);
      const Added added(part, language, {.every = Duration(size % 2 * 50), .sums = true});
      REQUIRE(std::ranges::count(added.in_place, '\n') == std::ranges::count(part, '\n'));
    }
  }
}

TEST_CASE("a script shows its unit, or else none is claimed") {
  const auto of_d = [](const std::string& body) {
    return unit_in("a { self->t = timestamp; } b { " + body + "; self->t = 0; }", Language::kD);
  };
  CHECK(of_d("@[stack()] = count()") == "count");
  CHECK(of_d("@[stack()] = sum(timestamp - self->t)") == "nanoseconds");
  CHECK(of_d("@ = quantize((timestamp - self->t) / 1000)") == "microseconds");
  CHECK(of_d("this->d = timestamp - self->t; @ = max(this->d / 1000000)") == "milliseconds");
  for (const char* body :
       {"@ = sum(arg0)", "@ = sum([1])", "t[1] = timestamp; @ = sum(timestamp - t[1] >> 10)",
        "this->d = timestamp - self->t; this->d >>= 10; @ = sum(this->d)",
        "@ = sum((timestamp - self->t) / 1024)", "@ = sum(timestamp - self->t / 1000)",
        "@ = sum((timestamp - self->t) * arg0)", "@ = sum(timestamp - self->t); @ = sum(arg0)",
        "this->d = timestamp - self->t; this->d /= 1000; @ = sum(this->d)",
        "this->d = timestamp - self->t; this->d = this->d / 1000; @ = sum(this->d)",
        "@ = sum((timestamp - self->t) / 1000 / 7)", "@ = sum((timestamp - self->t) >> 10)"}) {
    CAPTURE(body);
    CHECK(of_d(body).empty());
  }
  CHECK(unit_in("profile-97 { @[ustack()] = count(); }", Language::kD) == "samples");
  CHECK(unit_in("profile:hz:99 { @[kstack]++; }", Language::kBpftrace) == "samples");
  CHECK(unit_in("k:a { @s[tid] = nsecs; } kr:a { $d = nsecs - @s[tid]; @us[kstack] += $d / 1000; "
                "delete(@s[tid]); }",
                Language::kBpftrace) == "microseconds");
}

}  // namespace fifomux::test
