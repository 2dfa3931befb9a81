#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "parse/table/plan.hpp"

// What a line amid a table is, if it is no row of it. None of these takes an empty line.

namespace fifomux::table {

/// Such a line may be a row whose cells are all bad, as "sdb down down" is. Among rows of nothing
/// but numbers, it is the header of more.
bool is_bad_row(std::string_view line, const Plan& plan);
/// The same, under a header in capitals that no row has proved yet.
bool is_bad_first_row(std::string_view line, std::string_view header);

/// Where the time stands for a heading, a word in its place begins a summary, in any language.
bool is_summary(std::string_view line, std::span<const Heading> headings);
/// A header that begins like `headings` but cannot be read, as it has numbers in it, as "DISK 50%
/// 99%" has.
bool is_unreadable_header(std::string_view line, std::span<const Heading> headings);
/// Under a rule, a row with no label is a total too, as is one that is called Sum.
bool is_total_under_rule(std::string_view line, std::span<const Heading> headings);
/// The header, if the line is one with a date and time as its last word.
std::optional<std::string_view> before_trailing_time(std::string_view line);
/// Whether it is a frame of the stack that may follow an event.
bool is_frame_of_event(std::string_view line);

}  // namespace fifomux::table
