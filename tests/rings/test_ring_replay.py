import csv
import inspect
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from lightloom.api.ring import replay_ring
from lightloom.cli.ring import replay
from lightloom.formats import temperatures
from lightloom.limits import Limit
from lightloom.optics.rings.traces import training_trace
from lightloom.units import parse_duration
from tests.rings.helpers import rms

EXAMPLE = Path(__file__).parents[2] / "examples" / "chip_temperature.csv"
CLEAN = "time,temperature\n0,50\n1,52.5\n2,51\n3,51\n"


@pytest.fixture
def run(cli, tmp_path):
    def replay_text(text, *options):
        (tmp_path / "trace.csv").write_text(text)
        return cli("ring", "replay", tmp_path / "trace.csv", *options)

    return replay_text


def test_the_example_is_fine_enough_and_guarded_wins_it(cli):
    outcome = cli("ring", "replay", EXAMPLE, "--json")
    scores = outcome.json["controllers"]
    assert list(scores) == ["dither", "thermalead", "gated", "guarded"]
    assert (outcome.err, outcome.json["too_coarse"]) == ("", False)
    for key in ("rms_error_nm", "unlocked_fraction"):
        assert scores["guarded"][key] < scores["dither"][key] / 2


def test_gpu_telemetry_is_too_coarse_and_guarded_does_no_harm_on_it(cli, data):
    path = data / "thermal" / "gpu_training.csv"
    outcome = cli("ring", "replay", path, "--json")
    result, scores = outcome.json, outcome.json["controllers"]
    changes = pd.read_csv(path).groupby("gpu_index")["temperature_C"].diff().fillna(0)
    assert (result["samples"], len(result["sensors"]), result["too_coarse"]) == (5_112, 8, True)
    assert scores["dither"]["rms_error_nm"] == pytest.approx(0.08 * rms(changes))
    assert scores["guarded"]["rms_error_nm"] <= 1.005 * scores["dither"]["rms_error_nm"]
    assert "238 ms apart" in outcome.err
    assert "steps of 1 K" in outcome.err


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Bench 4\n\nTime (s);Temp (°C)\n0;50\n1;52,5\n\n2;51\n3;51\n",
        "time,temperature\n3,51\n2,51\n1,52.5\n0,50\n",
        "time_ms,temperature_K\n0,323.15\n1000,325.65\n2000,324.15\n3000,324.15\n",
        "t,Temperature (°F)\n0,122\n1,126.5\n2,123.8\n3,123.8\n",
        "time,temp_f,sensor\n0,122,\n1,126.5,\n2,123.8,\n3,123.8,\n4,NA,\n",
        "timestamp, index, temperature.gpu\n"
        + "".join(f"2025/09/24 03:48:0{s}.493, 0, {t}\n" for s, t in enumerate([50, 52.5, 51, 51])),
    ],
)
def test_a_trace_reads_the_same_however_it_was_saved(run, text):
    dither = run(text, "--json").json["controllers"]["dither"]
    assert dither["rms_error_nm"] == pytest.approx(0.08 * rms([0, 2.5, 1.5, 0]))
    assert dither["unlocked_s"] == pytest.approx(1)


def test_nvidia_smi_output_has_a_ring_for_each_gpu(run):
    rows = [
        f"2025/09/24 03:48:0{s}.49{gpu}, {gpu}, {40 + 20 * gpu}\n" for s in "012" for gpu in (0, 1)
    ]
    result = run("timestamp, index, temperature.gpu\n" + "".join(rows), "--json").json
    assert [each["sensor"] for each in result["sensors"]] == ["0", "1"]


def test_a_row_counter_named_index_is_no_sensor(run):
    result = run("index,time,temperature\n0,0,50\n1,1,51\n2,2,50\n", "--json").json
    assert [each["sensor"] for each in result["sensors"]] == [None]


def test_each_sensor_has_its_own_ring_and_one_can_be_picked(run):
    text = "time,sensor,temperature\n0,a,40\n0,b,70\n1,a,41\n1,b,73\n"
    both, one = run(text, "--json").json, run(text, "--json", "--sensor", "b").json
    assert both["controllers"]["dither"]["rms_error_nm"] == pytest.approx(0.08 * rms([0, 1, 0, 3]))
    assert one["controllers"] == both["sensors"][1]["controllers"]
    assert "choose one of 'a', 'b'" in run(text, "--sensor", "c").err


