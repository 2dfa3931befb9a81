#include "base/pattern.hpp"

#include <utility>
#include <vector>

#include "base/memory.hpp"
#include "base/units.hpp"

#ifdef FIFOMUX_HAVE_RE2
#include <re2/filtered_re2.h>
#include <re2/re2.h>
#endif

namespace fifomux {

#ifdef FIFOMUX_HAVE_RE2

struct Pattern::Compiled : RE2 {
  explicit Compiled(const std::string& text) : RE2(text, RE2::Quiet) {
    re2::FilteredRE2 filter(1);
    int id = 0;
    if (!ok() || filter.Add(text, RE2::Quiet, &id) != NoError) return;
    filter.Compile(&required_substrings);
    std::vector<int> matches_without_substring;
    filter.AllPotentials({}, &matches_without_substring);
    if (!matches_without_substring.empty()) required_substrings.clear();
  }

  std::vector<std::string> required_substrings;
};

Pattern::Pattern(std::string text)
    : text_(std::move(text)), compiled_(std::make_shared<Compiled>(text_)) {
  if (!compiled_->ok()) {
    throw SettingError("\"" + text_ + "\" is not an RE2 regular expression: " + compiled_->error());
  }
}

bool Pattern::found_in(std::string_view line) const {
  // RE2's cache is shared by all inputs, and has a limit of its own.
  const auto shared = MemoryScope::uncharged();
  return RE2::PartialMatch({line.data(), line.size()}, *compiled_);
}

std::string Pattern::checked_replacement(std::string text) const {
  RE2::GlobalReplace(&text, R"(\$(?:(\d)|\{(\d)\}))", R"(\\\1\2)");
  std::string error = "a group has no name here";
  if (text.find("${") == std::string::npos && compiled_->CheckRewriteString(text, &error)) {
    return text;
  }
  throw SettingError(R"(it can hold \1 to \9 for the groups in parentheses, and \\ for \: )" +
                     error);
}

void Pattern::replace_in(std::string& text, const std::string& replacement) const {
  std::string replaced;
  {
    const auto shared = MemoryScope::uncharged();
    replaced = text;
    if (RE2::GlobalReplace(&replaced, *compiled_, replacement) == 0) return;
  }
  text = replaced;
}

std::span<const std::string> Pattern::required_substrings() const {
  return compiled_->required_substrings;
}

#else

Pattern::Pattern(std::string text) : text_(std::move(text)) {
  throw SettingError("regular expressions need RE2; install it and build fifomux again");
}

bool Pattern::found_in(std::string_view /*line*/) const { return false; }

std::string Pattern::checked_replacement(std::string text) const { return text; }

void Pattern::replace_in(std::string& /*text*/, const std::string& /*replacement*/) const {}

std::span<const std::string> Pattern::required_substrings() const { return {}; }

#endif

}  // namespace fifomux
