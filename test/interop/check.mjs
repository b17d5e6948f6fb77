// What an operator might write in place of reckon check: it reads each receipt's status and sender, and nothing else.
// Usage: node check.mjs RECORD RPC_URL
import { readFileSync } from 'node:fs';
import { createPublicClient, http } from 'viem';

const [record, url] = process.argv.slice(2);
const client = createPublicClient({ transport: http(url, { batch: { batchSize: 100 } }) });
const lines = readFileSync(record, 'utf8').trim().split('\n').map((line) => JSON.parse(line));
const agreed = await Promise.all(lines.map(async ({ txHash, agent, status }) => {
  const receipt = await client.getTransactionReceipt({ hash: txHash });
  return (receipt.status === 'success') === (status === 'success') && receipt.from === agent;
}));
process.exitCode = agreed.every(Boolean) ? 0 : 1;
