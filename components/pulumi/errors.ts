import * as pulumi from "@pulumi/pulumi";

/**
 * An error that Pulumi shows as its message alone. A RunError is not enough: once the program's top level has returned,
 * the SDK prints any error's `stack`, and it prefixes `message` with each property that was waiting for the value.
 */
export const createPlainError = (message: string): Error =>
  Object.assign(new pulumi.RunError(message), { stack: message });

/**
 * Declares a resource at a fraction of the cost. Pulumi's SDK formats a stack trace for each resource property, only
 * to report a leaked promise: half of a large cluster's program time. The resource keeps its source position.
 */
export function withoutStackTraces<T>(declare: () => T): T {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 0;
  try {
    return declare();
  } finally {
    Error.stackTraceLimit = limit;
  }
}
