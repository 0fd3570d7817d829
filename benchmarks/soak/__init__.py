"""`make soak`: faults against real workers on a real broker, and what must hold afterwards."""
