"""A project’s report, and how far it has come."""
