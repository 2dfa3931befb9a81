#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "parse/tracers/tracer.hpp"

namespace fifomux::bpftrace {

bool is_json(std::string_view line);
/// Whether such a line only wraps what the script printed itself.
bool is_json_printf(std::string_view line);

/// Of a line that holds a map, all up to its first row. Any other line is returned whole.
std::string_view without_rows(std::string_view line);

/// What one writer's lines have left for the next.
struct JsonStream {
  void persist(auto& archive) { archive(printed, may_be_hexadecimal); }

  std::string printed;  // by the script, with printf() or time(), and still to be read as text
  bool may_be_hexadecimal = false;
};

/// Reads the lines of `bpftrace -f json`, each of which is one whole map or one message. It keeps
/// only buffers, which grow to the longest line, so all inputs share one.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();

  void read(const Line& line, ReadContext& context, JsonStream& stream);
  /// Gives back the buffers, if a longer line has made them grow.
  void trim(Bytes longest);

 private:
  struct Buffers;

  std::unique_ptr<Buffers> buffers_;
  Bytes longest_line_ = 0;
};

}  // namespace fifomux::bpftrace
