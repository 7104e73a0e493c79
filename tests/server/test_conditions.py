"""HEAD, Allow and preconditions, after RFC 9110."""

import pytest

from lightloom.drivers.device import DeviceError
from lightloom.drivers.simulated import SimulatedDevice
from tests.server.support import Running, bearer, tenant, until

LISTS = [f"/v1/{what}" for what in ("cluster", "slices", "faults", "drains", "events", "me")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = {"server.tenants": [tenant("alice")]}
    running = Running(tmp_path_factory.mktemp("conditions") / "store.db", settings)
    running.create("a", "2x2x1")
    yield running
    running.stop()


def tag(server, path="/v1/slices/a"):
    return server.get(path).headers["etag"]


@pytest.mark.parametrize("path", ["/healthz", "/", "/v1/slices/a", "/v1/slices/none", *LISTS])
def test_head_is_get_without_the_body(server, path):
    head, get = server.head(path), server.get(path)
    assert (head.status_code, head.content) == (get.status_code, b"")
    assert {**head.headers, "date": ""} == {**get.headers, "date": ""}


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/v1/slices/a", "DELETE, GET, HEAD, PUT"),
        ("/v1/slices/a/move", "POST"),
        ("/v1/faults/f", "DELETE, PUT"),
        ("/v1/drains", "GET, HEAD"),
        ("/healthz", "GET, HEAD"),
    ],
)
def test_a_405_lists_every_method(server, path, allowed):
    answer = server.patch(path)
    assert (answer.status_code, answer.headers["allow"]) == (405, allowed)


@pytest.mark.parametrize(
    ("method", "path", "header", "value", "status"),
    [
        ("GET", "slices/a", "If-Match", '"old"', 412),
        ("GET", "slices/a", "If-Match", '"old", TAG', 200),
        ("GET", "slices/a", "If-Match", "W/TAG", 412),
        ("GET", "slices/a", "If-None-Match", "W/TAG", 304),
        ("GET", "slices/a", "If-None-Match", '"old"', 200),
        ("PUT", "slices/a", "If-Match", "TAG", 200),
        ("PUT", "slices/a", "If-Match", "*", 200),
        ("PUT", "slices/a", "If-None-Match", "*", 412),
        ("PUT", "slices/b", "If-Match", "*", 412),
        ("DELETE", "slices/a", "If-Match", '"old"', 412),
        ("DELETE", "slices/a", "If-Match", "unquoted", 412),
        ("DELETE", "slices/b", "If-Match", '"old"', 404),
        ("PUT", "faults/r0.s0", "If-Match", "*", 412),
        ("PUT", "drains/r0.s0", "If-Match", '"old"', 412),
    ],
)
def test_a_precondition_is_honoured(server, method, path, header, value, status):
    before = tag(server, "/v1/cluster")
    headers = {header: value.replace("TAG", tag(server))}
    body = {"shape": "2x2x1"} if "slices" in path else None
    assert server.request(method, f"/v1/{path}", headers=headers, json=body).status_code == status
    assert tag(server, "/v1/cluster") == before


def test_a_tag_changes_with_the_document_and_never_comes_back(serve):
    device = SimulatedDevice()
    server = serve({"devices.sweep": "20ms"}, devices={"r0.s0": device})
    server.create("a", "2x2x1", servers=["r0.s0"])
    tags = [tag(server)]
    server.stop()
    server = serve({"devices.sweep": "20ms"}, devices={"r0.s0": device})
    assert tag(server) == tags[0]

    def refuse(*_):
        raise DeviceError("no")

    device.apply, device.connections = refuse, {}
    for state in ("repairing", "ready"):
        until(lambda state=state: server.slice("a")["state"] == state)
        tags.append(tag(server))
        vars(device).pop("apply", None)
    assert server.delete("/v1/slices/a", headers={"If-Match": tags[-1]}).status_code == 204
    server.create("a", "2x2x1", servers=["r0.s0"])
    tags.append(tag(server))
    assert server.delete("/v1/slices/a", headers={"If-Match": tags[0]}).status_code == 412
    server.put("/v1/faults/r0.s0")
    assert len({*tags, tag(server)}) == 5


@pytest.mark.parametrize("path", LISTS)
def test_a_list_is_not_sent_again_until_something_changes(server, path):
    known = {"If-None-Match": tag(server, path)}
    assert server.get(path, headers=known).status_code == 304
    assert server.get(path, headers=known | bearer("alice")).status_code in (200, 403)
    server.put("/v1/drains/r1.s0")
    assert server.get(path, headers=known).status_code == 200
    server.delete("/v1/drains/r1.s0")


def test_a_device_in_trouble_changes_the_clusters_tag_and_telemetry_does_not(serve):
    device = SimulatedDevice()
    server = serve({"devices.sweep": "20ms"}, devices={"r0.s0": device})
    before = tag(server, "/v1/cluster")
    server.post("/v1/telemetry", content="host,port,bias_rise_percent\nr0.s1,eth0,1")
    assert tag(server, "/v1/cluster") == before
    device.read = lambda: 1 / 0
    until(lambda: tag(server, "/v1/cluster") != before)
    assert server.get("/v1/cluster").json()["device_trouble"]
