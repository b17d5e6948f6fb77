"""Keep a signed log of an agent's steps, and ask whether an action landed, by driving the reckon binary."""

from ._calls import Describe, Description, ToolCall, ToolOutcome
from ._errors import HubError, RecorderError, RefusedError, UnrecordedError
from ._landed import Decision, landed
from ._recorder import Recorder
from ._types import Batch, Claim, Disclosure, Field, Status, StepFields

__all__ = [
    "Batch",
    "Claim",
    "Decision",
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
    "landed",
]
