#include "parse/pattern.hpp"

#include "metric/units.hpp"

#ifdef FIFOMUX_HAVE_RE2
#include <re2/re2.h>
#endif

namespace fifomux {

#ifdef FIFOMUX_HAVE_RE2

struct Pattern::Compiled : RE2 {
  using RE2::RE2;
};

Pattern::Pattern(std::string text)
    : text_(std::move(text)), compiled_(std::make_shared<Compiled>(text_, RE2::Quiet)) {
  if (!compiled_->ok()) {
    throw SettingError("\"" + text_ + "\" is not an RE2 regular expression: " + compiled_->error());
  }
}

bool Pattern::found_in(std::string_view line) const {
  return RE2::PartialMatch({line.data(), line.size()}, *compiled_);
}

#else

Pattern::Pattern(std::string text) : text_(std::move(text)) {
  throw SettingError("regular expressions need RE2; install it and build fifomux again");
}

bool Pattern::found_in(std::string_view /*line*/) const { return false; }

#endif

}  // namespace fifomux
