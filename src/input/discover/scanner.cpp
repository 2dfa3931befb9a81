#include "input/discover/scanner.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <utility>

#include "input/diagnose.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kScanEvery{200};

std::string key_of(const std::string& root, const std::string& zone) { return root + '\0' + zone; }

}  // namespace

struct Scanner::Task {
  Task(Lister own, Listing blank_listing)
      : lister(std::move(own)), blank(std::move(blank_listing)) {}

  Lister lister;  // the pool's while it runs
  const Listing blank;
  std::atomic<bool> is_running = false;
};

Scanner::Scanner(ScanSettings settings, const Listings& earlier)
    : settings_(std::make_shared<const ScanSettings>(std::move(settings))) {
  for (const auto& listing : earlier) {
    if (listing->root.empty()) {
      directories_["named " + listing->path].result.listing = listing;
      continue;
    }
    directories_[key_of(listing->root, listing->zone)].result.listing = listing;
    if (listing->zone.empty()) continue;
    directories_[key_of(listing->root, {})].result.subdirectories.push_back(listing->zone);
  }
  for (const std::string& path : settings_->fifos) {
    const std::string parent = std::filesystem::path(path).parent_path();
    named_[parent.empty() ? "." : parent].push_back(path);
  }
}

Scanner::Directory& Scanner::ask(const std::string& key, const Listing& blank,
                                 std::function<void(Lister&)> list) {
  Directory& directory = directories_[key];
  directory.is_seen = true;
  if (!directory.task) {
    directory.task = std::make_shared<Task>(Lister(settings_, blank, directory.result), blank);
  }
  // A late answer is passed on before the next question.
  if (std::exchange(directory.is_busy, true)) return directory;
  directory.asked = std::chrono::steady_clock::now();
  directory.task->is_running = true;
  pool_.run([task = directory.task, round = round_, list = std::move(list)] {
    list(task->lister);
    task->is_running = false;
  });
  return directory;
}

/// Waits for as long as answers keep coming.
void Scanner::await_answers() {
  const std::future<void> done = round_->get_future();
  const std::weak_ptr waiting = std::exchange(round_, std::make_shared<std::promise<void>>());
  for (long before = waiting.use_count();
       done.wait_for(is_first_ ? 500ms : 100ms) != std::future_status::ready;) {
    const long left = waiting.use_count();
    if (std::exchange(before, left) == left && !pool_.has_queue()) return;
  }
}

void Scanner::collect(Directory& directory) const {
  if (!directory.task->is_running) {
    const Lister::Result& result = directory.task->lister.result();
    if (result.listing) directory.result = result;
    directory.is_busy = directory.hang_is_reported = false;
  }
  const bool is_late = std::chrono::steady_clock::now() - directory.asked >= kHungAfter;
  const bool hangs = directory.is_busy && (is_late || (is_first_ && !directory.result.listing));
  if (directory.result.listing && (!hangs || directory.hang_is_reported)) return;
  Listing listing = directory.result.listing ? *directory.result.listing : directory.task->blank;
  if (hangs) listing.problems.push_back(not_answering(listing.path));
  directory.hang_is_reported = hangs;
  directory.result.listing = std::make_shared<const Listing>(std::move(listing));
}

bool Scanner::scan() {
  std::vector<Directory*> named;
  for (const auto& [parent, paths] : named_) {
    named.push_back(&ask("named " + parent, {.path = parent, .is_first = true},
                         [own = paths](Lister& lister) { lister.list_named(own); }));
  }
  std::vector<Directory*> roots;
  for (const std::string& root : settings_->directories) {
    std::string path = root;
    while (path.size() > 1 && path.back() == '/') path.pop_back();
    roots.push_back(&ask(key_of(root, {}), {.root = root, .path = path, .is_first = true},
                         [](Lister& lister) { lister.list(nullptr); }));
  }
  await_answers();

  Listings next;
  for (Directory* directory : named) {
    collect(*directory);
    next.push_back(directory->result.listing);
  }
  for (Directory* root : roots) {
    collect(*root);
    const std::shared_ptr<const Listing> top = next.emplace_back(root->result.listing);
    std::vector<Directory*> zones;
    for (const std::string& zone : root->result.subdirectories) {
      if (!top->directory) break;
      const Listing blank{.root = top->root,
                          .zone = zone,
                          .path = top->path_of(zone),
                          .is_first = root->result.is_first};
      zones.push_back(&ask(key_of(top->root, zone), blank,
                           [top](Lister& lister) { lister.list(top->directory.get()); }));
    }
    await_answers();
    for (Directory* zone : zones) collect(*zone);
    // Planting a link changes a directory, so the one that changed first more likely made the FIFO.
    std::ranges::stable_sort(zones, {}, [](const Directory* zone) { return zone->result.changed; });
    for (const Directory* zone : zones) next.push_back(zone->result.listing);
  }
  std::erase_if(directories_, [](auto& entry) { return !entry.second.is_seen; });
  for (auto& [key, directory] : directories_) directory.is_seen = false;
  is_first_ = false;
  listings_.swap(next);
  return !std::ranges::is_permutation(listings_, next);
}

Discovery::Discovery(Loop& loop, std::shared_ptr<Scanner> scanner,
                     std::function<void(const Listings&)> callback)
    : scanner_(std::move(scanner)), callback_(std::move(callback)), worker_(loop) {
  watch();
}

void Discovery::watch() {
  worker_.run([this, scanner = scanner_, ended = ended_]() -> Worker::Report {
    bool wait = !scanner->listings().empty();
    do {
      if (std::exchange(wait, true) && ended.wait_for(kScanEvery) == std::future_status::ready) {
        return nullptr;
      }
    } while (!scanner->scan());
    return [this] {
      callback_(scanner_->listings());
      watch();
    };
  });
}

}  // namespace fifomux
