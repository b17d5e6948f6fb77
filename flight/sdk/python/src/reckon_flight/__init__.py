"""Keep a signed log of an agent's steps, by driving the reckon binary."""

from ._calls import Describe, Description, ToolCall, ToolOutcome
from ._errors import HubError, RecorderError, RefusedError, UnrecordedError
from ._recorder import Recorder
from ._types import Batch, Claim, Disclosure, Field, Status, StepFields

__all__ = [
    "Batch",
    "Claim",
    "Describe",
    "Description",
    "Disclosure",
    "Field",
    "HubError",
    "Recorder",
    "RecorderError",
    "RefusedError",
    "Status",
    "StepFields",
    "ToolCall",
    "ToolOutcome",
    "UnrecordedError",
]
