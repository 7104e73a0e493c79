"""The circuit in Amaranth's simulator, against the software guard on the same inputs."""

from collections import Counter
from itertools import groupby

import pytest
from amaranth.hdl import ClockDomain, Module
from amaranth.sim import Simulator

from lightloom.hardware.circuit import Fallback
from lightloom.hardware.parameters import LATENCY_CYCLES, choose_parameters
from lightloom.hardware.ports import REASONS
from lightloom.optics.guard import Guard
from lightloom.seeds import stream
from tests.hardware.circuits import BARE, DEFAULT, SMALL

OUTPUTS = ("reason", "predicting", "actuator", "overdrawn")
MOODS = {"good": 0.3, "doubtful": 0.1, "wrong": 0.15, "costly": 0.4, "silent": 0.05}


def simulate(parameters, steps):
    """Give the circuit one step a cycle, and return its answer to each."""
    top = Module()
    top.domains.sync = clock = ClockDomain()
    top.submodules.circuit = circuit = Fallback(parameters)
    top.d.comb += circuit.clk.eq(clock.clk)
    seen = []

    async def bench(context):
        context.set(circuit.rst, 1)
        await context.tick()
        context.set(circuit.rst, 0)
        await context.tick().repeat(2)
        for step in [*steps, *[{}] * LATENCY_CYCLES]:
            seen.append({name: context.get(getattr(circuit, name)) for name in OUTPUTS})
            for name, value in step.items():
                context.set(getattr(circuit, name), value)
            await context.tick()

    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return seen[LATENCY_CYCLES:]


def software_run(parameters, seed, cycles):
    """Run the guard in a closed loop with a moody predictor. Return the inputs and its choices."""
    random = stream(seed, "fallback circuit")
    guard = Guard(
        credit=parameters.credit,
        epsilon=parameters.epsilon,
        memory=parameters.memory,
        most_balance=parameters.most_balance,
        resolution=1,
    )
    worst = 2**parameters.loss_bits - 1
    levels = 2**parameters.confidence_bits
    steps, reasons = [], []
    last_beat = handover = -(10**9)
    level, confident, acting = 1, False, False

    def draw(most):
        return int(random.integers(most + 1))

    while len(steps) < cycles:
        mood = random.choice(list(MOODS), p=list(MOODS.values()))
        span = parameters.timeout_cycles if mood == "silent" else parameters.hold_cycles
        for _ in range(span + draw(parameters.hold_cycles + 40)):
            now = len(steps)
            if mood != "silent" and draw(1):
                level = 1 - level
                last_beat = now if level else last_beat
            least = 0 if mood == "doubtful" else parameters.leave_confidence
            confidence = least + draw(levels - 1 - least)
            if not parameters.leave_confidence <= confidence < parameters.enter_confidence:
                confident = confidence >= parameters.enter_confidence
            # Half of the time, the regret is at the very edge of what the guard can afford.
            edge = int(guard.balance + guard.credit) + (draw(15) == 0)
            regret = min(worst, edge if draw(1) else draw(edge))
            reason = guard.review(
                regret,
                stale=now - last_beat >= parameters.timeout_cycles - LATENCY_CYCLES,
                unsure=not confident or now - handover < parameters.hold_cycles,
            )
            handover = now if acting and reason else handover
            acting = reason is None
            deployed = draw(worst)
            outcome = draw(regret) if mood == "costly" else -draw(deployed) // 2
            errors = sorted([draw(worst), draw(worst)], reverse=mood != "wrong")
            step = {
                "heartbeat": level,
                "reactive": draw(2**parameters.actuator_bits - 1),
                "predicted": draw(2**parameters.actuator_bits - 1),
                "confidence": confidence,
                "worst_regret": regret,
                "settle": draw(3) > 0,
                "deployed_loss": deployed,
                "actual_loss": min(worst, deployed + outcome) if acting else deployed,
                "score": draw(3) > 0,
                "deployed_error": errors[0],
                "forecast_error": errors[1],
            }
            if step["settle"]:
                guard.settle(step["deployed_loss"], step["actual_loss"])
            if step["score"]:
                guard.score(*errors)
            steps.append(step)
            reasons.append(reason)
    return steps, reasons


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("settings", "cycles"),
    [(DEFAULT, 12_000), (SMALL, 2_000), (BARE, 2_000)],
    ids=["default", "small", "bare"],
)
def test_the_circuit_chooses_as_the_guard_does_in_every_cycle(settings, cycles, seed):
    parameters = choose_parameters(settings)
    steps, reasons = software_run(parameters, seed, cycles)

    answers = simulate(parameters, steps)

    assert [REASONS[answer["reason"]] for answer in answers] == reasons
    assert [bool(answer["predicting"]) for answer in answers] == [not reason for reason in reasons]
    actuator = parameters.lowest
    for step, reason, answer in zip(steps, reasons, answers, strict=True):
        wanted = step["reactive" if reason else "predicted"]
        wanted = min(max(wanted, parameters.lowest), parameters.highest)
        actuator = min(max(wanted, actuator - parameters.slew), actuator + parameters.slew)
        assert answer["actuator"] == actuator
    episodes = Counter(reason for reason, _ in groupby(reasons))
    assert all(episodes[reason] >= 2 for reason in REASONS), episodes


def beating(cycles, **inputs):
    return [{"heartbeat": cycle // 2 % 2, "confidence": 7} | inputs for cycle in range(cycles)]


def test_debt_past_the_register_is_never_forgiven():
    ruin = beating(20, settle=1, actual_loss=15)
    recovery = beating(200, settle=1, actual_loss=0, deployed_loss=15)

    last = simulate(choose_parameters(SMALL), ruin + recovery)[-1]

    assert (last["overdrawn"], REASONS[last["reason"]]) == (1, "balance")


@pytest.mark.parametrize("level", [0, 1])
def test_a_heartbeat_line_stuck_from_reset_never_lets_the_predictor_act(level):
    answers = simulate(choose_parameters(SMALL), beating(40, heartbeat=level))

    assert {REASONS[answer["reason"]] for answer in answers} == {"stale"}
