"""The fallback circuit: `lightloom.optics.guard.Guard` in fixed point, a watchdog and a clamp.

Each clock cycle is one `review`, followed by a `settle` and a `score` if their strobes are high.
A command travels down the pipeline beside its own review, so the one that was judged is the one
that acts. Cycles after its inputs, a step has reached:

    1  input registers                 4  the choice, and the chosen command
    2  the step's cost and allowance   5  the command, clamped to the range
    3  the four objections             6  the actuator, limited in slew
"""

from typing import Any

from amaranth.hdl import ClockDomain, Module, Mux, Signal, Value, signed  # type: ignore[import-untyped]
from amaranth.lib import wiring  # type: ignore[import-untyped]
from amaranth.lib.cdc import FFSynchronizer, ResetSynchronizer  # type: ignore[import-untyped]

from lightloom.hardware.parameters import Parameters
from lightloom.hardware.ports import REASONS, ports

_PREDICTOR, _STALE, _UNSURE, _ERROR, _BALANCE = range(len(REASONS))


class Fallback(wiring.Component):  # type: ignore[misc]
    """Chooses between a predictor's command and the reactive one. `ports` describes each port."""

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        starts = {"actuator": parameters.lowest, "reason": _STALE}
        super().__init__(
            {
                port.name: (wiring.In if port.direction == "input" else wiring.Out)(
                    signed(port.bits) if port.signed else port.bits, init=starts.get(port.name, 0)
                )
                for port in ports(parameters)
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # Reset must work with no clock, so it starts at once and only its end is synchronised.
        m.domains.fallback = domain = ClockDomain("fallback", async_reset=True, local=True)
        m.d.comb += domain.clk.eq(self.clk)
        m.submodules.release = ResetSynchronizer(self.rst, domain="fallback")

        reason = self._choose(
            m, self._watchdog(m), self._confidence(m), self._recent_error(m), self._balance(m)
        )
        predicted = _delay(m, self.predicted, 3)
        reactive = _delay(m, self.reactive, 3)
        chosen = Signal.like(reactive, name="chosen")
        m.d.fallback += chosen.eq(Mux(reason == _PREDICTOR, predicted, reactive))
        self._clamp(m, chosen)
        return m

    def _watchdog(self, m: Module) -> Value:
        """Return whether the heartbeat is overdue."""
        # These start high, so that a line stuck high shows no edge when reset ends.
        level = Signal(init=1)
        last_level = Signal(init=1)
        m.submodules.listen = FFSynchronizer(
            self.heartbeat, level, o_domain="fallback", init=1, reset_less=False
        )
        beat = level & ~last_level
        stale = Signal(init=1)
        left = self.watchdog_left
        m.d.fallback += [
            last_level.eq(level),
            left.eq(Mux(beat, self.parameters.fresh_cycles - 1, _count_down(left))),
            stale.eq(~beat & (left == 0)),
        ]
        return stale

    def _confidence(self, m: Module) -> Value:
        """Return whether confidence is low. Between the two thresholds, the answer stands."""
        confidence = _delay(m, self.confidence, 1)
        entering = confidence >= self.parameters.enter_confidence
        staying = confidence >= self.parameters.leave_confidence
        m.d.fallback += self.confident.eq(Mux(self.confident, staying, entering))
        return ~_delay(m, self.confident, 1)

    def _recent_error(self, m: Module) -> Value:
        """Return whether the forecast has lately been the worse of the two."""
        difference = Signal(signed(self.parameters.loss_bits + 1))
        erring = Signal()
        excess = self.excess_error
        faded = excess + difference - (excess >> self.parameters.memory_shift)
        m.d.fallback += [
            difference.eq(_delay(m, self.forecast_error, 1) - _delay(m, self.deployed_error, 1)),
            excess.eq(Mux(_delay(m, self.score, 2), faded, excess)),
            erring.eq(excess > 0),
        ]
        return erring

    def _balance(self, m: Module) -> Value:
        """Return whether the worst regret is more than the balance and the credit.

        The register counts down from the cap on savings, and reads as zero when it is negative.
        So the cap is applied a cycle late, and nothing waits for the end of the carry chain.
        """
        point = self.parameters.epsilon_shift
        deployed, actual = _delay(m, self.deployed_loss, 1), _delay(m, self.actual_loss, 1)
        cost = Signal(signed(self.parameters.loss_bits + point + 2))
        funds = self.parameters.most_balance + self.parameters.credit
        allowance = Signal(range(-(2**self.parameters.loss_bits), funds + 1))
        short = Signal()
        drawn = Signal(signed(len(self.drawdown) + 1), init=self.parameters.most_balance << point)
        capped, debt = drawn[-1], drawn[:-1]
        m.d.comb += [
            self.drawdown.eq(Mux(capped, 0, debt)),
            self.overdrawn.eq(self.drawdown[-1]),
        ]
        m.d.fallback += [
            cost.eq(Mux(_delay(m, self.settle, 1), ((actual - deployed) << point) - deployed, 0)),
            allowance.eq(funds - _delay(m, self.worst_regret, 1)),
            # Saturating would forgive debt and so break the bound. Past its range, it stays put.
            drawn.eq(Mux(self.overdrawn, drawn, Mux(capped, cost, debt + cost))),
            short.eq((allowance < 0) | (~capped & (debt > (allowance << point)))),
        ]
        return short

    def _choose(self, m: Module, stale: Value, unsure: Value, erring: Value, short: Value) -> Value:
        """Return the first objection, in the guard's order. A hold counts as being unsure."""
        holding = Signal()
        acting = Signal()
        reason = Signal.like(self.reason, name="verdict")
        later = Mux(erring, _ERROR, Mux(short, _BALANCE, _PREDICTOR))
        m.d.comb += reason.eq(Mux(stale, _STALE, Mux(unsure | holding, _UNSURE, later)))
        allowed = reason == _PREDICTOR
        rest = self.parameters.hold_cycles - 1
        left = self.hold_left
        m.d.fallback += [
            acting.eq(allowed),
            left.eq(Mux(acting, rest, _count_down(left))),
            holding.eq(Mux(acting, ~allowed & (rest > 0), left > 1)),
            self.predicting.eq(_delay(m, acting, 1)),
            self.reason.eq(_delay(m, reason, 2)),
        ]
        return reason

    def _clamp(self, m: Module, command: Value) -> None:
        lowest, highest = self.parameters.lowest, self.parameters.highest
        slew = self.parameters.slew
        now = self.actuator
        target = Signal.like(now, name="target")
        # With these ready a cycle ahead, each limit is one comparison.
        below = Signal(range(-slew, highest + 1), init=lowest - slew)
        above = Signal(range(highest + slew + 1), init=lowest + slew)
        under, over = command < lowest, command > highest
        m.d.fallback += [
            target.eq(Mux(under, lowest, Mux(over, highest, command))),
            below.eq(Mux(under, lowest - slew, Mux(over, highest - slew, command - slew))),
            above.eq(Mux(under, lowest + slew, Mux(over, highest + slew, command + slew))),
            now.eq(Mux(now < below, now + slew, Mux(now > above, now - slew, target))),
        ]


def _delay(m: Module, signal: Signal, cycles: int) -> Signal:
    name = signal.name
    for cycle in range(1, cycles + 1):
        later = Signal.like(signal, name=f"{name}_{cycle}")
        m.d.fallback += later.eq(signal)
        signal = later
    return signal


def _count_down(counter: Value) -> Value:
    return Mux(counter == 0, 0, counter - 1)
