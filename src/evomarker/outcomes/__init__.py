"""What a study predicts: classes, or the time to an event."""

from evomarker.outcomes.base import Outcome
from evomarker.outcomes.classes import Classes
from evomarker.outcomes.time_to_event import TimeToEvent

__all__ = ["Classes", "Outcome", "TimeToEvent"]
