#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "parse/cells/cell.hpp"

namespace fifomux {

/// The longest line that is cut at delimiters or into cells. A longer one is read by itself.
inline constexpr std::size_t kLongestScanned = 511;

/// Most rows have so few fields that they need no allocation.
template <typename Item>
using PerField = boost::container::small_vector<Item, 4>;

/// What an entry looks like, as far as that bears on where blocks end.
enum class Shape : std::uint8_t { kRow, kStack, kHistogram, kMap, kEvent, kMaxValue = kEvent };

/// Lines of one length, whose fields are in the same places.
struct FixedWidths {
  enum class Format : std::uint8_t {
    kInteger,       // " %8d"
    kUnsigned,      // " %8u"
    kLeftUnsigned,  // " %-9u"
    kString,        // "  %-50s"
    kBar,           // " |%-40s"
  };
  struct Span {
    Format format;
    std::uint8_t size;  // with the blanks before it

    bool operator==(const Span&) const = default;
  };
  /// Numbers have at most 16 columns.
  static constexpr std::size_t kWidestNumber = 17;
  static constexpr std::size_t kStringSize = 52;
  static constexpr std::size_t kBarSize = 42;

  PerField<Span> spans;

  bool operator==(const FixedWidths&) const = default;
};

/// Lines whose fields are found by what stands between them.
struct Delimiters {
  enum class Kind : std::uint8_t {
    kGaps,       // the last word is the value, and the keys are two blanks or a tab apart
    kBlanks,     // words; or if there are too many of those, two blanks or a tab
    kUnsigned,   // indented words of digits only
    kSeparator,  // with any blanks around it
    kBrackets,   // "@name[key, key]: value"
    kPadding,    // default widths, but a long string pushes the later fields along
  };

  Kind kind;
  char separator = '\t';
  std::string opening;  // "@name["
  FixedWidths widths;   // for kPadding

  bool operator==(const Delimiters&) const = default;
};

/// Rows under a header, whose cells are told apart by what each may hold and by where it stands.
struct TableCells {
  enum class Kind : std::uint8_t {
    kAny,     // until a first row has shown what it holds
    kNumber,  // or a placeholder
    kDigits,
    kClock,  // a time of day
    kWord,
    kText,  // which may have single spaces in it
    kRest,  // of the line
  };
  struct Cell {
    Kind kind = Kind::kAny;
    std::uint8_t words = 1;  // of a clock, or of a number whose unit stands apart
    // Of its heading.
    std::uint32_t start = 0;
    std::uint32_t end = 0;
    Unit unit;
    DecimalMark mark = DecimalMark::kUnknown;
    // See ToolColumn.
    char before = 0;
    const char* missing = nullptr;
    double bare = 1;  // converts a number with no suffix to the unit

    [[nodiscard]] std::optional<Number> read(std::string_view text) const {
      return has_notes() ? read_by_notes(text) : read_cell(text, unit, mark);
    }
    [[nodiscard]] bool has_notes() const { return before != 0 || missing != nullptr || bare != 1; }
    [[nodiscard]] std::optional<Number> read_by_notes(std::string_view text) const;
    bool operator==(const Cell&) const = default;
  };
  static constexpr std::size_t kMost = 128;

  std::vector<Cell> cells;
  std::optional<char> separator;  // or else blanks
  bool is_aligned = false;        // the cells stand under their headings, unless they are pushed
  char blank = ' ';               // or a bar, which counts as one too
  bool is_by_place = false;       // a cell is whatever stands under its heading
  /// A row that begins this far right has left its first cell blank.
  std::uint32_t too_far_right = UINT32_MAX;

  bool operator==(const TableCells&) const = default;
};

/// The line was cut in a way that cannot be applied to the next, so its layout is not remembered.
struct Irregular {
  bool operator==(const Irregular&) const = default;
};

/// How lines of one form are cut into fields, and which are keys and values. A Description says
/// what those mean.
struct Layout {
  enum class Role : std::uint8_t {
    kKey,
    kDetail,  // tells rows apart, but is no part of their name
    kName,    // of the aggregation
    kValue,
    kTime,
    kSkip,
  };
  std::variant<Irregular, FixedWidths, Delimiters, TableCells> cut;
  PerField<Role> roles;
  /// --columns gave the roles, so its fields are read as cells are: 12,50, 85%, 2.5K and "quoted".
  /// Where the roles are guessed, those could be words.
  bool is_listed = false;
  Shape shape = Shape::kRow;
  /// In the widths of a printa() with no format, whose newlines can be relied on.
  bool default_widths = false;
  /// The roles were guessed from how the line looks, so a key that is a number casts doubt on them.
  bool guessed = false;

  /// The name in "@name[", if these are the rows of a map.
  [[nodiscard]] std::string_view aggregation() const {
    const auto* delimiters = std::get_if<Delimiters>(&cut);
    if (delimiters == nullptr || delimiters->opening.empty()) return {};
    return std::string_view(delimiters->opening).substr(1, delimiters->opening.size() - 2);
  }
  /// How many values a row has. An event has one more than it shows, first: its count.
  [[nodiscard]] std::size_t width() const {
    return static_cast<std::size_t>(std::ranges::count(roles, Role::kValue)) +
           (shape == Shape::kEvent ? 1 : 0);
  }

  [[nodiscard]] bool has(Role role) const { return std::ranges::count(roles, role) > 0; }
};

struct FieldPlace {
  std::uint32_t start;
  std::uint32_t size;
};

using Fields = PerField<std::string_view>;

/// One line, cut into as many fields as its layout has roles.
struct CutLine {
  Layout layout;
  Fields fields;
};

}  // namespace fifomux
