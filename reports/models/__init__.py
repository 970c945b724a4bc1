from reports.models.spending import Opening, Spent

__all__ = ["Opening", "Spent"]
