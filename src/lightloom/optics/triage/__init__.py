"""Which servers and modules fail next, and who gets a hot spare."""
