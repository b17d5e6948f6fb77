from collections.abc import Sequence
from typing import Any

from ._types import StepFields


class RecorderError(Exception):
    """reckon could not start, has stopped, or could not do what was asked."""


class RefusedError(RecorderError):
    """One step was not recorded. The recorder goes on."""


class HubError(RecorderError):
    """The log did its part, which is in result, but the hub did not take it."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class UnrecordedError(RecorderError):
    """Tools ran, and the log may lack their outcomes, which are in steps. Running them again may pay twice."""

    def __init__(self, message: str, steps: Sequence[tuple[str, StepFields]] = ()) -> None:
        super().__init__(message)
        self.steps = list(steps)
