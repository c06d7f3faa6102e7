import { expect, test } from "vitest";
import { AbortedError } from "../../components/clients/polling.ts";
import { ClusterSession } from "../../components/operations/session.ts";

test("the first failure aborts its cluster's other waits, and is reported once", async () => {
  const [session, otherSession] = [new ClusterSession(), new ClusterSession()];
  const [cause, laterError] = [new Error("the boot failed"), new Error("the drain failed")];
  await expect(session.runWithFailFast("node-1", () => Promise.reject(cause))).rejects.toBe(cause);
  await expect(session.runWithFailFast("node-2", () => Promise.reject(laterError))).rejects.toBe(laterError);

  expect(() => session.abortIfFailed()).toThrow("because node-1 failed");
  expect(() => otherSession.abortIfFailed()).not.toThrow();
  const aborted = new AbortedError("aborted");
  expect([laterError, aborted, aborted].map((error) => session.selectErrorToReport(error))).toEqual([
    laterError,
    cause,
    aborted,
  ]);
});
