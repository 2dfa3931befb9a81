"""Reads a spool by its documented format, without the daemon's help."""

import collections
import struct
import zlib

HEADER = struct.Struct("<cIIII")

Record = collections.namedtuple("Record", "start end data")


def segments(directory):
    """Oldest first. The daemon may be removing them meanwhile."""
    try:
        return sorted(path for path in directory.iterdir() if path.suffix == ".v3")
    except FileNotFoundError:
        return []


def records(segment):
    """The good ones."""
    try:
        data = segment.read_bytes()
    except FileNotFoundError:
        return []
    found, start = [], data.find(b"\x1e")
    while 0 <= start <= len(data) - HEADER.size:
        _, checksum, size, _, _ = HEADER.unpack_from(data, start)
        end = start + HEADER.size + size
        is_good = end <= len(data) and zlib.crc32(data[start + 5 : end]) == checksum
        if is_good:
            found.append(Record(start, end, data[end - size : end]))
        start = data.find(b"\x1e", end if is_good else start + 1)
    return found


def lines_in(data):
    return data.decode().splitlines()


def lines(directory, read=lines_in):
    return [line for segment in segments(directory) for record in records(segment) for line in read(record.data)]


def directory_of(spool, url):
    """Where a sink keeps its segments."""
    return spool / url.partition("?")[0].replace("//", "").replace("/", "_").replace(":", "_")
