#include "input/handover.hpp"

#include <fmt/format.h>

#include <charconv>

namespace fifomux {
namespace {

std::string name_of(FileId fifo) { return fmt::format("{:x}-{:x}", fifo.device, fifo.inode); }

}  // namespace

// A note is the holder's process ID, a space, a letter for the state, a newline, and the
// unfinished line, after any header that the parser saved. An upgrade reads the notes of the
// version before.
std::optional<Handover> HandoverNotes::read(FileId fifo) const {
  const auto file = directory_.read(name_of(fifo));
  if (!file || file->bytes.find('\n') == std::string::npos) return std::nullopt;
  const std::string& text = file->bytes;
  Handover note{.unfinished = text.substr(text.find('\n') + 1), .written = file->written};
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), note.holder).ptr;
  note.state = rest[1] == 'c'   ? Handover::State::kClean
               : rest[1] == 'r' ? Handover::State::kRunning
                                : Handover::State::kTorn;
  return note;
}

bool HandoverNotes::write(FileId fifo, const Handover& note) const {
  const char state = std::string_view("rct")[static_cast<std::size_t>(note.state)];
  return directory_.write(name_of(fifo),
                          fmt::format("{} {}\n{}", note.holder, state, note.unfinished));
}

void HandoverNotes::remove(FileId fifo) const { directory_.remove(name_of(fifo)); }

}  // namespace fifomux
