"""Reading the decision tables."""

from collections.abc import Iterable

from ..domain import difficulty
from ..schemas.rows import AttemptRow, LessonRow
from ..schemas.tables import ATTEMPTS, DIFFICULTY, LESSONS
from ..schemas.times import to_datetime
from ..schemas.traces import Difficulty, Lesson, PriorAttempt
from ..sinks.filters import ALL, Column
from ..sinks.tables import Tables


def lessons(tables: Tables, category: str, retired: bool = False) -> list[Lesson]:
    """Oldest first."""
    where = Column("category").equals(category) & (ALL if retired else Column("retired").equals(False))
    return [as_lesson(row) for row in sorted(tables.rows(LESSONS, where), key=lambda row: row.seq)]


def attempts(tables: Tables, item_ids: Iterable[str]) -> list[PriorAttempt]:
    """Oldest first."""
    rows = tables.rows(ATTEMPTS, Column("item").isin(item_ids))
    return [as_attempt(row) for row in sorted(rows, key=lambda row: (row.at, row.seq))]


def difficulty_model(tables: Tables) -> dict[str, Difficulty]:
    return {
        row.category: Difficulty(
            row.samples, row.first_try_success, row.attempts, row.seconds, difficulty.difficulty(row)
        )
        for row in sorted(tables.rows(DIFFICULTY), key=lambda row: row.category)
    }


def as_lesson(row: LessonRow) -> Lesson:
    return Lesson(**{name: getattr(row, name) for name in Lesson.__dataclass_fields__})


def as_attempt(row: AttemptRow) -> PriorAttempt:
    fields = {name: getattr(row, name) for name in PriorAttempt.__dataclass_fields__}
    fields["at"] = to_datetime(row.at)
    return PriorAttempt(**fields)
