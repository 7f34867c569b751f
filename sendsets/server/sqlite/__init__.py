"""The SQLite backend, with writers that take turns."""
