import type { Json } from "./json.js";

const hash = "0x[0-9a-f]{64}";

export function isHash(text: unknown): text is string {
  return typeof text === "string" && new RegExp(`^${hash}$`, "i").test(text);
}

/** A transaction's label, and then a user operation's, whose transaction reckon can find. */
const labels = ["(?:transaction|txn?)(?: with)?[ _-]?hash", "user[ _-]?op(?:eration)?[ _-]?hash"].map((label) => ({
  key: new RegExp(`^${label}$`, "i"),
  text: new RegExp(`\\b${label}(?: for the \\w+| is)?[\\s:="'\`*\\\\]{1,8}(${hash})\\b`, "gi"),
}));

const readingWords = new Set(["get", "list", "search", "find", "fetch", "read", "query", "lookup"]);

/**
 * The hash that a result labels as its transaction's, unless it so labels several. The hash goes
 * in the clear, and 32 bytes with no label may as well be a private key. A tool that only reads
 * sent nothing, and neither did one that was given the hash.
 */
export function findTxHash(tool: string, args: Json, result: Json): string | undefined {
  if (tool.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g)?.some((word) => readingWords.has(word.toLowerCase()))) return undefined;
  const found = labelledHash(result);
  return found && JSON.stringify(args).toLowerCase().includes(found.slice(2)) ? undefined : found;
}

function labelledHash(result: Json): string | undefined {
  for (const label of labels) {
    const found = new Set<string>();
    const search = (value: Json, key: string): void => {
      if (isHash(value) && label.key.test(key)) found.add(value.toLowerCase());
      else if (typeof value === "string") for (const match of value.matchAll(label.text)) found.add(match[1]!.toLowerCase());
      else if (value && typeof value === "object") for (const [name, member] of Object.entries(value)) search(member, name);
    };
    search(result, "");
    if (found.size > 0) return found.size === 1 ? [...found][0] : undefined;
  }
  return undefined;
}
