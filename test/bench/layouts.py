"""The layouts of rows that are measured against mawk: what is printed, and how each reader is told to read it."""

import dataclasses
import random
from collections.abc import Callable

import keys
from keys import Key


@dataclasses.dataclass(frozen=True)
class Text:
    """How a block is printed, as templates for str.format().

    A row's `{0}` and `{1}` are the parts of its key. `{map}` and the widths come from the seed, and
    `{half}` is half the value.
    """

    row: str
    opening: str = "\n"
    between: str = ""
    closing: str = ""
    headings: tuple[str, ...] = ()  # for `{0}` and so on in the opening


@dataclasses.dataclass(frozen=True)
class Awk:
    """The parts of a program that makes the same sums and the same kind of lines, with no checks at all."""

    rules: str  # add to `sum`, and call send() when a window is full
    point: str = '"m0." k, sum[k], now, "source=h"'  # what to print for the key `k`
    begin: str = ""

    @property
    def program(self) -> str:
        """It needs the variables `chunks`, `window` (in rows) and `map`."""
        return f"""
            function send(k) {{ for (k in sum) print {self.point}; delete sum; blocks = rows = 0 }}
            BEGIN {{ srand(); now = srand(); OFMT = "%.0f"; {self.begin} }}
            {self.rules}
            END {{ send() }}
        """


def until_blank_line(add: str) -> str:
    return f"NF {{ {add}; next }} NR > 1 && ++blocks == chunks {{ send() }}"


def counting_rows(add: str) -> str:
    """Where nothing marks the end of a block, mawk is told how many rows a window has."""
    return f"{{ {add} }} ++rows == window {{ send() }}"


ADD_ONE_KEY = "sum[$1] += $2"
ADD_TWO_KEYS = 'sum[$1 "." $2] += $3'
ONE_KEY = Awk(until_blank_line(ADD_ONE_KEY))
TWO_KEYS = Awk(until_blank_line(ADD_TWO_KEYS))
TAGGED = Awk(ONE_KEY.rules, '"m0", sum[k], now, "source=h process=" k')

# These sum by the fields as they are, and cut off the punctuation only once for each point.
MAP_POINT = 'path substr(k, from, length(k) - cut), sum[k], now, "source=h"'
MAP_BEGIN = 'path = "m0." map "."; from = length(map) + 3; cut = from + 1'
MAP_ONE_KEY = Awk(counting_rows(ADD_ONE_KEY), MAP_POINT, MAP_BEGIN)
MAP_TWO_KEYS = Awk(
    counting_rows("sum[$1 $2] += $3"),
    'path substr(k, from, (at = index(k, ",")) - from) "." substr(k, at + 1, length(k) - at - 2), '
    'sum[k], now, "source=h"',
    MAP_BEGIN,
)
MAP_JSON = Awk(
    """{ n = split(substr($0, length(map) + 32), f); for (i = 1; i < n; i += 2) sum[f[i]] += f[i + 1] }
       ++blocks == chunks { send() }""",
    MAP_POINT,
    'path = "m0." map "."; from = 2; cut = 3',
)


def two_sums(rules: str, first: str, second: str, begin: str = "", divisor: str = "1") -> Awk:
    """For a table with two measures, in `sum` and `other`, and the key as a tag."""
    rest = 'now, "source=h comm=" k'
    point = f'"m0.{first}", sum[k] / {divisor}, {rest} "\\nm0.{second}", other[k] / {divisor}, {rest}'
    return Awk(rules, point, begin)


def under_header(add: str) -> str:
    """It tells the header by its last word, which is no number."""
    return f'NF > 2 && $NF < "A" {{ {add}; if (++rows == window) {{ send(); delete other }} }}'


AFTER_NAME = under_header("sum[$1] += $2; other[$1] += $3")
TOP_TABLE = Text(
    "{1:<7} {0:<{first_width}} {value:{value_width}} {value:{value_width}}\n",
    "\n09:15:02\nPID     {0:<{first_width}} {1:>{value_width}} {2:>{value_width}}\n",
    headings=("COMM", "COUNT", "BYTES"),
)
RATE_TABLE = Text(
    "{0:<{first_width}} {value:{value_width}}.25 {value:{value_width}}.75\n",
    "\n{0:<{first_width}}    {1:>{value_width}}    {2:>{value_width}}\n",
    headings=("COMM", "r/s", "w/s"),
)
CSV_TABLE = Text("{0},{value},{value}\n", "COMM,COUNT,BYTES\n")
IOSTAT_TABLE = Text(
    " {half:6.1f}" * 4 + " {half:4.1f}" * 2 + " {half:6.1f}" * 2 + " {value:3} {value:3} {0}\n",
    "                    extended device statistics\n"
    "    r/s    w/s   kr/s   kw/s wait actv wsvc_t asvc_t  %w  %b device\n",
)
IOSTAT = Awk(
    'NF == 11 && $1 < "A" { sum[$11] += $1; '
    + "".join(f"s{n}[$11] += ${n}; " for n in range(2, 11))
    + "if (++rows == window) { send(); "
    + "".join(f"delete s{n}; " for n in range(2, 11))
    + "} }",
    r' "\n" '.join(
        f'"m0.{name}", {sums}[k] / chunks, now, "source=h device=" k'
        for name, sums in zip(keys.IOSTAT_NAMES, ["sum", *(f"s{n}" for n in range(2, 11))])
    ),
    'OFMT = "%.3f"',
)
EVENT_TABLE = Text(
    "09:15:02 {0:<{first_width}} {1:<7} {value:{value_width}} {value:7}.25 /var/log/{0}\n",
    "TIME     {0:<{first_width}} PID     {1:>{value_width}}    LAT(ms) FILE\n",
    headings=("COMM", "BYTES"),
)
EVENTS = Awk(
    '$1 != "TIME" { events[$2]++; sum[$2] += $4; latency[$2] += $5 }',
    '"m0.events", events[k], "\\nm0.bytes", sum[k], "\\nm0.lat_ms.count", events[k], latency[k] / events[k]',
)

