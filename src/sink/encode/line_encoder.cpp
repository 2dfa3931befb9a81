#include "sink/encode/line_encoder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/cpu.hpp"

namespace fifomux {
namespace {

// After this many points, the queue gets to end its chunk and to enforce its limit.
constexpr std::size_t kPointsPerCommit = 64;

/// Copies in whole steps, with no branch on the size of a short text. That much must be readable
/// after the text, and writable after its copy.
[[gnu::always_inline]] inline char* copy_padded(std::string_view text, char* out) {
  constexpr std::size_t kStep = SeriesText::kPadding;
  copy_32_bytes(text.data(), out);
  if (text.size() > kStep) [[unlikely]] {
    for (std::size_t at = kStep; at < text.size(); at += kStep) {
      copy_32_bytes(text.data() + at, out + at);
    }
  }
  return out + text.size();
}

/// Makes all eight digits at once, by halving: into fours, pairs and single digits.
[[gnu::always_inline]] inline char* write_value(const Number& value, char* out) {
  constexpr Uint128 kEightDigitsEnd = 100'000'000;
  if (std::endian::native != std::endian::little || !value.is_integer() ||
      static_cast<Uint128>(value.integer()) >= kEightDigitsEnd) [[unlikely]] {
    return value.write(out);
  }
  const auto whole = static_cast<std::uint32_t>(value.integer());
  const std::uint64_t fours = whole / 10000 | std::uint64_t{whole % 10000} << 32;
  const std::uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
  const std::uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
  const std::uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
  const std::uint64_t digits = tens | (pairs - tens * 10) << 8;
  const auto zeros = static_cast<unsigned>(std::countr_zero(digits | std::uint64_t{1} << 56)) / 8;
  const std::uint64_t text = (digits | 0x3030303030303030) >> zeros * 8;
  std::memcpy(out, &text, sizeof text);
  return out + 8 - zeros;
}

/// The room that a line needs beyond the text of its series.
std::size_t room_for(std::string_view suffix, std::string_view after_value) {
  return suffix.size() + Number::kMaxText + after_value.size() + SeriesText::kPadding;
}

/// Writes what stands before the value.
[[gnu::always_inline]] inline char* write_name(const SeriesText& text, char* out) {
  return copy_padded({text.name.data(), text.name.size() + text.before_value.size()}, out);
}
[[gnu::always_inline]] inline char* write_name(const SeriesText& text, std::string_view suffix,
                                               char* out) {
  return copy_padded(text.before_value, copy_padded(suffix, copy_padded(text.name, out)));
}

[[gnu::always_inline]] inline char* write_rest(const SeriesText& text, const Number& value,
                                               std::string_view after_value, char* out) {
  return copy_padded(text.ending, copy_padded(after_value, write_value(value, out)));
}

}  // namespace

std::size_t LineEncoder::introduce(const ClosedWindow& window, std::span<const SeriesId> series) {
  if (texts_ == nullptr) {
    const auto catalog = window.catalog();
    texts_ = &names_.texts_of(catalog);
    after_value_ = PaddedText(format_->after_value(catalog->origin(), window.time()));
  }
  return names_.introduce(*texts_, series);
}

void LineEncoder::survey(const ClosedWindow& window, std::span<const Point> points) {
  for (const Point& point : points) {
    // Wavefront merges distributions of one name itself.
    if (!texts_->has_twin(point.series) || !format_->takes(*point.quantity, window.has_stacks()) ||
        point.quantity->statistic.kind == Statistic::Kind::kDistribution) {
      continue;
    }
    const SeriesText text = names_.text_of(*texts_, point.series);
    Point*& first = first_twins_[format_->shortened(text, point.suffix()).append(text.ending)];
    std::optional<Point>& merged = twins_.emplace_back();
    if (first == nullptr) {
      first = &merged.emplace(point);
    } else if (point.quantity->adds_up() &&
               first->quantity->statistic == point.quantity->statistic) {
      first->value += point.value;
    } else {
      ledger_.refuse(Drop::kTwin, 1);
    }
  }
}

/// For the lines that write_run() cannot make: those of a bucket, a twin, a shortened name or a
/// series that is not cached. The `name` of the result is all that stands before the value. The
/// views last until the next call.
SeriesText LineEncoder::whole_text(const Point& point) {
  const SeriesText text = names_.text_of(*texts_, point.series);
  whole_text_ = format_->shortened(text, point.suffix());
  const std::size_t size = whole_text_.size();
  whole_text_.append(SeriesText::kPadding, '\0');
  const std::string_view padded = whole_text_;
  return {padded.substr(0, size), padded.substr(size, 0), text.ending, 1};
}

/// The fast path. Writes points from the start of `points`, until one has a quantity that is not in
/// line_kinds_, needs more than its cached text, or does not fit in the buffer. Returns how many.
template <bool HasSuffixes>
std::size_t LineEncoder::write_run_with(std::span<const Point> points, Records& out) const {
  std::array<std::uint32_t, kPointsPerCommit> ends;
  Buffer& buffer = out.buffer();
  const auto [count, end] = run_hot(
      [points, base = buffer.data(), start = buffer.room(0),
       limit = buffer.data() + buffer.capacity(), first_end = ends.data(), texts = texts_->reader(),
       after_value = after_value(), kinds = std::span(line_kinds_)](auto /*cpu*/) {
        // Another thread may have been the last to read the buffer.
        constexpr std::size_t kFetchedAhead = 512;
        const Point* point = points.data();
        char* at = start;
        std::uint32_t* next_end = first_end;
        for (const LineKind* kind = kinds.data(); point != points.data() + points.size(); ++point) {
          if (point->quantity != kind->quantity) {
            if (!HasSuffixes) break;
            const auto found = std::ranges::find(kinds, point->quantity, &LineKind::quantity);
            if (found == kinds.end()) break;
            kind = &*found;
          }
          const std::string_view suffix = HasSuffixes ? kind->suffix.view() : "";
          const SeriesText text = texts.text_of(point->series);
          if (suffix.size() >= text.suffix_limit ||
              text.size() + room_for(suffix, after_value) > static_cast<std::size_t>(limit - at))
              [[unlikely]] {
            break;
          }
          __builtin_prefetch(at + kFetchedAhead, 1);
          at = HasSuffixes ? write_name(text, suffix, at) : write_name(text, at);
          at = write_rest(text, point->value, after_value, at);
          *next_end++ = static_cast<std::uint32_t>(at - base);
        }
        return std::pair(static_cast<std::size_t>(point - points.data()), at);
      });
  buffer.extend_to(end);
  out.add_written(std::span(ends).first(count), {});
  return count;
}

std::size_t LineEncoder::write_run(std::span<const Point> points, Records& out) const {
  if (line_kinds_.empty()) return 0;
  const bool has_suffixes = line_kinds_.size() > 1 || !line_kinds_[0].suffix.view().empty();
  return has_suffixes ? write_run_with<true>(points, out) : write_run_with<false>(points, out);
}

void LineEncoder::write_lines(const ClosedWindow& window, std::span<const Point> points,
                              Records& out) {
  while (!points.empty()) {
    const Point& point = points.front();
    const bool is_wanted = route_point(point, window);
    const std::size_t count = is_wanted ? write_run(points, out) : 0;
    points = points.subspan(std::max<std::size_t>(count, 1));
    if (count > 0 || !is_wanted) continue;
    if (const Point* merged = texts_->has_twin(point.series) ? next_twin() : &point) {
      const SeriesText text = whole_text(point);
      Buffer& buffer = out.buffer();
      char* const at = write_name(text, buffer.room(text.size() + room_for({}, after_value())));
      buffer.extend_to(write_rest(text, merged->value, after_value(), at));
      out.end_record({});
    }
  }
}

void LineEncoder::send(const ClosedWindow& window, std::span<const Point> points) {
  const Owner owner = window.catalog()->input().quota.owner();
  while (!points.empty()) {
    const auto some = points.first(std::min(points.size(), kPointsPerCommit));
    points = points.subspan(some.size());
    out_.add(owner, [&](Records& out) { write_lines(window, some, out); });
  }
  // Together, because over HTTP each change of kind can cost a request.
  for (const Point& point : std::exchange(distributions_, {})) {
    out_.add(owner, [&](Records& out) { write_distribution(window, point, out); });
  }
}

/// Returns whether the point gives an ordinary line, and if so adds its kind to line_kinds_. A
/// distribution goes to distributions_.
bool LineEncoder::route_point(const Point& point, const ClosedWindow& window) {
  if (!format_->takes(*point.quantity, window.has_stacks())) return false;
  const Statistic::Kind kind = point.quantity->statistic.kind;
  if (kind == Statistic::Kind::kDistribution) {
    distributions_.push_back(point);
    return false;
  }
  // Each bucket has a different suffix.
  if (kind != Statistic::Kind::kBuckets &&
      std::ranges::count(line_kinds_, point.quantity, &LineKind::quantity) == 0) {
    line_kinds_.push_back({point.quantity, PaddedText(point.quantity->suffix)});
  }
  return true;
}

/// What the next point of a twin was merged into, or none if it was merged into an earlier one.
const Point* LineEncoder::next_twin() {
  const std::optional<Point>& merged = twins_[next_twin_++];
  return merged ? &*merged : nullptr;
}

void LineEncoder::write_distribution(const ClosedWindow& window, const Point& point, Records& out) {
  if (!format_->write_distribution(window, point, names_.text_of(*texts_, point.series), out)) {
    ledger_.refuse(Drop::kTooLarge, 1);
  }
}

void LineEncoder::end_window() {
  distributions_.clear();
  if (!twins_.empty()) {
    next_twin_ = 0;
    twins_.clear();
    first_twins_ = decltype(first_twins_)();
  }
  line_kinds_.clear();
  texts_ = nullptr;
}

void LineEncoder::forget(const ClosedWindow& window, std::span<const SeriesId> series) {
  TextCache& texts = names_.texts_of(window.catalog());
  names_.forget(texts, series);
  names_.drop_if_empty(texts);
}

}  // namespace fifomux
