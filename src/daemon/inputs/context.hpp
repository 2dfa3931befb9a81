#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "config/settings.hpp"
#include "input/read_scheduler.hpp"
#include "pipeline/zone.hpp"

namespace fifomux {

/// The zones that have inputs, whether FIFOs or files.
class Zones {
 public:
  Zones(Loop& loop, const DaemonSettings& settings) : settings_(&settings), scheduler_(loop) {}

  /// `settings` must last until the next call.
  void configure(const DaemonSettings& settings) {
    settings_ = &settings;
    for (const auto& [name, zone] : zones_) set_limits(*zone);
  }

  /// None for the host, whose name is empty.
  std::shared_ptr<Zone> named(const std::string& name) {
    if (name.empty()) return nullptr;
    scheduler_.read_ahead().start();
    std::shared_ptr<Zone>& zone = zones_[name];
    if (!zone) set_limits(*(zone = std::make_shared<Zone>(name)));
    return zone;
  }

  /// A zone with no inputs stays while the sinks hold memory for it. Otherwise it could escape its
  /// limit by removing its FIFOs.
  void forget_unused() {
    std::erase_if(zones_, [](const auto& entry) {
      return entry.second.use_count() == 1 && !entry.second->memory().account.is_in_use();
    });
  }

  [[nodiscard]] ReadScheduler& scheduler() { return scheduler_; }

 private:
  void set_limits(Zone& zone) const {
    zone.set_limits(settings_->zone_series, settings_->zone_memory, settings_->zone_rate);
  }

  const DaemonSettings* settings_;
  std::map<std::string, std::shared_ptr<Zone>> zones_;
  ReadScheduler scheduler_;
};

/// What could not be done to bring the inputs in step with a scan.
struct InputReport {
  std::set<std::string> problems;
  bool out_of_descriptors = false;
  bool needs_retry = false;
  bool host_input_unread = false;
};

}  // namespace fifomux
