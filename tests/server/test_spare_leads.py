import pytest

from lightloom.errors import InputError
from lightloom.machine.spec import ClusterSpec
from lightloom.server.documents import cluster_text, refuse_contradiction

LEADS = {"cluster.racks": 2, "cluster.spare_leads": True}


def test_the_devices_wire_a_twisted_slice_through_spare_leads_and_a_restart_keeps_it(serve, db):
    server = serve(LEADS, db=db)
    server.create("a", "4x4x8-twisted")
    for part in ("r0.s0", "r1.s5.chips"):
        assert server.put(f"/v1/faults/{part}").json()["slices"][0]["state"] == "ready"
    assert server.is_lit_as_listed()
    before = server.slice("a"), server.listed("faults")
    assert {"r0-s16", "r1-s16"} < {chip["host"] for chip in before[0]["chips"]}
    server.stop()
    server = serve(LEADS, db=db)
    assert (server.slice("a"), server.listed("faults")) == before


def test_a_store_from_before_spare_leads_has_none_and_keeps_its_ports():
    stored = cluster_text(ClusterSpec()).replace(',"spare_leads":false', "")
    assert "spare_leads" not in stored
    refuse_contradiction(stored, ClusterSpec(), "old.db")
    with pytest.raises(InputError, match="spare_leads = False, not True"):
        refuse_contradiction(stored, ClusterSpec(spare_leads=True), "old.db")
