#include "daemon/inputs/admission.hpp"

#include <string>
#include <string_view>
#include <vector>

#include "unit/support/catch.hpp"

namespace fifomux::admission {
namespace {

Round roomy_round() { return {{.sent_per_zone = 100, .descriptors = 100}}; }

std::string claim_key_of(const Origin& origin, std::string_view zone) {
  return claim_of(origin, zone, "").key;
}

std::string objection_to(const Origin& origin, const std::string& fault) {
  return claim_of(origin, "", fault).objection;
}

FileId inode(std::uint64_t number) { return {1, number}; }

std::vector<std::uint64_t> inodes_of(const std::vector<Choice>& choices) {
  std::vector<std::uint64_t> numbers;
  numbers.reserve(choices.size());
  for (const Choice& choice : choices) numbers.push_back(choice.id.inode);
  return numbers;
}

}  // namespace

TEST_CASE("a new FIFO with several names gets the first") {
  const std::vector<Name> names{{inode(1), "d/a"}, {inode(1), "d/b"}};
  const auto choices = choose_names(names, {});
  REQUIRE(choices.size() == 1);
  CHECK(choices[0].state == State::kNew);
  CHECK(choices[0].name == 0U);
}

TEST_CASE("an open FIFO keeps its name when it gains a link") {
  const State state = GENERATE(State::kSent, State::kDrained);
  const std::vector<Name> names{{inode(1), "d/a"}, {inode(1), "d/b"}, {inode(1), "d/b"}};
  const std::vector<OpenFifo> open{{inode(1), state, "d/b"}};
  const auto choices = choose_names(names, open);
  REQUIRE(choices.size() == 1);
  CHECK(choices[0].state == state);
  CHECK(choices[0].name == 1U);
}

TEST_CASE("removed FIFOs come first, then sent ones, then the rest in the order found") {
  const std::vector<Name> names{{inode(5), "d/drained"}, {inode(1), "d/new"}, {inode(2), "d/sent"}};
  const std::vector<OpenFifo> open{{inode(2), State::kSent, "d/sent"},
                                   {inode(3), State::kSent, "d/gone"},
                                   {inode(5), State::kDrained, "d/drained"}};
  const auto choices = choose_names(names, open);
  REQUIRE(inodes_of(choices) == std::vector<std::uint64_t>{3, 2, 5, 1});
  CHECK(choices[0].state == State::kRemoved);
  CHECK_FALSE(choices[0].name);
}

TEST_CASE("a FIFO that is renamed, or comes back, loses its priority") {
  const std::vector<Name> names{{inode(3), "d/new"}, {inode(1), "d/after"}, {inode(2), "d/back"}};
  const std::vector<OpenFifo> open{{inode(1), State::kSent, "d/before"},
                                   {inode(2), State::kRemoved, "d/back"}};
  const auto choices = choose_names(names, open);
  REQUIRE(inodes_of(choices) == std::vector<std::uint64_t>{3, 1, 2});
  CHECK(choices[1].state == State::kRenamed);
  CHECK(choices[2].state == State::kRenamed);
}

TEST_CASE("of two inputs with one claim, the second is drained and told of the first") {
  Round round = roomy_round();
  const State first = GENERATE(State::kFile, State::kNew, State::kSent, State::kReconfigured);
  CHECK(round.admit({first, "one/a", "", {"a"}}).action == Action::kSend);
  const Verdict second = round.admit({State::kNew, "two/a", "", {"a"}});
  CHECK(second.action == Action::kDrain);
  CHECK(second.refusal == Refusal::kDuplicate);
  CHECK(second.warning ==
        "two/a: not sent: one/a has the same source and metric path; rename one of the two");
}

TEST_CASE("claims are the same when Graphite would spell them the same") {
  CHECK(claim_key_of({"h", "", "a b"}, "") == claim_key_of({"h", "", "a_b"}, ""));
  CHECK(claim_key_of({"h", "a", "b"}, "") == claim_key_of({"h", "", "a.b"}, ""));
  CHECK(claim_key_of({"h", "", "a"}, "") != claim_key_of({"other", "", "a"}, ""));
  CHECK(claim_key_of({"h", "", "a"}, "web") != claim_key_of({"h", "", "a"}, "db"));
  CHECK(claim_key_of({"web", "", "a"}, "web") == claim_key_of({"web", "", "a"}, ""));
}

TEST_CASE("the daemon's own names and faulty settings are objections") {
  CHECK_FALSE(objection_to({"h", "", "fifomux.input"}, "").empty());
  CHECK_FALSE(objection_to({"h", "fifomux", "a"}, "").empty());
  CHECK(objection_to({"h", "", "fifomuxer"}, "").empty());
  CHECK(objection_to({"h", "", "a"}, "bad columns") == "bad columns");
}

TEST_CASE("an input with an objection is drained, and claims nothing") {
  Round round = roomy_round();
  const Verdict verdict = round.admit({State::kNew, "one/a", "", {"a", "bad columns"}});
  CHECK(verdict.action == Action::kDrain);
  CHECK(verdict.reason == "bad columns");
  CHECK(round.admit({State::kNew, "two/a", "", {"a"}}).action == Action::kSend);
}

TEST_CASE("a zone's limit holds for that zone alone, and not for the host") {
  Round round = roomy_round();
  round.limits.sent_per_zone = 1;
  CHECK(round.admit({State::kNew, "d/web/a", "web", {"web a"}}).action == Action::kSend);
  const Verdict over = round.admit({State::kNew, "d/web/b", "web", {"web b"}});
  CHECK(over.action == Action::kDrain);
  CHECK(over.warning ==
        "d/web: not sent: its zone has too many FIFOs; remove some, or raise limits.zone_fifos");
  CHECK(round.admit({State::kNew, "d/db/a", "db", {"db a"}}).action == Action::kSend);
  CHECK(round.admit({State::kNew, "d/a", "", {"a"}}).action == Action::kSend);
  CHECK(round.admit({State::kNew, "d/b", "", {"b"}}).action == Action::kSend);
}

TEST_CASE("a sent FIFO is judged again only when its settings may have changed") {
  Round round = roomy_round();
  round.limits.sent_per_zone = 0;
  CHECK(round.admit({State::kSent, "d/web/a", "web", {"a"}}).action == Action::kSend);
  CHECK(round.admit({State::kReconfigured, "d/web/b", "web", {"b"}}).refusal == Refusal::kZoneFull);
}

TEST_CASE("a drained FIFO is sent once nothing is in its way") {
  CHECK(roomy_round().admit({State::kDrained, "d/web/a", "web", {"a"}}).action == Action::kSend);
}

TEST_CASE("a removed FIFO gives up its claim, but keeps its place in the zone") {
  Round round = roomy_round();
  round.limits.sent_per_zone = 2;
  CHECK(round.admit({State::kRemoved, "d/web/a", "web", {"a"}}).action == Action::kSend);
  CHECK(round.admit({State::kRemoved, "d/web/c", "web", {"c", "replaced"}}).action ==
        Action::kDrain);
  CHECK(round.admit({State::kNew, "d/web/a", "web", {"a"}}).action == Action::kSend);
  CHECK(round.admit({State::kNew, "d/web/b", "web", {"b"}}).refusal == Refusal::kZoneFull);
}

TEST_CASE("an unreadable FIFO keeps its claim, but takes no place and no descriptor") {
  Round round = roomy_round();
  round.limits = {.sent_per_zone = 1, .descriptors = 1};
  const Verdict verdict = round.admit({State::kUnreadable, "d/web/a", "web", {"a"}});
  CHECK(verdict.action == Action::kLeaveClosed);
  CHECK(verdict.obstacle == Obstacle::kUnreadable);
  CHECK(round.admit({State::kNew, "e/web/a", "web", {"a"}}).refusal == Refusal::kDuplicate);
  CHECK(round.admit({State::kNew, "d/web/b", "web", {"b"}}).action == Action::kSend);
}

TEST_CASE("a new FIFO is opened only if it is to be read, and is unreadable if that fails") {
  Round round = roomy_round();
  round.limits.descriptors = 1;
  int opens = 0;
  const auto open = [&] { return ++opens > 1; };
  CHECK(round.admit({State::kNew, "d/a", "", {"a"}}, open).obstacle == Obstacle::kUnreadable);
  CHECK(round.admit({State::kNew, "d/b", "", {"b"}}, open).action == Action::kSend);
  CHECK(round.admit({State::kNew, "d/c", "", {"c"}}, open).obstacle == Obstacle::kNoDescriptors);
  CHECK(round.admit({State::kDrained, "d/d", "", {"d"}}, open).action == Action::kSend);
  CHECK(opens == 2);
}

TEST_CASE("a followed file that is not sent is not read, and takes nothing") {
  Round round = roomy_round();
  round.limits.descriptors = 2;
  CHECK(round.admit({State::kFollowed, "d/a", "", {"a", "bad"}}).action == Action::kLeaveClosed);
  CHECK(round.admit({State::kFollowed, "d/b", "", {"b"}}).action == Action::kSend);
  CHECK(round.admit({State::kFollowed, "d/c", "", {"c"}}).action == Action::kSend);
  CHECK(round.admit({State::kFollowed, "d/d", "", {"d"}}).obstacle == Obstacle::kNoDescriptors);
  CHECK(round.admit({State::kDrained, "e/d", "", {"d"}}).action == Action::kSend);
}

TEST_CASE("only so many FIFOs of a zone are opened to be drained") {
  Round round = roomy_round();
  round.limits.sent_per_zone = 0;
  round.limits.drained_per_zone = 1;
  CHECK(round.admit({State::kNew, "d/web/a", "web", {"a"}}).action == Action::kDrain);
  const Verdict verdict = round.admit({State::kNew, "d/web/b", "web", {"b"}});
  CHECK(verdict.action == Action::kLeaveClosed);
  CHECK(verdict.obstacle == Obstacle::kTooManyDrained);
  CHECK(verdict.refusal == Refusal::kZoneFull);
  CHECK(round.admit({State::kNew, "d/a", "", {"a", "bad"}}).action == Action::kDrain);
  CHECK(round.admit({State::kNew, "d/b", "", {"b", "bad"}}).action == Action::kDrain);
}

TEST_CASE("drained FIFOs are opened within half of the descriptors, and sent ones within all") {
  Round round = roomy_round();
  round.limits.descriptors = 4;
  round.usage.descriptors = 1;
  CHECK(round.admit({State::kNew, "d/a", "", {"a", "bad"}}).action == Action::kDrain);
  CHECK(round.admit({State::kNew, "d/b", "", {"b", "bad"}}).obstacle == Obstacle::kNoDescriptors);
  CHECK(round.admit({State::kNew, "d/c", "", {"c"}}).action == Action::kSend);
  CHECK(round.admit({State::kNew, "d/d", "", {"d"}}).action == Action::kSend);
  CHECK(round.admit({State::kNew, "d/e", "", {"e"}}).obstacle == Obstacle::kNoDescriptors);
}

TEST_CASE("no limit closes what is already open") {
  const State state = GENERATE(State::kFile, State::kSent, State::kReconfigured, State::kDrained,
                               State::kRenamed, State::kRemoved);
  Round none{{0, 0, 0}};
  CHECK(none.admit({state, "d/web/a", "web", {"a"}}).action != Action::kLeaveClosed);
}

TEST_CASE("the descriptor budget leaves room for sinks and for write ends") {
  CHECK(descriptor_budget(1024, true) == 960);
  CHECK(descriptor_budget(1024, false) == 480);
  CHECK(descriptor_budget(100, true) == 50);
}

TEST_CASE("a removed FIFO is replaced by the one that has its claim, if both are sent") {
  const std::vector<OpenFifo> open{
      {inode(1), State::kSent, "d/a", "a"},    {inode(2), State::kRemoved, "d/a", "a"},
      {inode(3), State::kRemoved, "d/b", "b"}, {inode(4), State::kDrained, "d/b", ""},
      {inode(5), State::kRemoved, "d/c", ""},  {inode(6), State::kSent, "d/c", "c"}};
  CHECK(find_replacements(open) == std::vector<Replacement>{{inode(2), inode(1)}});
}

}  // namespace fifomux::admission
