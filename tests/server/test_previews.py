"""A preview says what the request then does, and changes nothing."""

import random

from tests.server.support import bearer, tenant, until

ALICE = bearer("alice")


def layouts(server):
    def settled():
        found = server.listed("slices")
        return all(each["state"] in ("ready", "broken") for each in found) and [found]

    return {each["name"]: each for each in until(settled)[0]}


def test_a_preview_names_exactly_the_slices_that_the_request_then_changes(serve):
    server, dice, seen = serve({"cluster.racks": 1}), random.Random(3), set()
    undo = []
    for turn in range(60):
        body = {"shape": dice.choice(["2x2x1", "2x2x2", "2x2x4"]), "notice": dice.choice([0, "1h"])}
        server.put(f"/v1/slices/s{turn}", json=body)
        before = layouts(server)
        choices = [("PUT", f"{what}/r0.s{dice.randrange(17)}") for what in ("faults", "drains")]
        choices += [("DELETE", path) for path in undo[:3]]
        choices += [("DELETE", f"slices/{name}") for name in list(before)[:1]]
        choices += [("POST", f"slices/{name}/move") for name in before if before[name]["move"]]
        method, path = dice.choice(choices)
        events = server.get("/v1/events?order=newest&limit=1").json()
        hits = server.request(method, f"/v1/{path}?preview=true").json()["hits"]
        assert server.get("/v1/events?order=newest&limit=1").json() == events
        assert server.request(method, f"/v1/{path}").is_success
        undo = [each for each in undo if each != path] + [path] * (method == "PUT")
        after = layouts(server)
        told = {hit["name"]: hit for hit in hits}
        for name, was in before.items():
            now, hit = after.get(name), told.get(name, {"action": None})
            seen.add(hit["action"])
            if now is None:
                assert hit["action"] == "released"
            elif now["generation"] != was["generation"]:
                had = {chip["id"] for chip in was["chips"]}
                gained = {chip["host"] for chip in now["chips"] if chip["id"] not in had}
                assert hit["action"] in ("moved", "repaired", "announced")
                assert set(hit["joined"]) == gained
            elif now["state"] != was["state"]:
                assert hit["action"] == now["state"] == "broken"
            elif bool(now["move"]) != bool(was["move"]):
                assert hit["action"] == ("announced" if now["move"] else "withdrawn")
            else:
                assert hit["action"] in (None, "stays", was["state"])
    assert seen >= {"released", "moved", "repaired", "broken", "announced", "stays"}


def test_a_tenants_preview_tells_of_no_other_tenant(serve):
    settings = {"cluster.racks": 1, "cluster.spare_servers": 0, "server.tenants": [tenant("alice")]}
    server = serve(settings)
    server.create("theirs", "2x4x4")
    server.create("hers", "2x4x4", headers=ALICE)
    server.put(f"/v1/faults/{server.slice('theirs')['chips'][0]['host']}")
    for headers, names in ((ALICE, ["hers"]), (None, ["hers", "theirs"])):
        answer = server.delete("/v1/slices/hers?tenant=alice&preview=true", headers=headers)
        assert [hit["name"] for hit in answer.json()["hits"]] == names
    assert server.delete("/v1/slices/theirs?preview=true", headers=ALICE).status_code == 404
