"""A template prints a time as it is, `{{ event.created }}`, and so every time says its zone."""

DATETIME_FORMAT = "Y-m-d H:i T"
