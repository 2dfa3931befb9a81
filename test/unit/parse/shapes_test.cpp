#include "unit/support/catch.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

Strings buckets_of(const Labelled& labels) {
  return points_of("\n" + distribution(labels), "stat: buckets");
}

std::string seven() { return distribution({{"2", 0}, {"4", 7}, {"8", 0}}); }

Strings stacks_of(const std::string& text) { return points_of(text, "sinks: [stdout:folded]"); }

}  // namespace

TEST_CASE("a histogram's bounds follow from its labels") {
  CHECK(buckets_of({{"32", 0}, {"64", 5}, {"128", 0}}) ==
        Strings{"bucket.le_63 0", "bucket.le_127 5", "bucket.le_255 0"});
  CHECK(buckets_of({{"-8", 0}, {"-4", 1}, {"-2", 2}, {"-1", 0}}) ==
        Strings{"bucket.le_-8 0", "bucket.le_-4 1", "bucket.le_-2 2", "bucket.le_-1 0"});
  CHECK(buckets_of({{"< -10", 1}, {"-10", 2}, {"0", 3}, {">= 10", 4}}) ==
        Strings{"bucket.le_-11 1", "bucket.le_-1 2", "bucket.le_9 3", "bucket.le_inf 4"});
  CHECK(buckets_of({{"80", 0}, {"90", 1}, {"100", 2}, {"200", 0}}) ==
        Strings{"bucket.le_89 0", "bucket.le_99 1", "bucket.le_199 2", "bucket.le_299 0"});
  CHECK(buckets_of({{"<= -16", 1}, {"-8", 2}, {"abs() < 8", 3}, {"8", 4}, {">= 16", 5}}) ==
        Strings{"bucket.le_-16 1", "bucket.le_-8 2", "bucket.le_7 3", "bucket.le_15 4",
                "bucket.le_inf 5"});
  CHECK(buckets_of({{"0", 0}, {"1", 4}, {"2", 0}}) == Strings{"bucket.le_0 0", "bucket.le_1 4"});
}

TEST_CASE("percentiles are interpolated inside their bucket") {
  CHECK(points_of("\n" + distribution({{"0", 50}, {"100", 50}, {"200", 0}})) ==
        Strings{"count 100", "p50 99", "p90 179.2", "p99 197.02"});
  CHECK(points_of("\n" + distribution({{"9", 0}, {">= 10", 4}}), "stat: p50") == Strings{"p50 10"});
  CHECK(points_of("\n" + distribution({{"-1", 0}, {"0", 0}, {"1", 0}})) == Strings{"count 0"});
  CHECK(points_of("\n" + distribution({{"1", -3}, {"2", 5}})) == Strings{"count 2"});
}

TEST_CASE("bars of any kind are passed over") {
  const std::string header = distribution({}).substr(0, distribution({}).size() - 1);
  CHECK(points_of(header + "               4                @@@@@|                     -1       \n"
                           "               8 |\xE2\x96\x88\xE2\x96\x8C                             "
                           "          9        \n\n") == Strings{"count 8"});
}

TEST_CASE("the line above a histogram is its key, however like a row it looks") {
  const std::string yaml = "stat: count";
  CHECK(points_of("\n" + text_key("kiwi") + seven() + text_key("lime") + seven(), yaml) ==
        Strings{"kiwi.count 7", "lime.count 7"});
  CHECK(points_of("\n" + int_key(3) + seven(), yaml) == Strings{"3.count 7"});
  CHECK(points_of("\n" + int_key(3) + fmt::format(" {:16}", 4) + seven(), yaml) ==
        Strings{"3.4.count 7"});
  CHECK(points_of(" CPU 0\n" + seven() + "\n CPU 1\n" + seven(), yaml) ==
        Strings{"CPU_0.count 7", "CPU_1.count 7"});
  CHECK(points_of("Tracing...\n\n" + seven(), yaml) == Strings{"count 7"});
  CHECK(points_of("\n" + value(900) + seven(), "stat: [sum, p0]") ==
        Strings{"900", "p0 900", "p0 4"});
}

TEST_CASE("the histograms of one printa are one block") {
  const std::string keyed = "\n" + text_key("a") + seven() + text_key("b") + seven();
  const std::string titled = " CPU 0\n" + seven() + " CPU 1\n" + seven();
  CHECK(points_of(keyed + keyed, "{stat: count, chunks: 2}") ==
        Strings{"a.count 14", "b.count 14"});
  CHECK(points_of(titled + titled, "{stat: count, chunks: 2}") ==
        Strings{"CPU_0.count 14", "CPU_1.count 14"});
  CHECK(points_of("\n" + seven() + "\n" + seven(), "stat: count") == Strings{"count 7", "count 7"});
}

TEST_CASE("a pause inside a histogram ends nothing, and one that is cut off is not sent") {
  const std::string text = "\n" + text_key("a") + seven();
  Driver input("stat: count");
  CHECK(input.tick(text.substr(0, 200)).take().empty());
  CHECK(input.tick(text.substr(200)).take() == Strings{"a.count 7"});
  CHECK(input.feed(text.substr(0, 280)).finish().empty());
}

