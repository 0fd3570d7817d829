"""Bringing in memory that people already have: chat exports, tables and notes."""
