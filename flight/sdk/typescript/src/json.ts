import { types } from "node:util";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** Well under reckon's own limit, and the stack's. */
const maxDepth = 200;

/** A copy of any value that JSON can hold. It never throws, and marks what it cannot copy. */
export function toJson(value: unknown): Json {
  return copy(value, new Set());
}

function copy(value: unknown, parents: Set<object>): Json {
  switch (typeof value) {
    case "undefined":
      return null;
    case "string":
    case "boolean":
      return value;
    case "number":
      return Number.isFinite(value) ? value : String(value);
    case "bigint":
    case "symbol":
      return value.toString();
    case "function":
      return `[function ${value.name}]`;
  }
  if (value === null) return null;
  const object = value as object;
  if (parents.has(object)) return "[circular]";
  if (parents.size >= maxDepth) return "[too deep]";
  parents.add(object);
  try {
    return copyObject(object, (member) => copy(member, parents));
  } catch {
    return "[unreadable]";
  } finally {
    parents.delete(object);
  }
}

function copyObject(value: object, inner: (member: unknown) => Json): Json {
  if (ArrayBuffer.isView(value)) return hex(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
  if (types.isAnyArrayBuffer(value)) return hex(Buffer.from(value));
  // An HTTP client's error has the request among its other members, credentials and all.
  if (value instanceof Error || types.isNativeError(value)) return inner({ error: value.name, message: value.message, cause: value.cause });
  if ("toJSON" in value && typeof value.toJSON === "function") return inner((value as { toJSON(): unknown }).toJSON());
  if (Array.isArray(value) || types.isSet(value)) return Array.from(value as Iterable<unknown>, inner);
  if (types.isRegExp(value)) return value.toString();
  if (types.isBoxedPrimitive(value)) return inner(value.valueOf());
  if (types.isMap(value)) {
    const named = [...value.keys()].every((key) => typeof key === "string");
    return inner(named ? Object.fromEntries(value as Map<string, unknown>) : [...value]);
  }
  return Object.fromEntries(Object.entries(value).flatMap(([key, member]) => (member === undefined ? [] : [[key, inner(member)]])));
}

function hex(bytes: Buffer): string {
  return "0x" + bytes.toString("hex");
}
