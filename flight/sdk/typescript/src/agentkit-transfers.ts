import type { EvmWalletProvider } from "@coinbase/agentkit";

import type { Description } from "./calls.js";
import { parse } from "./program.js";
import type { Claim } from "./types.js";

const nativeTransfer = "WalletActionProvider_native_transfer";
const tokenTransfer = "ERC20ActionProvider_transfer";
const tokenApproval = "ERC20ActionProvider_approve";

const decimalsAbi = [{ type: "function", name: "decimals", stateMutability: "view", inputs: [], outputs: [{ type: "uint8" }] }] as const;

/** Says what an action is asked to do, in base units. */
export class ClaimReader {
  readonly #decimals = new Map<string, number>();

  constructor(private readonly wallet: EvmWalletProvider) {}

  /** Undefined for an action of another kind. Rejects if the arguments or the token cannot be read. */
  async of(action: string, args: Record<string, unknown>): Promise<Claim | undefined> {
    if (action === nativeTransfer) return { kind: "native.transfer", to: address(args.to), value: baseUnits(args.value, 18) };
    if (action !== tokenTransfer && action !== tokenApproval) return undefined;
    const token = address(args.tokenAddress);
    const amount = baseUnits(args.amount, await this.#decimalsOf(token));
    return action === tokenTransfer
      ? { kind: "erc20.transfer", token, to: address(args.destinationAddress), amount }
      : { kind: "erc20.approve", token, spender: address(args.spenderAddress), amount };
  }

  async #decimalsOf(token: `0x${string}`): Promise<number> {
    const key = `${this.wallet.getNetwork().chainId} ${token}`;
    const decimals =
      this.#decimals.get(key) ??
      (await this.wallet.readContract({ address: token, abi: decimalsAbi, functionName: "decimals" }).catch(() => {
        // viem's own message has the endpoint's URL, which may hold a key.
        throw new Error(`cannot read the decimals of ${token}`);
      }));
    this.#decimals.set(key, Number(decimals));
    return Number(decimals);
  }
}

/** AgentKit takes a native transfer's address without its 0x too. */
function address(value: unknown): `0x${string}` {
  const digits = /^(?:0x)?([0-9a-f]{40})$/i.exec(String(value))?.[1];
  if (!digits) throw new Error("an address is not 40 hex digits");
  return `0x${digits.toLowerCase()}`;
}

/** Digits beyond the last decimal are rounded half up, as AgentKit rounds them. */
function baseUnits(wholeUnits: unknown, decimals: number): bigint {
  const match = /^(?=\.?\d)(\d*)(?:\.(\d*))?$/.exec(String(wholeUnits));
  if (!match) throw new Error("the amount is not a decimal number");
  const tenths = BigInt(match[1] + (match[2] ?? "").padEnd(decimals + 1, "0").slice(0, decimals + 1));
  return (tenths + 5n) / 10n;
}

// A token chooses its own name and its revert reasons, so a hash counts only where neither can be.
const lastLine = /\nTransaction hash(?: for the transfer)?: (0x[0-9a-fA-F]{64})$/;
const timedOut = /^Error [a-z ]+: \w+: Timed out while waiting for transaction with hash "(0x[0-9a-fA-F]{64})"/;

/** Reads an action's text, which is how AgentKit reports a failure too. */
export function readOutcome(action: string, text: unknown): Description {
  if (typeof text !== "string") return {};
  const failed = /^(Error|Failed)\b/.test(text) || parse<{ success?: unknown } | null>(text)?.success === false;
  if (failed) return { status: "failure", txHash: timedOut.exec(text)?.[1] ?? null };
  if ([nativeTransfer, tokenTransfer, tokenApproval].includes(action)) return { txHash: lastLine.exec(text)?.[1] ?? null };
  return {};
}
