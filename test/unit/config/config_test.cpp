#include "config/options.hpp"
#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"

namespace fifomux::test {

TEST_CASE("precedence rises from the top level to the flags, the rules and the input") {
  const Config config = config_from(R"(
settle: 1s
prefix: top
interval: 10s
tags: {dc: one, rack: a}
inputs: [{path: /run/x, settle: 4s}]
rules:
  - {match: "intr.*", settle: 3s, chunks: 5, tags: [rack=b]}
  - {match: intr.cpu, zone: "web*", chunks: 6, zone_tag: zone})",
                                    {"--settle", "2s", "--source", "db7"});
  const ResolvedInput other = resolve_input(config, {}, "intr", {});
  CHECK(other.window.settle == Duration(2000));
  CHECK(other.window.interval == Duration(10000));

  const ResolvedInput host = resolve_input(config, {}, "intr.cpu", {});
  CHECK(host.window.settle == Duration(3000));
  CHECK(host.window.chunks == 5);
  CHECK(host.window.interval == Duration(0));
  CHECK(host.origin == Origin{"db7", "top", "intr.cpu", {{"dc", "one"}, {"rack", "b"}}});

  const ResolvedInput web = resolve_input(config, config.inputs[0], "intr.cpu", "web1");
  CHECK(web.window.settle == Duration(4000));
  CHECK(web.window.chunks == 6);
  CHECK(web.origin.source == "db7");
  CHECK(web.origin.tags.back() == Tag{"zone", "web1"});
  CHECK(resolve_input(config, {}, "intr.cpu", "db2").origin.source == "db2");
}

TEST_CASE("a file name cannot forge a point") {
  CHECK(resolve_input(config_from({}), {}, "a b=c\n\x1b.d", {}).origin.path == "a_b_c__.d");
}

TEST_CASE("a fault names its place and its remedy") {
  CHECK(complaint("\nintervall: 1s") ==
        R"(config:2: unknown key "intervall"; did you mean "interval"?)");
  CHECK(complaint("rules:\n- mach: x") == R"(config:2: unknown key "mach"; did you mean "match"?)");
  CHECK(complaint("limits: {queu: 1}") ==
        R"(config:1: unknown key "limits.queu"; did you mean "limits.queue"?)");
  CHECK(complaint({}, {"--chunk", "1"}) == R"(unknown option "--chunk"; did you mean "--chunks"?)");
  CHECK(contains(complaint("rules:\n\t- match: x"), "indent with spaces"));
  CHECK(complaint("settle: 10") ==
        R"(config:1: settle: "10" is not a duration; write 250ms, 10s, 5m or 2h)");
  CHECK(complaint({}, {"--chunks", "2", "-i", "1s"}) ==
        "--interval: a window closes by chunks or by interval; give only one");
  CHECK(complaint("rules: [{spool: /x}]") ==
        "config:1: spool: this is set for the whole daemon; move it to the top level");
  CHECK(complaint("columns: [tag:source, value]") ==
        R"(config:1: columns: the tag name "source" is reserved; choose another)");
  CHECK(complaint("tags: {a: b}\nrules:\n- columns: [tag:a, value]")
            .starts_with("config:3: columns: the tag \"a\" is set twice"));
  CHECK(complaint({}, {"-s", "grafite://x"})
            .starts_with(R"(--sink: "grafite" is not one of stdout,)"));
  CHECK(complaint({}, {"-s", "graphite://x?tag=true"})
            .ends_with("it takes resend, timeout, max_age, tags"));
}

TEST_CASE("what cannot be meant is refused") {
  const char* yaml = GENERATE(
      "chunks: 0", "chunks: -1", "interval: 0s", "stat: median", "stat: [p101]", "stat: [sum, sum]",
      "columns: [value, value]", "separator: ab", "scale: 0", "prefix: a b", "top:", "a: [",
      "chunks: 1\nchunks: 2", "chunks: 1\n---\nchunks: 2", "- chunks",
      "inputs: [{mode: '0620', path: x}]", "inputs: [{create: true}]", "sinks: ['graphite://x:0']",
      "sinks: ['wavefront://']", "sinks: ['stdout://x']", "sinks: [stdout, stdout]",
      "rules: [{aggregation: a, chunks: 2}]", "ratios: [{name: a, of: b}]",
      "{format: dtrace2wf, columns: [key]}", "a: &a [*a]", "end: !");
  CAPTURE(yaml);
  CHECK(complaint(yaml).starts_with("config:"));
}

TEST_CASE("a secret in a URL is refused without being repeated") {
  for (const char* url : {"wavefront+https://x?token=hunter2", "wavefront+https://hunter2@x"}) {
    const std::string text = complaint({}, {"-s", url});
    CHECK(text.find("token_file") != std::string::npos);
    CHECK(text.find("hunter2") == std::string::npos);
  }
}

TEST_CASE("a sink's name is the same however it is spelled") {
  // Planning reads no file and resolves no name.
  CHECK(
      plan_sink("wavefront+https://no.invalid?token_file=/no/such&ca_file=/no/such").over_network);
  CHECK(plan_sink("wavefront://proxy/?resend=1s").name == "wavefront://proxy:2878");
  CHECK(plan_sink("graphite://[::1]?tags=yes").name == "graphite://[::1]:2003?tags=true");
}

TEST_CASE("durations and sizes are read and written") {
  CHECK(parse_duration("1.5s") == Duration(1500));
  CHECK(duration_text(parse_duration("300s")) == "5m");
  CHECK(parse_size("64KiB") == 65536);
  CHECK(size_text(parse_size("1024MiB")) == "1GiB");
  CHECK_THROWS_AS(parse_size("1GB"), SettingError);
}

}  // namespace fifomux::test
