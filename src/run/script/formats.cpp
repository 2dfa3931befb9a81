#include "run/script/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "base/words.hpp"

namespace fifomux::run {
namespace {

/// A call's format, taken apart.
struct PrintFormat {
  PrintFormat(const Script& script, const Action& call);

  /// How many of its words are text, as opposed to conversions and punctuation.
  [[nodiscard]] std::size_t prose() const {
    std::size_t count = 0;
    for (std::string_view rest = trim(text); !rest.empty();) {
      const std::string_view word = take_word(rest);
      count += !contains(word, "%") && std::ranges::count_if(word, is_letter) > 1 ? 1 : 0;
    }
    return count;
  }

  std::vector<std::string>
      conversions;   // such as "lld", with no width; those of values are left out
  std::string text;  // with a % for each conversion, and a blank for each escape
  bool is_padded = false;
  bool ends_line = false;
  bool is_constant = true;  // all its arguments are string literals
};

PrintFormat::PrintFormat(const Script& script, const Action& call) {
  const auto is_literal = [&](Extent each) { return script.code[each.begin] == '"'; };
  is_constant = std::ranges::all_of(call.arguments, is_literal);
  ends_line = call.arguments.empty();
  if (call.arguments.empty() || !is_literal(call.arguments[0])) return;
  const std::string literal =
      script.code.one_line({call.arguments[0].begin + 1, call.arguments[0].end - 1});
  ends_line = literal.ends_with("\\n");
  for (std::string_view rest = literal; !rest.empty();) {
    const char c = rest[0];
    rest.remove_prefix(1);
    if (c != '%' || take(rest, "%")) {
      text += c == '\\' ? ' ' : c;
      if (c == '\\' && !rest.empty()) rest.remove_prefix(1);
      continue;
    }
    const std::string_view flags = take_while(rest, [](char each) { return !is_letter(each); });
    std::string conversion(take_while(rest, [](char each) { return each == 'l' || each == 'h'; }));
    conversion += rest.substr(0, 1);
    rest.remove_prefix(rest.empty() ? 0 : 1);
    is_padded |= std::ranges::any_of(flags, is_digit);
    text += '%';
    if (!contains(flags, "@")) {
      conversions.push_back((contains(flags, "#") ? "#" : "") + conversion);
    }
  }
}

bool prints_aggregations(const Script& script, const Clause& clause) {
  return std::ranges::any_of(script.uses, [&](const Use& use) {
    return use.kind == Use::Kind::kPrint && use.clause == &clause;
  });
}

bool is_time_line(const Script& script, const Action& call) {
  const PrintFormat format(script, call);
  const auto is_time = [](const std::string& each) { return each == "Y" || each == "T"; };
  return format.ends_line && format.prose() == 0 &&
         (script.function_of(call) == "time" ||
          (!format.conversions.empty() && std::ranges::all_of(format.conversions, is_time)));
}

/// How many headings it prints: literals that its format lays out, or words in capitals.
std::size_t count_headings(const Script& script, const Action& call) {
  const PrintFormat format(script, call);
  if (script.function_of(call) != "printf" || !format.is_constant ||
      prints_aggregations(script, *call.clause)) {
    return 0;
  }
  std::string text = format.text;
  std::ranges::replace(text, ',', ' ');
  const bool is_laid_out =
      call.arguments.size() > 2 || has_inner_padding(text) ||
      std::ranges::count_if(text, is_upper) > std::ranges::count_if(text, is_lower);
  return is_laid_out && count_words(trim(text)) > 1 ? count_words(trim(text)) : 0;
}

/// A sentence, as opposed to a row or a part of one. Two signs of three make it so.
bool is_stray(const PrintFormat& format, std::size_t headings) {
  const int signs = static_cast<int>(!format.is_padded) + static_cast<int>(format.prose() > 1) +
                    static_cast<int>(count_words(trim(format.text)) != headings);
  return format.ends_line && format.prose() > 0 && signs > 1;
}

}  // namespace

bool reports_values(const Script& script, const Clause& clause) {
  const auto has_variables = [&](const Action& each) {
    return each.clause == &clause && !PrintFormat(script, each).is_constant;
  };
  const auto is_read = [&](const Use& use) {
    const auto counts_it = [&](const Use& each) {
      return each.map == use.map && each.kind <= Use::Kind::kAdd && each.clause != &clause;
    };
    return use.clause == &clause && use.kind == Use::Kind::kRead &&
           std::ranges::any_of(script.uses, counts_it);
  };
  return (clause.when == When::kTimer || clause.when == When::kEnd) &&
         !prints_aggregations(script, clause) &&
         std::ranges::any_of(script.outputs, has_variables) &&
         std::ranges::any_of(script.uses, is_read);
}

std::vector<const Action*> outputs_that_are_no_data(const Script& script, bool sends_aggregations) {
  std::size_t headings = 0;
  for (const Action& each : script.outputs) {
    headings = std::max(headings, count_headings(script, each));
  }
  const auto is_row = [&](const Action& each) {
    const PrintFormat format(script, each);
    const auto is_declared = [&](const Use& use) {
      return use.is_by_value && use.clause == each.clause;
    };
    return script.function_of(each) == "printf" && !format.is_constant && each.is_running() &&
           std::ranges::none_of(script.uses, is_declared) && !is_stray(format, headings) &&
           !is_time_line(script, each) &&
           (!prints_aggregations(script, *each.clause) ||
            count_words(trim(format.text)) == headings);
  };
  const bool has_table = headings > 0 && std::ranges::any_of(script.outputs, is_row);
  std::vector<const Action*> found;
  for (const Action& each : script.outputs) {
    if (is_time_line(script, each) || reports_values(script, *each.clause)) continue;
    const bool is_beside_table = !is_row(each) && count_headings(script, each) == 0 &&
                                 (is_stray(PrintFormat(script, each), headings) ||
                                  prints_aggregations(script, *each.clause));
    if (has_table ? is_beside_table : sends_aggregations) found.push_back(&each);
  }
  return found;
}

std::string keys_in_default_widths(const Script& script, const Use& print, std::size_t count) {
  const std::vector<std::string> keys = PrintFormat(script, print).conversions;
  const auto is_usual = [](const std::string& each) {
    return contains("sdi", each.substr(each.size() - 1));
  };
  if (keys.size() != count || std::ranges::count(keys, "") > 0 ||
      std::ranges::count(keys, "k") > 0 || std::ranges::all_of(keys, is_usual)) {
    return {};
  }
  std::string format;
  for (const std::string_view each : keys) {
    const bool is_alternative = each.starts_with('#');
    format +=
        fmt::format("  %{}-50{}", is_alternative ? "#" : "", each.substr(is_alternative ? 1 : 0));
  }
  return format;
}

}  // namespace fifomux::run
