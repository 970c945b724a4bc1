from django.db import models


class BlockState(models.IntegerChoices):
    INDEXED = 0
    # It is new, or one of its cases has changed.
    WAITING = 1
    TOO_LARGE = 2


class SearchBlock(models.Model):
    """A few neighbouring cases that the search index treats as one text: see `reports.cases.index`."""

    # Not a foreign key, so archives leave blocks out, and deleting a project does not wait for them.
    project = models.BigIntegerField()
    # The primary keys of its first case and its last.
    first = models.BigIntegerField()
    last = models.BigIntegerField()
    state = models.PositiveSmallIntegerField(choices=BlockState, default=BlockState.WAITING)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "last"], name="one_block_an_end")]
        indexes = [models.Index(fields=["project", "state"], name="blocks_by_state")]
