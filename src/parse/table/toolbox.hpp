#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parse/settings.hpp"

// Finds the descriptions that fit some text, among those that the settings allow. The user's come
// before ours. What is found lasts as long as the settings.

namespace fifomux::table {

struct KnownTable {
  const Tool* tool = nullptr;
  const ToolTable* table = nullptr;
};

std::vector<std::string> names_of_tools(const ParseSettings& settings);
/// Null if there is none.
const Tool* tool_named(std::string_view name, const ParseSettings& settings);

/// The tables that this could be the header of, the best first. `titled` is the tool whose title
/// stands above it, if any.
std::vector<KnownTable> tables_under(std::string_view header, const Tool* titled,
                                     const ParseSettings& settings);
/// Whether a line with numbers in it is a header all the same, by a description of the user's.
bool is_users_header(std::string_view line, const ParseSettings& settings);
/// Every tool with a glob that matches the line, and perhaps others.
std::vector<const Tool*> tools_that_may_print(std::string_view line, const ParseSettings& settings);

bool is_users(const Tool* tool, const ParseSettings& settings);
bool matches(const std::string& glob, std::string_view line);
bool matches(const Globs& globs, std::string_view line);

/// The known tool's name in `command`, if a flag after it leaves out the report since boot.
std::string command_without_first_report(std::span<const std::string> command);

}  // namespace fifomux::table
