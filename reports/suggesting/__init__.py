"""A model reads a judge’s mistakes on the tuning cases and searches for a better prompt."""
