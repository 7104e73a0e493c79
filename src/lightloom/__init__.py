"""Lightloom: choose an AI cluster, watch its links, and run an optical fabric.

The names here are the public API: a function for each command's job, its result, the errors, and
the ring's control loop. Every module inside the package is private. A name is imported when it
is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lightloom.api.calibrate import Calibration as Calibration
    from lightloom.api.calibrate import calibrate as calibrate
    from lightloom.api.compare import compare as compare
    from lightloom.api.designs import DesignList as DesignList
    from lightloom.api.designs import list_designs as list_designs
    from lightloom.api.export import Export as Export
    from lightloom.api.export import export_gke as export_gke
    from lightloom.api.export import export_slurm as export_slurm
    from lightloom.api.hardware import AsicTiming as AsicTiming
    from lightloom.api.hardware import CircuitLayout as CircuitLayout
    from lightloom.api.hardware import CircuitProofs as CircuitProofs
    from lightloom.api.hardware import ExportedCircuit as ExportedCircuit
    from lightloom.api.hardware import FpgaTiming as FpgaTiming
    from lightloom.api.hardware import export_circuit as export_circuit
    from lightloom.api.hardware import lay_out_circuit as lay_out_circuit
    from lightloom.api.hardware import prove_circuit as prove_circuit
    from lightloom.api.hardware import time_circuit_on_asic as time_circuit_on_asic
    from lightloom.api.hardware import time_circuit_on_fpgas as time_circuit_on_fpgas
    from lightloom.api.inference import ServingPlans as ServingPlans
    from lightloom.api.inference import ServingPredictions as ServingPredictions
    from lightloom.api.inference import plan_inference as plan_inference
    from lightloom.api.inference import predict_inference as predict_inference
    from lightloom.api.lasers import cost_lasers as cost_lasers
    from lightloom.api.lasers import fit_lasers as fit_lasers
    from lightloom.api.lasers import size_lasers as size_lasers
    from lightloom.api.operator import DrainList as DrainList
    from lightloom.api.operator import FaultList as FaultList
    from lightloom.api.operator import LaserPoolList as LaserPoolList
    from lightloom.api.operator import OutageEnd as OutageEnd
    from lightloom.api.operator import RiskList as RiskList
    from lightloom.api.operator import clear_fault as clear_fault
    from lightloom.api.operator import drain_server as drain_server
    from lightloom.api.operator import list_drains as list_drains
    from lightloom.api.operator import list_faults as list_faults
    from lightloom.api.operator import list_pools as list_pools
    from lightloom.api.operator import list_risks as list_risks
    from lightloom.api.operator import open_fault as open_fault
    from lightloom.api.operator import restock_pool as restock_pool
    from lightloom.api.operator import undrain_server as undrain_server
    from lightloom.api.reproduce import Reproduction as Reproduction
    from lightloom.api.reproduce import reproduce as reproduce
    from lightloom.api.ring import RingReplay as RingReplay
    from lightloom.api.ring import replay_ring as replay_ring
    from lightloom.api.scenario import WrittenScenario as WrittenScenario
    from lightloom.api.scenario import write_scenario as write_scenario
    from lightloom.api.schedule import fold_schedule as fold_schedule
    from lightloom.api.schedule import generate_demand as generate_demand
    from lightloom.api.schedule import plan_schedule as plan_schedule
    from lightloom.api.schedule import replay_schedule as replay_schedule
    from lightloom.api.serve import Serving as Serving
    from lightloom.api.serve import serve as serve
    from lightloom.api.servers import ServerSpares as ServerSpares
    from lightloom.api.servers import size_servers as size_servers
    from lightloom.api.simulate import simulate as simulate
    from lightloom.api.size import size as size
    from lightloom.api.slices import Slice as Slice
    from lightloom.api.slices import SliceDeletion as SliceDeletion
    from lightloom.api.slices import SliceList as SliceList
    from lightloom.api.slices import SliceRefusal as SliceRefusal
    from lightloom.api.slices import create_slice as create_slice
    from lightloom.api.slices import delete_slice as delete_slice
    from lightloom.api.slices import list_slices as list_slices
    from lightloom.api.slices import move_slice as move_slice
    from lightloom.api.slices import show_slice as show_slice
    from lightloom.api.slurm import SlurmSetup as SlurmSetup
    from lightloom.api.slurm import SlurmSync as SlurmSync
    from lightloom.api.slurm import setup_slurm as setup_slurm
    from lightloom.api.slurm import sync_slurm as sync_slurm
    from lightloom.api.step import StepPlans as StepPlans
    from lightloom.api.step import StepPredictions as StepPredictions
    from lightloom.api.step import plan_steps as plan_steps
    from lightloom.api.step import predict_steps as predict_steps
    from lightloom.api.sweep import sweep as sweep
    from lightloom.api.telemetry import Readings as Readings
    from lightloom.api.telemetry import read_telemetry as read_telemetry
    from lightloom.api.triage import Ranking as Ranking
    from lightloom.api.triage import backtest_triage as backtest_triage
    from lightloom.api.triage import rank_risks as rank_risks
    from lightloom.api.watch import WatchReplay as WatchReplay
    from lightloom.api.watch import replay_watch as replay_watch
    from lightloom.api.watch_demo import demo_watch as demo_watch
    from lightloom.api.watch_run import ReleasedNodes as ReleasedNodes
    from lightloom.api.watch_run import release_holds as release_holds
    from lightloom.api.watch_run import run_watch as run_watch
    from lightloom.errors import InputError as InputError
    from lightloom.errors import LightloomError as LightloomError
    from lightloom.errors import MissingExtraError as MissingExtraError
    from lightloom.optics.lasers.results import LaserCosts as LaserCosts
    from lightloom.optics.lasers.results import LaserFit as LaserFit
    from lightloom.optics.lasers.results import LaserSizing as LaserSizing
    from lightloom.optics.rings.guarded import GuardedRingLoop as GuardedRingLoop
    from lightloom.optics.switching.results import FoldedSchedule as FoldedSchedule
    from lightloom.optics.switching.results import SchedulePlan as SchedulePlan
    from lightloom.optics.switching.results import ScheduleReplay as ScheduleReplay
    from lightloom.optics.triage.coverage import Backtest as Backtest
    from lightloom.studies.results import Purchase as Purchase
    from lightloom.studies.sizing import Sizing as Sizing
    from lightloom.studies.sweep import Sweep as Sweep
    from lightloom.twin.results import Comparison as Comparison

_NAMES = {
    "api.calibrate": "Calibration calibrate",
    "api.compare": "compare",
    "api.designs": "DesignList list_designs",
    "api.export": "Export export_gke export_slurm",
    "api.hardware": (
        "AsicTiming CircuitLayout CircuitProofs ExportedCircuit FpgaTiming "
        "export_circuit lay_out_circuit prove_circuit time_circuit_on_asic time_circuit_on_fpgas"
    ),
    "api.inference": "ServingPlans ServingPredictions plan_inference predict_inference",
    "api.lasers": "cost_lasers fit_lasers size_lasers",
    "api.operator": (
        "DrainList FaultList LaserPoolList OutageEnd RiskList clear_fault drain_server list_drains "
        "list_faults list_pools list_risks open_fault restock_pool undrain_server"
    ),
    "api.reproduce": "Reproduction reproduce",
    "api.ring": "RingReplay replay_ring",
    "api.scenario": "WrittenScenario write_scenario",
    "api.schedule": "fold_schedule generate_demand plan_schedule replay_schedule",
    "api.serve": "Serving serve",
    "api.servers": "ServerSpares size_servers",
    "api.simulate": "simulate",
    "api.size": "size",
    "api.slices": (
        "Slice SliceDeletion SliceList SliceRefusal "
        "create_slice delete_slice list_slices move_slice show_slice"
    ),
    "api.slurm": "SlurmSetup SlurmSync setup_slurm sync_slurm",
    "api.step": "StepPlans StepPredictions plan_steps predict_steps",
    "api.sweep": "sweep",
    "api.telemetry": "Readings read_telemetry",
    "api.triage": "Ranking backtest_triage rank_risks",
    "api.watch": "WatchReplay replay_watch",
    "api.watch_demo": "demo_watch",
    "api.watch_run": "ReleasedNodes release_holds run_watch",
    "errors": "InputError LightloomError MissingExtraError",
    "optics.lasers.results": "LaserCosts LaserFit LaserSizing",
    "optics.rings.guarded": "GuardedRingLoop",
    "optics.triage.coverage": "Backtest",
    "studies.results": "Purchase",
    "studies.sizing": "Sizing",
    "studies.sweep": "Sweep",
    "optics.switching.results": "FoldedSchedule SchedulePlan ScheduleReplay",
    "twin.results": "Comparison",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:
    # Hidden from type checkers, so that they report a misspelt name.
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'lightloom' has no attribute {name!r}")
        return getattr(import_module(f"lightloom.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return list(__all__)
