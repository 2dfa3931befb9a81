#include "parse/sections.hpp"

#include "parse/text.hpp"

namespace fifomux {

void Sections::title(const Section& section) {
  titled_ = &section;
  title_used_ = false;
}

void Sections::other_text(std::string_view line) {
  // Between a title and its rows there may be column headers of any wording.
  if (title_used_ || trim_right(line).ends_with(':')) titled_ = nullptr;
}

void Sections::start_tick() { next_ = 0; }

std::string_view Sections::name_block(std::optional<std::size_t> newlines) {
  if (sections_.empty()) return {};
  if (by_title()) {
    title_used_ = true;
    return titled_ != nullptr ? std::string_view(titled_->name) : std::string_view();
  }
  const std::size_t count = sections_.size();
  std::size_t position = next_ % count;
  if (newlines == 1 && position != 0) newlines_proven_ = true;
  if (newlines && *newlines > 1 && !newlines_mislead_) {
    const std::size_t after_empty = position + *newlines - 1;
    // Newlines that run past the end of the tick may be the script's own decoration.
    newlines_mislead_ = position != 0 && after_empty >= count && !newlines_proven_;
    if (!newlines_mislead_) position = after_empty % count;
  }
  wrapped_around_ = position < next_;
  next_ = position + 1;
  return sections_[position].name;
}

}  // namespace fifomux
