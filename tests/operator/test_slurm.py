"""The guide, followed under a real slurmctld and a slurmd for each node."""

import json
import random
import re
from contextlib import contextmanager
from itertools import product

import pytest

from lightloom.formats.hostlist import expand_hosts
from tests.operator.slurm_site import LIGHTLOOM, running_site, until

RACKS = [{f"node{16 * rack + at:02}" for at in range(1, 17)} for rack in range(2)]
STANDBY = dict.fromkeys(["spare1", "spare2"], "lightloom: spare server on standby")


def is_at_rest(site, closed):
    outages = site.api.listed("faults") + site.api.listed("drains")
    return not site.slices() and not outages and site.closed() == closed


def hosts_of_run(site, job, run=0):
    """Wait for a run to start, and check that it was told of a slice on exactly its nodes."""
    note = site.folder / f"runs/{job}.{run}.txt"
    until(note.exists)
    nodes, shape, share = note.read_text().split()
    read, hosts = json.loads(note.with_suffix(".json").read_text()), set(expand_hosts(nodes))
    assert (read["state"], read["shape"], read["bandwidth_share"]) == ("ready", shape, float(share))
    assert {chip["host"] for chip in read["chips"]} == hosts
    places = product(*(range(int(side)) for side in shape.split("x")))
    assert sorted(tuple(chip["at"]) for chip in read["chips"]) == list(places)
    return hosts


def held_job(site, name, nodes, *options):
    """A job that runs until its gate is removed."""
    gate = site.folder / f"{name}.gate"
    gate.touch()
    return site.submit(nodes, *options, gate=gate), gate


def set_node(site, host, state):
    site.run("scontrol", "update", f"NodeName={host}", f"State={state}", "Reason=a test")


def told(site, job):
    return json.loads((site.folder / f"lightloom/spool/jobs/{job}.json").read_text())


def signalled(site, job):
    return (site.folder / f"runs/{job}.0.term").exists()


def sync_once(site, *options):
    return site.run(*LIGHTLOOM, "slurm", "sync", "lightloom", *options)


def after_a_pass(site):
    """Wait until `sync` has begun and ended a whole pass: each clears the spool of strays."""
    stray = site.folder / "lightloom/spool/answers/0"
    for _ in range(3):
        stray.touch()
        until(lambda: not stray.exists())


@contextmanager
def faults(site, *parts):
    for part in parts:
        site.api.put(f"/v1/faults/{part}").raise_for_status()
    yield
    for part in parts:
        site.api.delete(f"/v1/faults/{part}")


def a_fiber_of(site, job):
    first, second = next(
        sorted(each["via"]) for each in told(site, job)["circuits"] if each["via"][1:]
    )
    return f"{first}-{second.partition('.')[2]}.f0"


def passed_through(site, job):
    """A host that is not the job's, and through which its circuits pass. It is in rack 0."""
    slice_ = told(site, job)
    own = {chip["id"].rpartition(".")[0] for chip in slice_["chips"]}
    server = min({each for circuit in slice_["circuits"] for each in circuit["via"]} - own)
    return f"node{int(server.removeprefix('r0.s')) + 1:02}"


# With any one of these fibers alive, a slice would route round the others.
BUNDLE = [f"r0.s0-s4.f{number}" for number in range(4)]


