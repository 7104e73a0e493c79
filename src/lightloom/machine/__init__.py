"""The hardware: geometry, shapes, circuits, and a checker of it all."""
