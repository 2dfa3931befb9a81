#include "sink/line_format.hpp"

#include <algorithm>
#include <bit>

#include "metric/hash.hpp"

namespace fifomux {
namespace {

// A frame's pieces are copied in these fixed steps, whatever their sizes, if they are no longer.
constexpr std::size_t kHeadStep = 48;
constexpr std::size_t kMiddleStep = 32;
constexpr std::size_t kTailStep = 64;

/// A text with a copy that is safe to read past its end.
template <std::size_t Step>
class Piece {
 public:
  explicit Piece(std::string_view text) : text_(text) { text.copy(padded_.data(), Step); }

  char* write(char* out) const {
    if (text_.size() > Step) {
      [[unlikely]] return std::copy(text_.begin(), text_.end(), out);
    }
    std::memcpy(out, padded_.data(), Step / 2);
    if (text_.size() > Step / 2) std::memcpy(out + Step / 2, padded_.data() + Step / 2, Step / 2);
    return out + text_.size();
  }

 private:
  std::string_view text_;
  std::array<char, Step> padded_{};
};

char* write_path(const Point& point, char* out) {
  constexpr std::size_t kPadded = 16;
  if (!point.path_is_padded || point.path.size() > kPadded) {
    return std::copy(point.path.begin(), point.path.end(), out);
  }
  std::memcpy(out, point.path.data(), kPadded);
  return out + point.path.size();
}

/// Makes all eight digits at once, by halving: into fours, pairs and single digits.
char* write_value(const Number& value, char* out) {
  constexpr Uint128 kNineDigits = 100'000'000;
  if (std::endian::native != std::endian::little || !value.is_exact() ||
      static_cast<Uint128>(value.integer()) >= kNineDigits) [[unlikely]] {
    return value.write(out);
  }
  const auto whole = static_cast<std::uint64_t>(value.integer());
  const std::uint64_t fours = whole / 10000 | (whole % 10000) << 32;
  const std::uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
  const std::uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
  const std::uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
  const std::uint64_t digits = tens | (pairs - tens * 10) << 8;
  const int zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
  const std::uint64_t text = (digits | 0x3030303030303030) >> zeros * 8;
  std::memcpy(out, &text, sizeof text);
  return out + 8 - zeros;
}

}  // namespace

void LineFormat::begin(const Batch& batch) {
  batch_ = &batch;
  if (!batch.is_continued) frame_ = frame(batch);
}

/// Writes the plain points of one quantity at the start of `points`, and returns how many.
std::size_t LineFormat::write_plain(std::span<const Point> points, Buffer& out) {
  const Quantity* quantity = points.front().quantity;
  const std::size_t fixed = frame_.head.size() + 1 + quantity->suffix.size();
  if (!is_scalar(points.front()) || fixed > frame_.longest_name) return 0;
  const std::size_t longest_path = frame_.longest_name - fixed;
  line_.assign(quantity->suffix).append(frame_.middle);
  const Piece<kHeadStep> head(frame_.head);
  const Piece<kMiddleStep> middle(line_);
  const Piece<kTailStep> tail(frame_.tail);
  const std::size_t most =
      fixed + frame_.middle.size() + frame_.tail.size() + Number::kMaxText + kTailStep;

  std::size_t count = 0;
  std::size_t size = 0;
  for (; count < points.size(); ++count) {
    const Point& point = points[count];
    if (point.quantity != quantity || point.path.size() > longest_path || !point.tags.empty()) {
      break;
    }
    size += most + point.path.size();
  }
  char* at = out.room(size);
  for (const Point& point : points.first(count)) {
    at = head.write(at);
    *at = '.';
    at = write_path(point, at + (point.path.empty() ? 0 : 1));
    at = tail.write(write_value(point.value, middle.write(at)));
  }
  out.extend_to(at);
  return count;
}

std::size_t LineFormat::write(std::span<const Point> points, Buffer& out) {
  std::size_t lines = 0;
  while (!points.empty()) {
    const std::size_t plain = points.front().tags.empty() ? write_plain(points, out) : 0;
    lines += plain;
    if (plain == 0) {
      line_.clear();
      write_point(points.front(), line_);
      out.append(line_);
      lines += static_cast<std::size_t>(std::ranges::count(line_, '\n'));
    }
    points = points.subspan(std::max<std::size_t>(plain, 1));
  }
  return lines;
}

std::string LineFormat::identity(Point point) {
  std::string line;
  point.value = Number(1);
  // Wavefront merges distributions of one name itself.
  if (point.quantity->statistic.kind != Statistic::Kind::kDistribution) write_point(point, line);
  return line;
}

std::string name_head(const Batch& batch, std::string_view source) {
  std::string head;
  for (const std::string_view part : {std::string_view(batch.origin->prefix), source,
                                      std::string_view(batch.origin->path), batch.aggregation}) {
    if (!part.empty()) head.append(head.empty() ? "" : ".").append(part);
  }
  return head;
}

std::string full_name(std::string_view head, const Point& point) {
  std::string name(head);
  if (!point.path.empty()) name.append(".").append(point.path);
  return name + point.quantity->suffix;
}

std::string time_text(const Batch& batch) {
  return std::to_string(batch.time.time_since_epoch().count());
}

bool is_unicode_space(char32_t code) {
  return code == ' ' || code == 0xA0 || code == 0x1680 || code == 0x180E ||
         (code >= 0x2000 && code <= 0x200A) || code == 0x202F || code == 0x205F || code == 0x3000;
}

}  // namespace fifomux
