"""The work that pages hand to a worker. `labeling.jobs` asks for it."""