TEST_CASE("joined histograms and values each get a name") {
  CHECK(points_of("\n" + text_key("a") + seven() + seven().substr(1), "stat: count") ==
        Strings{"a.count 7", "a.value2.count 7"});
  const std::string joined = "       456          1          2 " + seven() + " " + seven();
  CHECK(points_of(joined,
                  "{stat: [sum, count], columns: [key, value:a, value:b, value:q, value:l]}") ==
        Strings{"456.a 1", "456.a.count 1", "456.b 2", "456.b.count 1", "456.q.count 7",
                "456.l.count 7"});
  CHECK(points_of(joined, "columns: [key, value:a, value:b]") ==
        Strings{"456.a 1", "456.b 2", "456.value3.count 7", "456.value3.p50 5.5",
                "456.value3.p90 6.7", "456.value3.p99 6.97", "456.value4.count 7",
                "456.value4.p50 5.5", "456.value4.p90 6.7", "456.value4.p99 6.97"});
  CHECK(points_of(joined).empty());
}

TEST_CASE("a value under a keyed histogram is joined to it only by columns") {
  const std::string text = "\n" + text_key("a") + seven() + value(9);
  CHECK(points_of(text, "{stat: [sum, buckets], columns: [key, value:lat, value:n]}").back() ==
        "a.n 9");
  CHECK(points_of(text, "stat: count") == Strings{"a.count 7"});
}

TEST_CASE("the last formatted row above a keyless histogram is no title") {
  CHECK(points_of("a    9\n\n" + seven() + "a 9\nb 10\n\n" + seven(), "stat: [sum, p0]") ==
        Strings{"a 9", "a.p0 9", "p0 4", "a 9", "a.p0 9", "b 10", "b.p0 10", "p0 4"});
}

TEST_CASE("a keyless total beside stacks is no empty stack") {
  const std::string tick = "\n" + value(9) + "\n" + stack({"m`f+0x1"}) + value(3);
  CHECK(points_of(tick + tick, "sections: [n, st]") ==
        Strings{"n 9", "st.m_f 3", "n 9", "st.m_f 3"});
  CHECK(points_of(tick + tick) == Strings{"9", "m_f 3", "9", "m_f 3"});
}

TEST_CASE("agghist rows are rows") {
  CHECK(points_of("\n\n              key  ------------- Distribution ------------- count    \n"
                  "             read |@@@@@@@@@@                               3        \n"
                  "           my app |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@           9        \n") ==
        Strings{"read 3", "my_app 9"});
}

TEST_CASE("output that holds no counts names the option to remove") {
  Driver packed;
  CHECK(packed.feed("\n      key  min .-----. max | count\n     read    0 : _xX_ : 8  | 12\n")
            .finish()
            .empty());
  CHECK(packed.skips() == Strings{"aggpack"});
  Driver document;
  CHECK(document.feed(R"({"dtrace": {"probes": [{"cpu": 1)").finish().empty());
  CHECK(document.skips() == Strings{"json_document"});
}

TEST_CASE("a stack's key is its leaf frame without the offset") {
  const std::string deep = stack({"fs`peel+0x2c", "0xfeed", "unix`main+0x1"});
  const std::string shallow = stack({"fs`peel+0x10"});
  CHECK(points_of("\n" + deep + value(6) + shallow + value(1) + "\n" + deep + value(2)) ==
        Strings{"fs_peel 7", "fs_peel 2"});
  CHECK(points_of("\n" + text_key("sh") + deep + value(6) + int_key(1).substr(9) + text_key("ls") +
                  deep + value(2)) == Strings{"sh.fs_peel 6", "ls.fs_peel 2"});
  CHECK(points_of("\n" + int_key(77) + deep + row("read", 6)) == Strings{"77.fs_peel.read 6"});
  CHECK(points_of("\n" + deep + stack({"libc`read+0x4"}) + value(6)) ==
        Strings{"fs_peel.libc_read 6"});
  CHECK(points_of("\n" + deep + seven() + shallow + seven(), "stat: count") ==
        Strings{"fs_peel.count 14"});
  CHECK(points_of("\n" + stack({}) + value(1) + deep + value(2)) == Strings{"_ 1", "fs_peel 2"});
  CHECK(points_of("\n" + text_key("sh") + stack({}) + value(1)) == Strings{"sh._ 1"});
  CHECK(stacks_of("\n" + text_key("sh") + deep + value(6)) ==
        Strings{"sh.fs_peel 6", "sh;unix`main;0xfeed;fs`peel 6"});
}

TEST_CASE("a key that is printed as a hex dump is read back") {
  CHECK(points_of("\n" + hex_dump("") + value(1) + row("a", 2), "chunks: 9") ==
        Strings{"_ 1", "a 2"});
  Driver input("{chunks: 2, columns: [tag:k, value]}");
  input.feed("\n" + row("a", 2) + hex_dump("caf\xC3\xA9") + value(3) + row("b", 4));
  CHECK(input.wait(Duration(100)).take().empty());
  CHECK(input.finish() == Strings{"[a] 2", "[caf\xC3\xA9] 3", "[b] 4"});
}

