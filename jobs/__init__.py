"""Batch work: loading files, rebuilding, and keeping a brain in shape."""
