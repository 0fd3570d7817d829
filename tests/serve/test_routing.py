from urllib.parse import quote

import pytest

from tests.support import unique_name


@pytest.mark.parametrize("id", ["a/history", "a/tags", "a/history/history", "a%2Fhistory", "history"])
def test_id_that_ends_like_a_route_is_reached_when_encoded(server, id):
    api, path = server.client(server.admin, unique_name()), f"/memories/{quote(id, safe='')}"
    api.post("/memories/batch", json={"memories": [{"id": "a", "text": "other"}, {"id": id, "text": "first"}]})
    assert api.get(path).json()["text"] == "first"
    assert api.patch(path, json={"text": "second"}).status_code == 200
    assert [version["text"] for version in api.get(f"{path}/history").json()["items"]] == ["first", "second"]
    assert api.post(f"{path}/tags", json={"add": ["kept"]}).status_code == 200
    assert api.get(path).json()["tags"] == ["kept"]
    assert [version["text"] for version in api.get("/memories/a/history").json()["items"]] == ["other"]
