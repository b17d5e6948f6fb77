import asyncio
import os
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Self, Unpack, cast

from ._errors import HubError, RecorderError, UnrecordedError
from ._json import encode, to_json
from ._pipe import Pipe
from ._program import Program, flag
from ._types import Batch, Disclosure, Field, StepFields

_WIRE_NAMES = {"tx_hash": "txHash", "chain_id": "chainId"}


class Recorder:
    """The one writer of a flight log. Threads and tasks may share it."""

    def __init__(
        self,
        dir: str | os.PathLike[str] | None = None,
        *,
        key: str | None = None,
        keystore: str | os.PathLike[str] | None = None,
        password: str | None = None,
        hub: str | None = None,
        chain_id: int | None = None,
        binary: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 60,
        on_warning: Callable[[str], object] | None = None,
    ) -> None:
        """Starts reckon. Raises RecorderError if it is missing, has no key, or finds another recorder on the log.

        Args:
            dir: The log's folder. Default RECKON_FLIGHT_DIR, or reckon's own.
            key: The signing key, in hex. Default RECKON_FLIGHT_KEY. It is passed on in the environment.
            keystore: A keystore file, in place of the key.
            password: The keystore's password. Default RECKON_FLIGHT_PASSWORD.
            hub: The URL of a hub, which gets each batch's header. Default RECKON_HUB.
            chain_id: The chain of transactions that name none.
            binary: Default RECKON_BIN, or reckon on the PATH.
            env: Variables to give reckon, over this process's own.
            timeout: How many seconds reckon may take to answer.
            on_warning: Gets reckon's warnings and the adapters', on any thread. It must not use the recorder.
                Default the logger reckon_flight.
        """
        if not timeout > 0:
            raise ValueError("timeout must be above 0")
        given = {"RECKON_FLIGHT_KEY": key, "RECKON_FLIGHT_PASSWORD": password, "RECKON_HUB": hub}
        variables = {**os.environ, **(env or {}), **{name: text for name, text in given.items() if text is not None}}
        path = os.fspath(binary or variables.get("RECKON_BIN") or "reckon")
        self._program = Program(path, flag("dir", dir) + flag("keystore", keystore), variables, timeout, on_warning)
        self._hub = flag("hub", variables.get("RECKON_HUB") or None)
        self._unrecorded: list[tuple[str, StepFields]] = []
        self._unrecorded_cause = ""
        self._pipe = Pipe(self._program, flag("chain", chain_id))
        # A recorder that is dropped, or still open at exit, frees the log.
        self._stop = weakref.finalize(self, self._pipe.close)

    @property
    def pid(self) -> int:
        """The id of reckon's process."""
        return self._pipe.pid

    def record(self, name: str, **fields: Unpack[StepFields]) -> int:
        """Returns the step's seq once it is on disk."""
        return self._pipe.result(self._send(name, fields))

    async def arecord(self, name: str, **fields: Unpack[StepFields]) -> int:
        """As record, without blocking the event loop. Cancelling it does not take the step back."""
        answer = self._send(name, fields)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(answer), self._program.timeout)
        except TimeoutError:
            # It may be this loop that was stuck, and not reckon.
            if not answer.done():
                self._pipe.time_out()
            return answer.result()

    def flush(self) -> list[Batch]:
        """Seals every step so far, and posts headers to the hub. Returns the new batches, if any."""
        self._pipe.drain()
        self._raise_failure()
        try:
            return cast(list[Batch], self._program.run("flush", ["--json"])["batches"])
        except HubError as error:
            error.result = error.result["batches"]
            raise

    async def aflush(self) -> list[Batch]:
        return await asyncio.to_thread(self.flush)

    def disclose(self, step: int | str | bytes, *fields: Field, publish: bool = False) -> Disclosure:
        """Proves the step with this seq or transaction hash, opening only these fields, and seals it if need be.

        With publish the hub gets the proof too, for anyone to read.
        """
        if publish and not self._hub:
            raise RecorderError("there is no hub to publish to: set RECKON_HUB or the hub option")
        self._pipe.drain()
        which = ["--", str(step)] if isinstance(step, int) else [*flag("tx", str(to_json(step))), "--"]
        return cast(Disclosure, self._program.run("disclose", [*(self._hub if publish else []), *which, *fields]))

    async def adisclose(self, step: int | str | bytes, *fields: Field, publish: bool = False) -> Disclosure:
        return await asyncio.to_thread(self.disclose, step, *fields, publish=publish)

    def close(self) -> None:
        """Seals what is waiting and stops reckon. Raises if the recorder ever failed. A hub's outage only warns."""
        try:
            if self._stop.alive:
                self.flush()
        except HubError as error:
            self.warn(str(error))
        finally:
            self._stop()
        self._raise_failure()

    async def aclose(self) -> None:
        await asyncio.to_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def check(self) -> None:
        """Raises if no step can be recorded."""
        self._raise_failure()
        self._pipe.check()

    def warn(self, message: str) -> None:
        """For adapters: reports to on_warning."""
        self._program.warn(message)

    def mark_unrecorded(self, name: str, fields: StepFields, cause: Exception) -> None:
        """For adapters: notes that a tool's outcome could not be recorded. From now on all but disclose raises that."""
        self._unrecorded_cause = self._unrecorded_cause or str(cause)
        self._unrecorded.append((name, fields))
        self.warn(str(self._unrecorded_error()))

    def _send(self, name: str, fields: StepFields) -> Future[int]:
        self.check()
        step = {_WIRE_NAMES.get(field, field): value for field, value in fields.items()}
        return self._pipe.send(encode({"name": name, **step}))

    def _raise_failure(self) -> None:
        if self._unrecorded:
            raise self._unrecorded_error()
        if self._pipe.failure:
            raise RecorderError(self._pipe.failure)

    def _unrecorded_error(self) -> UnrecordedError:
        ran = []
        for name, fields in self._unrecorded:
            sent = f", transaction {to_json(tx_hash)}" if (tx_hash := fields.get("tx_hash")) else ""
            ran.append(f"{name} ({fields.get('status') or 'success'}{sent})")
        what = f"{', '.join(ran)} already ran and must not be repeated, but the outcome was not recorded"
        return UnrecordedError(f"{what}: {self._unrecorded_cause}", self._unrecorded)
