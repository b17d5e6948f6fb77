import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias, TypedDict, Unpack, cast, get_args

from ._errors import RecorderError, RefusedError
from ._hashes import find_tx_hash, is_hash
from ._json import Json, encode, to_json
from ._recorder import Recorder
from ._types import Claim, Field, Status, StepFields

# Four fields of this size fit in a step.
_MAX_FIELD = 4 << 20
# These stop the wait for a tool, and not what it had set going.
_INTERRUPTIONS = {"KeyboardInterrupt", "CancelledError", "TimeoutError", "GraphBubbleUp"}


@dataclass(frozen=True)
class ToolOutcome:
    name: str
    args: Json
    """As they were recorded before the tool ran."""
    result: object
    """What the tool returned or raised."""
    status: Status


class Description(TypedDict, total=False):
    """What a tool did on chain. Whatever is left out stays as the adapter found it."""

    tx_hash: str | bytes | None
    """None says that the tool sent no transaction, whatever its result names."""
    chain_id: int
    claim: Claim
    status: Status


Describe: TypeAlias = Callable[[ToolOutcome], Description | None]
"""Called after each tool. If it raises, that is a warning, and the step is recorded without it."""


class ToolCall:
    """A tool call that is on disk.

    end and fail record the outcome and never raise, since an agent takes an exception to mean that its
    payment failed. If they cannot, the recorder raises at its next use.
    """

    def __init__(self, recorder: Recorder, name: str, args: object, describe: Describe | None = None) -> None:
        """Records the call as pending. If this raises, the tool must not run."""
        self._recorder, self._name, self._args, self._describe = recorder, name, to_json(args), describe
        try:
            record_to_fit(recorder, name, {"kind": "tool", "status": "pending", "args": self._args})
        except RecorderError as error:
            # A framework may show the exception to the model alone.
            recorder.warn(f"{name} was not run: {error}")
            raise

    def end(self, result: object, **known: Unpack[Description]) -> None:
        copy = to_json(result)
        found: Description = {"tx_hash": find_tx_hash(self._name, self._args, copy), "status": "success", **known}
        said = self._ask(ToolOutcome(self._name, self._args, result, found["status"]))
        fields = cast(StepFields, {"args": self._args, "result": copy, **found, **said})
        try:
            record_to_fit(self._recorder, self._name, fields)
        except RecorderError as error:
            self._recorder.mark_unrecorded(self._name, fields, error)

    def fail(self, error: BaseException) -> None:
        interrupted = any(kind.__name__ in _INTERRUPTIONS for kind in type(error).__mro__)
        self.end(error, status="pending" if interrupted else "failure")

    def _ask(self, outcome: ToolOutcome) -> Description:
        try:
            said = (self._describe(outcome) if self._describe else None) or {}
            _validate(said)
        except Exception as error:
            self._recorder.warn(f"describe failed for {outcome.name}, which is recorded without it: {error!r}")
            return {}
        return said


def _validate(said: Description) -> None:
    if unknown := said.keys() - Description.__optional_keys__:
        raise ValueError(f"a description has no {', '.join(sorted(unknown))}")
    if (tx_hash := to_json(said.get("tx_hash"))) not in (None, "", "0x") and not is_hash(tx_hash):
        raise ValueError("tx_hash is not 0x and 64 hex digits")
    if type(chain_id := said.get("chain_id", 1)) is not int or not 0 < chain_id < 2**53:
        raise ValueError("chain_id is not a chain's number")
    if said.get("status", "success") not in get_args(Status):
        raise ValueError("status is not success, failure or pending")


def record_to_fit(recorder: Recorder, name: str, fields: StepFields) -> int:
    """Records a step, and if it is too large, a digest in place of each large field."""
    try:
        return recorder.record(name, **fields)
    except RefusedError:
        digests = {
            field: {"bytes": len(text), "sha256": hashlib.sha256(text).hexdigest()}
            for field in get_args(Field)
            if len(text := encode(fields.get(field))) > _MAX_FIELD
        }
        if not digests:
            raise
    recorder.warn(f"{name} is too large for a step, so a digest stands for its {' and '.join(digests)}")
    return recorder.record(name, **cast(StepFields, {**fields, **digests}))
