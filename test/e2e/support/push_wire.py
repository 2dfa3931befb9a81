"""Reads remote-write and OTLP from their bytes, and fails on whatever their specifications forbid."""

import collections
import ctypes
import ctypes.util
import functools
import re
import struct

END = "end"  # in place of a value: the series has ended
NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")
STALENESS_MARKER = struct.pack("<Q", 0x7FF0000000000002)

Sample = collections.namedtuple("Sample", "name labels value time")  # the time is in milliseconds


@functools.cache
def snappy():
    return ctypes.CDLL(ctypes.util.find_library("snappy"))


def unsnappy(packed):
    size = ctypes.c_size_t()
    assert snappy().snappy_uncompressed_length(packed, ctypes.c_size_t(len(packed)), ctypes.byref(size)) == 0
    plain = ctypes.create_string_buffer(size.value)
    assert snappy().snappy_uncompress(packed, ctypes.c_size_t(len(packed)), plain, ctypes.byref(size)) == 0
    return plain.raw


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(message):
    """{number: [value, ...]} of a protobuf message whose numbers are below 16. All but varints stay bytes."""
    found, at = collections.defaultdict(list), 0
    while at < len(message):
        tag, size = message[at], message[at + 1]
        if tag & 7 == 0:
            value, at = varint(message, at + 1)
        else:
            size, at = (8, at + 1) if tag & 7 == 1 else (size, at + 2) if size < 0x80 else varint(message, at + 1)
            value, at = message[at : at + size], at + size
        found[tag >> 3].append(value)
    assert at == len(message)
    return found


@functools.lru_cache(100_000)
def label_of(message):
    name, value = (fields(message)[number][0].decode() for number in (1, 2))
    assert NAME.fullmatch(value if name == "__name__" else name) and value, (name, value)
    return name, value


@functools.lru_cache(100_000)
def attribute_of(message):
    pair = fields(message)
    return pair[1][0].decode(), fields(pair[2][0])[1][0].decode()


def remote_write_samples(request):
    for series in map(fields, fields(request)[1]):
        labels = dict(map(label_of, series[1]))
        assert list(labels) == sorted(labels) and len(labels) == len(series[1]), series[1]
        name = labels.pop("__name__")
        for sample in map(fields, series[2]):
            value = END if sample[1] == [STALENESS_MARKER] else struct.unpack("<d", sample[1][0])[0]
            yield Sample(name, labels, value, sample[2][0])


def otlp_samples(request):
    """Only of sums, and of the counts of histograms. otlp_test.py has the official decoder."""
    scopes = (scope for resource in fields(request)[1] for scope in fields(resource)[2])
    for metric in (fields(metric) for scope in scopes for metric in fields(scope)[2]):
        for kind, attributes, value, flags in ((7, 7, 6, 8), (9, 9, 4, 10)):
            for point in (fields(point) for data in metric[kind] for point in fields(data)[1]):
                labels = dict(map(attribute_of, point[attributes]))
                number = END if point[flags] == [1] else int.from_bytes(point[value][0], "little")
                time = int.from_bytes(point[3][0], "little") // 10**6
                yield Sample(metric[1][0].decode(), labels, number, time)
