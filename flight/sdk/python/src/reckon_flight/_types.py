from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Status: TypeAlias = Literal["success", "failure", "pending"]

Field: TypeAlias = Literal["prompt", "args", "result", "claim"]
"""A part of a step that stays hidden until it is disclosed."""

Claim: TypeAlias = Mapping[str, object] | str
"""What a transaction is said to have done, with amounts in base units. A claim in words cannot be checked."""


class StepFields(TypedDict, total=False):
    """All of a step but its name. None means absent."""

    kind: Literal["tool", "model", "transaction"] | None
    time: datetime | str | None
    status: Status | None
    tx_hash: str | bytes | None
    chain_id: int | None
    prompt: object
    args: object
    result: object
    claim: Claim | None


class SignedHeader(TypedDict):
    agent: str
    index: int
    firstSeq: int
    lastSeq: int
    prevHead: str
    head: str
    root: str
    scheme: Literal["eip712", "eip191"]
    signature: str


class Batch(SignedHeader):
    id: str


class Opening(TypedDict):
    """A string is in text, and any other value in json, as JSON text. With neither, the step did not have it."""

    salt: str
    text: NotRequired[str]
    json: NotRequired[str]


class Disclosure(TypedDict):
    """A proof of one step. Its JSON is what `reckon flight verify` reads."""

    format: str
    version: int
    step: dict[str, Any]
    opened: dict[Field, Opening]
    path: list[str]
    batch: SignedHeader
    anchor: NotRequired[dict[str, Any]]
