"""SEC data: reading its files, and building or publishing what they hold."""
