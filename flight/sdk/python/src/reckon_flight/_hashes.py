import re
from collections.abc import Iterator

from ._json import Json, encode

_HASH = "0x[0-9a-f]{64}"
_FLAGS = re.IGNORECASE | re.ASCII
# A transaction's label, and then a user operation's, whose transaction reckon can find.
_LABELS = ["(?:transaction|txn?)(?: with)?[ _-]?hash", "user[ _-]?op(?:eration)?[ _-]?hash"]
_READING_WORDS = {"get", "list", "search", "find", "fetch", "read", "query", "lookup"}


def is_hash(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(_HASH, text, _FLAGS) is not None


def find_tx_hash(tool: str, args: Json, result: Json) -> str | None:
    """The hash that a result labels as its transaction's, unless it so labels several.

    The hash goes in the clear, and 32 bytes with no label may as well be a private key.
    A tool that only reads sent nothing, and neither did one that was given the hash.
    """
    if any(word.lower() in _READING_WORDS for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", tool)):
        return None
    found = _labelled_hash(result)
    return None if found and found[2:].encode() in encode(args).lower() else found


def _labelled_hash(result: Json) -> str | None:
    for label in _LABELS:
        if found := {text.lower() for text in _labelled(label, result, "")}:
            return found.pop() if len(found) == 1 else None
    return None


def _labelled(label: str, value: Json, key: str) -> Iterator[str]:
    if isinstance(value, str):
        if is_hash(value) and re.fullmatch(label, key, _FLAGS):
            yield value
        yield from re.findall(rf"""\b{label}(?: for the \w+| is)?[\s:="'`*\\]{{1,8}}({_HASH})\b""", value, _FLAGS)
    elif isinstance(value, list):
        for member in value:
            yield from _labelled(label, member, "")
    elif isinstance(value, dict):
        for name, member in value.items():
            yield from _labelled(label, member, name)
