"""Pools of lasers whose failures are correlated: fit them, size their spares, and cost them."""
