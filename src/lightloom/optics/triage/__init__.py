"""Which servers and modules fail next, and who gets a standby module."""
