"""Other tools' files, each brought to ordinary tables of cases and labels."""
