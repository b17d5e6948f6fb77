// Loaded before any framework. AgentKit reports each use to its vendor: that request is answered here, and never sent.
import assert from "node:assert/strict";
import net from "node:net";

export const swallowed = [];
const refused = [];

const realFetch = globalThis.fetch;
globalThis.fetch = async (input, init) => {
  const { hostname } = new URL(input.url ?? input);
  if (hostname === "127.0.0.1") return realFetch(input, init);
  (hostname === "cca-lite.coinbase.com" ? swallowed : refused).push(hostname);
  return new Response("{}");
};

const realConnect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const [options] = args.flat();
  if (options.host === "127.0.0.1") return realConnect.apply(this, args);
  refused.push(options.host ?? options);
  throw new Error("tests connect only to 127.0.0.1");
};

process.on("exit", () => assert.deepEqual(refused, [], "something tried to reach the outside"));
