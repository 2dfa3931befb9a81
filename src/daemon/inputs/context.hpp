#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "daemon/inputs/admission.hpp"
#include "daemon/inputs/input_paths.hpp"
#include "daemon/inputs/stream.hpp"
#include "input/read_scheduler.hpp"
#include "pipeline/zone.hpp"

namespace fifomux {

/// What the inputs of all kinds share: the configuration in force, and the zones.
class InputContext : public Stream::Shared {
 public:
  InputContext(Loop& own_loop, Sinks& own_sinks, const Store& own_store, const InputPaths& paths)
      : Stream::Shared{own_loop, own_sinks, own_store}, paths_(&paths), scheduler_(loop) {
    // Only a control socket can ask for it.
    if (!config().daemon.control.empty()) history_.emplace();
    configure(paths);
  }

  /// `paths` must last until the next call.
  void configure(const InputPaths& paths) {
    paths_ = &paths;
    for (const auto& [name, each] : zones_) set_limits(*each);
    if (history_) {
      history_->set_limits(config().daemon.history, config().daemon.history_limit, loop.now());
    }
  }
  [[nodiscard]] const InputPaths& paths() const { return *paths_; }
  [[nodiscard]] const Config& config() const { return paths_->config(); }
  [[nodiscard]] ReadScheduler& scheduler() { return scheduler_; }

  std::unique_ptr<Stream> make_stream(InputKind kind, const std::string& path,
                                      const std::string& zone_name, PipelineSettings settings) {
    return std::make_unique<Stream>(
        *this, Pipeline::Identity{kind, path, zone(zone_name), history_ ? &*history_ : nullptr},
        std::move(settings));
  }

  /// None for the host, whose name is empty.
  std::shared_ptr<Zone> zone(const std::string& name) {
    if (name.empty()) return nullptr;
    scheduler_.read_ahead().start();
    std::shared_ptr<Zone>& found = zones_[name];
    if (!found) set_limits(*(found = std::make_shared<Zone>(name)));
    return found;
  }

  /// A zone with no inputs stays while the sinks hold memory for it. Otherwise it could escape its
  /// limit by removing its FIFOs.
  void forget_unused_zones() {
    std::erase_if(zones_, [](const auto& entry) {
      return entry.second.use_count() == 1 && !entry.second->memory().account.is_in_use();
    });
  }

 private:
  void set_limits(Zone& limited) const {
    const DaemonSettings& settings = config().daemon;
    limited.set_limits(settings.zone_series, settings.zone_memory, settings.zone_rate);
  }

  const InputPaths* paths_;
  std::map<std::string, std::shared_ptr<Zone>> zones_;
  ReadScheduler scheduler_;
  std::optional<HistoryBudget> history_;
};

/// One pass that brings the inputs in step with a scan: what it admits, and what it cannot do.
struct InputPass {
  admission::Round round;
  std::set<std::string> problems;
  bool out_of_descriptors = false;
  bool needs_retry = false;
  bool host_input_unread = false;
};

}  // namespace fifomux
