#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fifomux {

/// `unknown KIND "word"`, with the nearest of the `known` words. If none is near, it lists them or,
/// if they are many, refers to `manual`.
std::string unknown_word(std::string_view kind, std::string_view word,
                         const std::vector<std::string>& known, std::string_view manual);

/// `message`, with whatever it has in double quotes cut to one short line.
std::string with_short_quotes(std::string_view message);

}  // namespace fifomux
