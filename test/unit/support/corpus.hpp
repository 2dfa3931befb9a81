#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/files.hpp"

// The corpora of stored files. test/fixtures/README.md has their form.

namespace fifomux::test {

struct Step {
  std::string name;
  std::string bytes;
};
using Story = std::vector<Step>;

inline std::vector<Story> read_corpus(const std::filesystem::path& path) {
  const std::string text = contents_of(path);
  std::vector<Story> stories;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view heading = take_until(rest, '\n');
    const std::string name(take_until(heading, ' '));
    const std::size_t size = std::stoul(std::string(heading));
    if (name == "settings") stories.emplace_back();
    stories.back().push_back({name, std::string(rest.substr(0, size))});
    rest.remove_prefix(size + 1);
  }
  return stories;
}

inline std::string text_of(const Story& story) {
  std::string text;
  for (const auto& [name, bytes] : story) {
    text += fmt::format("{} {}\n{}\n", name, bytes.size(), bytes);
  }
  return text;
}

/// Does a step that concerns the pipeline alone.
inline void play(const Step& step, Driver& input) {
  std::string_view bytes = step.bytes;
  if (step.name == "text") input.feed(bytes);
  if (step.name == "wait") input.wait(Duration(std::stoi(step.bytes)));
  if (step.name == "lose") input.pipeline.lose_bytes(false);
  if (step.name == "leave") input.pipeline.end_of_writer(input.now);
  if (step.name != "repeat") return;
  for (int left = std::stoi(std::string(take_until(bytes, '\n'))); left > 0; --left) {
    input.feed(bytes);
  }
}

/// Ends the input. Returns a line for each point that was not yet taken, with its time first.
inline std::string timed_points(Driver& input) {
  const Strings points = input.finish();
  std::string text;
  for (std::size_t at = 0; at < points.size(); ++at) {
    text +=
        fmt::format("{} {}\n", input.times[input.times.size() - points.size() + at], points[at]);
  }
  return text;
}

}  // namespace fifomux::test
