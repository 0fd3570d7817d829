"""Decision memory: precedent, the clutch, and audit export."""
