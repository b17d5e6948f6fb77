import json
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from reckon_flight import HubError


def get(hub, path):
    with urlopen(f"{hub.url}/v1/flight/{path}") as reply:
        return json.load(reply)


def test_a_hub_gets_each_root_and_only_the_proofs_that_are_published(hub, log):
    with log.open(hub=hub.url) as recorder:
        recorder.record("a", result="public")
        [batch] = recorder.flush()
        assert [b["batchId"] for b in get(hub, f"agents/{batch['agent']}")["batches"]] == [batch["id"]]
        recorder.disclose(0, "result")
        with pytest.raises(HTTPError, match="404"):
            get(hub, f"proofs/{batch['id']}/0")
        assert recorder.disclose(0, "result", publish=True) == get(hub, f"proofs/{batch['id']}/0")
        recorder.record("b")
    assert len(get(hub, f"agents/{batch['agent']}")["batches"]) == 2


def test_an_outage_is_an_error_that_holds_the_result_and_stops_no_recording(hub, log):
    recorder = log.open(hub=hub.url)
    hub.kill()
    hub.wait()
    recorder.record("a", result="kept")
    with pytest.raises(HubError) as flushed:
        recorder.flush()
    assert flushed.value.result[0]["lastSeq"] == 0
    with pytest.raises(HubError) as disclosed:
        recorder.disclose(0, "result", publish=True)
    assert disclosed.value.result["opened"]["result"]["text"] == "kept"
    assert recorder.record("b") == 1
    log.warnings.clear()
    recorder.close()
    assert "hub" in " ".join(log.warnings)
