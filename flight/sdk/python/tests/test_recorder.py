import asyncio
import gc
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from http import HTTPStatus
from pathlib import Path

import pytest
from pydantic import BaseModel, SecretStr

from reckon_flight import Recorder, RecorderError, RefusedError

HASH = "0x" + "ab" * 32


def run_script(log, body, **kwargs):
    script = f"import os, signal, time, reckon_flight\nrecorder = reckon_flight.Recorder(**{log.options!r})\n{body}"
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1] / "src")}
    run = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, timeout=30, **kwargs)
    assert run.returncode == 0, run.stderr
    return run


def test_a_step_is_on_disk_and_a_disclosure_opens_only_what_is_asked(log, stranger):
    recorder = log.open(chain_id=84532)
    when = datetime.fromtimestamp(1e9, UTC)
    assert recorder.record("--help", prompt="secret", result="3 gwei", tx_hash=b"\xab" * 32, time=when) == 0
    [step] = log.steps()
    assert (step["name"], step["chainId"], step["time"]) == ("--help", 84532, "2001-09-09T01:46:40Z")
    assert [(batch["index"], batch["lastSeq"]) for batch in recorder.flush()] == [(0, 0)]
    assert recorder.flush() == []
    proof = recorder.disclose(HASH, "result")
    assert proof["opened"]["result"]["text"] == "3 gwei"
    assert "secret" not in json.dumps(proof)
    assert stranger.reckon("flight", "verify", "-", "--offline", stdin=json.dumps(proof)).returncode == 0
    assert "started a log" in log.warnings[0]
    assert "not anchored yet" in log.warnings[-1]
    with pytest.raises(RecorderError, match="not a hidden field"):
        recorder.disclose(0, "--help")
    with pytest.raises(RecorderError, match="no hub"):
        recorder.disclose(0, publish=True)


def test_threads_each_get_their_own_seq(log):
    recorder = log.open()
    with ThreadPoolExecutor(16) as pool:
        seqs = list(pool.map(lambda i: recorder.record("n", args=i), range(500)))
    steps = log.steps()
    assert [steps[seq]["args"] for seq in seqs] == list(range(500))


def test_tasks_keep_their_order_and_a_cancelled_one_harms_no_other(log):
    async def main():
        async with log.open() as recorder:
            tasks = [asyncio.create_task(recorder.arecord("n", args=i)) for i in range(300)]
            await asyncio.sleep(0)
            tasks[0].cancel()
            assert await asyncio.gather(*tasks[1:]) == list(range(1, 300))
            with pytest.raises(RefusedError):
                await recorder.arecord("")
            assert (await recorder.aflush())[0]["lastSeq"] == 299
            assert (await recorder.adisclose(7, "args"))["opened"]["args"]["json"] == "7"

    asyncio.run(main())


def test_a_refused_step_fails_alone(log):
    recorder = log.open()
    for fields, reason in [
        ({"tx_hash": "0x12"}, "64 hex digits"),
        ({"output": 1}, 'no field "output"'),
        ({"time": datetime(2026, 1, 1)}, "with its zone"),
        ({"result": "x" * (18 << 20)}, "16 MiB"),
    ]:
        with pytest.raises(RefusedError, match=reason):
            recorder.record("bad", **fields)
    assert recorder.record("good") == 0
    recorder.close()


