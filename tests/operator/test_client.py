import re
import subprocess
import sys
import threading

import pytest

from lightloom import wire
from lightloom.api.slices import create_slice, delete_slice, list_slices
from lightloom.client import Client, UnavailableError
from lightloom.errors import InputError
from lightloom.formats.hostlist import expand_hosts
from tests.drivers.ocp_switch import Authority
from tests.operator.support import Flaky
from tests.server.support import tenant


def test_a_slice_is_created_listed_shown_and_deleted(live, cli):
    server = live()
    assert cli("slices", "list").out == "There are no slices.\n"
    made = cli("slices", "create", "train", "--shape", "2x2x2", "--json").json
    assert made.items() >= server.slice("train").items()
    assert (made["state"], made["fits"], len(made["hosts"])) == ("ready", True, 2)
    assert cli("slices", "create", "train", "--chips", 8, "--json").json == made
    assert cli("slices", "show", "train", "--json").json == made
    assert cli("slices", "list", "--json").json == {"slices": [made]}
    assert cli("slices", "list").out.split()[-6:] == [
        "train",
        "operator",
        "2x2x2",
        "ready",
        "1",
        "2",
    ]
    assert cli("slices", "show", "train", "--hosts").out.split() == made["hosts"]
    assert all(chip["id"] in cli("slices", "show", "train").out for chip in made["chips"][:2])
    assert cli("slices", "delete", "train").out == "Slice train is deleted.\n"
    assert server.listed("slices") == []
    assert cli("slices", "delete", "train").status == 2
    assert cli("slices", "delete", "train", "--missing-ok", "--json").json["state"] == "missing"


def test_a_list_follows_every_page(live, monkeypatch):
    server = live()
    monkeypatch.setattr(wire, "MOST_PER_PAGE", 2)
    for name in "abcde":
        server.create(name, "1x1x1")
    assert [each.name for each in list_slices().slices] == list("abcde")


def test_no_fit_is_an_answer_unless_it_was_waited_for(live, cli):
    live().create("rack", "4x4x4")
    refusal = cli("slices", "create", "big", "--shape", "4x4x8", "--json").json
    assert (refusal["fits"], refusal["free_chips"], refusal["largest_fit"]) == (False, 64, "4x4x4")
    assert cli("slices", "create", "huge", "--chips", 4096, "--json").json["fits"] is False
    waited = cli("slices", "create", "big", "--shape", "4x4x8", "--wait", "100ms")
    assert (waited.status, waited.out) == (1, "")
    assert "after 100 ms, slice big was not made: 4x4x8 does not fit" in waited.err


def test_a_wait_outlasts_a_slow_device_and_a_slice_in_the_way(live, cli):
    device = Flaky()
    server = live({"server.wait": "10ms"}, devices={"r0.s0": device})
    device.problem = "asleep"
    assert create_slice("a", servers="r0.s0").state == "wiring"
    assert cli("slices", "show", "a", "--wait", "50ms").status == 1
    assert delete_slice("a").state == "unwiring"
    assert cli("slices", "delete", "a", "--wait", "50ms").status == 1
    threading.Timer(0.3, setattr, (device, "problem", None)).start()
    assert create_slice("b", servers=["r0.s0"], wait=60).state == "ready"
    device.problem = "asleep"
    threading.Timer(0.3, setattr, (device, "problem", None)).start()
    assert delete_slice("b", wait="1m").state == "deleted"
    assert server.listed("slices") == []


def test_a_tenant_sees_its_own_and_the_operator_may_act_for_it(live, cli, monkeypatch):
    live({"server.tenants": [tenant("red"), tenant("blue")]})
    assert cli("slices", "create", "a", "--chips", 4, "--tenant", "red").status == 0
    assert "--tenant red" in cli("slices", "delete", "a").err
    assert [each.tenant for each in list_slices(token="red").slices] == ["red"]
    monkeypatch.setenv("LIGHTLOOM_TOKEN", "blue")
    assert list_slices().slices == []
    assert cli("slices", "show", "a", "--tenant", "red").status == 2


