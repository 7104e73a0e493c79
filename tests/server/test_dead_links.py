import pytest


@pytest.mark.parametrize("fabric", ["static", "ocs"])
def test_a_slice_routes_round_a_dead_link_across_a_restart_and_gets_it_back(serve, fabric):
    settings = {"cluster.racks": 1, "cluster.fabric": fabric}
    server = serve(settings)
    whole = server.create("a", "4x4x4")
    assert server.put("/v1/faults/r0.s0-s1.f0").json()["slices"][0]["state"] == "ready"
    cut = server.slice("a")
    (lost,) = [each["ends"] for each in whole["circuits"] if each not in cut["circuits"]]
    assert cut["dead_links"] == [lost] and cut["bandwidth_share"] == pytest.approx(5 / 6)
    (repair,) = (each for each in server.listed("events") if each["kind"] == "repaired")
    assert "must route round 1 dead link" in repair["reason"]
    server.stop()

    server = serve(settings)
    assert server.slice("a") == cut
    server.delete("/v1/faults/r0.s0-s1.f0")
    back = server.slice("a")
    assert (back["dead_links"], back["bandwidth_share"], back["generation"]) == ([], 1, 3)
    assert sorted(map(str, back["circuits"])) == sorted(map(str, whole["circuits"]))
