import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import { Recorder, RefusedError } from "reckon-flight";

import { hash, open, reckon, scratch, settings, stepsIn, until } from "./helpers.mjs";

const script = (options, body) => [
  "--input-type=module",
  "--eval",
  `import { Recorder } from "${import.meta.resolve("reckon-flight")}"; const recorder = await Recorder.open(${JSON.stringify(options)}); ${body}`,
];

test("a step is on disk when record resolves, and a disclosure opens only what is asked", async (t) => {
  const { recorder, steps, warnings } = await open(t, { chainId: 84532 });
  assert.equal(await recorder.record({ name: "--help", prompt: "secret", result: "3 gwei", txHash: hash, time: new Date(1e12) }), 0);
  assert.deepEqual([steps()[0].name, steps()[0].chainId, steps()[0].time], ["--help", 84532, "2001-09-09T01:46:40Z"]);
  assert.deepEqual((await recorder.flush()).map((batch) => [batch.index, batch.lastSeq]), [[0, 0]]);
  assert.deepEqual(await recorder.flush(), []);
  const proof = await recorder.disclose(hash, ["result"]);
  assert.equal(proof.opened.result.text, "3 gwei");
  assert.doesNotMatch(JSON.stringify(proof), /secret/);
  assert.equal(reckon(settings(), ["flight", "verify", "-", "--offline"], JSON.stringify(proof)).status, 0);
  assert.match(warnings.join("\n"), /started a log[^]*not anchored yet/);
  await assert.rejects(recorder.disclose(0, ["--help"]), /not a hidden field/);
  await assert.rejects(recorder.disclose(-1), /not a step's number/);
  await assert.rejects(recorder.disclose(0, [], { publish: true }), /no hub/);
});

test("concurrent steps keep their order, and a refused one fails alone", async (t) => {
  const { recorder, steps } = await open(t);
  const calls = Array.from({ length: 2000 }, (_, i) => recorder.record(i === 700 ? { name: "bad", txHash: "0x12" } : { name: "n", args: i }));
  const [results, batches] = await Promise.all([Promise.allSettled(calls), recorder.flush()]);
  const stored = steps();
  results.forEach((result, i) => i === 700 || assert.equal(stored[result.value].args, i));
  assert.ok(results[700].reason instanceof RefusedError);
  assert.match(results[700].reason.message, /64 hex digits/);
  assert.equal(batches.at(-1).lastSeq, 1998);
  await assert.rejects(recorder.record({ name: "n", output: 1 }), /no field "output"/);
  await assert.rejects(recorder.record({ name: "n", result: "x".repeat(18 << 20) }), /16 MiB/);
  await recorder.close();
});

test("values that JSON cannot hold are kept, or marked", async (t) => {
  const { recorder, steps } = await open(t);
  const cycle = { shared: [1] };
  Object.assign(cycle, { again: cycle.shared, self: cycle });
  let deep = [];
  for (let i = 0; i < 20_000; i++) deep = [deep];
  const cases = [
    [2n ** 200n, (2n ** 200n).toString()],
    [Buffer.from([0, 255]), "0x00ff"],
    [new Uint8Array([1, 2, 3]).subarray(1), "0x0203"],
    [[NaN, -Infinity, undefined], ["NaN", "-Infinity", null]],
    [cycle, { shared: [1], again: [1], self: "[circular]" }],
    [Object.assign(new TypeError("no", { cause: "why" }), { headers: "secret" }), { error: "TypeError", message: "no", cause: "why" }],
    ["a\ud800\n\u2028b", "a\ud800\n\u2028b"],
    [new Map([["a", new Set([1n])]]), { a: ["1"] }],
    [new Map([[1, 2]]), [[1, 2]]],
    [JSON.parse('{"__proto__":1}'), JSON.parse('{"__proto__":1}')],
    [{ toJSON: () => assert.fail() }, "[unreadable]"],
  ];
  await recorder.record({ name: "odd", args: cases.map(([given]) => given), result: deep });
  assert.deepEqual(steps()[0].args, cases.map(([, stored]) => stored));
  assert.equal(steps()[0].result.flat(Infinity)[0], "[too deep]");
});

test("a recorder that cannot start says why", async (t) => {
  await assert.rejects(Recorder.open(settings({ binary: join(scratch(), "absent") })), { name: "RecorderError", message: /cannot run .*ENOENT.*RECKON_BIN/ });
  await assert.rejects(Recorder.open(settings({ key: undefined })), /could not start.*no key to sign with/);
  await assert.rejects(Recorder.open(settings({ keystore: import.meta.filename })), /needs its password/);
  await assert.rejects(Recorder.open(settings({ binary: "echo" })), { name: "RecorderError" });
  const first = await open(t);
  await assert.rejects(Recorder.open(first.options), /could not start.*another/);
  assert.equal(await first.recorder.record({ name: "still" }), 0);
});

test("the key is not on the command line", { skip: !existsSync("/proc/self") }, async (t) => {
  const { recorder, options } = await open(t);
  const line = readFileSync(`/proc/${recorder.pid}/cmdline`, "utf8");
  assert.ok(line.includes("record") && !line.includes(options.key));
});

test("a killed recorder fails what waits and what follows, and loses nothing that it answered", async (t) => {
  const { recorder, options, kill } = await open(t);
  await recorder.record({ name: "kept" });
  process.kill(recorder.pid, "SIGSTOP");
  const stopped = /has stopped \(SIGKILL\)/;
  await Promise.all([assert.rejects(recorder.record({ name: "lost", args: "x".repeat(1 << 20) }), stopped), kill()]);
  for (const use of [() => recorder.record({ name: "a" }), () => recorder.flush(), () => recorder.close()]) await assert.rejects(use, stopped);
  const next = await open(t, options);
  assert.equal(await next.recorder.record({ name: "next" }), 1);
});

test("a stuck recorder times out, and a busy event loop does not", async (t) => {
  const { recorder } = await open(t, { timeoutMs: 2000 });
  const answer = recorder.record({ name: "a" });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2200);
  assert.equal(await answer, 0);
  process.kill(recorder.pid, "SIGSTOP");
  await assert.rejects(recorder.record({ name: "b" }), /no answer in 2000 ms/);
});

