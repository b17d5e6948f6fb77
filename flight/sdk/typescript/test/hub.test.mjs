import assert from "node:assert/strict";
import test from "node:test";

import { HubError } from "reckon-flight";

import { open, startHub } from "./helpers.mjs";

test("a hub gets each root, and only the proofs that are published", async (t) => {
  const hub = await startHub(t);
  const { recorder } = await open(t, { hub: hub.url });
  await recorder.record({ name: "a", result: "public" });
  const [batch] = await recorder.flush();
  const batchIds = async () => (await (await hub.get(`agents/${batch.agent}`)).json()).batches.map((b) => b.batchId);
  assert.deepEqual(await batchIds(), [batch.id]);

  await recorder.disclose(0, ["result"]);
  assert.equal((await hub.get(`proofs/${batch.id}/0`)).status, 404);
  const proof = await recorder.disclose(0, ["result"], { publish: true });
  assert.deepEqual(await (await hub.get(`proofs/${batch.id}/0`)).json(), proof);

  await recorder.record({ name: "b" });
  await recorder.close();
  assert.equal((await batchIds()).length, 2);
});

test("a hub's outage is an error that holds the result, and stops no recording", async (t) => {
  const hub = await startHub(t);
  const { recorder, warnings } = await open(t, { hub: hub.url });
  await hub.stop();
  await recorder.record({ name: "a", result: "kept" });
  await assert.rejects(recorder.flush(), (error) => error instanceof HubError && error.result[0].lastSeq === 0);
  await assert.rejects(recorder.disclose(0, ["result"], { publish: true }), (error) => error instanceof HubError && error.result.opened.result.text === "kept");
  assert.equal(await recorder.record({ name: "b" }), 1);
  warnings.length = 0;
  await recorder.close();
  assert.match(warnings.join("\n"), /hub/);
});
