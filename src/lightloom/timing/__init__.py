"""Transformers, the chips and plans that train them, and the time of a step."""
