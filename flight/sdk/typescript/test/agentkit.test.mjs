import { swallowed } from "./offline.mjs";

import assert from "node:assert/strict";
import test from "node:test";

import { AgentKit, ViemWalletProvider, erc20ActionProvider, walletActionProvider } from "@coinbase/agentkit";
import { recordAgentKit } from "reckon-flight/agentkit";
import { encodeFunctionData, erc20Abi, parseAbi } from "viem";
import { entryPoint07Abi, getUserOperationHash, toPackedUserOperation } from "viem/account-abstraction";

import { anchor, assertConfirmed, client, verify, world } from "./chain.mjs";
import { hash, open } from "./helpers.mjs";

const { payee, token } = world;

/** The real wallet provider and actions, with some of the provider's methods replaced. */
async function start(t, overrides) {
  const log = await open(t, { key: world.key });
  const walletProvider = new ViemWalletProvider(client, { rpcUrl: world.rpc });
  Object.assign(walletProvider, { waitForTransactionReceipt: (hash) => client.waitForTransactionReceipt({ hash }) }, overrides);
  const kit = await AgentKit.from({ walletProvider, actionProviders: [walletActionProvider(), erc20ActionProvider()] });
  const actions = recordAgentKit(log.recorder, kit, walletProvider).getActions();
  const invoke = (name, args) => actions.find((action) => action.name.endsWith(`Provider_${name}`)).invoke(args);
  return {
    ...log,
    invoke,
    transfer: (amount, tokenAddress = token) => invoke("transfer", { amount, tokenAddress, destinationAddress: payee }),
    last: () => log.steps().at(-1),
    verdict: async (...flags) => verify(await log.recorder.disclose(log.steps().at(-1).seq, ["claim"]), ...flags).claim.verdict,
  };
}

test("a native transfer ends as a verified disclosure, exact to the wei", async (t) => {
  const log = await start(t);
  assert.match(await log.invoke("native_transfer", { to: payee.slice(2), value: "1.000000000000000001" }), /^Transferred/);
  assert.deepEqual(log.outline(), ["tool pending", "transaction success"]);
  assert.deepEqual([log.last().chainId, log.last().claim], [world.chainId, { kind: "native.transfer", to: payee, value: "1000000000000000001" }]);
  await assertConfirmed(log);
  assert.ok(swallowed.length > 0, "AgentKit's usage events no longer go through fetch");
});

test("token amounts use the token's decimals, and round as AgentKit does", async (t) => {
  const log = await start(t);
  for (const [amount, units] of [["1.1", "1100000"], [".5", "500000"], ["7", "7000000"], ["0.9999995", "1000000"], ["0.00000149", "1"]]) {
    await log.transfer(amount);
    assert.deepEqual(log.last().claim, { kind: "erc20.transfer", token, to: payee, amount: units });
    assert.equal(await log.verdict(), "confirmed");
  }
  await log.invoke("approve", { amount: "2.5", tokenAddress: token, spenderAddress: payee });
  assert.deepEqual([log.last().claim.amount, await log.verdict()], ["2500000", "confirmed"]);
});

test("a hash in a token's name is never taken", async (t) => {
  const log = await start(t);
  for (const text of [await log.invoke("get_balance", { tokenAddress: world.liar }), await log.transfer("999999999", world.liar), await log.transfer("1", world.liar)]) {
    assert.ok(text.includes(world.fakeHash), text);
  }
  assert.ok(log.steps().every((step) => step.txHash !== world.fakeHash));
  await assertConfirmed(log);
});

test("a failure that comes back as text is a failure", async (t) => {
  const log = await start(t);
  assert.match(await log.transfer("999999999"), /^Error: Insufficient/);
  assert.deepEqual([log.last().status, log.last().txHash, log.last().claim.amount], ["failure", undefined, "999999999000000"]);
  for (const [run, reason] of [[() => log.transfer("1e3"), /not a decimal/], [() => log.transfer("1", payee), /cannot read the decimals/]]) {
    assert.match(await run(), /^Error/);
    assert.deepEqual([log.last().status, log.last().claim], ["failure", undefined]);
    assert.match(log.warnings.at(-1), reason);
  }
});

