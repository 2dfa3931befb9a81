#include "parse/frame/table_names.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/hash.hpp"
#include "base/words.hpp"
#include "parse/cells/time_line.hpp"
#include "parse/recognise/vocabulary.hpp"

namespace fifomux {

void Sections::title(const Section& section) {
  titled_ = &section;
  title_used_ = false;
}

void Sections::other_text(std::string_view line) {
  // Between a title and its rows there may be column headers of any wording.
  if (title_used_ || trim_right(line).ends_with(':')) titled_ = nullptr;
}

void Sections::start_tick() { next_ = 0; }

std::string_view Sections::name_block(std::optional<std::size_t> newlines) {
  if (sections_.empty()) return {};
  if (by_title()) {
    title_used_ = true;
    return titled_ != nullptr ? std::string_view(titled_->name) : std::string_view();
  }
  const std::size_t count = sections_.size();
  std::size_t position = next_ % count;
  if (newlines == 1 && position != 0) newlines_proven_ = true;
  if (newlines && *newlines > 1 && !newlines_mislead_) {
    const std::size_t after_empty = position + *newlines - 1;
    // Newlines that run past the end of the tick may be the script's own decoration.
    newlines_mislead_ = position != 0 && after_empty >= count && !newlines_proven_;
    if (!newlines_mislead_) position = after_empty % count;
  }
  wrapped_around_ = position < next_;
  next_ = position + 1;
  return sections_[position].name;
}

namespace {

// An input whose titles never repeat must not grow for ever.
constexpr std::size_t kMostTables = 256;
constexpr std::size_t kLongestTitle = 80;
// The blank lines that DTrace prints between a script's last output and its dump.
constexpr std::size_t kNewlinesBeforeDump = 3;

// The digits of sda1 or nvme0n1 are part of a name, and those of pid4242 are not.
constexpr std::ptrdiff_t kMostDigitsInName = 2;

/// Leaves out numbers and times, which change from tick to tick.
std::string name_of_title(std::string_view title) {
  const std::size_t colon = title.find(':');
  const bool has_time = colon + 1 < title.size() && colon != kNowhere && is_digit(title[colon + 1]);
  std::string name;
  while (!title.empty() && name.size() < kLongestTitle) {
    // A word that begins with a digit, such as 0x1f or 5s, is a number.
    if (const std::string_view gap = take_while(title, std::not_fn(is_letter));
        !gap.empty() && is_digit(gap.back())) {
      take_while(title, is_alphanumeric);
      continue;
    }
    const std::string_view whole = take_while(title, is_alphanumeric);
    const std::string_view word =
        std::ranges::count_if(whole, is_digit) <= kMostDigitsInName && !has_time
            ? whole
            : whole.substr(0, whole.find_first_of("0123456789"));
    if (word.empty() || (has_time && is_calendar_word(word))) continue;
    name += (name.empty() ? "" : "_") + lower_case(word.substr(0, kLongestTitle));
  }
  return name;
}

}  // namespace

void TableNames::title(std::string_view text) {
  title_ = name_of_title(text);
  take_while(text, std::not_fn(is_alphanumeric));
  const std::string_view word = take_word(text).substr(0, kLongestTitle);
  text = trim_left(text);
  const std::string_view number = take_while(text, is_digit);
  const bool has_one = !number.empty() && number.size() < 8 && std::ranges::none_of(text, is_digit);
  title_number_ =
      has_one && !word.ends_with('s') ? std::string(word).append(" ").append(number) : "";
  position_ = 0;
}

void TableNames::header(const TableHeader& header) {
  header_ = header;
  position_ = 0;
}

void TableNames::start_tick(Tick tick) {
  if (tick != Tick::kNoProbe) probe_ = tick;
  title_.clear();
  is_first_of_tick_ = true;
  position_ = 0;
  is_in_dump_ = false;
}

void TableNames::restart() {
  start_tick(Tick::kNoProbe);
  for (Known& known : tables_) {
    known.is_of_earlier_writer = true;
    // A count of ticks begins again too.
    if (known.numbers == Numbers::kSeveral) known.numbers = Numbers::kOne;
  }
  header_.reset();
  probe_ = Tick::kNoProbe;
}

TableNames::Known* TableNames::find(const Signature& signature, const TableHeader* own) {
  const auto has_same_tags = [&](const Known& known) {
    return own != nullptr ? known.labels == own->description.labels : !known.labels;
  };
  Known* best = nullptr;
  for (Known& known : tables_) {
    const bool agrees = (signature.title.empty() || signature.title == known.signature.title) &&
                        (signature.header == 0 || signature.header == known.signature.header) &&
                        signature.position == known.signature.position && has_same_tags(known);
    if (!agrees) continue;
    if (known.signature == signature) return &known;
    if (best == nullptr || (!is_first_of_tick_ && known.last_block > best->last_block)) {
      best = &known;
    }
  }
  // A tool that is upgraded or given other flags comes back with other columns.
  for (Known& known : tables_) {
    if (best == nullptr && own != nullptr && known.is_of_earlier_writer && has_same_tags(known) &&
        known.signature.title == signature.title) {
      known.signature = signature;
      return &known;
    }
  }
  if (best != nullptr || !is_first_of_tick_) return best;

  // END often prints the only table once more, under other blank lines or another title.
  if (probe_ == Tick::kEndProbe && tables_.size() == 1 && has_same_tags(tables_.front()) &&
      signature.title.empty()) {
    return &tables_.front();
  }
  // Rows with nothing above them were the rest of a tick whose start we missed.
  const auto anonymous = std::ranges::find(tables_, Signature{}, &Known::signature);
  if (anonymous == tables_.end() || !has_same_tags(*anonymous)) return nullptr;
  anonymous->signature = signature;
  if (!signature.title.empty()) anonymous->table.own_name = unused_name(signature, nullptr);
  return &*anonymous;
}

std::string TableNames::unused_name(const Signature& signature, const TableHeader* header) const {
  const auto is_unused = [&](const std::string& name) {
    return !name.empty() && std::ranges::none_of(tables_, [&](const Known& known) {
      return known.table.own_name == name;
    });
  };
  if (is_unused(signature.title)) return signature.title;
  if (header != nullptr && is_unused(header->measure)) return header->measure;
  std::size_t number =
      signature.title.empty() && signature.position > 0 ? signature.position : tables_.size() + 1;
  while (!is_unused(signature.title + '_' + std::to_string(number))) ++number;
  return signature.title + '_' + std::to_string(number);
}

TableNames::Known& TableNames::add(const Signature& signature, const TableHeader* header,
                                   const TableHeader* own) {
  if (tables_.size() == kMostTables) {
    tables_.erase(std::ranges::min_element(tables_, {}, &Known::last_block));
  }
  const auto labels = own != nullptr ? own->description.labels : std::nullopt;
  Description::Table table{
      combine_hashes(combine_hashes(stable_hash(signature.title), signature.header),
                     signature.position),
      unused_name(signature, header)};
  for (const auto& tag : labels.value_or(Description::Labels())) {
    table.id = combine_hashes(table.id, stable_hash(tag.value_or("")));
  }
  // A table that got its signature late, in find(), still has the id of the empty one.
  while (
      std::ranges::any_of(tables_, [&](const Known& each) { return each.table.id == table.id; })) {
    ++table.id;
  }
  return tables_.emplace_back(Known{signature, std::move(table), labels});
}

/// The 2 of "Round 2" counts the ticks, and that of "Node 2" names a thing. Where the word does not
/// tell, the first number's coming again does.
bool TableNames::is_of_other_thing(Known& known) const {
  if (title_number_.empty() || known.first_number.empty()) return false;
  if (title_number_ == known.first_number) {
    if (known.numbers == Numbers::kSeveral) known.numbers = Numbers::kOfThings;
    return false;
  }
  using table::Sense;
  const Sense sense = table::look_up(title_number_.substr(0, title_number_.find(' '))).sense;
  const bool names_thing = sense == Sense::kSmallId || sense == Sense::kPort ||
                           (sense == Sense::kLabel && !known.signature.title.starts_with("event"));
  known.numbers = std::max(known.numbers, names_thing ? Numbers::kOfThings : Numbers::kSeveral);
  return known.numbers == Numbers::kOfThings;
}

void TableNames::name_block(const TableHeader* own, std::optional<std::size_t> newlines,
                            Description& block) {
  const bool goes_by_position = probe_ != Tick::kNoProbe && newlines && own == nullptr;
  if (goes_by_position) position_ += is_in_dump_ ? 1 : *newlines;
  const TableHeader* header = own != nullptr ? own : header_ ? &*header_ : nullptr;
  Signature signature{std::exchange(title_, {}), header != nullptr ? header->hash : 0,
                      goes_by_position ? position_ : 0};
  if (signature.title.empty()) title_number_.clear();
  Known* known = find(signature, own);
  if (known != nullptr && is_of_other_thing(*known)) {
    signature.title += '_' + title_number_.substr(title_number_.find(' ') + 1);
    title_number_.clear();
    known = find(signature, own);
  }
  if (known == nullptr) {
    is_in_dump_ |= goes_by_position && *newlines >= kNewlinesBeforeDump;
    known = &add(signature, header, own);
  }
  known->last_block = ++blocks_;
  known->is_of_earlier_writer = false;
  if (known->first_number.empty()) known->first_number = title_number_;
  header_.reset();
  is_first_of_tick_ = false;
  block.table = known->table;
  block.labels = known->labels;
}

void TableNames::persist(Archive& archive) {
  archive.is_of_release_2() ? Release2::load(archive, *this)
                            : archive(tables_, blocks_, title_, header_, title_number_);
  archive(is_first_of_tick_, probe_, position_, is_in_dump_);
}

}  // namespace fifomux