def test_error_scales_with_the_drift(run):
    scores = run(CLEAN, "--json", "--drift-nm-per-k", "0.04").json["controllers"]
    assert scores["dither"]["peak_error_nm"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (CLEAN, [], "too coarse to rank the controllers: samples are 1 s apart"),
        (CLEAN, [], "4 samples are too few"),
        (CLEAN + "90,51\n", [], "25% of the gaps"),
        (CLEAN + "4,\n", [], "no temperature: 1"),
        (CLEAN, ["--heater-bias-mw", "0"], "off or at full power"),
        ("time,temperature\n0,50\n1,50\n", [], "never changes"),
    ],
)
def test_a_trace_that_tells_little_says_so(run, text, options, said):
    outcome = run(text, *options)
    assert (outcome.status, "guarded" in outcome.out) == (0, True)
    assert said in outcome.err


def test_step_says_what_a_column_of_sample_numbers_cannot():
    trace = {"time": np.arange(1_000), "temperature": training_trace(1_000)}
    assert replay_ring(trace).too_coarse
    result = replay_ring(pd.DataFrame(trace), step="20us")
    assert (result.warnings, result.sensors[0].step_s) == ([], pytest.approx(20e-6))


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("time,temperature\n", [], "no temperatures"),
        ("time,temperature\n0,50\n", [], "two or more"),
        ("time,power\n0,50\n", [], "--column temperature="),
        (CLEAN + "4,hot\n", [], "row 6"),
        (CLEAN + "4,51000\n", [], "thousandths"),
        (CLEAN + "3,70\n", [], "--column sensor="),
        ("time,temperature,sensor\n0,50,a\n1,50,\n", [], "names no sensor"),
        (CLEAN, ["--column", "heat=x"], "time, temperature, sensor"),
        (CLEAN, ["--sensor", "a"], "--column sensor="),
        (CLEAN, ["--step", "0"], "--step"),
        (CLEAN, ["--heater-lag", "soon"], "--heater-lag"),
        (CLEAN, ["--heater-bias-mw", "31"], "from 0 to 30"),
        (CLEAN, ["--epsilon", "0"], "--epsilon"),
        (CLEAN, ["--chart", "chart.gif"], ".svg"),
        *(
            (CLEAN, [option, value], option)
            for option in ("--drift-nm-per-k", "--linewidth-nm", "--heater-max-mw", "--epsilon")
            for value in ("nan", "-1", "inf")
        ),
    ],
)
def test_bad_input_gets_one_line_with_its_cause(run, text, options, said):
    outcome = run(text, *options)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert said in outcome.err


def test_a_trace_past_the_limit_is_refused(run, monkeypatch):
    monkeypatch.setattr(temperatures, "SAMPLES", Limit("samples", 3))
    assert "past the limit of 3 samples" in run(CLEAN).err


def test_files_hold_every_sample_and_keep_a_sensors_name_as_text(run, tmp_path):
    name, out, chart = "=<b>&", tmp_path / "out.csv", tmp_path / "chart.svg"
    text = f"time,sensor,temperature\n0,{name},50\n1,{name},53.25\n2,{name},53.25\n"
    assert run(text, "--out", out, "--chart", chart).status == 0
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert [float(row["dither_heater_mw"]) for row in rows] == [15, 15, 14]
    assert rows[0]["sensor"] == f"'{name}"
    words = " ".join(ElementTree.parse(chart).getroot().itertext())
    assert all(each in words for each in (name, "thermalead", "guarded", "too coarse"))


def test_no_file_is_overwritten_unasked_and_the_trace_never(run, tmp_path):
    out = tmp_path / "out.csv"
    out.write_text("mine")
    assert (run(CLEAN, "--out", out).status, out.read_text()) == (2, "mine")
    assert run(CLEAN, "--out", out, "--force").status == 0
    assert run(CLEAN, "--out", tmp_path / "trace.csv", "--force").status == 2


def test_the_command_and_the_function_have_the_same_defaults():
    ours, theirs = (inspect.signature(each).parameters for each in (replay, replay_ring))
    for name in ours.keys() & theirs.keys():
        read = parse_duration if name == "heater_lag" else lambda value: value
        assert read(ours[name].default) == read(theirs[name].default)
