"""Kappadesk from Python: reports on data frames, and the client of a site. It needs no database and no settings."""
