"""Django would write 100000 without separators. Banks write 100,000, and so do our reports."""

THOUSAND_SEPARATOR = ","
NUMBER_GROUPING = 3
# As in English: every time says its zone.
DATETIME_FORMAT = "Y-m-d H:i T"
