"""Looking up an entity by name, alias or id."""

from collections.abc import Sequence

from ..domain import identity
from ..schemas.errors import Ambiguous, NotFound
from ..schemas.rows import EntityRow
from ..schemas.tables import ENTITIES, NAMES
from ..sinks.filters import Column
from ..sinks.tables import Tables

_LISTED = 10


def find(tables: Tables, name: str) -> EntityRow:
    """The one entity that goes by `name`. Ids come first, then names and aliases, then SEC concepts' short names."""
    for found in candidates(tables, name):
        if len(found) > 1:
            raise ambiguous(name, found)
        if found:
            return found[0]
    raise NotFound(f"there is no entity named {name!r}")


def candidates(tables: Tables, name: str) -> list[list[EntityRow]]:
    """The entities that `name` could mean, in groups from the surest reading to the loosest."""
    ids = [name.strip(), *identity.key_ids(identity.declared(name))]
    normalised = identity.normalise(name)
    listed = tables.rows(NAMES, Column("name").isin([normalised, *ids]))
    found = tables.rows(ENTITIES, Column("id").isin([*ids, *(row.entity_id for row in listed)]))
    groups = [set(ids), *({row.entity_id for row in listed if row.kind == kind} for kind in ("id", "name", "tag"))]
    return [[entity for entity in found if entity.id in group] for group in groups]


def ambiguous(name: str, entities: Sequence[EntityRow]) -> Ambiguous:
    listed = sorted(f"{entity.id} ({entity.name})" for entity in entities)
    more = f" and {len(listed) - _LISTED} more" if len(listed) > _LISTED else ""
    return Ambiguous(f"{name!r} fits several entities: {', '.join(listed[:_LISTED])}{more}")
