import { afterEach, expect, test, vi } from "vitest";
import { ResponseTimeoutError } from "../../components/clients/http/request.ts";
import { AbortedError, pollingState, ReachabilityMonitor, waitUntil } from "../../components/clients/polling.ts";

afterEach(() => {
  pollingState.isCancelled = false;
  vi.useRealTimers();
});

test("a TypeError ends a poll at its first attempt", async () => {
  const attempt = vi.fn(async () => undefined.name);
  await expect(waitUntil({ seconds: 900, subject: "a node" }, attempt)).rejects.toThrow(TypeError);
  expect(attempt).toHaveBeenCalledOnce();
});

test("a cancelled run ends a poll, and the error names its subject", async () => {
  const poll = waitUntil({ seconds: 900, subject: "a node", intervalMs: 1 }, async () => "booting");
  pollingState.isCancelled = true;
  await expect(poll).rejects.toEqual(new AbortedError("Cancelled while waiting for a node: booting"));
});

function failForMinute(route) {
  vi.useFakeTimers();
  route.recordResult(new Error("no answer"));
  vi.advanceTimersByTime(60_000);
  route.recordResult(new Error("no answer"));
}

test("an address that has never answered points to api.allowedCidrs", () => {
  expect(() => failForMinute(new ReachabilityMonitor("https://192.0.2.1:6443"))).toThrow("api.allowedCidrs");
});

test.each([
  ["192.0.2.2", undefined],
  ["192.0.2.3", new ResponseTimeoutError("slow")],
])("one that has answered or accepted a connection is left to the wait's own timeout (%s)", (host, error) => {
  new ReachabilityMonitor(`https://${host}:6443`).recordResult(error);
  expect(() => failForMinute(new ReachabilityMonitor(`https://${host}:6443`))).not.toThrow();
});
