#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "parse/settings.hpp"

namespace fifomux {

/// Names the unnamed blocks of a tick, by the title above them or by their position.
class Sections {
 public:
  explicit Sections(std::span<const Section> sections) : sections_(sections) {}

  [[nodiscard]] bool empty() const { return sections_.empty(); }

  /// The section whose title was read names the blocks that follow.
  void title(const Section& section);
  /// Text that is no known title may be an unknown one, whose rows must not take the last name.
  void other_text(std::string_view line);

  /// The next block is the first of a tick.
  void start_tick();
  [[nodiscard]] bool tick_is_complete() const { return next_ >= sections_.size(); }

  /// Whether the last name_block() went back to an earlier section, and so began a new tick.
  [[nodiscard]] bool wrapped_around() const { return wrapped_around_; }

  /// Names the block that begins. A printa() with no format opens with a newline, even one with no
  /// rows, so for its blocks `newlines` tells how many were empty.
  std::string_view name_block(std::optional<std::size_t> newlines);

  void persist(auto& archive) {
    const std::size_t titled =
        archive.pass(titled_ != nullptr ? static_cast<std::size_t>(titled_ - sections_.data())
                                        : sections_.size());
    titled_ = titled < sections_.size() ? &sections_[titled] : nullptr;
    archive(title_used_, next_, wrapped_around_, newlines_proven_, newlines_mislead_);
  }

 private:
  [[nodiscard]] bool by_title() const { return !sections_.empty() && sections_[0].title; }

  std::span<const Section> sections_;
  const Section* titled_ = nullptr;
  bool title_used_ = false;
  std::size_t next_ = 0;
  bool wrapped_around_ = false;
  bool newlines_proven_ = false;   // two blocks were seen just one newline apart
  bool newlines_mislead_ = false;  // the script prints blank lines of its own
};

}  // namespace fifomux
