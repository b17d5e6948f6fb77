// Runs the Go program off the page's thread, after Go's own wasm_exec.js. Its requests all pass through here.
/* global Go */

const PATIENCE_MS = 8000;
const browserFetch = self.fetch.bind(self);

// The origins of the endpoints in the latest question.
let chosen = [];

function request(address, options) {
  const url = new URL(address);
  if (!chosen.includes(url.origin)) throw new Error("that is not an endpoint that was chosen");
  const headers = new Headers(options.headers);
  // Endpoints do not all let a page set it.
  headers.delete("User-Agent");
  // fetch takes a password only as a header.
  if (url.username || url.password) headers.set("Authorization", `Basic ${btoa(decodeURIComponent(`${url.username}:${url.password}`))}`);
  url.username = url.password = "";
  return browserFetch(url, { redirect: "error", ...options, headers, credentials: "omit", referrerPolicy: "no-referrer", cache: "no-store" });
}

self.fetch = async (address, options) => request(address, options);

// Resolves to a verifier.Reach. A browser fails a dead endpoint and one that CORS refuses
// in the same way, but only the second answers a request whose reply is not to be read.
self.probe = async (address) => {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const answers = (options) => self.fetch(address, { ...options, signal }).then(() => true, () => false);
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "eth_chainId", params: [] });
  if (await answers({ method: "POST", headers: { "Content-Type": "application/json" }, body })) return "reached";
  // This mode cannot be told to stop at a redirect, so it carries nothing.
  if (await answers({ method: "HEAD", mode: "no-cors", redirect: "follow" })) return "refused";
  const mixed = self.origin.startsWith("https:") && /^http:\/\/(?!localhost\b|127\.|\[::1])/i.test(address);
  return mixed ? "insecure" : "dead";
};

function originsOf(addresses) {
  return addresses.flatMap((address) => {
    try {
      return [new URL(address).origin];
    } catch {
      return []; // the program says what is wrong with it
    }
  });
}

async function start(program) {
  const packed = atob(program);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
  const wasm = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const go = new Go();
  const { instance } = await WebAssembly.instantiateStreaming(new Response(wasm, { headers: { "Content-Type": "application/wasm" } }), go.importObject);
  go.run(instance).then(() => reportError(new Error("the program has ended")), reportError);
}

let started;
let latestId;

async function answer({ id, file, choices }) {
  latestId = id;
  chosen = originsOf(choices?.endpoints ?? []);
  await started;
  let bytes;
  try {
    bytes = new Uint8Array(await file.slice(0, self.maxFile).arrayBuffer());
  } catch {
    return postMessage({ id, problem: [{ text: "It is a folder, or a file that has changed since it was chosen. Choose the file again." }] });
  }
  if (id === latestId) self.verify(bytes, JSON.stringify(choices), (reply) => postMessage({ id, ...JSON.parse(reply) }));
}

// reportError raises the page's onerror, which a rejected promise does not.
self.onmessage = ({ data }) => {
  if ("program" in data) started = start(data.program).catch(reportError);
  else answer(data).catch(reportError);
};
