"""Keeping a verdict true as cases arrive: overdue checks, automatic runs, the webhook and trends."""
