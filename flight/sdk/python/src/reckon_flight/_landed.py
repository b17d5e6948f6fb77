import json
import math
import os
import subprocess
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NotRequired, TypeAlias, TypedDict, cast

from ._errors import RecorderError
from ._json import to_json
from ._program import cannot_run, diagnostic, flag, parse

Finality: TypeAlias = Literal["latest", "safe", "finalized"]


class Decision(TypedDict):
    """canRetry is true only if the action can never land.

    The next step "resend" allows only the same signed message, or the same call with the same nonce.
    """

    landed: Literal["yes", "no", "pending", "unknown"]
    canRetry: bool
    reason: str
    next: Literal["done", "retry", "resend", "wait", "inspect"]
    advice: str
    txHash: NotRequired[str]
    finality: NotRequired[Finality]
    expiresAt: NotRequired[str]


def landed(
    tx_hash: str | bytes | None = None,
    *,
    agent: str | None = None,
    chain_id: int | None = None,
    nonce: int | str | bytes | None = None,
    valid_before: int | str | None = None,
    entry_point: str | None = None,
    order_uid: str | bytes | None = None,
    time: datetime | str | None = None,
    after_block: int | None = None,
    claim: Mapping[str, object] | None = None,
    rpc: str | Sequence[str] | None = None,
    finality: Finality | None = None,
    wait: float = 0,
    binary: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 60,
) -> Decision:
    """Asks the chain whether an action took effect. An outage is the answer "unknown". Bad input raises RecorderError.

    Args:
        tx_hash: A transaction's, a user operation's or a Safe's own hash. It and the next nine are a record's fields.
        nonce: The account's; with entry_point, the user operation's; or an EIP-3009 authorization's 32 bytes.
        rpc: Endpoints' URLs. Default RECKON_RPC, or the config's. They are passed on in the environment.
        finality: How settled the evidence for "no" must be. Default "safe".
        wait: How many seconds to keep asking for a "yes" or a "no".
        binary: Default RECKON_BIN, or reckon on the PATH.
        env: Variables to give reckon, over this process's own.
        timeout: How many seconds reckon may take, beyond wait.
    """
    if not (wait >= 0 and timeout > 0 and math.isfinite(wait + timeout)):
        raise ValueError("wait must be 0 or more, timeout above 0, and both finite")
    line = {
        "txHash": tx_hash,
        "agent": agent,
        "chainId": chain_id,
        "nonce": nonce,
        "validBefore": valid_before,
        "entryPoint": entry_point,
        "orderUid": order_uid,
        "time": time.astimezone() if isinstance(time, datetime) else time,
        "afterBlock": after_block,
        "claim": claim,
    }
    variables = {**os.environ, **(env or {})}
    if rpc is not None:
        variables["RECKON_RPC"] = rpc if isinstance(rpc, str) else ",".join(rpc)
    path = os.fspath(binary or variables.get("RECKON_BIN") or "reckon")
    flags = flag("finality", finality) + flag("wait", f"{math.ceil(wait * 1000)}ms" if wait else None)
    try:
        done = subprocess.run(
            [path, "landed", "-", "--json", *flags],
            input=json.dumps(to_json(line)).encode(),
            capture_output=True,
            env=variables,
            timeout=wait + timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise RecorderError(f"landed failed: it gave no answer in {wait + timeout:g} s") from None
    except OSError as error:
        raise cannot_run(path, error) from None
    # Each answer has an exit code of its own, so the output decides.
    decision = parse(done.stdout)
    if decision is None or "landed" not in decision:
        said = "; ".join(diagnostic(line) for line in done.stderr.splitlines())
        raise RecorderError(f"landed failed: {said or 'it printed no result'}")
    return cast(Decision, decision)
