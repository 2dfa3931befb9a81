// Configurations as people type them.

#include "yaml/yaml.hpp"

#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "yaml/messages.hpp"

namespace fifomux::test {
namespace {

std::string tree_of(const std::string& yaml) { return read_yaml(yaml, "config").show(); }

std::string in_utf16(std::string_view ascii) {
  std::string text = "\xFF\xFE";
  for (const char c : ascii) text.append({c, '\0'});
  return text;
}

std::string repeated(std::string_view part, std::size_t times) {
  std::string text;
  while (times-- > 0) text += part;
  return text;
}

}  // namespace

TEST_CASE("a quote that is not closed is refused on its own line") {
  const std::string yaml = GENERATE(
      as<std::string>(), "\nsource: \"db7\nsinks: [stdout]\n", "\nsource: 'db7\nsinks: [stdout]\n",
      "\nsource: \"db7\n", "\nsource: \"db7", "\r\nsource: \"db7\r\nsinks: [stdout]\r\n",
      "\nsource: 'db7\nsinks: [stdout]\n# for the users'\n",
      "\nsource: \"db7\n\n# c\nprefix: \"a\"\n", "\nsource: \"db7\nignore: '\\d'\n",
      "rules:\n- match: \"a\n  top: 3\n- match: b\"\n", "sinks:\n- \"stdout\n- stdout:json\n",
      "rules:\n- {match: \"a, top: 3}\n- {match: b}\n", "\nhelp: \"some\n  more\n",
      "\nsource: !!str \"db7\nsinks: [stdout]\n",
      "\nsource: &a \"db7\nsinks: [stdout]\nprefix: x\"\n",
      in_utf16("\nsource: \"db7\nsinks: [stdout]\n"));
  CAPTURE(yaml);
  CHECK(complaint(yaml).starts_with("config:2: a quote is opened and not closed"));
}

TEST_CASE("quotes that are closed, or are no quotes, are read") {
  CHECK(tree_of("a: \"x\n  unit: y\"\nb: 1\n") == R"({a: "x unit: y", b: 1})");
  CHECK(tree_of("a: \"x\ny\"\nb: 1\n") == R"({a: "x y", b: 1})");
  CHECK(tree_of("a:\n  \"x\n  this: y\"\n") == R"({a: "x this: y"})");
  CHECK(tree_of("a: \"x\n  #3 y\"\n") == R"({a: "x #3 y"})");
  CHECK(tree_of("a: [\"x\", it's] # 'y\nb: 'it''s'\n") == R"({a: [x, "it's"], b: "it's"})");
  CHECK(tree_of("a: \"\\\"\"\nb: 1\n") == R"({a: "\"", b: 1})");
  CHECK(tree_of("a: |-\n  'tis\nb: \"1\"\n") == R"({a: "'tis", b: 1})");
  CHECK(tree_of("{\"a\":\"x, 'y\",\n\"b\": 1}") == R"({a: "x, 'y", b: 1})");
  CHECK(tree_of(in_utf16("a: \"x\"\r\nb: 1\r\n")) == "{a: x, b: 1}");
}

TEST_CASE("a block does not keep its last newline") {
  CHECK(tree_of("a: |\n  x\nb: >\n  y\n  z\nc: !!str 1\n") == R"({a: x, b: "y z", c: 1})");
}

TEST_CASE("only one document may have content, wherever it is") {
  CHECK(tree_of("---\n---\na: 1\n...\n---\n# nothing\n") == "{a: 1}");
  CHECK(complaint("top: 1\n---\n---\ntop: 2\n").starts_with("config:4: a second document"));
  CHECK(complaint("top: 1\n---\n[]\n").starts_with("config:3: a second document"));
  CHECK(complaint("  top: 1\nchunks: 2\n").starts_with("config:2: a second document"));
  CHECK(complaint("{top: 1},\n{chunks: 2}\n").starts_with("config:1: a stray comma"));
}

TEST_CASE("a merge key adds what the map does not have, and the earlier map wins") {
  CHECK(tree_of("[&a {x: 1, y: 1}, {y: 2, <<: *a, z: 2}]") == "[{x: 1, y: 1}, {y: 2, x: 1, z: 2}]");
  CHECK(tree_of("[&a {x: 1}, &b {<<: *a, y: 2}, {<<: [{y: 3}, *b]}]").ends_with("{y: 3, x: 1}]"));
  const Config config =
      config_from("x-slow: &slow {chunks: 5, settle: 2s}\nrules:\n- {<<: *slow, chunks: 7}\n");
  const WindowSettings window = resolve_input(config, {}, "a", {}).window;
  CHECK(window.chunks == 7);
  CHECK(window.settle == Duration(2000));
  CHECK(contains(complaint("slow: &slow {chunks: 5}"), "begins with x-"));
  CHECK(complaint("\n<<: 5").starts_with("config:2: << takes a map"));
}

TEST_CASE("a slip in the syntax is refused with its remedy") {
  const std::vector<std::pair<std::string, std::string>> slips{
      {"rules:\n- aggregation: @ops\n", "single quotes"},
      {"rules:\n- {aggregation: @ops}\n", "single quotes"},
      {"\ncolumns: [%usr=level]\n", "single quotes"},
      {"\nsinks: [graphite://carbon?tags=true]\n", "single quotes"},
      {"\nsinks: [graphite://[::1]:2003]\n", "single quotes"},
      {"rules:\n- match: *.io\n", "single quotes"},
      {"\nignore: \"^\\d\"\n", "single quotes"},
      {"\nignore: ^total: 1\n", "single quotes"},
      {"\nsource: \u201Cdb7\u201D\n", "curly quotes"},
      {"rules:\n\u00A0\u00A0- match: a\n", "no-break space"},
      {"top: 1\ninterval:\u00A01s\n\nsource: a\n", "no-break space"},
      {"source: host-'s\t# a, 'b\nname: @ops\n", "single quotes"},
      {"top: 1\nchunks:2\n", "colon"},
      {"\nchunks:2\n\n# c\ntop: 1\n", "colon"},
      {"sinks: [stdout,\n  graphite://carbon?tags=true]\n", "single quotes"},
      {"rules:\n- zone: !web1\n", "begins with !"},
      {"\nprefix: !env NAME\n", "begins with !"},
      {"\nignore: \"\\bfoo\"\n", "backspace"},
      {"\n<<: &a\n", "takes a map"},
      {"\nchunks=2\n", "colon"},
      {"\nsource: {{host}}\n", "in quotes"},
      {"\nlabels: {a: b}\n", "see fifomux.yaml(5)"},
  };
  for (const auto& slip : slips) {
    const std::string message = complaint(slip.first);
    CAPTURE(slip.first, message);
    CHECK((message.starts_with("config:2: ") && contains(message, slip.second)));
  }
}

TEST_CASE("a slip that shows only further down is refused there") {
  const std::string colon = complaint("rules:\n- match:io\n  top: 3\n");
  CHECK(colon.starts_with("config:3: not valid YAML: illegal map value; here or above"));
  CHECK(contains(colon, "colon"));
  const std::string bracket = complaint("\nsinks: [stdout\n\n# c\ntop: 3\n");
  CHECK(bracket.starts_with("config:5: not valid YAML"));
  CHECK(contains(bracket, "close each bracket"));
}

TEST_CASE("lines that end with CR alone do not pass for one comment") {
  CHECK(contains(complaint("# mine\rtop: 1\r"), "CR alone"));
  CHECK(complaint("\n# mine\rtop: 1\r\n# more\n").starts_with("config:2: a line ends with CR"));
  CHECK(complaint("# mine\r") == "none");
}

TEST_CASE("depth, aliases and lists are bounded") {
  CHECK(contains(complaint(repeated("[", 13) + "a" + repeated("]", 13)), "more than 12 deep"));
  CHECK(contains(complaint(repeated("- ", 10'000)), "more than 12 deep"));
  CHECK(complaint("\n" + repeated("[", 4'000'000)).starts_with("config:2: it is nested"));
  CHECK(contains(complaint("a: &a [*a]"), "inside its own anchor"));
  std::string laughs = "x-0: &0 " + std::string(10'000, 'a') + "\n";
  for (int level = 1; level < 6; ++level) {
    laughs +=
        fmt::format("x-{0}: &{0} [{1}]\n", level, repeated(fmt::format("*{}, ", level - 1), 9));
  }
  CHECK(contains(complaint(laughs), "with its aliases"));
  CHECK(contains(complaint("columns: " + repeated("key,", 5000)), "5000 items"));
}

TEST_CASE("a message quotes no more than a line") {
  CHECK(with_short_quotes("f:1: \"a\nb\nc\" is bad; use \"d\"") ==
        R"(f:1: "a..." is bad; use "d")");
  CHECK(with_short_quotes('"' + std::string(5000, 'a') + "\" is bad") ==
        '"' + std::string(80, 'a') + "...\" is bad");
  const std::string with_stray = R"(f:1: "a"b" is bad; )" + std::string(200, 'c');
  CHECK(with_short_quotes(with_stray) == with_stray);
  const std::string nested = with_short_quotes("f:1: " + repeated("\"a", 5000) + "; mend it");
  CHECK((nested.size() < 600 && nested.starts_with("f:1: ") && nested.ends_with("; mend it")));
}

}  // namespace fifomux::test
