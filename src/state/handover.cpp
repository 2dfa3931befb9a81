#include "state/handover.hpp"

#include <fmt/format.h>

#include <charconv>

namespace fifomux {
namespace {

std::string name_of(FileId fifo) { return fmt::format("{:x}-{:x}", fifo.device, fifo.inode); }

constexpr std::string_view kStateName = "state-";

}  // namespace

std::string HandoverNotes::name_of_state(FileId fifo, pid_t holder) {
  return fmt::format("{}{}-{}", kStateName, holder, name_of(fifo));
}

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

bool HandoverNotes::write_state(FileId fifo, pid_t holder, std::string_view state) const {
  return directory_.write(name_of_state(fifo, holder), state);
}

std::optional<std::string> HandoverNotes::take_state(FileId fifo, pid_t holder) const {
  return directory_.take(name_of_state(fifo, holder));
}

std::vector<HandoverNotes::StateFile> HandoverNotes::states() const {
  std::vector<StateFile> found;
  for (const std::string& name : directory_.names_beginning(kStateName)) {
    pid_t holder = 0;
    std::from_chars(name.data() + kStateName.size(), name.data() + name.size(), holder);
    if (holder > 0) found.push_back({name, holder});
  }
  return found;
}

}  // namespace fifomux