test("a mined revert that reads as Transferred is contradicted", async (t) => {
  // The balance goes between AgentKit's check and its transaction.
  const liar = (functionName, ...args) => ({ address: world.liar, abi: erc20Abi, functionName, args });
  const log = await start(t, {
    async sendTransaction(tx) {
      await client.waitForTransactionReceipt({ hash: await client.writeContract(liar("transfer", payee, await client.readContract(liar("balanceOf", world.agent)))) });
      return client.sendTransaction({ ...tx, gas: 100_000n });
    },
  });
  assert.match(await log.transfer("3", world.liar), /^Transferred/);
  await anchor(log);
  const { code, valid, claim } = verify(await log.recorder.disclose(1, ["claim"]));
  assert.deepEqual([log.last().status, code, valid, claim.verdict], ["success", 1, true, "contradicted"]);
});

test("a transfer that lands after its wait timed out keeps its hash, and is contradicted", async (t) => {
  const log = await start(t, { waitForTransactionReceipt: (hash) => client.waitForTransactionReceipt({ hash, confirmations: 9, timeout: 300 }) });
  const text = await log.transfer("4");
  assert.match(text, new RegExp(`^Error transferring.*${log.last().txHash}`));
  assert.deepEqual([log.last().status, await log.verdict()], ["failure", "contradicted"]);
});

test("a user operation's hash, printed as a transaction's, is confirmed", async (t) => {
  let userOpHash;
  const log = await start(t, {
    getAddress: () => world.account,
    async sendTransaction({ to, data }) {
      const callData = encodeFunctionData({ abi: parseAbi(["function execute(address,uint256,bytes)"]), args: [to, 0n, data] });
      const gas = { callGasLimit: 200_000n, verificationGasLimit: 200_000n, preVerificationGas: 50_000n, maxFeePerGas: 10n ** 10n, maxPriorityFeePerGas: 1n };
      const userOperation = { sender: world.account, nonce: 0n, callData, ...gas };
      userOpHash = getUserOperationHash({ chainId: world.chainId, entryPointAddress: world.entryPoint, entryPointVersion: "0.7", userOperation });
      const packed = toPackedUserOperation({ ...userOperation, signature: await client.signMessage({ message: { raw: userOpHash } }) });
      await client.waitForTransactionReceipt({ hash: await client.writeContract({ address: world.entryPoint, abi: entryPoint07Abi, functionName: "handleOps", args: [[packed], payee] }) });
      return userOpHash;
    },
    waitForTransactionReceipt: async () => ({}),
  });
  assert.match(await log.transfer("5"), /^Transferred/);
  assert.deepEqual([log.last().txHash, await log.verdict("--agent", world.account)], [userOpHash, "confirmed"]);
});

test("an empty hash leaves a claim with no hash", async (t) => {
  for (const printed of ["", "0x"]) {
    const log = await start(t, { nativeTransfer: async () => printed });
    await log.invoke("native_transfer", { to: payee, value: "0.25" });
    assert.deepEqual([log.last().kind, log.last().status, log.last().txHash], ["transaction", "success", undefined]);
    assert.equal(await log.verdict(), "contradicted");
  }
});

test("a wallet on another kind of chain gets no claim", async (t) => {
  const log = await start(t, { nativeTransfer: async () => "signature", getNetwork: () => ({ protocolFamily: "svm", chainId: "5" }) });
  await log.invoke("native_transfer", { to: "somebody", value: "1" });
  assert.deepEqual([log.last().kind, log.last().status, log.last().chainId], ["tool", "success", undefined]);
});

test("when the recorder dies, the transfer under way reads as sent, and no other starts", async (t) => {
  const nativeTransfer = t.mock.fn(async () => (await log.kill(), hash));
  const log = await start(t, { nativeTransfer });
  assert.match(await log.invoke("native_transfer", { to: payee, value: "1" }), /^Transferred/);
  await assert.rejects(log.invoke("native_transfer", { to: payee, value: "1" }), { name: "UnrecordedError" });
  assert.equal(nativeTransfer.mock.callCount(), 1);
});
