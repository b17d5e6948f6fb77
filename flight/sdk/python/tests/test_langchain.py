import asyncio
import json
import os
import time
from urllib.request import Request, urlopen

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel, FakeListChatModel, FakeListLLM
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, ToolException
from langgraph.errors import GraphInterrupt

from reckon_flight import RecorderError, UnrecordedError
from reckon_flight.langchain import FlightHandler

HASH = "0x" + "ab" * 32


class Payer(BaseChatModel):
    """Asks for these payments until one succeeds, as a model that retries would."""

    amounts: tuple = (250000,)

    @property
    def _llm_type(self):
        return "payer"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        amounts = () if getattr(messages[-1], "status", None) == "success" else self.amounts
        calls = [{"id": f"{len(messages)}-{n}", "name": "pay", "args": {"amount": n}} for n in amounts]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else "paid", tool_calls=calls))])


def pay_tool(run, **options):
    def pay(amount: int):
        """Pays."""
        return run(amount)

    return StructuredTool.from_function(pay, **options)


@pytest.fixture(params=["invoke", "ainvoke"])
def invoke(request):
    def invoke(runnable, given, handler):
        result = getattr(runnable, request.param)(given, {"callbacks": [handler]})
        return asyncio.run(result) if asyncio.iscoroutine(result) else result

    return invoke


def run_agent(invoke, run, handler, **model):
    return invoke(create_agent(Payer(**model), [pay_tool(run)]), {"messages": "pay invoice 41"}, handler)


def test_an_agents_transfer_ends_as_a_verified_disclosure(log, stranger, invoke):
    world = json.loads(os.environ["SDK_CHAIN"])  # the anvil that test/flight/interop_sdk_test.go starts
    recorder, before = log.open(key=world["key"], chain_id=world["chainId"]), []

    def pay(amount):
        before.extend(log.outline())
        data = f"0xa9059cbb{int(world['payee'], 16):064x}{amount:064x}"
        transfer = {"from": world["agent"], "to": world["token"], "data": data}
        call = {"jsonrpc": "2.0", "id": 1, "method": "eth_sendTransactionSync", "params": [transfer]}
        with urlopen(Request(world["rpc"], json.dumps(call).encode(), {"Content-Type": "application/json"})) as reply:
            return json.load(reply)["result"]

    def describe(outcome):
        return {"claim": {"kind": "erc20.transfer", "token": world["token"], "to": world["payee"], **outcome.args}}

    run_agent(invoke, pay, FlightHandler(recorder, describe=describe))
    assert before == ["model success", "tool pending"]
    assert log.outline() == [*before, "transaction success", "model success"]
    asked, pending, sent, _ = log.steps()
    assert (asked["name"], asked["prompt"]) == ("Payer", [{"role": "human", "content": "pay invoice 41"}])
    assert (pending["name"], pending["args"]) == ("pay", asked["result"][0]["toolCalls"][0]["args"])

    recorder.flush()
    online = ["--rpc", world["rpc"], "--eas", world["eas"]]
    anchored = log.reckon("flight", "anchor", "--dir", log.options["dir"], *online)
    assert anchored.returncode == 0, anchored.stderr
    proof = recorder.disclose(sent["txHash"], "claim")
    verified = stranger.reckon("flight", "verify", "-", "--json", *online, stdin=json.dumps(proof))
    report = json.loads(verified.stdout)
    assert (verified.returncode, report["anchored"], report["claim"]["verdict"]) == (0, True, "confirmed"), report


def test_parallel_calls_each_get_their_own_result(log, invoke):
    run_agent(invoke, lambda n: time.sleep(n / 1000) or f"sent {n}", FlightHandler(log.open()), amounts=(90, 1, 40))
    ended = [step for step in log.steps() if (step["kind"], step["status"]) == ("tool", "success")]
    assert {step["args"]["amount"]: step["result"] for step in ended} == {n: f"sent {n}" for n in (90, 1, 40)}


def test_a_tool_does_not_run_unless_its_call_is_on_disk(log, invoke):
    handler, paid = FlightHandler(log.open()), []
    log.kill()
    with pytest.raises(RecorderError, match="has stopped"):
        invoke(pay_tool(paid.append), {"amount": 1}, handler)
    with pytest.raises(RecorderError, match="has stopped"):
        run_agent(invoke, paid.append, handler)
    assert paid == []


def test_a_recorder_that_dies_under_a_payment_stops_the_agent_which_pays_once(log, invoke):
    paid = []

    def pay(amount):
        paid.append(amount)
        log.kill()
        return {"txHash": HASH}

    with pytest.raises(UnrecordedError, match=f"transaction {HASH}. already ran"):
        run_agent(invoke, pay, FlightHandler(log.open()))
    assert paid == [250000]


def test_a_tool_that_raises_has_failed_and_one_that_is_interrupted_may_not_have(log, invoke):
    handler = FlightHandler(log.open())

    def raising(error, **options):
        def run(_):
            raise error

        return pay_tool(run, **options)

    call = {"type": "tool_call", "id": "1", "name": "pay", "args": {"amount": 1}}
    for error in (ValueError("no funds"), GraphInterrupt()):
        with pytest.raises(type(error)):
            invoke(raising(error), call, handler)
    invoke(raising(ToolException("handled"), handle_tool_error=True), call, handler)
    failed, interrupted, handled = log.steps()[1::2]
    assert (failed["status"], failed["result"]) == ("failure", {"error": "ValueError", "message": "no funds"})
    assert (interrupted["status"], handled["status"], handled["result"]) == ("pending", "failure", "handled")


def test_a_tool_can_be_skipped(log, invoke):
    run_agent(invoke, str, FlightHandler(log.open(), skip=lambda name: name == "pay"))
    assert log.outline() == ["model success", "model success"]


def test_a_streamed_reply_is_one_step_and_so_are_a_plain_models_and_a_failure(log):
    config = {"callbacks": [FlightHandler(log.open())]}
    assert len(list(FakeListChatModel(responses=["hello"]).stream("hi", config))) > 1
    FakeListLLM(responses=["plain"]).invoke("hi", config)
    with pytest.raises(IndexError):
        FakeListLLM(responses=[]).invoke("hi", config)
    assert log.outline() == ["model success", "model success", "model failure"]
    assert [step["result"] for step in log.steps()[:2]] == [[{"role": "ai", "content": "hello"}], ["plain"]]
