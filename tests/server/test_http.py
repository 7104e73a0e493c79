from concurrent.futures import ThreadPoolExecutor
from math import prod

import pytest
from prometheus_client.parser import text_string_to_metric_families

from lightloom import wire
from tests.server.support import Api, Running, until


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """A server for tests that leave it as it was."""
    running = Running(tmp_path_factory.mktemp("idle") / "store.db")
    yield running
    running.stop()


def servers_of(found):
    return {chip["id"].rpartition(".")[0] for chip in found["chips"]}


@pytest.mark.parametrize(
    "shape",
    ["1x1x1", "2x1x1", "2x2x1", "4x2x1", "2x2x3", "4x2x4", "4x4x4", "8x4x4", "4x4x8-twisted"],
)
def test_a_slice_is_a_torus_that_the_devices_really_light(idle, shape):
    found = wire.WiredSlice.model_validate(idle.create("a", shape))
    dims = tuple(map(int, shape.removesuffix("-twisted").split("x")))
    at = {chip.id: chip.at for chip in found.chips}
    assert found.shape == shape
    assert (found.state, found.generation, found.tenant) == ("ready", 1, "operator")
    assert len(set(at.values())) == prod(dims)
    assert tuple(max(axis) + 1 for axis in zip(*at.values(), strict=True)) == dims
    for circuit in found.circuits if "twisted" not in shape else ():
        near, far = (at[end] for end in circuit.ends)
        steps = [min((a - b) % n, (b - a) % n) for a, b, n in zip(near, far, dims, strict=True)]
        assert sorted(steps) == [0, 0, 1]
    assert idle.is_lit_as_listed()
    assert idle.delete("/v1/slices/a").status_code == 204
    assert not any(idle.connections().values())


@pytest.mark.parametrize("fabric", ["switched", "photonic"])
def test_another_shape_of_as_many_chips_is_a_conflict(serve, fabric):
    server = serve({"cluster.fabric": fabric})
    shapes = ("2x2x4", "4x2x2", "4x4x1")
    answers = [server.put("/v1/slices/a", json={"shape": shape}) for shape in shapes]
    assert [answer.status_code for answer in answers] == [201, 200, 409]


@pytest.mark.parametrize("fabric", ["switched", "static", "ocs"])
def test_other_fabrics_are_served_and_stored_too(serve, fabric):
    server = serve({"cluster.fabric": fabric})
    made = [server.create("a", "2x2x2"), server.create("b", "4x4x4")]
    server.create("a", "2x2x2", expect=200)
    # Only `ocs` has devices: a rack's 48 wrap-around links each cross one switch.
    assert sum(map(len, server.connections().values())) == (48 if fabric == "ocs" else 0)
    server.stop()
    assert serve({"cluster.fabric": fabric}).listed("slices") == made


def test_switches_are_those_of_the_slices_own_pod(serve):
    server = serve({"cluster.racks": 1, "cluster.pods": 2})
    server.create("a", "4x4x4", servers=[f"r1.s{n}" for n in range(16)])
    assert server.connections()["pod1.w5"] == [("r1.p0", "r1.p1")]
    assert server.connections()["pod0.w5"] == []


def test_put_may_be_repeated_but_not_with_another_shape(server):
    made = server.create("a", "2x4x4")
    assert server.create("a", "4x2x4", expect=200) == made == server.slice("a")
    assert server.put("/v1/slices/a", json={"chips": 30}).status_code == 200
    assert "2x4x4" in server.create("a", "2x2x4", expect=409)["detail"]
    assert server.delete("/v1/slices/a").status_code == 204
    assert server.delete("/v1/slices/a").status_code == 404


def test_a_refusal_says_what_would_fit(server):
    server.create("a", "4x4x4")
    server.create("b", "2x4x4")
    answer = server.put("/v1/slices/c", json={"shape": "4x4x4"})
    assert answer.headers["content-type"] == "application/problem+json"
    assert {
        "status": 409,
        "bottleneck": "chips",
        "free_chips": 32,
        "largest_fit": "2x4x4",
    }.items() <= answer.json().items()
    server.create("c", "16x16x16", expect=409)


