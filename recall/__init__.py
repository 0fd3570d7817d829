"""Reading a brain: memories, facts, graphs and search."""
