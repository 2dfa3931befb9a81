#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "parse/read_context.hpp"

namespace fifomux::bpftrace {

bool is_json(std::string_view line);
/// Whether such a line only wraps what the script printed itself.
bool is_json_printf(std::string_view line);

/// Reads the lines of `bpftrace -f json`, each of which is one whole map or one message. It keeps
/// only buffers, which grow to the longest line, so all inputs share one.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();

  /// What the script printed with printf() or time() is appended to `printed`, to be read as text.
  void read(const Line& line, ReadContext& context, std::string& printed);

 private:
  struct Buffers;

  std::unique_ptr<Buffers> buffers_;
};

}  // namespace fifomux::bpftrace
