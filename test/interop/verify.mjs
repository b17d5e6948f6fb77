// Verifies a flight disclosure. Written from docs/flight-format.md alone, to show that the page is enough.
// It does not judge the claim, and enforces spelling only where a check depends on it.
// Usage: node verify.mjs FILE [RPC_URL EAS_ADDRESS]
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { concat, createPublicClient, encodeAbiParameters, hashMessage, hashTypedData, http, keccak256, numberToHex,
  parseAbi, parseAbiParameters, recoverAddress, sha256, stringToHex } from 'viem';

const HALF_ORDER = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n / 2n;
const FIELDS = ['prompt', 'args', 'result', 'claim'];
const BATCH = parseAbiParameters(
  'address agent,uint64 index,uint64 firstSeq,uint64 lastSeq,bytes32 prevHead,bytes32 head,bytes32 root');
const SCHEMA = 'bytes32 reckonFlightEpoch,uint64 batches,uint64 chainId';
const EAS = parseAbi(['function getAttestation(bytes32) view returns ((bytes32 uid, bytes32 schema, uint64 time, ' +
  'uint64 expirationTime, uint64 revocationTime, bytes32 refUID, address recipient, address attester, ' +
  'bool revocable, bytes data))']);

// Parts are joined without lengths, so one of the wrong size could borrow bytes from its neighbour.
const hex = (h, size) => (assert.match(h, new RegExp(`^0x[0-9a-f]{${2 * size}}$`)), h);
const uint = (n, size) => (assert(Number.isSafeInteger(n)), numberToHex(n, { size }));
// Every lone surrogate would encode as U+FFFD, giving different strings one hash.
const utf8 = (s) => (assert(s.isWellFormed()), stringToHex(s));
const zeros = (size) => uint(0, size);
const code = (names, name) => (assert(names.includes(name)), uint(names.indexOf(name) + 1, 1));
const leaf = (tag, ...parts) => sha256(concat(['0x00', utf8(`reckon-flight-v1 ${tag}\0`), ...parts]));

function rootOf(hash, place, size, path) {
  assert(Number.isSafeInteger(place) && place >= 0 && place < size);
  if (size === 1) return assert.deepEqual(path, []), hash;
  let split = 1;
  while (split * 2 < size) split *= 2;
  const sibling = hex(path.at(-1), 32), below = path.slice(0, -1);
  return sha256(concat(place < split
    ? ['0x01', rootOf(hash, place, split, below), sibling]
    : ['0x01', sibling, rootOf(hash, place - split, size - split, below)]));
}

const [file, rpc, eas, ...extra] = process.argv.slice(2);
if (!file || (rpc !== undefined && !(rpc && eas)) || extra.length) {
  console.error('usage: node verify.mjs FILE [RPC_URL EAS_ADDRESS]');
  process.exit(2);
}

let check = 'format', anchored = '';
try {
  const { format, version, step, opened, path, batch, anchor } = JSON.parse(readFileSync(file, 'utf8'));
  assert(format === 'reckon-flight-disclosure' && version === 1);

  check = 'opening';
  for (const [name, { salt, text, json }] of Object.entries(opened)) {
    assert(FIELDS.includes(name) && (text === undefined || json === undefined));
    const value = text !== undefined ? ['0x01', utf8(text)] : json !== undefined ? ['0x02', utf8(json)] : ['0x00'];
    const commitment = sha256(concat([utf8(`reckon-flight-v1 field\0${name}\0`), hex(salt, 16), ...value]));
    assert.equal(commitment, step.commitments[name]);
  }

  check = 'inclusion';
  const time = new Date(step.time);
  // Date also accepts local times and 30 February.
  assert.equal(time.toISOString().replace(/\.?0*Z$/, 'Z'), step.time);
  const hash = leaf('step', uint(step.seq, 8), hex(step.prev, 32), uint(time.getTime(), 8),
    code(['tool', 'model', 'transaction'], step.kind), code(['success', 'failure', 'pending'], step.status),
    uint(step.chainId ?? 0, 8), hex(step.txHash ?? zeros(32), 32),
    ...FIELDS.map((name) => hex(step.commitments[name], 32)), utf8(step.name));
  assert([batch.firstSeq, batch.lastSeq].every(Number.isSafeInteger));
  assert.equal(rootOf(hash, step.seq - batch.firstSeq, batch.lastSeq - batch.firstSeq + 1, path), batch.root);
  if (step.seq === batch.firstSeq) assert.equal(step.prev, batch.prevHead);
  if (step.seq === batch.lastSeq) assert.equal(hash, batch.head);

  check = 'signature';
  const domain = { name: 'reckon flight', version: '1' };
  const id = hashTypedData({ domain, types: { Batch: BATCH }, primaryType: 'Batch', message: batch });
  const signature = hex(batch.signature, 65);
  // viem would recover from a high s, or from a v of 0 or 1.
  assert(BigInt(`0x${signature.slice(66, 130)}`) <= HALF_ORDER && ['1b', '1c'].includes(signature.slice(130)));
  assert(['eip712', 'eip191'].includes(batch.scheme));
  const digest = batch.scheme === 'eip712' ? id : hashMessage(`reckon flight v1 batch ${id}`);
  assert.equal((await recoverAddress({ hash: digest, signature })).toLowerCase(), batch.agent);

  if (anchor !== undefined) {
    check = 'epoch';
    assert.equal(rootOf(leaf('batch', id), anchor.index, anchor.size, anchor.path), anchor.root);
    const schema = keccak256(concat([utf8(SCHEMA), zeros(21)]));
    const data = encodeAbiParameters(parseAbiParameters(SCHEMA), [anchor.root, anchor.size, anchor.chainId]);
    const uid = keccak256(concat([schema, zeros(20), hex(anchor.attester, 20), uint(anchor.time, 8), zeros(41), data, zeros(4)]));
    assert.equal(uid, anchor.uid);

    if (rpc) {
      check = 'attestation';
      // With CCIP read on, the contract could send the call to a URL of its choosing.
      const client = createPublicClient({ transport: http(rpc), ccipRead: false });
      assert.equal(await client.getChainId(), anchor.chainId);
      const a = await client.readContract({ address: eas, abi: EAS, functionName: 'getAttestation', args: [uid] });
      assert.deepEqual([a.uid, a.schema, a.time, a.attester.toLowerCase(), a.data],
        [uid, schema, BigInt(anchor.time), anchor.attester, data]);
      assert(!a.revocable && a.expirationTime === 0n && a.revocationTime === 0n);
      anchored = `, anchored at ${a.time}`;
    }
  }
  console.log(`verified: step ${step.seq} of ${batch.agent}${anchored}`);
} catch {
  console.error(`failed: ${check}`);
  process.exitCode = 1;
}
