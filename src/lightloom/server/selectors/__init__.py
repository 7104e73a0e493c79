"""Laser selectors and the selector of standby modules, driven as small circuit switches."""
