"""The rules of memory, free of storage."""
