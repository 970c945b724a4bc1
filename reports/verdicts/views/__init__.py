"""A project’s home, its first steps and its report page."""
