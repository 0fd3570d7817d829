"""Everything that touches the store: tables, checkpoint, lock and snapshots."""