def test_values_that_json_cannot_hold_are_kept_or_marked(log):
    class Order(BaseModel):
        price: Decimal
        key: SecretStr

    @dataclass
    class Point:
        x: int

    class Hostile:
        def __repr__(self):
            raise RuntimeError

    cycle = {"shared": [1]}
    cycle.update(again=cycle["shared"], self=cycle)
    deep = []
    for _ in range(5000):
        deep = [deep]
    cases = [
        ([2**53 - 1, 2**53, 10**5000], [2**53 - 1, str(2**53), "1" + "0" * 5000]),
        (b"\x00\xff", "0x00ff"),
        ((float("nan"), float("-inf"), True), ["NaN", "-Infinity", True]),
        (Decimal("1E+18"), str(10**18)),
        (Order(price="0.10", key="secret"), {"price": "0.10", "key": "SecretStr('**********')"}),
        ([Point(1), HTTPStatus.OK, {2}], [{"x": 1}, 200, [2]]),
        (cycle, {"shared": [1], "again": [1], "self": "[circular]"}),
        (ValueError("no"), {"error": "ValueError", "message": "no"}),
        ("a\\\ud800\né", "a\\\ud800\né"),
        ({1: "a", "1": "b"}, [[1, "a"], ["1", "b"]]),
        (Hostile(), "[unreadable]"),
    ]
    log.open().record("odd", args=[given for given, _ in cases], result=deep)
    [step] = log.steps()
    assert step["args"] == [stored for _, stored in cases]
    assert "[too deep]" in str(step["result"])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"binary": "no-such-reckon"}, "cannot run no-such-reckon.*RECKON_BIN"),
        ({"key": None}, "could not start.*no key to sign with"),
        ({"keystore": __file__}, "needs its password"),
        ({"binary": "echo"}, "not an answer"),
    ],
)
def test_a_recorder_that_cannot_start_says_why(log, options, reason):
    with pytest.raises(RecorderError, match=reason):
        log.open(**options)


def test_a_second_recorder_is_refused(log):
    first = log.open()
    with pytest.raises(RecorderError, match=r"could not start.*another"):
        log.open()
    assert first.record("still") == 0


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="reads /proc")
def test_the_key_is_not_on_the_command_line(log):
    line = Path(f"/proc/{log.open().pid}/cmdline").read_text()
    assert "record" in line
    assert log.options["key"] not in line


def test_a_killed_recorder_fails_what_waits_and_what_follows(log):
    recorder = log.open()
    recorder.record("kept")
    os.kill(recorder.pid, signal.SIGSTOP)

    async def main():
        waiting = asyncio.create_task(recorder.arecord("lost", args="x" * (1 << 20)))
        await asyncio.sleep(0)
        log.kill()
        await waiting

    for use in (lambda: asyncio.run(main()), lambda: recorder.record("a"), recorder.flush, recorder.close):
        with pytest.raises(RecorderError, match=r"has stopped \(signal 9\)"):
            use()
    assert log.open().record("next") == 1


@pytest.mark.parametrize("record", [Recorder.record, lambda *a, **k: asyncio.run(Recorder.arecord(*a, **k))])
def test_a_stuck_recorder_times_out(log, record):
    recorder = log.open(timeout=2)
    os.kill(recorder.pid, signal.SIGSTOP)
    with pytest.raises(RecorderError, match="no answer in 2 s"):
        record(recorder, "more than a pipe holds", args="x" * (1 << 20))


def test_closing_seals_and_frees_the_log_and_dropping_frees_it(log):
    with log.open() as recorder:
        recorder.record("a")
    with pytest.raises(RecorderError, match="closed"):
        recorder.record("b")
    assert recorder.disclose(0)["batch"]["index"] == 0
    assert Recorder(**log.options).record("b") == 1
    gc.collect()
    assert log.open().record("c") == 2


def test_a_program_that_never_closes_exits_and_frees_the_log(log, tmp_path):
    log.options["dir"] = "-log"
    run = run_script(log, "print(recorder.record('a'))", cwd=tmp_path)
    assert run.stdout == "0\n"
    assert run.stderr.startswith("reckon: started a log")
    assert log.open(dir=tmp_path / "-log").record("b") == 1


def test_ctrl_c_leaves_the_recorder_to_a_program_that_is_shutting_down(log):
    body = """
signal.signal(signal.SIGINT, lambda *_: None)
os.killpg(0, signal.SIGINT)
time.sleep(0.2)
print(recorder.record("bye"))
"""
    assert run_script(log, body, start_new_session=True).stdout == "0\n"


def test_a_forked_child_cannot_record_and_does_not_hold_the_log(log):
    body = """
ended, alive = os.pipe()
if os.fork() == 0:
    os.close(alive)
    os.read(ended, 1)
    try:
        recorder.record("child")
    except reckon_flight.RecorderError as error:
        print(error)
else:
    recorder.record("parent")
    recorder.close()
"""
    assert "after a fork" in run_script(log, body).stdout
    assert [step["name"] for step in log.steps()] == ["parent"]
