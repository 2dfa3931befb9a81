"""Reads a spool by its documented format, without the daemon's help."""

import re
import zlib

RECORD = re.compile(rb"\x1e([0-9a-f]{8}) ([^\x1e\n]*\n)")


def segments(directory):
    """Oldest first. The daemon may be removing them meanwhile."""
    try:
        return sorted(path for path in directory.iterdir() if path.suffix == ".v1")
    except FileNotFoundError:
        return []


def records(segment):
    """The good records, as matches."""
    try:
        found = RECORD.finditer(segment.read_bytes())
    except FileNotFoundError:
        return []
    return [record for record in found if int(record[1], 16) == zlib.crc32(record[2])]


def line_of(record):
    return record[2][:-1].decode()


def lines(directory):
    return [line_of(record) for segment in segments(directory) for record in records(segment)]


def directory_of(spool, url):
    """Where a sink keeps its segments."""
    return spool / url.partition("?")[0].replace("/", "").replace(":", "_")
