#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

// Why a path cannot be used: the account, systemd's sandbox, or the file system that it is on.

namespace fifomux {

/// The error of a call on `path`, and then a remedy. It names the account or the sandbox where one
/// of those is the cause. Otherwise the remedy is the one given, if any.
std::string path_error(const std::string& path, int error, std::string_view remedy = {});

/// The name of our effective group, or else its number.
const std::string& own_group();

/// If the sandbox shows something else at `path` than other processes see, says so, with a remedy.
std::optional<std::string> hidden_by_sandbox(const std::string& path);

/// The name of the file system at `path`, if it is one across which FIFOs do not connect.
std::optional<std::string> remote_file_system(const std::string& path);

}  // namespace fifomux
