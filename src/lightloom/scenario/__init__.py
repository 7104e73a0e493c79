"""Every setting, with its default, its meaning and where the default comes from."""

from lightloom.scenario.faults import Faults
from lightloom.scenario.replay import Cluster, Control, Synthetic, most_capable
from lightloom.scenario.section import Seconds, Section, setting
from lightloom.scenario.whole import Scenario

__all__ = [
    "Cluster",
    "Control",
    "Faults",
    "Scenario",
    "Seconds",
    "Section",
    "Synthetic",
    "most_capable",
    "setting",
]
