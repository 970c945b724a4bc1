"""The validation document of a frozen report, for a reader who has never seen Kappadesk."""
