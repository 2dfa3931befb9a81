#include "sink/transport/bad_record_finder.hpp"

#include <initializer_list>
#include <string>
#include <vector>

#include "unit/support/catch.hpp"
#include "unit/support/queued.hpp"

namespace fifomux::test {
namespace {

/// A queue that is posted to a receiver. The first letter of a record is its series, and the
/// receiver refuses each request that has a "!".
class PickyReceiver {
 public:
  using Bodies = std::vector<std::string>;

  PickyReceiver() {
    finder_.set_identify([](std::string_view record) {
      return RecordIdentity{static_cast<std::uint64_t>(record[0])};
    });
  }

  Bodies post(std::initializer_list<std::string_view> records, bool is_repeat = false) {
    for (const std::string_view record : records) queued.add(record);
    Bodies bodies;
    while (queued.queue.has_waiting()) post_one(bodies.emplace_back(), is_repeat);
    finder_.end_search();
    return bodies;
  }

  Queued queued;

 private:
  void post_one(std::string& body, bool is_repeat) {
    if (batcher_.empty()) {
      batcher_.take_offer(kKiB);
      finder_.set_suspects_apart();
    }
    const Batcher::Batch batch = batcher_.post({kKiB, finder_.most_records(), 0}, body);
    if (body.find('!') == std::string::npos) {
      finder_.taken(batch);
      batcher_.finish_posted(std::nullopt, queued.now);
    } else if (finder_.refused(batch, is_repeat)) {
      batcher_.finish_posted(Drop::kRejected, queued.now);
    }
    batcher_.end_request();
  }

  Batcher batcher_{queued.queue};
  BadRecordFinder finder_{batcher_};
};

}  // namespace

TEST_CASE("a refused series is posted apart until it is taken again") {
  PickyReceiver receiver;
  receiver.post({"a", "b!", "c", "d"});
  CHECK(receiver.queued.ledger.sent() == 3);
  CHECK(receiver.queued.ledger.dropped() == 1);
  CHECK(receiver.post({"a", "b!", "c"}) == PickyReceiver::Bodies{"a;c;", "b!;"});
  CHECK(receiver.post({"a", "b", "c"}) == PickyReceiver::Bodies{"a;c;", "b;"});
  CHECK(receiver.post({"a", "b", "c"}) == PickyReceiver::Bodies{"a;b;c;"});
}

TEST_CASE("a refused repeat makes no suspect") {
  PickyReceiver receiver;
  receiver.post({"a", "b!"}, true);
  CHECK(receiver.post({"a", "b", "c"}) == PickyReceiver::Bodies{"a;b;c;"});
}

}  // namespace fifomux::test
