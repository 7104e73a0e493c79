import re
from urllib.parse import quote

import httpx
import pytest

from tests.server.support import TOKEN, Running, bearer, tenant

ALICE, BOB = bearer("alice"), bearer("bob")
TENANTS = {"server.tenants": [tenant("alice"), tenant("bob", max_chips=12, max_slices=2)]}
# What a tenant gets who is not the owner of the slice `secret`.
ROUTES = {
    ("PUT", "/v1/slices/{name}"): 422,
    ("GET", "/v1/slices/{name}"): 404,
    ("DELETE", "/v1/slices/{name}"): 404,
    ("GET", "/v1/slices"): 200,
    ("GET", "/v1/events"): 200,
    ("GET", "/v1/me"): 200,
    ("POST", "/v1/slices/{name}/move"): 404,
    ("GET", "/v1/drains"): 403,
    ("PUT", "/v1/faults/{id}"): 403,
    ("DELETE", "/v1/faults/{id}"): 403,
    ("GET", "/v1/faults"): 403,
    ("PUT", "/v1/drains/{server}"): 403,
    ("DELETE", "/v1/drains/{server}"): 403,
    ("POST", "/v1/telemetry"): 403,
    ("GET", "/v1/risks"): 403,
    ("GET", "/v1/holds"): 403,
    ("DELETE", "/v1/holds/{host}"): 403,
    ("GET", "/v1/watch"): 403,
    ("POST", "/v1/alerts"): 403,
    ("GET", "/v1/schedules"): 403,
    **{(method, "/v1/schedules/{switch}"): 403 for method in ("PUT", "GET", "DELETE")},
    ("GET", "/v1/pools"): 403,
    ("POST", "/v1/pools/{server}/restock"): 403,
    ("GET", "/v1/cluster"): 403,
    ("GET", "/metrics"): 403,
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A server that holds alice's slice, a fault and a drain, and still does after each test."""
    server = Running(tmp_path_factory.mktemp("shared") / "store.db", TENANTS)
    server.create("secret", "2x2x1", headers=ALICE)
    server.put("/v1/faults/r1.s0")
    server.put("/v1/drains/r1.s1")
    yield server
    server.stop()


@pytest.fixture
def server(shared):
    before = shared.get("/v1/cluster").json()
    yield shared
    assert shared.get("/v1/cluster").json() == before


def send(server, method, route, headers, query=""):
    path = route.format(name="secret", id="r1.s0", server="r1.s1", host="r1.s1", switch="w")
    url = server.base_url.join(path + query)
    return server.send(httpx.Request(method, url, headers=headers, content=b"{"))


def test_the_routes_under_test_are_all_that_openapi_lists(server):
    document = server.get("/openapi.json").json()
    listed = {(method.upper(), path) for path, each in document["paths"].items() for method in each}
    assert listed == {*ROUTES, ("GET", "/healthz")}
    put = document["paths"]["/v1/slices/{name}"]["put"]
    assert set(put["responses"]) == {"200", "201", "202", "default"}
    assert "shape" in put["requestBody"]["content"]["application/json"]["schema"]["properties"]


def test_every_reference_in_openapi_leads_to_a_schema(server):
    answer = server.get("/openapi.json")
    schemas = {f"#/components/schemas/{name}" for name in answer.json()["components"]["schemas"]}
    assert set(re.findall(r'"\$ref": ?"([^"]*)"', answer.text)) == schemas
    body = answer.json()["paths"]["/v1/alerts"]["post"]["requestBody"]["content"]
    alert = body["application/json"]["schema"]["properties"]["alerts"]["items"]
    assert alert["required"] == ["status", "labels"]


@pytest.mark.parametrize(("method", "route"), [*ROUTES, ("GET", "/openapi.json")])
def test_a_route_refuses_no_token_and_wrong_ones(server, method, route):
    wrong = ["Bearer wrong", "Bearer", f"Basic {TOKEN}", TOKEN, b"Bearer caf\xe9"]
    wrong.append(f"Bearer {tenant('alice')['token_sha256']}")
    for headers in ({}, *({"Authorization": each} for each in wrong)):
        answer = send(server, method, route, headers)
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(("method", "route"), ROUTES)
def test_a_route_shows_a_tenant_nothing_of_another(server, method, route):
    answer = send(server, method, route, BOB)
    assert answer.status_code == ROUTES[method, route]
    assert "alice" not in answer.text and "r0.s0" not in answer.text and "r1.s" not in answer.text
    assert send(server, method, route, BOB, "?tenant=alice").status_code == 403


def test_health_needs_no_token(server):
    assert send(server, "GET", "/healthz", {}).json() == {"status": "ok"}


def test_a_tenant_sees_its_own_events_and_none_of_the_operators(server):
    events = server.listed("events", headers=ALICE)
    assert [(each["kind"], each["subject"]) for each in events] == [
        ("placed", "secret"),
        ("ready", "secret"),
    ]


def test_each_tenant_has_names_of_its_own_and_the_operator_can_reach_all(serve):
    server = serve(TENANTS)
    hers = server.create("train", "2x2x2", headers=ALICE)
    assert server.slice("train") == hers
    his = server.create("train", "2x2x1", headers=BOB)
    assert server.listed("slices") == [hers, his]
    assert server.listed("slices", headers=BOB) == server.listed("slices", tenant="bob") == [his]
    assert "?tenant=alice or ?tenant=bob" in server.delete("/v1/slices/train").json()["detail"]
    assert server.delete("/v1/slices/train?tenant=bob").status_code == 204
    assert server.listed("slices") == [hers]
    assert server.put("/v1/slices/x?tenant=carol", json={"chips": 1}).status_code == 422


def test_quotas_hold_across_a_restart_and_a_deletion_frees_them(serve):
    server = serve(TENANTS)
    server.create("a", "2x2x2", headers=BOB)
    assert "8 of its quota of 12 chips" in server.create("b", "2x2x2", 403, BOB)["detail"]
    server.create("b", "1x1x1", headers=BOB)
    server.stop()
    server = serve(TENANTS)
    server.create("b", "1x1x1", 200, BOB)
    assert "2 slices" in server.create("c", "1x1x1", 403, BOB)["detail"]
    server.delete("/v1/slices/b", headers=BOB)
    server.create("c", "2x2x1", headers=BOB)


@pytest.mark.parametrize(
    "name",
    [
        *("<script>alert(1)</script>", "a'; DROP TABLE x;--", 'a"b', "a,b", "a/b", "a\\b", "a b"),
        *("alice/secret", "a]/b[", "-rf", ".hidden", "a\tb", "a\0", "caf\xe9", "x" * 64, "a/", ""),
    ],
    ids=repr,
)
def test_awkward_names_are_refused(server, name):
    for kind, body in (("slices", {"shape": "1x1x1"}), ("faults", {"part": "r0.s9"})):
        answer = server.put(f"/v1/{kind}/{quote(name, safe='')}", json=body)
        assert answer.status_code == 422 and "cannot name" in answer.json()["detail"]
        assert answer.headers["x-content-type-options"] == "nosniff"


def test_a_name_with_a_line_break_is_not_taken_for_the_name_without(server):
    for method in ("GET", "PUT", "DELETE"):
        answer = server.request(method, "/v1/slices/secret%0A", json={"chips": 4}, headers=ALICE)
        assert answer.status_code in (404, 422)


def test_nothing_that_a_tenant_wrote_reaches_a_device(serve):
    server = serve(TENANTS)
    server.create("Zq." + "_" * 60, "4x4x4", headers=ALICE)
    written = repr([device.connections for device in server.devices.values()])
    assert "c0.p0" in written and "Zq" not in written and "alice" not in written


def test_an_awkward_host_name_stays_text(serve, tmp_path):
    (tmp_path / "hosts.csv").write_text('server,host\nr0.s0,"<b>a\'/,""x</b>"\n')
    server = serve({"server.inventory": tmp_path / "hosts.csv"})
    host = "<b>a'/,\"x</b>"
    assert server.create("a", "1x1x1", servers=[host])["chips"][0]["host"] == host
    assert server.put(f"/v1/drains/{quote(host, safe='')}").json()["server"] == "r0.s0"
