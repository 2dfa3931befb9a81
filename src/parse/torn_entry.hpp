#pragma once

#include "parse/tracers/tracer.hpp"

namespace fifomux {

/// After bytes were lost, the next lines may be the end of a histogram or a stack. By itself that
/// would be sent under no key, or under the wrong function, so it is skipped.
class TornEntry final : public OpenEntry {
 public:
  static constexpr std::string_view kKind = "torn";

  explicit TornEntry(ReadContext& context) : context_(context) {}

  Step read(const Line& line) override;
  void finish() override {}
  [[nodiscard]] bool has_closing_line() const override { return false; }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override { archive(above_); }

 private:
  enum class Part : std::uint8_t {
    kUnknown,
    kFrame,
    kBlankAfterFrame,
    kBars,
    kValue,
    kNone,
    kMaxValue = kNone
  };

  [[nodiscard]] Part part_of(std::string_view line) const;

  ReadContext& context_;
  Part above_ = Part::kUnknown;
};

}  // namespace fifomux
