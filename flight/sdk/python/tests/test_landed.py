import json
import os
from datetime import datetime

import pytest

from reckon_flight import RecorderError, landed

world = json.loads(os.environ["SDK_CHAIN"])
UNSEEN = b"\xab" * 32


@pytest.fixture
def options(tmp_path):
    return {"rpc": [world["rpc"]], "env": {"RECKON_HOME": str(tmp_path)}}


def test_a_hash_that_nobody_has_seen_allows_only_its_own_nonce(options):
    lost = landed(UNSEEN, agent=world["agent"], nonce=10**6, time=datetime.now(), wait=0.001, **options)
    assert (lost["landed"], lost["canRetry"], lost["next"]) == ("unknown", False, "resend")
    assert "nonce 1000000" in lost["advice"]


def test_an_operation_with_a_keyed_nonce_is_still_open(options):
    about = {"agent": world["account"], "entry_point": world["entryPoint"], "nonce": 2**200}
    assert landed(UNSEEN, finality="latest", **about, **options)["landed"] == "pending"


def test_it_raises_where_there_is_no_answer(options):
    with pytest.raises(RecorderError, match="txHash"):
        landed("0x12", **options)
    with pytest.raises(RecorderError, match="cannot run no-such-reckon"):
        landed(UNSEEN, binary="no-such-reckon", **options)
    with pytest.raises(RecorderError, match="no answer"):
        landed(UNSEEN, timeout=0.001, **options)
    with pytest.raises(ValueError, match="wait"):
        landed(UNSEEN, wait=-1, **options)