def test_concurrent_requests_never_share_a_chip(server):
    def ask(number):
        with Api(server.base_url) as api:
            return api.put(f"/v1/slices/s{number % 20}", json={"shape": "2x2x2"}).status_code

    with ThreadPoolExecutor(16) as pool:
        statuses = list(pool.map(ask, range(40)))
    assert [statuses.count(status) for status in (201, 200, 409)] == [16, 16, 8]
    assert len({chip["id"] for each in server.listed("slices") for chip in each["chips"]}) == 128
    assert server.is_lit_as_listed()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "asks for nothing"),
        (b"{", "Invalid JSON"),
        (b"\xff\xfe", "Invalid JSON"),
        (b"[" * 100_000, "Invalid JSON"),
        (b"[]", "object"),
        (b'{"shap": "2x2x1"}', "shap"),
        (b'{"shape": 4}', "string"),
        (b'{"shape": "0x4x4"}', "0x4x4"),
        (b'{"shape": "4x4x"}', "4x4x"),
        (b'{"shape": "3x3x3"}', "3x3x3 is not one that this cluster gives"),
        (b'{"shape": "2x2x1", "chips": 4}', "give one"),
        (b'{"chips": -1}', "chips"),
        (b'{"chips": true}', "chips"),
        (b'{"chips": NaN}', "chips"),
        (b'{"shape": "2x2x1", "servers": []}', "servers"),
        (b'{"shape": "2x2x1", "servers": ["r9.s0"]}', "r9.s0"),
        (b'{"shape": "2x2x1", "servers": ["r0.s0.c1"]}', "not a server"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_is_refused_with_its_cause(idle, body, cause):
    answer = idle.put("/v1/slices/a", content=body)
    assert wire.Problem(**answer.json()).status == answer.status_code == 422
    assert cause in answer.json()["detail"]
    assert idle.listed("slices") == []


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/slices?limit=0", 422),
        ("GET", "/v1/faults?limit=1001", 422),
        ("GET", "/v1/events?cursor=x", 422),
        ("GET", "/v1/events?cursor=" + "9" * 30, 422),
        ("GET", "/v1/risks?cursor=-1", 422),
        ("GET", "/v1/nothing", 404),
        ("POST", "/v1/nothing", 404),
        ("POST", "/v1/slices/a", 405),
        ("PUT", "/v1/faults/no-part", 422),
        ("DELETE", "/v1/faults/none", 404),
        ("PUT", "/v1/drains/r2.s0", 422),
        ("DELETE", "/v1/drains/r0.s0", 404),
        ("POST", "/v1/telemetry", 422),
    ],
)
def test_every_error_is_a_problem_document(idle, method, path, status):
    answer = idle.request(method, path)
    assert answer.headers["content-type"] == "application/problem+json"
    assert wire.Problem(**answer.json()).status == answer.status_code == status


def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_declared(idle):
    for content in (b" " * (2**23 + 1), iter([b" " * 2**20] * 9)):
        assert idle.put("/v1/slices/a", content=content).status_code == 413


def test_servers_may_be_given_by_host_name(serve, tmp_path):
    (tmp_path / "hosts.csv").write_text("server,host\nr1.s2,Node-A\nr1.s9,node-b\n")
    server = serve({"server.inventory": tmp_path / "hosts.csv"})
    found = server.put("/v1/slices/job", json={"servers": ["node-a", "node-b", "r1.s9"]}).json()
    assert servers_of(found) == {"r1.s2", "r1.s9"}
    assert {chip["host"] for chip in found["chips"]} == {"Node-A", "node-b"}
    assert server.put("/v1/faults/f", json={"part": "node-b"}).json()["part"] == "r1.s9"
    assert server.put("/v1/drains/node-a").json()["server"] == "r1.s2"


def test_pages_hold_everything_once(server):
    for number in range(7):
        server.create(f"s{number}", "1x1x1")
        server.put(f"/v1/faults/r1.s{number}")
    for what, count in (("slices", 7), ("faults", 7), ("risks", 34)):
        assert len(server.get(f"/v1/{what}?limit=3").json()[what]) == 3
        keys = [
            each.get("name") or each.get("id") or each["server"]
            for each in server.listed(what, limit=3)
        ]
        assert len(keys) == len(set(keys)) == count
    assert server.get("/v1/slices?limit=7").json()["next"] is None
    events = server.listed("events", limit=4)
    assert [event["id"] for event in events] == list(range(1, len(events) + 1))
    assert server.listed("events", limit=4, order="newest") == events[::-1]


