"""Routes for facts, for an admin's corrections to them, and for the mesh."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from ...schemas.events import Fact, Id, Model, Name
from .memories import Search, Several
from .routing import PREFIX, Administered, Body, Paged, Readable, access, answer, checked, key, takes

router = APIRouter(prefix=PREFIX, tags=["graph"])
mesh = APIRouter(prefix="/v1", tags=["mesh"])

Hops = Annotated[int, Query(ge=1, le=2)]


class NewEdge(Model):
    fact: Fact
    user: Id | None = None


class EdgeId(Model):
    edge_id: Name


class EdgeEnd(EdgeId):
    valid_to: str | None = None


class Alias(Model):
    entity: Name
    alias: Name


class Merge(Model):
    keep: Name
    other: Name


@router.get("/facts")
def facts(
    brain: Readable,
    entity: str,
    page: Paged,
    predicate: str | None = None,
    object: str | None = None,
    user: str | None = None,
    as_of: str | None = None,
    known_at: str | None = None,
) -> Response:
    return page.of(brain.facts(entity, predicate, object, user=user, as_of=as_of, known_at=known_at))


@router.get("/graph")
def graph(
    brain: Readable, entity: str, page: Paged, hops: Hops = 1, user: str | None = None, as_of: str | None = None
) -> Response:
    """The facts around an entity."""
    return page.of(brain.neighbourhood(entity, hops, user=user, as_of=as_of))


@router.get("/graph/path")
def path(
    brain: Readable, source: str, target: str, page: Paged, user: str | None = None, as_of: str | None = None
) -> Response:
    return page.of(brain.path(source, target, user=user, as_of=as_of))


@router.post("/edges", status_code=201, openapi_extra=takes(NewEdge))
def add_edge(brain: Administered, body: Body) -> Response:
    return answer({"memory_id": brain.annotate.add_edge(**checked(body, NewEdge))}, 201)


@router.post("/edges/end", openapi_extra=takes(EdgeEnd))
def end_edge(brain: Administered, body: Body) -> Response:
    """It was true until `valid_to`, by default now."""
    return answer({"memory_id": brain.annotate.end_edge(**checked(body, EdgeEnd))})


@router.post("/edges/retract", openapi_extra=takes(EdgeId))
def retract_edge(brain: Administered, body: Body) -> Response:
    """It was never true."""
    brain.annotate.retract_edge(**checked(body, EdgeId))
    return answer({})


@router.post("/entities/aliases", openapi_extra=takes(Alias))
def add_alias(brain: Administered, body: Body) -> Response:
    brain.annotate.add_alias(**checked(body, Alias))
    return answer({})


@router.post("/entities/merge", openapi_extra=takes(Merge))
def merge_entities(brain: Administered, body: Body) -> Response:
    brain.annotate.merge_entities(**checked(body, Merge))
    return answer({})


@mesh.get("/key")
def own_key(request: Request) -> Response:
    """The role and brains of this key."""
    return answer(key(request))


@mesh.get("/brains")
def brains(request: Request, page: Paged) -> Response:
    """The brains of this key."""
    return page.of(access(request).names(key(request)))


@mesh.get("/mesh/graph")
def mesh_graph(
    request: Request,
    entity: str,
    page: Paged,
    hops: Hops = 1,
    brains: Several = None,
    user: str | None = None,
    as_of: str | None = None,
) -> Response:
    """Walk from an entity across the key's brains, or those named."""
    return page.of(access(request).mesh(key(request), brains).graph(entity, hops, user=user, as_of=as_of))


@mesh.post("/mesh/search", openapi_extra=takes(Search))
def mesh_search(request: Request, body: Body, brains: Several = None) -> Response:
    return answer({"items": access(request).mesh(key(request), brains).search(**checked(body, Search))})
