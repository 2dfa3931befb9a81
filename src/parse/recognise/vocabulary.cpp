#include "parse/recognise/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace fifomux::table {
namespace {

struct Terms {
  Sense sense;
  /// In lower case. A ! after one sets suggests_header, a ? is_doubtful, and a + may_be_measure.
  std::string_view words;
};

// clang-format off
constexpr std::array kVocabulary = std::to_array<Terms>({
  {Sense::kProse,     "a an and are at by during each for has is not of on per the was were with"},
  {Sense::kTime,      "time! timestamp tstamp ts strtime timestr date datetime epoch start end when uptime+"},
  {Sense::kProcessId, "pid! tid ppid! tpid ttid lastpid tgid lwp spid pgid wpid waker wakee"},
  {Sense::kPort,      "port lport rport sport dport fport"},
  {Sense::kEndpoint,  "laddrport raddrport"},
  {Sense::kShortLivedId,
                      "id!? year day tids sid fd fdnum skaddr sk sock mnt_ns netns pidns cgid seq from to? xid "
                      "sector block blkno lba offset off off_kb line lineno inode ino ptr pc "
                      "ret! rval retval return result rc exit_code flags opts backlog+ prio pri ni"},
  {Sense::kAddress,   "addr address laddr raddr saddr daddr faddr laddr6 raddr6 saddr6 daddr6 "
                      "ip_source src dst mac"},
  {Sense::kUser,      "uid! suid euid gid"},
  {Sense::kFreeText,  "file! path pathname filename args! arguments argv query desc description text "
                      "data message msg details cmdline url"},
  {Sense::kSmallId,   "cpu! c? psr core node nid gpu index idx queueid chip major minor if? ip "
                      "af zid err+ errno sig signal cap audit order mode"},
  {Sense::kLabel,     "comm! cmd! exec execname! pcomm! pcmd command! process! task thread sender recipient "
                      "zone zonename user username container type name! key! func! function! syscall! call "
                      "method class module library caller! event op operation disk device! dev cache? "
                      "state status reason action stage proto prot protocol host statistic lock! pool "
                      "irq hardirq softirq iface interface filesystem mounted mountpoint "
                      "t? d? dir? dr? rw?"},
  {Sense::kCount,     "count! cnt num calls! samples events ops i/o ios"},
  {Sense::kAmount,    "total! sum value! hit miss"},
  {Sense::kSize,      "size len length bytes!"},
  {Sense::kDuration,  "nsec! elapsed elapsd delta duration dur runtime oncpu offcpu"},
  {Sense::kLatency,   "lat! latency await que age delay rtt srtt"},
  {Sense::kLevel,     "free used avail available swap buffers cached rss vsz res "
                      "bps kbps mbps tps iops qps pps bw rate load threads procs tasks"},
  {Sense::kAverage,   "avg! average mean median stddev ratio hitratio util utilization temp temperature"},
  {Sense::kMinimum,   "min minimum"},
  {Sense::kMaximum,   "max! maximum peak"},
});
// clang-format on

/// Percentages of these are shares of one whole, so those of two rows add up.
constexpr std::array<std::string_view, 10> kShares{"",    "cpu",    "mem",  "usr",   "user",
                                                   "sys", "system", "time", "total", "self"};

std::optional<Term> find_word(std::string_view word) {
  static const auto kTerms = [] {
    std::map<std::string_view, Term> terms;
    for (auto [sense, words] : kVocabulary) {
      while (!words.empty()) {
        const std::string_view each = take_word(words);
        const std::string_view name = each.substr(0, each.find_first_of("!?+"));
        terms[name] = {sense, name.size() > 1 ? read_unit(name).value_or(Unit{}) : Unit{},
                       contains(each, "?"), contains(each, "!"), contains(each, "+")};
      }
    }
    return terms;
  }();
  const auto found = kTerms.find(word);
  return found == kTerms.end() ? std::nullopt : std::optional(found->second);
}

Sense sense_of_word(std::string_view word) { return find_word(word).value_or(Term{}).sense; }

/// A heading, taken apart.
struct Parts {
  std::vector<std::string_view> words;  // other than the unit and the percent sign
  Unit unit;
  bool is_percentage = false;
  bool has_attached_size = false;
};

/// The unit in "kbmemfree" and "rxkb", whatever the rest of the word means.
std::optional<Unit> attached_size(std::string_view word) {
  if (word.size() < 3) return std::nullopt;
  const std::string_view first = word.substr(0, 2);
  const std::string_view last = word.substr(word.size() - 2);
  // But not "mbufs" or "thumb".
  if (first == "kb" || (first == "mb" && word.size() > 5)) return read_unit(first);
  return last == "kb" || (last == "mb" && word.size() < 5) ? read_unit(last) : std::nullopt;
}

/// Takes the unit off "latms" and "avgms", but not off "items".
std::string_view without_attached_unit(std::string_view word, Unit& unit) {
  for (std::size_t size = 2; size + 2 <= word.size(); ++size) {
    const std::string_view stem = word.substr(0, size);
    const Sense sense = sense_of_word(stem);
    const auto attached = read_unit(word.substr(size));
    if (attached && (is_measure(sense) || sense == Sense::kTime)) {
      unit = *attached;
      return stem;
    }
  }
  return word;
}

Parts take_apart(std::string_view heading) {
  Parts parts{.is_percentage = contains(heading, "%")};
  while (!heading.empty()) {
    const bool is_bracketed = take_while(heading, std::not_fn(is_alphanumeric)).ends_with('(');
    const std::string_view word = take_while(heading, is_alphanumeric);
    // No column is in petabytes, but PBYTE is physical bytes.
    const auto unit = (word.size() > 1 || is_bracketed) && !word.starts_with('p') ? read_unit(word)
                                                                                  : std::nullopt;
    if (word == "pct" || word == "pcnt" || word == "percent") {
      parts.is_percentage = true;
    } else if (unit) {
      parts.unit = *unit;
    } else if (!word.empty() && (!is_bracketed || parts.words.empty())) {
      parts.words.push_back(without_attached_unit(word, parts.unit));
      if (const auto size = attached_size(parts.words.back())) {
        parts.unit = *size;
        parts.has_attached_size = true;
      }
    }
  }
  return parts;
}

/// "avgqu-sz", "MAXTIME", "p99".
Sense statistic_in(std::string_view word) {
  if (word.size() > 1 && word[0] == 'p' && is_digits(word.substr(1))) return Sense::kAverage;
  if (const Sense sense = sense_of_word(word); sense >= Sense::kAverage) return sense;
  if (word.size() < 5) return Sense::kUnknown;
  if (word.starts_with("avg") || word.ends_with("avg")) return Sense::kAverage;
  const Sense first = sense_of_word(word.substr(0, 3));
  const Sense rest = sense_of_word(word.substr(3));
  const bool is_compound = first >= Sense::kMinimum && (is_measure(rest) || rest == Sense::kTime);
  return is_compound ? first : Sense::kUnknown;
}

bool looks_plural(std::string_view word) {
  return word.size() > 2 && word.ends_with('s') && !word.ends_with("ss");
}

Sense sense_of_compound(const Parts& parts) {
  const auto has = [&](Sense sense) {
    return std::ranges::count(parts.words, sense, sense_of_word) > 0;
  };
  for (const std::string_view word : parts.words) {
    if (const Sense sense = statistic_in(word); sense != Sense::kUnknown) return sense;
  }
  const std::string_view last = parts.words.empty() ? "" : parts.words.back();
  if (parts.is_percentage) {
    const bool is_share = parts.words.size() < 2 && std::ranges::count(kShares, last) > 0;
    return is_share ? Sense::kLevel : Sense::kAverage;
  }
  if (has(Sense::kPort) && parts.words.size() > 1) {
    return has(Sense::kAddress) ? Sense::kEndpoint : Sense::kPort;
  }
  for (const Sense sense : {Sense::kLatency, Sense::kLevel}) {
    if (has(sense)) return sense;
  }
  // A last word of one letter is ignored: T by itself is a type, but the t of svc_t is not.
  const Sense of_last = last.size() > 1 ? sense_of_word(last) : Sense::kUnknown;
  const bool is_clock = has(Sense::kTime) && (parts.words.size() == 1 || of_last != Sense::kTime);
  if (is_clock && sense_of_word(parts.words.front()) == Sense::kTime) return Sense::kTime;
  if (parts.unit.kind == Unit::Kind::kTime || last.ends_with("time")) return Sense::kDuration;
  if (parts.unit.kind == Unit::Kind::kSize) {
    return parts.has_attached_size ? Sense::kLevel : Sense::kSize;
  }
  if (of_last != Sense::kUnknown && of_last != Sense::kProse) return of_last;
  if (last.size() > 2 && sense_of_word(last.substr(1)) == Sense::kLevel) {
    return Sense::kLevel;  // rtps
  }
  if (last.size() > 4 && last.ends_with("id") && !last.ends_with("lid") && !last.ends_with("aid")) {
    return Sense::kShortLivedId;  // but not valid or raid
  }
  if (looks_plural(last)) {
    // PIDS are how many there are.
    return sense_of_word(last.substr(0, last.size() - 1)) == Sense::kProcessId ? Sense::kLevel
                                                                               : Sense::kAmount;
  }
  const Sense of_first = parts.words.empty() ? Sense::kUnknown : sense_of_word(parts.words.front());
  return of_first == Sense::kLabel && of_last == Sense::kProse ? of_first : Sense::kUnknown;
}

}  // namespace

