"""A LangChain callback handler. Needs langchain-core."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from ._calls import Describe, ToolCall, record_to_fit
from ._json import Json, to_json
from ._recorder import Recorder
from ._types import Status

__all__ = ["FlightHandler"]


class FlightHandler(BaseCallbackHandler):
    """Records each model call and each tool call of the runs that have it among their callbacks.

    It serves invoke and ainvoke alike: under ainvoke, LangChain awaits it on a worker thread.
    """

    # By default LangChain only logs a handler's exceptions.
    raise_error = True

    def __init__(
        self, recorder: Recorder, *, describe: Describe | None = None, skip: Callable[[str], bool] | None = None
    ) -> None:
        """describe says what a tool did on chain, and skip picks tools to leave out, by name."""
        self._recorder, self._describe, self._skip = recorder, describe, skip
        self._tools: dict[UUID, ToolCall] = {}
        self._models: dict[UUID, tuple[str, Json]] = {}

    def __deepcopy__(self, _: object) -> "FlightHandler":
        """A copy would not know the calls that are under way."""
        return self

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        prompt = [_plain(message) for thread in messages for message in thread]
        self._start_model(serialized, prompt, run_id, kwargs.get("metadata"))

    def on_llm_start(self, serialized: dict[str, Any], prompts: list[str], *, run_id: UUID, **kwargs: Any) -> None:
        self._start_model(serialized, prompts, run_id, kwargs.get("metadata"))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        replies = [reply for choices in response.generations for reply in choices]
        result = [_plain(reply.message) if isinstance(reply, ChatGeneration) else reply.text for reply in replies]
        self._end_model(run_id, "success", result)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._end_model(run_id, "failure", error)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **kwargs: Any) -> None:
        name = (serialized or {}).get("name") or kwargs.get("name") or "tool"
        if not (self._skip and self._skip(name)):
            args = input_str if kwargs.get("inputs") is None else kwargs["inputs"]
            self._tools[run_id] = ToolCall(self._recorder, name, args, self._describe)

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if (call := self._tools.pop(run_id, None)) is None:
            return
        if isinstance(output, ToolMessage):
            content, artifact = output.content, output.artifact
            result = content if artifact is None else {"content": content, "artifact": artifact}
            call.end(result, status="failure" if output.status == "error" else "success")
        else:
            call.end(output)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._tools.pop(run_id, None):
            call.fail(error)

    def _start_model(
        self, serialized: dict[str, Any] | None, prompt: object, run_id: UUID, metadata: dict[str, Any] | None
    ) -> None:
        self._recorder.check()
        # The model's settings are left out, since they may hold its API key.
        name = (metadata or {}).get("ls_model_name") or (serialized or {}).get("name") or "model"
        self._models[run_id] = (str(name), to_json(prompt))

    def _end_model(self, run_id: UUID, status: Status, result: object) -> None:
        if started := self._models.pop(run_id, None):
            name, prompt = started
            record_to_fit(self._recorder, name, {"kind": "model", "status": status, "prompt": prompt, "result": result})


def _plain(message: BaseMessage) -> dict[str, object]:
    plain: dict[str, object] = {"role": message.type, "content": message.content}
    if isinstance(message, AIMessage):
        plain["role"] = "ai"  # a streamed one has its class's name for a type
        if message.tool_calls:
            plain["toolCalls"] = [{"id": c["id"], "name": c["name"], "args": c["args"]} for c in message.tool_calls]
    elif isinstance(message, ToolMessage):
        plain["toolCallId"] = message.tool_call_id
    return plain