def test_bad_input_gets_one_line_and_changes_nothing(live, cli):
    server = live()
    server.create("a", "2x2x1")
    awkward = ("..", ".", "", "a/", "../cluster", "a?x", "a#x", "%61", "<b>", '"a",b', "\udcff")
    cases = [
        *[((verb, name), "cannot name a slice") for name in awkward for verb in ("show", "delete")],
        (("create", "a", "--shape", "2x2x2"), "exists with shape"),
        (("create", "b"), "--shape, --chips or --servers"),
        (("create", "b", "--shape", "2x2x1", "--chips", 4), "not both"),
        (("create", "b", "--shape", "4x4x"), "4x4x"),
        (("create", "b", "--chips", 0), "--chips 0"),
        (("create", "b", "--servers", " "), "--servers is empty"),
        (("create", "b", "--servers", "nowhere"), "nowhere"),
        (("create", "b", "--chips", 4, "--wait", "nan"), "--wait"),
        (("list", "--url", "ftp://127.0.0.1"), "not a server's address"),
        (("list", "--url", "127.0.0.1:port"), "not a server's address"),
    ]
    for words, message in cases:
        outcome = cli("slices", *words)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1), words
        assert message in outcome.err, words
    assert [each["name"] for each in server.listed("slices")] == ["a"]


def test_a_missing_or_wrong_token_is_named_and_never_printed(live, cli, monkeypatch):
    live()
    for token in ("", "s3cret", "s3cret\né"):
        monkeypatch.setenv("LIGHTLOOM_TOKEN", token)
        outcome = cli("slices", "list")
        assert outcome.status == 2
        assert "LIGHTLOOM_TOKEN" in outcome.err and "s3cret" not in outcome.err


def test_an_absent_server_is_a_failure_and_no_proxy_sees_a_plain_token(
    live, cli, deaf_url, monkeypatch
):
    live()
    outcome = cli("slices", "list", "--url", deaf_url)
    assert outcome.status == 1 and f"no answer from {deaf_url}" in outcome.err
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", deaf_url)
    assert cli("slices", "list").status == 0


def test_https_is_checked_against_the_authorities_in_ssl_cert_file(
    live, cli, tmp_path, monkeypatch
):
    authority = Authority(tmp_path)
    cert_file, key_file = authority.issue("switch")
    live({"server.cert_file": str(cert_file), "server.key_file": str(key_file)})
    monkeypatch.setenv("no_proxy", "*")
    assert "CERTIFICATE_VERIFY_FAILED" in cli("slices", "list").err
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    assert cli("slices", "list").status == 0


def test_the_client_loads_neither_numpy_nor_the_servers_packages():
    extra = {"fastapi", "starlette", "sqlalchemy", "grpc", "ncclient", "uvicorn", "structlog"}
    script = "import sys, lightloom.api.slices, lightloom.cli.slices; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert not {"numpy", *extra} & set(loaded.stdout.decode().split())


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        # The first three are as `scontrol show hostnames` of Slurm 22.05 gives them.
        ("n[08-11,3],gpu7", "n08 n09 n10 n11 n3 gpu7"),
        ("r[0-1]-s[9-10]", "r0-s9 r0-s10 r1-s9 r1-s10"),
        ("a[098-101]", "a098 a099 a100 a101"),
        ("r0.s1, r0.s2\nr0.s1,", "r0.s1 r0.s2"),
    ],
)
def test_host_lists_expand_as_slurm_expands_them(text, hosts):
    assert expand_hosts(text) == hosts.split()


@pytest.mark.parametrize("text", ["n[3-1]", "n[1", "n1]", "n[]", "n[a-b]", "n[0-9999][0-9999]"])
def test_a_bad_or_huge_host_list_is_refused(text):
    with pytest.raises(InputError, match=re.escape(text)):
        expand_hosts(text)


def test_a_delete_whose_answer_was_lost_is_no_error(live, monkeypatch):
    live().create("a", "2x2x1")
    delete = Client.delete

    def lose_the_answer(client, name):
        monkeypatch.setattr(Client, "delete", delete)
        delete(client, name)
        raise UnavailableError("no answer")

    monkeypatch.setattr(Client, "delete", lose_the_answer)
    assert delete_slice("a", wait="1m").state == "deleted"
