import os
import re
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import SimpleQueue
from threading import RLock, Thread, current_thread
from typing import IO
from weakref import WeakSet

from ._errors import RecorderError, RefusedError
from ._program import EXIT_PARTIAL, Program, diagnostic, ending, parse


class Pipe:
    """A running `reckon flight record --json`, which answers each line in turn.

    Threads do the writing and the reading, so that no caller blocks on a full pipe, or is interrupted in mid-line.
    """

    def __init__(self, program: Program, args: Sequence[str]) -> None:
        """Returns once reckon has the key and the log's lock."""
        self.failure: str | None = None
        """Why no more lines can be sent, other than a clean close."""
        self._program = program
        self._lock = RLock()
        self._ready = self._closing = False
        self._sent = 0
        self._waiting: dict[int, Future[int]] = {}
        self._lines: SimpleQueue[bytes | None] = SimpleQueue()
        # What it has said since its last answer: the reason, should it stop.
        self._said: deque[str] = deque(maxlen=10)
        self._owner = os.getpid()
        self._process = process = program.start("record", ["--json", *args])
        self.pid = process.pid
        _pipes.add(self)
        self._listener = Thread(target=self._listen, args=[process.stderr], name="reckon stderr", daemon=True)
        self._reader = Thread(target=self._read, args=[process.stdout], name="reckon stdout", daemon=True)
        self._listener.start()
        self._reader.start()
        Thread(target=self._write, args=[process.stdin], name="reckon stdin", daemon=True).start()
        try:
            # It reads nothing before it has opened the log, and refuses an empty step without a trace.
            with suppress(RefusedError):
                self.result(self.send(b"{}"))
        except BaseException:
            process.kill()
            raise

    def check(self) -> None:
        """Raises unless a line can be sent."""
        if self.failure or self._closing:
            raise RecorderError(self.failure or "the recorder is closed")

    def send(self, line: bytes) -> Future[int]:
        answer: Future[int] = Future()
        # A line that is sent cannot be taken back, so neither can its answer be cancelled.
        answer.set_running_or_notify_cancel()
        with self._lock:
            self.check()
            self._sent += 1
            self._waiting[self._sent] = answer
            self._lines.put(line + b"\n")
        return answer

    def result(self, answer: Future[int]) -> int:
        self._await([answer])
        return answer.result()

    def drain(self) -> None:
        """Waits until every line so far has been answered."""
        with self._lock:
            waiting = list(self._waiting.values())
        self._await(waiting)

    def close(self) -> None:
        """Returns once every line is answered and the lock is free."""
        if os.getpid() != self._owner:
            return
        with self._lock:
            self._closing = True
            self._lines.put(None)
        if current_thread() in (self._reader, self._listener):
            return  # the garbage collector may call this on any thread
        self._reader.join(self._program.timeout)
        if self._reader.is_alive():
            self.time_out()

    def time_out(self) -> None:
        self._abandon(f"gave no answer in {self._program.timeout:g} s")

    def disown(self) -> None:
        """In a forked child, which has none of the threads, and whose copy of the pipe would keep reckon running."""
        self.failure = "the recorder belongs to the process that opened it, and cannot be used after a fork"
        self._lock, self._waiting = RLock(), {}
        if self._process.stdin and not self._process.stdin.closed:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._process.stdin.fileno(), inheritable=False)

    def _await(self, answers: list[Future[int]]) -> None:
        if wait(answers, self._program.timeout).not_done:
            self.time_out()

    def _write(self, stdin: IO[bytes]) -> None:
        # A broken pipe means that it has ended, and its exit says why.
        with suppress(OSError), stdin:
            while (line := self._lines.get()) is not None:
                stdin.write(line)
                stdin.flush()

    def _read(self, stdout: IO[bytes]) -> None:
        with stdout:
            for line in stdout:
                self._answer(line)
        code = self._process.wait()
        self._listener.join()
        self._lines.put(None)
        if not self._closing or self._waiting or code not in (0, EXIT_PARTIAL):
            what = f"the recorder {'has stopped' if self._ready else 'could not start'} ({ending(code)})"
            self._fail(f"{what}: {'; '.join(self._said)}" if self._said else what)

    def _answer(self, line: bytes) -> None:
        answer = parse(line) or {}
        with self._lock:
            waiter = self._waiting.pop(answer.get("line", 0), None)
            held = [] if self._ready else list(self._said)
            self._ready = self._ready or waiter is not None
            self._said.clear()
        if waiter is None:
            self._abandon("printed something that is not an answer")
            return
        for said in held:
            self._program.warn(said)
        if "seq" in answer:
            waiter.set_result(answer["seq"])
        else:
            waiter.set_exception(RefusedError(f"the step was not recorded: {answer.get('error')}"))

    def _listen(self, stderr: IO[bytes]) -> None:
        with stderr:
            for line in map(diagnostic, stderr):
                if re.match(r"line \d+ was not recorded: ", line):
                    continue  # its sender gets a RefusedError
                with self._lock:
                    self._said.append(line)
                    ready = self._ready
                if ready:
                    self._program.warn(line)

    def _abandon(self, what: str) -> None:
        self._fail(f"the recorder {what}, and was stopped")
        self._process.kill()

    def _fail(self, message: str) -> None:
        with self._lock:
            first, self.failure = self.failure is None, self.failure or message
            waiting, self._waiting = self._waiting, {}
        if first and self._ready:
            self._program.warn(message)
        for waiter in waiting.values():
            waiter.set_exception(RecorderError(self.failure))


_pipes: WeakSet[Pipe] = WeakSet()


def _disown_all() -> None:
    for pipe in _pipes:
        pipe.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
