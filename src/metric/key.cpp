#include "metric/key.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace fifomux {

std::size_t Key::part_count() const {
  const std::string_view parts = without_detail().bytes_;
  return parts.empty() ? 0 : 1 + static_cast<std::size_t>(std::ranges::count(parts, kBetweenParts));
}

std::string_view Key::folded_stack() const {
  if (!has_detail()) return {};
  std::string_view detail = bytes_.substr(without_detail().size() + kDetail.size());
  if (!detail.starts_with(kStackStart)) return {};
  detail.remove_prefix(1);
  return take_until(detail, '\n');
}

Key::Depths Key::depths() const {
  std::string_view listed = bytes_.substr(bytes_.rfind('\n'));
  take_until(listed, ',');
  Depths depths;
  while (!listed.empty()) depths.emplace_back(parse_int64(take_until(listed, ',')));
  if (!depths.empty()) return depths;
  std::string_view last;
  for (const std::string_view part : parts()) last = part;
  depths.resize(part_count() - 1);
  const auto frames = static_cast<std::size_t>(std::ranges::count(folded_stack(), ';')) + 1;
  depths.emplace_back(last.empty() ? 0 : frames - depths.size());
  return depths;
}

void KeyBuilder::append(std::string_view text) {
  const std::size_t needed = std::max(size_ + text.size(), Key::kReadable);
  if (bytes_.size() < needed) bytes_.resize(needed);
  size_ += text.copy(bytes_.data() + size_, text.size());
}

void KeyBuilder::add_part(std::string_view part) {
  if (size_ > 0) append({&Key::kBetweenParts, 1});
  const std::size_t start = size_;
  append(part.empty() ? std::string_view(&Key::kEmptyPart, 1) : part);
  std::replace(bytes_.data() + start, bytes_.data() + size_, Key::kBetweenParts, '\r');
}

void KeyBuilder::add_detail(std::string_view text) {
  append(Key::kDetail);
  append({&Key::kColumnStart, 1});
  append(text);
}

void KeyBuilder::add_stack(std::string_view frames, std::uint64_t fingerprint,
                           const Key::Depths& depths) {
  append(Key::kDetail);
  append({&Key::kStackStart, 1});
  append(frames);
  append(fmt::format("\n{:016x}", fingerprint));
  if (depths.size() < 2 || std::none_of(depths.begin(), depths.end() - 1,
                                        [](const auto& depth) { return depth.has_value(); })) {
    return;
  }
  for (const auto& depth : depths) append(depth ? fmt::format(",{}", *depth) : ",-");
}

}  // namespace fifomux
