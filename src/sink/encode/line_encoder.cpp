#include "sink/encode/line_encoder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace fifomux {
namespace {

using Kind = Statistic::Kind;

/// Copies in whole steps, with no branch on the size of a short text. That much must be readable
/// after the text, and writable after its copy.
[[gnu::always_inline]] inline char* copy_padded(std::string_view text, char* out) {
  constexpr std::size_t kStep = SeriesText::kPadding;
  std::memcpy(out, text.data(), kStep);
  if (text.size() > kStep) [[unlikely]] {
    for (std::size_t at = kStep; at < text.size(); at += kStep) {
      std::memcpy(out + at, text.data() + at, kStep);
    }
  }
  return out + text.size();
}

/// Makes all eight digits at once, by halving: into fours, pairs and single digits.
[[gnu::always_inline]] inline char* write_value(const Number& value, char* out) {
  constexpr Uint128 kNineDigits = 100'000'000;
  if (std::endian::native != std::endian::little || !value.is_integer() ||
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

bool adds_up(const Quantity& quantity) {
  const Kind kind = quantity.statistic.kind;
  return kind == Kind::kSum || kind == Kind::kRate || kind == Kind::kBuckets ||
         kind == Kind::kStack || kind == Kind::kHistogram ||
         (kind == Kind::kCount && quantity.of_histogram);
}

}  // namespace

std::size_t LineEncoder::introduce(const ClosedWindow& window, std::span<const SeriesId> series) {
  if (texts_ == nullptr) {
    const auto catalog = window.catalog();
    texts_ = &names_.texts_of(catalog);
    after_value_ = format_->after_value(catalog->origin(), window.time());
    after_value_.append(SeriesText::kPadding, '\0');
  }
  return names_.introduce(*texts_, series);
}

void LineEncoder::merge_twins(const ClosedWindow& window, std::span<const Point> points) {
  for (const Point& point : points) {
    // Wavefront merges distributions of one name itself.
    if (!texts_->has_twin(point.series) || !format_->takes(*point.quantity, window.has_stacks()) ||
        point.quantity->statistic.kind == Kind::kDistribution) {
      continue;
    }
    const SeriesText text = names_.text_of(*texts_, point.series);
    Point*& first = first_twins_[format_->shortened(text, point.suffix()).append(text.ending)];
    std::optional<Point>& merged = twins_.emplace_back();
    if (first == nullptr) {
      first = &merged.emplace(point);
    } else if (adds_up(*point.quantity) &&
               first->quantity->statistic == point.quantity->statistic) {
      first->value += point.value;
    } else {
      ledger_.refuse(Drop::kTwin, 1);
    }
  }
}

/// The text of a series whose line is more than its kept text around a suffix, with all that
/// stands before the value as its name. The views last until the next call.
SeriesText LineEncoder::whole_text(const Point& point) {
  const SeriesText text = names_.text_of(*texts_, point.series);
  whole_text_ = format_->shortened(text, point.suffix());
  const std::size_t size = whole_text_.size();
  whole_text_.append(SeriesText::kPadding, '\0');
  return {
      {whole_text_.data(), size}, {whole_text_.data() + size, 0}, text.ending, 1, text.has_twin};
}

LineEncoder::Written LineEncoder::write(const ClosedWindow& window, std::span<const Point> points,
                                        Buffer& out) {
  const std::string_view after_value(after_value_.data(),
                                     after_value_.size() - SeriesText::kPadding);
  const std::size_t beyond_text = Number::kMaxText + after_value.size() + SeriesText::kPadding;
  const TextCache::Reader texts = texts_->reader();
  Buffer::Writer writer(out);
  const auto write_line = [&](const SeriesText& text, std::string_view suffix, const Number& value)
      __attribute__((always_inline)) {
    char* at = writer.room(text.size() + suffix.size() + beyond_text);
    if (suffix.empty()) {
      at = copy_padded({text.name.data(), text.name.size() + text.before_value.size()}, at);
    } else {
      at = copy_padded(text.before_value,
                       std::copy(suffix.begin(), suffix.end(), copy_padded(text.name, at)));
    }
    writer.extend_to(copy_padded(text.ending, copy_padded(after_value, write_value(value, at))));
  };

  std::size_t lines = points.size();
  const Quantity* taken = nullptr;  // the last quantity that was written as a line
  std::string_view suffix;
  std::size_t suffix_size = 0;
  for (const Point& point : points) {
    if (point.quantity != taken) [[unlikely]] {
      if (!is_line(point, window)) {
        --lines;
        continue;
      }
      taken = point.quantity;
      suffix = taken->suffix;
      suffix_size = taken->statistic.kind == Kind::kBuckets ? SIZE_MAX : suffix.size();
    }
    const SeriesText text = texts.text_of(point.series);
    if (suffix_size < text.suffix_limit && !text.has_twin) [[likely]] {
      write_line(text, suffix, point.value);
    } else if (const Point* merged = text.has_twin ? next_twin() : &point) {
      write_line(whole_text(point), {}, merged->value);
    } else {
      --lines;
    }
  }
  return {lines};
}

/// Keeps a distribution back.
bool LineEncoder::is_line(const Point& point, const ClosedWindow& window) {
  if (!format_->takes(*point.quantity, window.has_stacks())) return false;
  if (point.quantity->statistic.kind != Kind::kDistribution) return true;
  distributions_.push_back(point);
  return false;
}

/// What the next point of a twin was merged into, or none if it was merged into an earlier one.
const Point* LineEncoder::next_twin() {
  const std::optional<Point>& merged = twins_[next_twin_++];
  return merged ? &*merged : nullptr;
}

LineEncoder::Written LineEncoder::write_distributions(const ClosedWindow& window,
                                                      std::span<const Point> points, Buffer& out) {
  std::string lines;
  for (const Point& point : points) {
    if (!format_->write_distribution(window, point, names_.text_of(*texts_, point.series), lines)) {
      ledger_.refuse(Drop::kTooLarge, 1);
    }
  }
  out.append(lines);
  return {static_cast<std::size_t>(std::ranges::count(lines, '\n')), true};
}

void LineEncoder::end_window() {
  if (std::exchange(next_twin_, 0) > 0) {
    twins_.clear();
    first_twins_ = decltype(first_twins_)();
  }
  texts_ = nullptr;
}

void LineEncoder::forget(const ClosedWindow& window, std::span<const SeriesId> series) {
  TextCache& texts = names_.texts_of(window.catalog());
  names_.forget(texts, series);
  names_.drop_if_empty(texts);
}

}  // namespace fifomux
