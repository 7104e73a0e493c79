"""Holding a microring on its wavelength while the chip under it heats and cools."""
