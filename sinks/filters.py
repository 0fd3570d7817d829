"""Row filters for LanceDB. Values are quoted here and nowhere else, so users' text stays text.

LanceDB's own expressions cannot test for null.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ..schemas.times import Time, to_datetime

Value = str | int | float | bool


@dataclass(frozen=True)
class Filter:
    sql: str

    def __and__(self, other: "Filter") -> "Filter":
        if NONE in (self, other):
            return NONE
        if ALL in (self, other):
            return other if self == ALL else self
        return Filter(f"({self.sql}) AND ({other.sql})")

    def __invert__(self) -> "Filter":
        return Filter(f"NOT ({self.sql})")

    def __or__(self, other: "Filter") -> "Filter":
        if NONE in (self, other):
            return other if self == NONE else self
        return Filter(f"({self.sql}) OR ({other.sql})")


ALL = Filter("true")
NONE = Filter("false")


@dataclass(frozen=True)
class Column:
    name: str

    def equals(self, value: Value | None) -> Filter:
        return self.is_null() if value is None else self._compare("=", value)

    def differs(self, value: Value) -> Filter:
        return self._compare("!=", value)

    def __le__(self, value: Value) -> Filter:
        return self._compare("<=", value)

    def __gt__(self, value: Value) -> Filter:
        return self._compare(">", value)

    def isin(self, values: Iterable[Value]) -> Filter:
        listed = _listed(values)
        return Filter(f"`{self.name}` IN ({listed})") if listed else NONE

    def has_all(self, values: Iterable[Value]) -> Filter:
        listed = _listed(values)
        return Filter(f"array_has_all(`{self.name}`, [{listed}])") if listed else ALL

    def is_empty(self) -> Filter:
        """For a list."""
        return Filter(f"array_empty(`{self.name}`)")

    def is_null(self) -> Filter:
        return Filter(f"`{self.name}` IS NULL")

    def is_set(self) -> Filter:
        return Filter(f"`{self.name}` IS NOT NULL")

    def _compare(self, operator: str, value: Value) -> Filter:
        return Filter(f"`{self.name}` {operator} {_literal(value)}")


def spans(start: str, end: str, at: Time) -> Filter:
    """Rows whose half-open window holds `at`."""
    return (Column(start) <= at) & (Column(end).is_null() | (Column(end) > at))


def _listed(values: Iterable[Value]) -> str:
    return ", ".join(map(_literal, values))


def _literal(value: Value) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, Time):
        return f"timestamp '{to_datetime(value).replace(tzinfo=None).isoformat(' ')}'"
    return repr(value).lower()
