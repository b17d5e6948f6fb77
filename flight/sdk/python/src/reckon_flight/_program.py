import json
import logging
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._errors import HubError, RecorderError

EXIT_PARTIAL = 3
"""The code with which a command says that it did only part of its work."""

_log = logging.getLogger("reckon_flight")


@dataclass(frozen=True)
class Program:
    """The reckon binary, with the settings that all of one log's commands share."""

    binary: str
    flags: Sequence[str]
    env: Mapping[str, str] = field(repr=False)
    timeout: float
    on_warning: Callable[[str], object] | None
    # Kept, so that a relative folder stays the same one.
    cwd: str = field(default_factory=os.getcwd)

    def warn(self, message: str) -> None:
        """Never raises: a warning must not change what a tool returns."""
        if self.on_warning:
            try:
                self.on_warning(message)
                return
            except Exception:
                _log.exception("reckon: on_warning failed")
        _log.warning("reckon: %s", message)

    def start(self, command: str, args: Sequence[str]) -> "subprocess.Popen[bytes]":
        """Starts a command in a session of its own, where neither ctrl+c nor a password prompt reaches it."""
        try:
            return subprocess.Popen(
                [self.binary, "flight", command, *self.flags, *args],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.cwd,
                env=self.env,
                start_new_session=True,
            )
        except OSError as error:
            raise cannot_run(self.binary, error) from None

    def run(self, command: str, args: Sequence[str]) -> Any:
        """Runs a command to its end, and returns the JSON that it printed."""
        with self.start(command, args) as process:
            try:
                output, errors = process.communicate(timeout=self.timeout)
            except subprocess.TimeoutExpired:
                raise RecorderError(f"{command} failed: it gave no answer in {self.timeout:g} s") from None
            finally:
                process.kill()
        said = [diagnostic(line) for line in errors.splitlines()]
        result = parse(output) if process.returncode in (0, EXIT_PARTIAL) else None
        if result is None:
            reason = "; ".join(said) or "it printed no result"
            raise RecorderError(f"{command} failed ({ending(process.returncode)}): {reason}")
        if process.returncode == EXIT_PARTIAL:
            raise HubError("; ".join(said), result)
        for line in said:
            self.warn(line)
        return result


def cannot_run(binary: str, error: OSError) -> RecorderError:
    return RecorderError(
        f"cannot run {binary} ({error.strerror}): put reckon on the PATH, or name it in RECKON_BIN or the binary option"
    )


def flag(name: str, value: str | int | os.PathLike[str] | None) -> list[str]:
    """One argument, so that a value that starts with a dash is still a value."""
    return [] if value is None else [f"--{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}"]


def diagnostic(line: bytes) -> str:
    return line.decode(errors="replace").rstrip().removeprefix("reckon: ")


def ending(code: int) -> str:
    return f"signal {-code}" if code < 0 else f"exit code {code}"


def parse(text: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
