"""Using a judge where it is trustworthy, and sending people the rest."""
