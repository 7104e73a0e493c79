"""Schedules for circuit switches: planners, their lower bound, a checker, and a guarded replay."""
