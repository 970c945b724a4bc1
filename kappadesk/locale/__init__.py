"""The catalogue of each language, and its formats for Django."""
