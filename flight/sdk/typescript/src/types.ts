export type Status = "success" | "failure" | "pending";

/** A part of a step that stays hidden until it is disclosed. */
export type Field = "prompt" | "args" | "result" | "claim";

/** In base units. Not a number, which would round. */
type Amount = bigint | string;

/** What a transaction is said to have done. A claim in words is kept, but cannot be checked. */
export type Claim =
  | { kind: "native.transfer"; to: string; value: Amount }
  | { kind: "erc20.transfer"; token: string; to: string; amount: Amount }
  | { kind: "erc20.approve"; token: string; spender: string; amount: Amount }
  | { kind: "call"; to: string; data?: string; value?: Amount }
  | string;

export interface Step {
  name: string;
  /** Default "transaction" with a hash or a claim, and otherwise "tool". */
  kind?: "tool" | "model" | "transaction";
  /** Default now. */
  time?: Date | string;
  /** Default "success". */
  status?: Status;
  txHash?: string;
  chainId?: number;
  prompt?: unknown;
  args?: unknown;
  result?: unknown;
  claim?: Claim;
}

export interface RecorderOptions {
  /** The log's folder. Default RECKON_FLIGHT_DIR, or reckon's own. */
  dir?: string;
  /** The signing key, in hex. Default RECKON_FLIGHT_KEY. It is passed on in the environment. */
  key?: string;
  /** A keystore file, in place of the key. */
  keystore?: string;
  /** The keystore's password. Default RECKON_FLIGHT_PASSWORD. */
  password?: string;
  /** The URL of a hub, which gets each batch's header. Default RECKON_HUB. */
  hub?: string;
  /** The chain of transactions that name none. */
  chainId?: number;
  /** Default RECKON_BIN, or reckon on the PATH. */
  binary?: string;
  /** Variables to give reckon, over this process's own. */
  env?: Record<string, string | undefined>;
  /** How long reckon may go without answering. Default 60,000. */
  timeoutMs?: number;
  /** Gets reckon's warnings and the adapters'. Default standard error. */
  onWarning?: (message: string) => void;
}

interface SignedHeader {
  agent: string;
  index: number;
  firstSeq: number;
  lastSeq: number;
  prevHead: string;
  head: string;
  root: string;
  scheme: "eip712" | "eip191";
  signature: string;
}

export interface Batch extends SignedHeader {
  id: string;
}

/** A proof of one step. Its JSON is what `reckon flight verify` reads. */
export interface Disclosure {
  format: string;
  version: number;
  step: {
    seq: number;
    kind: NonNullable<Step["kind"]>;
    name: string;
    time: string;
    status: Status;
    txHash?: string;
    chainId?: number;
    prev: string;
    commitments: Record<Field, string>;
  };
  /** A string is in `text`, and any other value in `json`, as JSON text. With neither, the step did not have the field. */
  opened: Partial<Record<Field, { salt: string; text?: string; json?: string }>>;
  path: string[];
  batch: SignedHeader;
  anchor?: Record<string, unknown>;
}