Term look_up(std::string_view heading) {
  const std::string lower = lower_case(heading);
  std::string_view text = lower;
  if (const auto term = find_word(text)) return *term;
  const bool is_rate = take_per_second(text);
  const Parts parts = take_apart(text);
  // Two letters are a unit by themselves only in capitals: "us" is also the user's share.
  const bool is_doubtful = parts.words.empty() && heading.size() == 2 && is_lower(heading[0]);
  const Term last = parts.words.empty() ? Term{} : find_word(parts.words.back()).value_or(Term{});
  // "KB/s in" is a rate, and "usecs/call" is no duration to add up.
  const bool is_per_thing = parts.unit.kind != Unit::Kind::kNone &&
                            read_unit(text.substr(0, text.find('/'))) && contains(text, "/");
  const Sense sense = is_rate || contains(text, "/s ") ? Sense::kLevel
                      : is_per_thing                   ? Sense::kUnknown
                                                       : sense_of_compound(parts);
  return {.sense = sense,
          .unit = parts.unit,
          .is_doubtful = is_doubtful,
          .may_be_measure = last.may_be_measure,
          .is_only_plural = sense == Sense::kAmount && last.sense == Sense::kUnknown,
          .has_unknown_subject = sense == Sense::kSize && !parts.words.empty() &&
                                 parts.words.back().size() > 2 && last.sense == Sense::kUnknown};
}

bool is_known_word(std::string_view word) {
  const auto term = find_word(word);
  return term ? term->sense != Sense::kProse && !(term->is_doubtful && word.size() == 1)
              : word.size() > 2 && (read_unit(word) || word.ends_with("/s") ||
                                    word.starts_with('%') || word.ends_with('%'));
}

bool suggests_header(std::string_view word) {
  return find_word(word).value_or(Term{}).suggests_header;
}

bool names_identifier(std::string_view word) {
  const Sense sense = sense_of_word(lower_case(word));
  return sense == Sense::kProcessId || sense == Sense::kPort;
}

}  // namespace fifomux::table
