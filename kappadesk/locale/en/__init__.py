"""English. Its messages are those in the source."""
