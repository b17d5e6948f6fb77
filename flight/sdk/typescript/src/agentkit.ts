import type { Action, AgentKit, EvmWalletProvider, WalletProvider } from "@coinbase/agentkit";

import { ClaimReader, readOutcome } from "./agentkit-transfers.js";
import { beginTool, type ToolOptions } from "./calls.js";
import { messageOf } from "./errors.js";
import type { Recorder } from "./recorder.js";

/**
 * The same AgentKit, with each action on disk before it runs, and its outcome after. Transfers and
 * approvals get a claim. `wallet` is the provider that the kit was made with, which it keeps private.
 */
export function recordAgentKit(recorder: Recorder, kit: AgentKit, wallet: WalletProvider, options: ToolOptions = {}): AgentKit {
  const claims = new ClaimReader(wallet as EvmWalletProvider);

  async function invoke(action: Action, args: Record<string, unknown>): Promise<string> {
    const call = await beginTool(recorder, action.name, args, options);
    const network = wallet.getNetwork();
    const onEvm = network.protocolFamily === "evm";
    const chainId = (onEvm && Number(network.chainId)) || undefined;
    // Read first, so that no request stands between a payment and its record.
    const claim = onEvm
      ? await claims.of(action.name, args).catch((error: unknown) => void recorder.warn(`${action.name} is recorded without a claim: ${messageOf(error)}`))
      : undefined;
    let text: string;
    try {
      text = await action.invoke(args);
    } catch (error) {
      await call.fail(error, { chainId, claim });
      throw error;
    }
    await call.end(text, { ...readOutcome(action.name, text), chainId, claim });
    return text;
  }

  const recorded = Object.create(kit) as AgentKit;
  recorded.getActions = () => kit.getActions().map((action) => ({ ...action, invoke: (args: Record<string, unknown>) => invoke(action, args) }));
  return recorded;
}
