"""The guide, followed under a real slurmctld and a slurmd for each node."""

import json
import random
from itertools import product

import pytest

from lightloom.formats.hostlist import expand_hosts
from tests.operator.slurm_site import running_site, until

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
    told, hosts = json.loads(note.with_suffix(".json").read_text()), set(expand_hosts(nodes))
    assert (told["state"], told["shape"], told["bandwidth_share"]) == ("ready", shape, float(share))
    assert {chip["host"] for chip in told["chips"]} == hosts
    places = product(*(range(int(side)) for side in shape.split("x")))
    assert sorted(tuple(chip["at"]) for chip in told["chips"]) == list(places)
    return hosts


def held_job(site, name, nodes, *options):
    """A job that runs until its gate is removed."""
    gate = site.folder / f"{name}.gate"
    gate.touch()
    return site.submit(nodes, *options, gate=gate), gate


def set_node(site, host, state):
    site.run("scontrol", "update", f"NodeName={host}", f"State={state}", "Reason=a test")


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
        told = json.loads((site.folder / f"lightloom/spool/jobs/{job}.json").read_text())
        assert len(told["chips"]) == 12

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


class TestOcs:
    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, tmp_path_factory):
        with running_site(tmp_path_factory.mktemp("slurm"), "ocs") as site:
            yield site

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
        until(lambda: is_at_rest(site, {}))

    def test_a_broken_slice_requeues_its_job_and_a_second_refusal_holds_it(self, site):
        job, gate = held_job(site, "cut", 2, "--nodelist=node01,node05", "--comment=my $own *")
        hosts_of_run(site, job)
        site.api.put("/v1/faults/r0.s0-s4.f0")
        until(lambda: site.job(job, "Reason") == "JobHeldUser")
        until(lambda: site.job(job, "State") == "PENDING")
        comment = site.job(job, "Comment")
        assert comment.startswith("my $own * lightloom: refused again") and "fibers" in comment
        gate.unlink()
        site.api.delete("/v1/faults/r0.s0-s4.f0")
        site.run("scontrol", "release", job)
        assert site.finished(job) == [3]
        assert site.job(job, "Comment") == "my $own * lightloom: wired"
        until(lambda: is_at_rest(site, {}))

    def test_a_job_that_nobody_wires_says_so_and_runs_later(self, site):
        prolog = site.folder / "lightloom/prolog.sh"
        patient = prolog.read_text()
        site.kill("sync")
        prolog.write_text(patient.replace("timeout 300", "timeout 1"))
        job = site.submit(1)
        until(lambda: "refused once: not wired within" in site.job(job, "Comment"))
        until(lambda: site.job(job, "RestartCnt") == "1")
        prolog.write_text(patient)
        site.start("sync")
        assert site.finished(job) == [1]
        until(lambda: is_at_rest(site, {}))
