"""Files in, plain rows out. One set of readers serves the upload page, `import`, `assess` and the API."""

from kappadesk.files.dataset import CriterionLabels, Dataset
from kappadesk.files.errors import FileError, FileNote
from kappadesk.files.options import CriterionOptions, FileOptions, Options
from kappadesk.files.reading import read
from kappadesk.files.sources import File, Records, Source

__all__ = [
    "CriterionLabels",
    "CriterionOptions",
    "Dataset",
    "File",
    "FileError",
    "FileNote",
    "FileOptions",
    "Options",
    "Records",
    "Source",
    "read",
]
