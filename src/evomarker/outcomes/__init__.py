"""What a study predicts: classes, or the time to an event."""

from evomarker.outcomes.base import Coding, Outcome
from evomarker.outcomes.classes import Classes
from evomarker.outcomes.definition import OutcomeDefinition
from evomarker.outcomes.time_to_event import TimeToEvent

__all__ = ["Classes", "Coding", "Outcome", "OutcomeDefinition", "TimeToEvent"]