test("close seals what was sent, and frees the log", async (t) => {
  const { recorder, options } = await open(t);
  const answer = recorder.record({ name: "a" });
  await recorder[Symbol.asyncDispose]();
  assert.equal(await answer, 0);
  await assert.rejects(recorder.record({ name: "b" }), /closed/);
  assert.equal((await recorder.disclose(0)).batch.index, 0);
  assert.equal(await (await open(t, options)).recorder.record({ name: "b" }), 1);
});

test("a program that never closes waits for its steps, and then exits", async (t) => {
  const cwd = scratch();
  const options = settings({ dir: "-log" });
  const run = spawnSync(process.execPath, script(options, `recorder.record({ name: "a" }).then(console.log)`), { cwd, encoding: "utf8", timeout: 20_000 });
  assert.deepEqual([run.status, run.stdout], [0, "0\n"], run.stderr);
  assert.match(run.stderr, /^reckon: started a log/);
  await until(() => open(t, { ...options, dir: join(cwd, "-log") }).catch(() => false));
});

test("ctrl+c leaves the recorder to a program that is shutting down", async () => {
  const options = settings();
  const body = `const busy = setTimeout(() => {}, 20000);
    process.on("SIGINT", async () => { await new Promise((r) => setTimeout(r, 200)); await recorder.record({ name: "bye" }); await recorder.close(); clearTimeout(busy); });
    console.log("ready");`;
  const child = spawn(process.execPath, script(options, body), { detached: true });
  await once(child.stdout, "data");
  process.kill(-child.pid, "SIGINT");
  assert.deepEqual(await once(child, "exit"), [0, null]);
  assert.equal(stepsIn(options.dir)[0].name, "bye");
});
