import hashlib
import json
from pathlib import Path

import pytest

from reckon_flight import ToolCall, UnrecordedError

HASH, OTHER = "0x" + "ab" * 32, "0x" + "cd" * 32


def run(log, result, describe=None):
    ToolCall(log.opened[-1], "tool", {"n": 1}, describe).end(result)
    return log.steps()[-1]


def test_a_hash_goes_in_the_clear_only_where_it_is_labelled(log):
    recorder = log.open()
    cases = (Path(__file__).parents[2] / "tx-hashes.json").read_text().replace("HASH", HASH).replace("OTHER", OTHER)
    for case in json.loads(cases):
        ToolCall(recorder, case.get("tool", "tool"), case.get("args")).end(case["result"])
        assert log.steps()[-1].get("txHash") == (HASH if case["found"] else None), case
    assert run(log, {"transactionHash": b"\xab" * 32})["txHash"] == HASH


def test_describe_has_the_last_word_and_its_mistakes_lose_no_step(log):
    log.open()
    result = {"txHash": HASH}
    assert run(log, result, lambda _: {"tx_hash": None})["kind"] == "tool"
    step = run(log, OTHER, lambda outcome: {"tx_hash": outcome.result, "status": "pending", "chain_id": 10})
    assert (step["txHash"], step["status"], step["chainId"]) == (OTHER, "pending", 10)
    for said in ({"tx_hash": "0x12"}, {"txHash": OTHER}, {"status": "ok"}, {"chain_id": -1}, "no mapping"):
        log.warnings.clear()
        assert run(log, result, lambda _, said=said: said)["txHash"] == HASH
        assert "describe failed for tool" in log.warnings[-1]


def test_a_result_too_large_for_a_step_is_recorded_as_a_digest(log):
    log.open()
    result = "x" * (17 << 20)
    step = run(log, result)
    assert step["args"] == {"n": 1}
    assert step["result"]["sha256"] == hashlib.sha256(json.dumps(result).encode()).hexdigest()
    assert "a digest stands for its result" in log.warnings[-1]


def test_an_outcome_that_cannot_be_recorded_is_raised_at_the_next_use(log):
    recorder = log.open()
    call = ToolCall(recorder, "pay", {})
    log.kill()
    call.end({"txHash": HASH})
    assert f"pay (success, transaction {HASH}) already ran" in log.warnings[-1]
    with pytest.raises(UnrecordedError) as raised:
        recorder.close()
    [(name, fields)] = raised.value.steps
    log.open().record(name, **fields)
    assert log.outline() == ["tool pending", "transaction success"]
