import dataclasses
import json
import math
from collections import deque
from collections.abc import Callable, Mapping, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, TypeAlias
from uuid import UUID

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"

# Well under reckon's own limit, and the stack's.
_MAX_DEPTH = 200
# Most readers of JSON round an integer beyond this.
_MAX_EXACT = 2**53 - 1


def to_json(value: object) -> Json:
    """A copy of any value that JSON can hold. It never raises, and marks what it cannot copy."""
    parents: set[int] = set()

    def copy(value: object) -> Json:
        if id(value) in parents:
            return "[circular]"
        if len(parents) >= _MAX_DEPTH:
            return "[too deep]"
        parents.add(id(value))
        try:
            return _convert(value, copy)
        except Exception:
            return "[unreadable]"
        finally:
            parents.remove(id(value))

    return copy(value)


def encode(value: object) -> bytes:
    # Half of a surrogate pair has no UTF-8, and backslashreplace spells it just as JSON does.
    return json.dumps(to_json(value), ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def _convert(value: Any, inner: Callable[[object], Json]) -> Json:
    match value:
        case Enum():
            return inner(value.value)
        case None | bool() | str():
            return value
        case int():
            # Through Decimal, because str() refuses a very long integer.
            return value if abs(value) <= _MAX_EXACT else str(Decimal(value))
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case Decimal():
            return format(value, "f") if abs(value.adjusted()) < 100 else str(value)
        case bytes() | bytearray() | memoryview():
            return "0x" + bytes(value).hex()
        case date() | time():
            return value.isoformat()
        case UUID() | PurePath():
            return str(value)
        case BaseException():
            cause = {"cause": inner(value.__cause__)} if value.__cause__ else {}
            return {"error": type(value).__name__, "message": str(value), **cause}
        case Mapping() if all(isinstance(key, str) for key in value):
            return {key: inner(member) for key, member in value.items()}
        case Mapping():
            return [[inner(key), inner(member)] for key, member in value.items()]
        case list() | tuple() | Set() | deque():
            return [inner(member) for member in value]
        case type():
            return repr(value)
    if dataclasses.is_dataclass(value):
        return {field.name: inner(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return inner(value.model_dump())
    return repr(value)