DEFAULT_INTEGER = Text(" {0:>8} {value:16}\n")
DEFAULT_STRING = Text("  {0:<50} {value:16}\n")
AMONG_MARKS = Awk('/^ / { sum[$1] += $2; if (++rows == window) send() }')
DECLARED = Text(
    DEFAULT_STRING.row,
    "\0fifomux/1 aggregation name= kind=sum running=1 named=0 keys=probefunc,"
    " by=runner form=plain alone=0 trimmed=0 divisor=1 limit=0\n\n",
    closing="\0fifomux/1 tick\n",
)
JSON = Text('"{0}": {value}', '{{"type": "map", "data": {{"@{map}": {{', ", ", "}}}}}}\n")


@dataclasses.dataclass(frozen=True)
class Layout:
    name: str  # for --layout
    title: str
    target: float  # times mawk
    text: Text = DEFAULT_STRING
    draw_keys: Callable[[random.Random, int], list[Key]] = keys.words
    awk: Awk = ONE_KEY
    options: tuple[str, ...] = ()  # of fifomux
    # The points of a row add up to its value times the first of these, plus the second.
    sends: tuple[int, int] = (1, 0)
    block_rows: int | None = None  # if not as many as usual
    idle_blocks: int = 0  # come first, so that leaving out a report since boot changes no total

    @property
    def cumulative(self) -> bool:
        return "--cumulative" in self.options or self.text == DECLARED


LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout("integer", "One integer key in default widths", 10, DEFAULT_INTEGER, keys.integers),
        Layout("string", "One string key in default widths", 8),
        Layout(
            "formatted",
            "Formatted rows, nothing between blocks",
            5,
            Text("{0:<{first_width}} {value:{value_width}}\n", opening=""),
            awk=Awk(counting_rows(ADD_ONE_KEY)),
        ),
        Layout(
            "two-keys",
            "A string and an integer key in default widths",
            5,
            Text("  {0:<50} {1:>8} {value:16}\n"),
            keys.word_and_integer,
            TWO_KEYS,
        ),
        Layout(
            "two-formatted",
            "Two string keys, formatted",
            5,
            Text("{0:<{first_width}} {1:<{last_width}} {value:{value_width}}\n"),
            keys.two_words,
            TWO_KEYS,
        ),
        Layout(
            "separator",
            "`--separator ,`",
            5,
            Text("{0},{value}\n"),
            awk=Awk(ONE_KEY.rules, begin='FS = ","'),
            options=("--separator", ","),
        ),
        Layout("columns", "`--columns tag:process,value`", 5, awk=TAGGED, options=("--columns", "tag:process,value")),
        Layout("bpftrace", "bpftrace, one key", 5, Text("@{map}[{0}]: {value}\n", opening=""), awk=MAP_ONE_KEY),
        Layout(
            "bpftrace-tuple",
            "bpftrace, tuple keys",
            5,
            Text("@{map}[{0}, {1}]: {value}\n", opening=""),
            keys.word_and_integer,
            MAP_TWO_KEYS,
        ),
        Layout("cumulative", "`--cumulative`", 5, options=("--cumulative",)),
        Layout("declared", "Running totals as `fifomux-run --every` marks them", 5, DECLARED, awk=AMONG_MARKS),
        Layout(
            "dtrace2wf", "`--format dtrace2wf`", 5, DEFAULT_INTEGER, keys.integers, options=("--format", "dtrace2wf")
        ),
        Layout("ragged", "Ragged `key value` rows", 5, Text("{0} {value}\n")),
        Layout("kworker", "Keys such as `kworker/0:1`", 5, draw_keys=keys.kernel_threads),
        Layout("ignore", "An `--ignore` that never matches", 5, options=("--ignore", rf"^({'|'.join(keys.TAKEN)})\b")),
        Layout("crlf", "Ragged rows that end in CR LF", 3, Text("{0} {value}\r\n")),
        Layout("paths", "Paths that outgrow their default width", 3, draw_keys=keys.paths),
        Layout("json", "bpftrace's JSON", 3, JSON, awk=MAP_JSON),
        Layout("top", "`--top 10`", 3, options=("--top", "10")),
        Layout("stat", "`--stat mean,max`", 3, options=("--stat", "mean,max")),
        Layout(
            "table",
            "Under a header: a PID, a name and two counts",
            3,
            TOP_TABLE,
            keys.word_and_process,
            two_sums(under_header("sum[$2] += $3; other[$2] += $4"), "count", "bytes"),
            sends=(2, 0),
        ),
        Layout(
            "rates",
            "Under a header: a name and two rates with decimals",
            3,
            RATE_TABLE,
            awk=two_sums(AFTER_NAME, "r_per_s", "w_per_s", 'OFMT = "%.3f"', "chunks"),
            sends=(2, 1),
        ),
        Layout(
            "csv",
            "Under a header: a name and two counts, with commas",
            3,
            CSV_TABLE,
            awk=two_sums(AFTER_NAME, "count", "bytes", 'FS = ","'),
            sends=(2, 0),
        ),
        Layout(
            "events",
            "Under a header: events with a latency",
            3,
            EVENT_TABLE,
            keys.word_and_process,
            EVENTS,
            sends=(1, 2),
        ),
        Layout(
            "tool",
            "A known tool: 100 rows of illumos's `iostat -xn`",
            3,
            IOSTAT_TABLE,
            awk=IOSTAT,
            sends=(6, 0),
            block_rows=100,
            idle_blocks=10,
        ),
    )
}
