"""The shapes that everything else agrees on: events, tables, config, settings and errors."""