TEST_CASE("bpftrace's maps are read in the old and the new spellings") {
  CHECK(points_of("@: 5\n@io[my app, -4]: 40\n@m[]: 1\n@m[a]: b]: 2\n@t[(1, x)]: 3\n") ==
        Strings{"5", "io.my_app.-4 40", "m._ 1", "m.a___b 2", "t.1.x 3"});
  const Strings stats{"s.x.count 2", "s.x.average 15", "s.x.total 31"};
  CHECK(points_of("@s[x]: count 2, average 15, total 31\n") == stats);
  CHECK(points_of("@s[x]: { .count = 2, .average = 15, .total = 31 }\n") == stats);
  CHECK(stacks_of("@k[sh, \n    peel+44\n    main+1\n, z]: 1\n") ==
        Strings{"k.sh.peel.z 1", "k.sh;z;main;peel 1"});
  CHECK(points_of("@k[\n    peel+44\n]: \n" + map_buckets({{"[1]", 2}}), "stat: count") ==
        Strings{"k.peel.count 2"});
  CHECK(points_of("@h:\n" + map_buckets({{"(..., 0)", 1},
                                         {"[0]", 2},
                                         {"[3584, 4K)", 3},
                                         {"[1048576, 2097152)", 12345678},
                                         {"[1G, ...)", 5}}),
                  "stat: buckets") == Strings{"h.bucket.le_-1 1", "h.bucket.le_0 2",
                                              "h.bucket.le_4095 3", "h.bucket.le_2097151 12345678",
                                              "h.bucket.le_inf 5"});
}

TEST_CASE("chunks are counted for each map, and averages are not added up") {
  CHECK(points_of("@a[x]: 1\n@b[x]: 2\n@a[x]: 3\n@a[x]: 4\n@b[x]: 5\n", "chunks: 2") ==
        Strings{"a.x 4", "b.x 7", "a.x 4"});
  CHECK(points_of("@s: count 1, average 10, total 10\n\n@s: count 3, average 30, total 90\n",
                  "chunks: 2") == Strings{"s.count 4", "s.average 25", "s.total 100"});
}

TEST_CASE("a rule selects maps") {
  CHECK(points_of("@start[1]: 99\n@io: 1\n",
                  "rules: [{aggregation: '*', drop: true}, {aggregation: '@io', drop: false}]") ==
        Strings{"io 1"});
}

TEST_CASE("bpftrace's JSON is read", "[json]") {
  Driver input("stat: [sum, buckets]");
  input.feed(R"({"type": "attached_probes", "data": {"probes": 2}}
{"type": "map", "data": {"@io": {"my app,-4": 40, "big": "18446744073709551615"}}}
{"type": "map", "data": {"@k": {"\n    peel+44\n    main+1\n,z": 1}}}
{"type": "hist", "data": {"@h": {"vda": [{"max": -1, "count": 1}, {"min": 10, "count": 2}]}}}
{"type": "stats", "data": {"@s": {"count": 2, "average": 15, "total": 31}}}
{"type": "stats", "data": {"@a": {"x": 7}}}
{"type": "lost_events", "data": {"events": 7}}
{"type": "printf", "data": "kiwi 4\n"}
{"type": "map", "data": {"@name": "text"}}
{"type": "map", "data": {"@io"
)");
  CHECK(input.finish() == Strings{"io.my_app.-4 40", "io.big 18446744073709551615", "k.peel.z 1",
                                  "h.vda.bucket.le_-1 1", "h.vda.bucket.le_inf 2", "s.count 2",
                                  "s.average 15", "s.total 31", "a.x 7", "kiwi 4"});
  CHECK(input.pipeline.health().tracer_drops() == 7);
  CHECK(input.skips() == Strings{"no_value", "bad_json"});
}

#ifndef FIFOMUX_HAVE_SIMDJSON
TEST_CASE("JSON names the library that it needs") {
  Driver input;
  input.feed("{\"type\": \"map\", \"data\": {\"@n\": 5}}\n").finish();
  CHECK(input.skips() == Strings{"json_library"});
}
#endif

TEST_CASE("bcc's histograms and tables are read") {
  const std::string log2 = bcc_header() + bcc_bucket(0, 1, 0) + bcc_bucket(2, 3, 9);
  CHECK(points_of("\ndisk = b'vdq'\n" + log2 + "\ncpu = 2\n" + log2, "stat: count") ==
        Strings{"vdq.count 9", "2.count 9"});
  CHECK(points_of("     depth   : count     distribution\n        4          : 9        |**  |\n",
                  "stat: p50") == Strings{"p50 4"});
  CHECK(Driver("stat: count").tick("\n" + log2).tick("\n" + log2).take() ==
        Strings{"count 9", "count 9"});
  CHECK(points_of("\n09:15:02\nFUNC        COUNT\nvfs_read       12\nDetaching...\n") ==
        Strings{"vfs_read 12"});
  CHECK(points_of("  vfs_read\n  sys_read\n    12\n") == Strings{"vfs_read 12"});
}

}  // namespace fifomux::test
