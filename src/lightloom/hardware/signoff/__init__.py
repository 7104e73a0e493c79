"""Checks of a finished layout. They read its files, and import nothing from `layout`."""
