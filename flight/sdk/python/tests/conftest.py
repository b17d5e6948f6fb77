import json
import os
import re
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from reckon_flight import Recorder, RecorderError

outside = []


def refuse_the_outside(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = args[1][0] if event == "socket.connect" else args[0]
        if host != "127.0.0.1":
            outside.append(host)
            raise OSError("tests connect only to 127.0.0.1")


sys.addaudithook(refuse_the_outside)


@pytest.fixture(autouse=True)
def offline():
    yield
    assert outside == []


class Log:
    """A log with a state folder and a key of its own."""

    def __init__(self, home):
        self.warnings = []
        self.opened = []
        self.options = {"dir": str(home / "log"), "key": secrets.token_hex(32), "env": {"RECKON_HOME": str(home)}}

    def open(self, **more):
        self.options.update(more)
        self.opened.append(Recorder(on_warning=self.warnings.append, **self.options))
        return self.opened[-1]

    def steps(self):
        with open(os.path.join(self.options["dir"], "steps.jsonl"), "rb") as lines:
            return [json.loads(line) for line in lines]

    def outline(self):
        return [f"{step['kind']} {step['status']}" for step in self.steps()]

    def kill(self):
        os.kill(self.opened[-1].pid, signal.SIGKILL)
        deadline = time.monotonic() + 20
        while not any("has stopped" in message for message in self.warnings):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def reckon(self, *args, stdin=None):
        env = {**self.options["env"], "RECKON_FLIGHT_KEY": self.options["key"]}
        return subprocess.run([os.environ["RECKON_BIN"], *args], env=env, input=stdin, capture_output=True, text=True)


@pytest.fixture
def log(tmp_path):
    log = Log(tmp_path)
    yield log
    for recorder in log.opened:
        with suppress(RecorderError):  # some tests break it on purpose
            recorder.close()


@pytest.fixture
def stranger(tmp_path_factory):
    return Log(tmp_path_factory.mktemp("stranger"))


@pytest.fixture
def hub(tmp_path_factory):
    command = [os.environ["RECKON_BIN"], "hub", "--listen", "127.0.0.1:0"]
    env = {"RECKON_HOME": str(tmp_path_factory.mktemp("hub"))}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.url = next(found[0] for line in process.stdout if (found := re.search(r"http://[\d.:]+", line)))
            yield process
        finally:
            process.kill()
