#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "parse/table/plan.hpp"

// Puts a plan into words for the user.

namespace fifomux::table {

/// What each column was taken for, on one line.
std::string columns_text(const Plan& plan);
/// Where that came from, and all of it that was guessed. Empty if nothing is worth saying.
std::string origin_text(const Plan& plan, const ParseSettings& settings);

/// Gathers the descriptions that an input's tables were read by, for the user to edit.
class UsedDescriptions {
 public:
  void add(const Plan& plan, const ParseSettings& settings);
  /// A line that may be a header. The longest is something to start from, if none turns out to be.
  void add_unproved(std::string_view header);
  /// As a file would hold them. Empty if there was no table.
  [[nodiscard]] std::string yaml() const;

 private:
  std::vector<const Tool*> tools_;
  std::vector<std::pair<std::uint64_t, std::string>> tables_;  // by the hash of the header
  std::string unproved_;
};

}  // namespace fifomux::table
