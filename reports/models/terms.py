from django.db import models

from labeling.models import Import


class ImportedTerms(models.Model):
    """The terms of another project's export. They hold here until its import is undone."""

    source = models.OneToOneField(Import, models.CASCADE, primary_key=True, related_name="terms")
    # See `reports.loading.imported_terms.store`. It is JSON as text: PostgreSQL's jsonb would refuse a NUL.
    text = models.TextField()
