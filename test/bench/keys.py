"""Draws the keys and names of a workload, so that no length or alphabet can be special-cased."""

import random
import string
from collections.abc import Callable

Key = tuple[str, ...]  # a part for each column

ALPHABETS = (
    string.ascii_lowercase,
    string.ascii_lowercase + "_",
    string.ascii_lowercase + string.digits + "_-",
    string.ascii_letters + string.digits,
)
KERNEL_THREADS = ("kworker/{}:{}", "kworker/{}:{}H", "kworker/u{}:{}", "irq/{}-nvme0q{}", "jbd2/sda{}-{}")
TAKEN = ("TOTAL", "idle")  # no word begins with these, so that a pattern for them never matches
IOSTAT_NAMES = ("r_per_s", "w_per_s", "kr_per_s", "kw_per_s", "wait", "actv", "wsvc_t", "asvc_t", "w_pct", "b_pct")
NOT_SUMS = ("p50", "p90", "p99", "max", "mean", *IOSTAT_NAMES)  # no word is one: its total would go unchecked


def distinct(count: int, draw: Callable[[], Key]) -> list[Key]:
    found: dict[Key, None] = {}
    while len(found) < count:
        found[draw()] = None
    return list(found)


def map_name(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 12)))


def words(rng: random.Random, count: int) -> list[Key]:
    """Like the names of processes and functions. The shortest have 3 to 5 characters, the longest 12 to 20."""
    shortest, longest = rng.randint(3, 5), rng.randint(12, 20)
    shares = [rng.uniform(1, 4) for _ in ALPHABETS]

    def draw() -> Key:
        (alphabet,) = rng.choices(ALPHABETS, shares)
        first = rng.choice([letter for letter in alphabet if letter.isalpha()])
        word = first + "".join(rng.choices(alphabet, k=rng.randint(shortest, longest) - 1))
        return draw() if word.startswith(TAKEN) or word in NOT_SUMS else (word,)

    return distinct(count, draw)


def integers(rng: random.Random, count: int) -> list[Key]:
    """Like the numbers of CPUs or of processes: up to 3 to 6 digits."""
    return [(str(number),) for number in rng.sample(range(max(count, 10 ** rng.randint(3, 6))), count)]


def kernel_threads(rng: random.Random, count: int) -> list[Key]:
    """Such as kworker/0:1, with characters that a metric's name cannot have."""
    cpus = rng.randint(32, 256)
    return distinct(count, lambda: (rng.choice(KERNEL_THREADS).format(rng.randrange(cpus), rng.randrange(16)),))


def paths(rng: random.Random, count: int) -> list[Key]:
    """Of files. Some outgrow the 50 columns that DTrace gives a string."""
    names = [name for (name,) in words(rng, 200)]
    return distinct(count, lambda: ("/" + "/".join(rng.choices(names, k=rng.randint(2, 5))),))


def pairs(rng: random.Random, count: int, firsts: list[Key], seconds: list[Key]) -> list[Key]:
    return distinct(count, lambda: rng.choice(firsts) + rng.choice(seconds))


def word_and_integer(rng: random.Random, count: int) -> list[Key]:
    return pairs(rng, count, words(rng, count // 10), integers(rng, 50))


def two_words(rng: random.Random, count: int) -> list[Key]:
    return pairs(rng, count, words(rng, count // 10), words(rng, 50))


def word_and_process(rng: random.Random, count: int) -> list[Key]:
    return [(name, str(rng.randrange(1, 4_000_000))) for (name,) in words(rng, count)]