class TestPhotonic:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, tmp_path_factory):
        with running_site(tmp_path_factory.mktemp("slurm"), "photonic") as site:
            until(lambda: is_at_rest(site, STANDBY))
            yield site

    @pytest.fixture
    def site(self, cluster):
        """Every test must leave no slice, and both sides agreed on every node."""
        yield cluster
        until(lambda: is_at_rest(cluster, STANDBY))

    def test_jobs_of_every_size_finish_although_the_server_is_killed(self, site):
        chance = random.Random(0)
        sizes = [*range(1, 17), 32, 32, *(chance.randint(1, 8) for _ in range(44))]
        chance.shuffle(sizes)
        jobs = [site.submit(size) for size in sizes[:31]]
        until(lambda: len(list(site.folder.glob("runs/*.txt"))) >= 10)
        site.kill("server")
        jobs += [site.submit(size) for size in sizes[31:]]
        until(lambda: site.run("squeue", "-h", "-t", "configuring"))
        site.start("server")
        requeues = site.finished(*jobs)
        assert max(requeues) <= 1 and sum(requeues) <= 2
        assert [len(hosts_of_run(site, *run)) for run in zip(jobs, requeues, strict=True)] == sizes

    def test_a_size_that_cannot_be_wired_is_refused_in_words(self, site):
        for option, words in (
            ("--nodes=20", "20 nodes can never be wired into one slice: ask for 16 or 32"),
            ("--nodes=2-4", "exact count"),
            ("--ntasks=4", "exact count"),
        ):
            refused = site.attempt("sbatch", option, "job.sh")
            assert refused.returncode and words in refused.stderr

    def test_a_whole_rack_job_that_loses_a_node_finishes_with_the_spare(self, site):
        other, other_gate = held_job(site, "other", 1, "--nodelist=node17")
        hosts_of_run(site, other)
        job, gate = held_job(site, "rack", 16)
        assert hosts_of_run(site, job) == RACKS[0]
        set_node(site, "node06", "DOWN")
        assert hosts_of_run(site, job, run=1) == RACKS[0] - {"node06"} | {"spare1"}
        assert [fault["host"] for fault in site.api.listed("faults")] == ["node06"]
        assert site.api.slice(f"slurm-{job}")["shape"] == "4x4x4"
        gate.unlink()
        other_gate.unlink()
        assert site.finished(job, other) == [1, 0]
        set_node(site, "node06", "RESUME")

    def test_a_job_that_shrinks_gives_its_nodes_to_the_next(self, site):
        job, gate = held_job(site, "shrinks", 8, "--nodelist=node[01-08]")
        hosts_of_run(site, job)
        site.kill("sync")
        site.run("scontrol", "update", f"JobId={job}", "NodeList=node[01-03]")
        following = site.submit(5, "--nodelist=node[04-08]")
        site.start("sync")
        assert site.finished(following) == [0]
        until(lambda: site.slices() == {f"slurm-{job}": {"node01", "node02", "node03"}})
        after_a_pass(site)
        assert len(told(site, job)["chips"]) == 12

        # A slice outlasts slurmctld, and goes with a job that ended meanwhile.
        site.processes["slurmctld"].terminate()
        site.processes["slurmctld"].wait()
        gate.unlink()
        assert list(site.slices()) == [f"slurm-{job}"]
        site.start("slurmctld")
        assert site.finished(job) == [0]
        until(lambda: not site.run("sinfo", "-h", "-t", "unknown", "-o", "%N"))

    def test_faults_drains_and_other_slices_pass_both_ways(self, site):
        site.api.put("/v1/faults/ticket-7", json={"part": "r0.s2.c1"})
        site.api.put("/v1/drains/node04")
        site.api.create("mine", "2x2x1", servers=["node05"])
        set_node(site, "node20", "DRAIN")
        closed = {
            "node03": "lightloom: fault ticket-7 on r0.s2.c1",
            "node04": "lightloom: drained",
            "node05": "lightloom: in use by slice operator/mine",
            "node20": "a test",
        }
        until(lambda: site.closed() == closed)
        assert [each["host"] for each in site.api.listed("drains")] == ["node04", "node20"]
        assert [each["id"] for each in site.api.listed("faults")] == ["ticket-7"]
        for path in ("faults/ticket-7", "drains/node04", "slices/mine"):
            site.api.delete(f"/v1/{path}")
        set_node(site, "node20", "RESUME")

    def test_each_side_ends_only_its_own_drain(self, site):
        def owners():
            return [each["owners"] for each in site.api.listed("drains")]

        set_node(site, "node20", "DRAIN")
        until(lambda: owners() == [["slurm"]])
        site.api.put("/v1/drains/node20")
        set_node(site, "node20", "RESUME")
        until(lambda: site.closed().get("node20") == "lightloom: drained")
        until(lambda: owners() == [["operator"]])
        set_node(site, "node20", "DRAIN")
        until(lambda: owners() == [["operator", "slurm"]])
        site.api.delete("/v1/drains/node20")
        after_a_pass(site)
        assert (owners(), site.closed()["node20"]) == ([["slurm"]], "a test")
        set_node(site, "node20", "RESUME")

    def test_a_stopped_job_keeps_its_slice_until_its_processes_exit(self, site):
        job, gate = held_job(site, "saves", 2, "--nodelist=node01,node02")
        (saving := gate.with_suffix(".gate.saving")).touch()
        hosts_of_run(site, job)
        site.run("scontrol", "requeuehold", job)
        until(lambda: signalled(site, job))
        # Slurm gives the idle one of its nodes to another job, which must wait for the slice.
        following = site.submit(1, "--nodelist=node02")
        until(lambda: site.job(following, "State") == "CONFIGURING")
        after_a_pass(site)
        assert site.slices() == {f"slurm-{job}": {"node01", "node02"}}
        saving.unlink()
        assert site.finished(following) == [0]
        site.run("scancel", job)

    @pytest.mark.parametrize("side", ["slurm", "lightloom"])
    def test_a_job_saves_its_work_before_its_circuits_leave_a_drained_node(self, site, side):
        job, gate = held_job(site, side, 2, "--nodelist=node01,node06")
        (saving := gate.with_suffix(".gate.saving")).touch()
        hosts_of_run(site, job)
        host, before = passed_through(site, job), told(site, job)
        if side == "slurm":
            set_node(site, host, "DRAIN")
        else:
            site.api.put(f"/v1/drains/{host}")
        until(lambda: signalled(site, job))
        after_a_pass(site)
        now = site.api.slice(f"slurm-{job}")
        assert (now["state"], now["circuits"]) == ("ready", before["circuits"])
        assert site.state(host) == "fail" and "do not switch it off" in site.closed()[host]
        assert "requeued, as its circuits must move" in site.job(job, "Comment")
        saving.unlink()
        until(lambda: site.state(host) == "drained")
        assert site.api.listed("drains")[0]["empty"]
        assert site.closed()[host] == {"slurm": "a test", "lightloom": "lightloom: drained"}[side]
        assert site.job(job, "RestartCnt") == "1"
        site.run("scancel", job)
        site.api.delete(f"/v1/drains/{host}")
        set_node(site, host, "RESUME")

    def test_a_job_that_cannot_be_requeued_has_notice_of_a_drain(self, site):
        output = site.folder / "notice.out"
        options = ("--nodelist=node01,node06", "--no-requeue", f"--output={output}")
        job, _ = held_job(site, "notice", 2, *options)
        hosts_of_run(site, job)
        drain = f"/v1/drains/{passed_through(site, job)}"
        site.api.put(drain)
        until(lambda: "lightloom: it will be stopped by" in output.read_text())
        assert "being drained" in told(site, job)["move"]["reason"]
        site.api.delete(drain)
        until(lambda: "it need not stop" in site.job(job, "Comment"))
        assert not signalled(site, job)

        # An hour is left until the move, which is less than the job is now to have for stopping.
        site.kill("sync")
        site.api.put(drain)
        assert f"job {job} is cancelled" in sync_once(site, "--notice", "2h")
        site.start("sync")
        until(lambda: site.job(job, "State") == "CANCELLED")
        assert signalled(site, job)
        site.api.delete(drain)

    def test_a_job_that_is_rewired_round_a_fault_must_start_again(self, site):
        batch, _ = held_job(site, "batch", 2, "--nodelist=node01,node06")
        once, gate = held_job(site, "once", 2, "--nodelist=node17,node22", "--no-requeue")
        (saving := gate.with_suffix(".gate.saving")).touch()
        hosts_of_run(site, batch), hosts_of_run(site, once)
        # What a job was told outlasts `sync`.
        site.kill("sync")
        with faults(site, "r0.s1", "r1.s1"):
            assert [each["generation"] for each in site.api.listed("slices")] == [2, 2]
            site.start("sync")
            until(lambda: signalled(site, batch) and signalled(site, once))
            assert (site.job(batch, "RestartCnt"), site.job(once, "State")) == ("1", "RUNNING")
            assert told(site, once)["generation"] == 2
            assert all("was rewired" in site.job(job, "Comment") for job in (batch, once))
            saving.unlink()
            site.run("scancel", batch)

    def test_the_parts_of_a_heterogeneous_job_stop_together(self, site):
        parts = ("-N1", "--comment=first", ":", "-N1", "--comment=second\nline lightloom: old")
        (gate := site.folder / "parts.gate").touch()
        job = site.run("sbatch", "--parsable", "--output=/dev/null", *parts, "job.sh", gate)
        hosts_of_run(site, job)
        comments = "first\nsecond\nline lightloom: "
        assert site.job(job, "Comment") == f"{comments}wired"
        site.api.delete(f"/v1/slices/slurm-{int(job) + 1}")
        until(lambda: site.job(job, "State:|,RestartCnt") == "PENDING|1\nPENDING|1")
        assert site.job(job, "Comment") == f"{comments}requeued, as its slice was deleted"
        site.run("scancel", job)

    def test_a_node_that_registers_badly_is_out_of_use(self, site):
        bad = site.folder / "bad.conf"
        bad.write_text((site.folder / "slurm.conf").read_text() + "TmpFS=/proc\n")
        site.kill("spare1")
        site.start("spare1", "-f", bad)
        [drain] = until(lambda: site.api.listed("drains"))
        assert (drain["host"], drain["owners"]) == ("spare1", ["slurm"])
        site.kill("spare1")
        site.start("spare1")
        until(lambda: site.state("spare1") == "drained")
        set_node(site, "spare1", "RESUME")

    def test_a_second_sync_is_refused(self, site):
        after_a_pass(site)
        second = site.attempt(*LIGHTLOOM, "slurm", "sync", "lightloom")
        assert second.returncode == 2 and "another `slurm sync` is running" in second.stderr


