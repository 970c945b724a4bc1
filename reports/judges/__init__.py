"""Judges side by side: their verdicts and costs, one prompt on several models, and a version to take away."""
