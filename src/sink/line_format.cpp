#include "sink/line_format.hpp"

#include <algorithm>
#include <bit>

#include "metric/hash.hpp"

namespace fifomux {
namespace {

template <typename Word>
char* copy_ends(std::string_view text, char* out) {
  std::memcpy(out, text.data(), sizeof(Word));
  std::memcpy(out + text.size() - sizeof(Word), text.data() + text.size() - sizeof(Word),
              sizeof(Word));
  return out + text.size();
}

/// Keys are short, and for those a call to memcpy costs more than the copy.
char* copy_key(std::string_view key, char* out) {
  if (key.size() > 16) return std::copy(key.begin(), key.end(), out);
  if (key.size() >= 8) return copy_ends<std::uint64_t>(key, out);
  if (key.size() >= 4) return copy_ends<std::uint32_t>(key, out);
  if (key.empty()) return out;
  for (const std::size_t at : {std::size_t{0}, key.size() / 2, key.size() - 1}) out[at] = key[at];
  return out + key.size();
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

void LineFormat::Piece::set(std::string value) {
  text = std::move(value);
  text.copy(padded.data(), kStep);
}

char* LineFormat::Piece::write(char* out) const {
  if (text.size() > kStep) [[unlikely]]
    return std::copy(text.begin(), text.end(), out);
  std::memcpy(out, padded.data(), kStep);
  return out + text.size();
}

void LineFormat::begin(const Batch& batch) {
  batch_ = &batch;
  frame_ = frame(batch);
  head_.set(frame_.head + '.');
  tail_.set(frame_.tail);
  quantity_ = nullptr;
}

std::size_t LineFormat::write(std::span<const Point> points, Buffer& out) {
  std::size_t lines = 0;
  std::size_t frame_size = 0;
  for (const Point& point : points) {
    if (point.quantity != quantity_ || frame_size == 0) [[unlikely]] {
      quantity_ = point.quantity;
      middle_.set(quantity_->suffix + frame_.middle);
      const std::size_t fixed = head_.text.size() + quantity_->suffix.size();
      path_room_ =
          is_scalar(point) && fixed < frame_.longest_name ? frame_.longest_name - fixed + 1 : 0;
      frame_size = head_.text.size() + middle_.text.size() + tail_.text.size() + Number::kMaxText +
                   Piece::kStep;
    }
    if (point.path.size() >= path_room_ || !point.tags.empty()) [[unlikely]] {
      line_.clear();
      write_point(point, line_);
      out.append(line_);
      lines += static_cast<std::size_t>(std::ranges::count(line_, '\n'));
      continue;
    }
    char* at = head_.write(out.room(frame_size + point.path.size()));
    at = copy_key(point.path, point.path.empty() ? at - 1 : at);
    out.extend_to(tail_.write(write_value(point.value, middle_.write(at))));
    ++lines;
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
