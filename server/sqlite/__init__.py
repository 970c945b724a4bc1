"""Django’s SQLite backend, with writers who wait in line."""
