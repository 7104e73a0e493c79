"""Halley's layers (lasers, switch schedules, microrings and triage), and their one guard."""
