from calibration.models.judges import Judge, JudgeLabel, Version

__all__ = ["Judge", "JudgeLabel", "Version"]
