#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

// Why a service cannot use a path that root can: its account, or systemd's sandbox.

namespace fifomux {

/// The error of a call on `path`, and then a remedy. It names the account or the sandbox where one
/// of those is the cause. Otherwise the remedy is the one given, if any.
std::string path_error(const std::string& path, int error, std::string_view remedy = {});

/// The name of our effective group, or else its number.
const std::string& own_group();

/// If the sandbox shows something else at `path` than other processes see, says so, with a remedy.
std::optional<std::string> hidden_by_sandbox(const std::string& path);

}  // namespace fifomux
