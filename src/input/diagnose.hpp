#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

// Answers to "why is my graph empty?". Each text names the path and the remedy.

namespace fifomux {

std::string not_a_fifo(const std::string& path, mode_t mode);
std::string not_answering(const std::string& path);
std::string cannot_save_position(const std::string& path, int error);
std::string cannot_open(const std::string& path, int error);
std::string second_reader(const std::string& path);
std::string perhaps_second_reader(const std::string& path);
std::vector<std::string> directory_problems(const std::string& path, const struct stat& status,
                                            bool may_follow);

}  // namespace fifomux
