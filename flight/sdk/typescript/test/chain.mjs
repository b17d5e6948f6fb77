// The anvil that test/flight/interop_sdk_test.go starts.
import assert from "node:assert/strict";

import { createWalletClient, defineChain, erc20Abi, http, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";

import { reckon, settings } from "./helpers.mjs";

export const world = JSON.parse(process.env.SDK_CHAIN);

export const client = createWalletClient({
  account: privateKeyToAccount(world.key),
  transport: http(),
  chain: defineChain({
    id: world.chainId,
    name: "anvil",
    nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 },
    rpcUrls: { default: { http: [world.rpc] } },
    contracts: { multicall3: { address: world.multicall } },
  }),
  pollingInterval: 50,
}).extend(publicActions);

export async function pay(amount) {
  const hash = await client.writeContract({ address: world.token, abi: erc20Abi, functionName: "transfer", args: [world.payee, BigInt(amount)] });
  return client.waitForTransactionReceipt({ hash });
}

export const describePayment = ({ args }) => ({ chainId: world.chainId, claim: { kind: "erc20.transfer", token: world.token, to: world.payee, amount: args.amount } });

const online = ["--rpc", world.rpc, "--eas", world.eas];

export async function anchor(log) {
  await log.recorder.flush();
  const run = reckon(log.options, ["flight", "anchor", ...online]);
  assert.equal(run.status, 0, run.stderr);
}

/** What a stranger, with no key and no log, makes of a disclosure. */
export function verify(disclosure, ...flags) {
  const run = reckon(settings(), ["flight", "verify", "-", "--json", ...online, ...flags], JSON.stringify(disclosure));
  assert.ok(run.stdout, run.stderr);
  return { code: run.status, ...JSON.parse(run.stdout) };
}

/** Anchors the log, and requires that its only transaction is confirmed. */
export async function assertConfirmed(log) {
  await anchor(log);
  const [step, ...others] = log.steps().filter((step) => step.txHash);
  assert.deepEqual(others, []);
  const disclosure = await log.recorder.disclose(step.txHash, ["claim"]);
  assert.deepEqual(Object.keys(disclosure.opened), ["claim"]);
  const { code, valid, anchored, claim } = verify(disclosure);
  assert.deepEqual([code, valid, anchored, claim.verdict, claim.signerTied], [0, true, true, "confirmed", true], claim.reason);
}
