#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "run/script/script.hpp"

namespace fifomux::run {

/// Changes to a script that leave each of its lines where it was, so that errors have the right
/// one.
class Edits {
 public:
  explicit Edits(const Script& script) : script_(script) {}

  /// The same change twice is one, as a macro's is for each of its calls.
  void replace(Extent part, std::string text);
  void insert(std::size_t at, std::string text) { replace({at, at}, std::move(text)); }
  /// Before all that surround() adds to the statement that begins there.
  void insert_statements(std::size_t at, std::string text) {
    add({at, at}, Rank::kStatements, std::move(text));
  }
  /// Adds statements that run just before one, and just after it, if it runs.
  void surround(const Statement& statement, const std::vector<std::string>& before,
                const std::vector<std::string>& after);
  /// The statement with a semicolon, under a condition unless that is empty.
  [[nodiscard]] std::string guarded(const std::string& condition,
                                    const std::string& statement) const;

  [[nodiscard]] std::string applied_to(Extent part) const;

 private:
  /// The order of those at one offset.
  enum class Rank : std::uint8_t {
    kAfter,
    kClosingBrace,
    kStatements,
    kOpeningBrace,
    kBefore,
    kInPlace
  };
  struct Edit {
    std::size_t end;
    std::string text;
  };

  void add(Extent part, Rank rank, std::string text);

  const Script& script_;
  std::multimap<std::pair<std::size_t, Rank>, Edit> edits_;
};

}  // namespace fifomux::run