def test_only_the_newest_events_are_kept(serve):
    server = serve({"server.events_kept": 3})
    server.create("a", "1x1x1")
    server.delete("/v1/slices/a")
    assert [event["kind"] for event in server.listed("events")] == ["ready", "released", "freed"]


def test_a_fault_is_repaired_on_the_spare_which_the_slice_then_keeps(serve):
    server = serve({"cluster.racks": 1})
    made = server.create("a", "4x4x4")
    answer = server.put("/v1/faults/f1", json={"part": "r0.s5"})
    assert (answer.status_code, wire.FaultOutcome(**answer.json()).kind) == (201, "server")
    assert servers_of(server.slice("a")) == servers_of(made) - {"r0.s5"} | {"r0.s16"}
    assert server.put("/v1/faults/f1", json={"part": "r0.s5"}).status_code == 200
    assert server.put("/v1/faults/f1", json={"part": "r0.s6"}).status_code == 409

    assert server.put("/v1/faults/r0.s6").json()["slices"][0]["state"] == "broken"
    assert "too little of the cluster is in service" in server.slice("a")["reason"]
    for fault in ("r0.s6", "f1"):
        assert server.delete(f"/v1/faults/{fault}").status_code == 204
        assert server.slice("a")["state"] == "ready"
        assert server.is_lit_as_listed()
    assert servers_of(server.slice("a")) == servers_of(made) - {"r0.s5"} | {"r0.s16"}


def test_a_drain_moves_work_away_and_keeps_the_server_empty(server):
    server.create("a", "2x2x1", servers=["r0.s3"])
    answer = server.put("/v1/drains/r0.s3")
    assert (answer.status_code, wire.DrainOutcome(**answer.json()).empty) == (201, True)
    assert "r0.s3" not in servers_of(server.slice("a"))
    assert server.put("/v1/drains/r0.s3").status_code == 200
    server.create("b", "2x2x1", expect=409, servers=["r0.s3"])
    assert server.delete("/v1/drains/r0.s3").status_code == 204
    server.create("b", "2x2x1", servers=["r0.s3"])


def test_a_drain_with_nowhere_to_go_says_so_and_leaves_the_slice_running(serve):
    server = serve({"cluster.racks": 1, "cluster.spare_servers": 0})
    made = server.create("a", "4x4x4")
    answer = server.put("/v1/drains/r0.s3")
    assert (answer.status_code, answer.json()["empty"]) == (202, False)
    assert server.slice("a") == made


def test_the_cluster_and_the_metrics_count_what_is_there(server):
    server.create("a", "4x4x4")
    for path in ("faults/r1.s1", "faults/r1.s2.c0", "drains/r1.s3"):
        server.put(f"/v1/{path}")
    cluster = wire.ClusterView(**server.get("/v1/cluster").json())
    full, other = cluster.racks
    # A rack has 128 fibers in its torus, and 4 from its spare to each of 16 servers.
    assert (full.fibers.used, full.fibers.total, full.chips.used) == (128, 192, 64)
    assert [each.name for each in full.slices] == ["a"]
    assert full.servers[0].chips == ["operator/a"] * 4 and full.servers[16].spare
    assert [each.state for each in other.servers[:4]] == ["up", "down", "degraded", "drained"]
    assert ([each.id for each in other.faults], other.drains) == (["r1.s1", "r1.s2.c0"], ["r1.s3"])
    # The second rack has called up its spare server.
    assert (cluster.free_chips, cluster.spare_chips) == (68 - 4 - 1 - 4, 4)

    until(lambda: server.metric('lightloom_events_total{kind="fault"}') == 2)
    families = text_string_to_metric_families(server.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert samples["lightloom_slices", "ready"] == 1
    assert samples["lightloom_chips_free",] == 59
    assert samples["lightloom_request_seconds_count", "PUT", "/v1/faults/{id}", "201"] == 2
