"""Turns valid samples into hostile ones. The same `Random` gives the same mutants."""

import json


class Raw(str):
    """JSON text that `json.dumps` would not write."""


class Repeated(tuple):
    """Values that are written under one key, each in turn."""

    __slots__ = ()


MISSING = object()

NUMBERS = [0, -1, 1, 0.5, -0.0, 1e-320, 1e38, 1e308, 2**31, 2**53, 2**63 - 1, 2**63, -(2**63) - 1, 2**64, 10**400]
NUMBERS += map(Raw, ["NaN", "-Infinity", "1e999", "9" * 5000])
DATES = ["0001-01-01", "0001-01-01T00:00:00+23:59", "0000-01-01", "1677-01-01", "1969-12-31T23:59:59.999999Z"]
DATES += ["9999-12-31", "9999-12-31T23:59:59-23:59", "99991231", "00010101", "+262142-12-31", "-0001-01-01"]
DATES += ["2023-02-30", "2023-W01-1", "2016-12-31 23:59:60", "31/12/9999 23:00 -0500", "1 Jan 2024 9:00 +9999"]
TEXTS = [
    "",
    " ",
    "\0",
    "a\0b",
    "\x1c",
    "\ud800",
    "\udcff",
    "\ufeff",
    "İß\u0301😀",
    "٣",
    "²",
    "'",
    '"',
    "\\",
    "\n",
    "\r",
]
TEXTS += ["%", ".", ":", "a:b", "cik:7", "cik:x", "xbrl:", "nan", "inf", "-1", "1e999", "65535", "9" * 30, "9" * 5000]
TEXTS += ["m1", "m2", "Ada", "0000000001-23-000001", "x" * 512, "😀" * 1024]
SHAPES = [None, True, False, [], {}, [None], [[]], [""], {"": None}, {"\0": "\0"}, MISSING]
SHAPES += [Raw("[" * depth + "]" * depth) for depth in (17, 500, 5000)]
ODD = [*NUMBERS, *DATES, *TEXTS, *SHAPES]


def to_json(value):
    match value:
        case Raw():
            return value
        case dict():
            pairs = [(key, one) for key, held in value.items() for one in (held if type(held) is Repeated else [held])]
            return "{" + ", ".join(f"{json.dumps(k)}: {to_json(v)}" for k, v in pairs if v is not MISSING) + "}"
        case list() | Repeated():
            return "[" + ", ".join(to_json(item) for item in value if item is not MISSING) + "]"
    return "" if value is MISSING else json.dumps(value)


def places(value, path=()):
    """The path of every part of a document."""
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def changed(value, path, change):
    if not path:
        return change(value)
    copy = value.copy()
    copy[path[0]] = changed(value[path[0]], path[1:], change)
    return copy


def mutant(document, random):
    """With a part or two replaced, left out, repeated or renamed."""

    def change(old):
        alike = [*TEXTS, *DATES] if isinstance(old, str) else NUMBERS if isinstance(old, int | float) else ODD
        choices = [random.choice(ODD), random.choice(alike), random.choice(alike), Repeated([old, random.choice(ODD)])]
        if isinstance(old, list):
            choices += [old * 2, old[1:]]
        if isinstance(old, dict) and old:
            choices.append(old | {random.choice(TEXTS): random.choice(list(old.values()))})
        return random.choice(choices)

    for _ in range(random.choice([1, 1, 2])):
        document = changed(document, random.choice(list(places(document))), change)
    return document


def json_mutant(document, random):
    return to_json(mutant(document, random)).encode()


def table_mutant(text, delimiter, random):
    """With odd cells, ragged rows, or a header that repeats or lacks a column."""
    rows = mutant([line.split(delimiter) for line in text.splitlines()], random)
    cells = [row if isinstance(row, list) else [row] for row in (rows if isinstance(rows, list) else [rows])]
    lines = (delimiter.join(c if isinstance(c, str) else to_json(c) for c in row if c is not MISSING) for row in cells)
    return "\n".join(lines).encode(errors="surrogatepass")


def damaged(data, random):
    """Cut short, or with some bytes flipped, overwritten, dropped or repeated."""
    for _ in range(random.choice([1, 1, 2, 5])):
        at, length = random.randrange(len(data) or 1), random.choice([1, 2, 4, 30])
        before, span, after = data[:at], data[at : at + length], data[at + length :]
        flipped = bytes(byte ^ 1 << random.randrange(8) for byte in span)
        spans = [flipped, flipped, random.randbytes(len(span)), b"\xff" * len(span), bytes(len(span)), b"", span * 2]
        data = random.choice([before, *(before + new + after for new in spans)])
    return data