class TestOcs:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, tmp_path_factory):
        with running_site(tmp_path_factory.mktemp("slurm"), "ocs") as site:
            yield site

    @pytest.fixture
    def site(self, cluster):
        yield cluster
        until(lambda: is_at_rest(cluster, {}))

    def test_slurm_chooses_only_sets_that_can_be_joined(self, site):
        refused = site.attempt("sbatch", "--nodes=5", "job.sh")
        assert refused.returncode and "ask for 4 or 6" in refused.stderr
        # Left alone, Slurm would give 8 nodes the ones on both sides of these.
        pins = [held_job(site, host, 1, f"--nodelist={host}") for host in ("node03", "node22")]
        for pin, _ in pins:
            hosts_of_run(site, pin)
        sizes = [8, 4, 2, 6, 3, 12, 2, 4, 8, 1, 6, 3]
        jobs = [site.submit(size) for size in sizes]
        assert site.finished(*jobs) == [0] * len(jobs)
        assert [len(hosts_of_run(site, job)) for job in jobs] == sizes
        for _, gate in pins:
            gate.unlink()

    def test_a_preference_or_an_update_keeps_to_the_boxes(self, site):
        # The first two nodes with this feature are no box, but the last two are.
        for host in ("node01", "node06", "node19", "node20"):
            features = site.run("sinfo", "-h", "-n", host, "-o", "%f")
            site.run("scontrol", "update", f"NodeName={host}", f"AvailableFeatures={features},new")
        prefers, updated = site.submit(2, "--prefer=new", "--hold"), site.submit(2, "--hold")
        site.run("scontrol", "update", f"JobId={updated}", "Features=new")
        assert site.attempt("scontrol", "update", f"JobId={updated}", "NumNodes=4-4").returncode
        for job in (prefers, updated):
            site.run("scontrol", "release", job)
            assert site.finished(job) == [0]
            assert hosts_of_run(site, job) == {"node19", "node20"}

    def test_a_job_that_is_refused_twice_is_held_until_the_fault_ends(self, site):
        job, gate = held_job(site, "cut", 2, "--nodelist=node01,node05", "--comment=my $own *")
        hosts_of_run(site, job)
        with faults(site, *BUNDLE):
            until(lambda: site.job(job, "Reason") == "JobHeldUser")
            until(lambda: site.job(job, "State") == "PENDING")
            comment = site.job(job, "Comment")
            assert comment.startswith("my $own * lightloom: refused again") and "fibers" in comment
            gate.unlink()
        assert site.finished(job) == [3]
        assert site.job(job, "Comment") == "my $own * lightloom: wired"

    def test_only_the_broken_task_of_an_array_is_requeued(self, site):
        array, _ = held_job(site, "array", 2, "--array=0-2", "--comment=mine")
        until(lambda: len(site.slices()) == 3)
        siblings = [site.job(f"{array}_{task}", "JobID") for task in (0, 1)]
        for job in (*siblings, array):
            hosts_of_run(site, job)
        last = f"{array}_2"
        assert site.job(last, "JobID") == array
        with faults(site, a_fiber_of(site, array)):
            until(lambda: signalled(site, array))
            after_a_pass(site)
            assert site.job(last, "Comment").startswith("mine lightloom: ")
            assert site.job(last, "RestartCnt") != "0"
            for job in siblings:
                assert site.job(job, "State:|,RestartCnt:|,Comment") == "RUNNING|0|mine"
            site.run("scancel", array)

    def test_the_prolog_holds_only_its_own_task_of_an_array(self, site):
        options = ("--nodelist=node01,node05", "--array=0-1", "--hold", "--comment=mine")
        array = site.submit(2, *options)
        site.run("scontrol", "update", f"JobId={array}_0", "StartTime=now+1day")
        site.run("scontrol", "update", f"JobId={array}_1", "Comment=lightloom: refused once")
        with faults(site, *BUNDLE):
            site.run("scontrol", "release", array)
            until(lambda: site.job(f"{array}_1", "Reason") == "JobHeldUser")
            assert site.job(f"{array}_1", "JobID") == array
            assert site.job(f"{array}_0", "Comment") == "mine"
            assert site.job(f"{array}_0", "PriorityLong") != "0"
            site.run("scancel", array)

    @pytest.mark.parametrize("cause", ["broke", "deleted", "cannot be wired"])
    def test_a_job_that_cannot_be_requeued_ends_with_its_slice(self, site, cause):
        output = site.folder / f"{cause[:3]}.out"
        options = ("--nodelist=node01,node02,node05,node06", "--no-requeue", f"--output={output}")
        job, gate = held_job(site, cause[:3], 4, *options)
        (saving := gate.with_suffix(".gate.saving")).touch()
        hosts_of_run(site, job)
        with faults(site, *[a_fiber_of(site, job)] * (cause == "broke")):
            if cause == "deleted":
                site.api.delete(f"/v1/slices/slurm-{job}")
            elif cause == "cannot be wired":
                site.run("scontrol", "update", f"JobId={job}", "NodeList=node01,node06")
            until(lambda: re.search(f"lightloom: cancelled, as .*{cause}", output.read_text()))
            saving.unlink()
            until(lambda: site.job(job, "State") == "CANCELLED")
        # With no accounting, Slurm 22.05 lets nobody change a job that has shrunk.
        assert cause in site.job(job, "Comment") or cause == "cannot be wired"

    def test_jobs_start_when_the_server_returns(self, site):
        prolog = site.folder / "lightloom/prolog.sh"
        patient = prolog.read_text()
        prolog.write_text(patient.replace("timeout 300", "timeout 1"))
        site.kill("server")
        batch, once = site.submit(1), site.submit(1, "--no-requeue")
        until(lambda: int(site.job(batch, "RestartCnt")) >= 2)
        assert all("not wired within" in site.job(job, "Comment") for job in (batch, once))
        # A new file, as a Prolog is still reading the old one.
        prolog.unlink()
        prolog.write_text(patient)
        prolog.chmod(0o755)
        site.start("server")
        assert site.finished(batch, once)[1] == 0
