export { beginTool, type Description, type ToolCall, type ToolOptions, type ToolOutcome } from "./calls.js";
export { HubError, RecorderError, RefusedError, UnrecordedError } from "./errors.js";
export { landed, type Action, type Decision, type LandedOptions } from "./landed.js";
export { Recorder } from "./recorder.js";
export type { Batch, Claim, Disclosure, Field, RecorderOptions, Status, Step } from "./types.js";
