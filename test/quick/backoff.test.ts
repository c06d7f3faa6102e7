import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Backoff } from "../../components/clients/http/backoff.ts";
import { HttpError } from "../../components/clients/http/request.ts";
import { Kubernetes } from "../../components/clients/kubernetes/client.ts";
import { Informer } from "../../components/clients/kubernetes/informer.ts";
import { startHttpServer } from "./support/machine.ts";
import { SEEDED_RUNS } from "./support/settings.ts";

function spyOn(object, method) {
  const spy = vi.spyOn(object, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

const listDelays = (error, length, backoff = new Backoff()) =>
  Array.from({ length }, () => backoff.getNextDelayMs(error));

describe("Backoff", () => {
  test.each([
    ["a 429", new HttpError(429, ""), [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]],
    ["a 403", new HttpError(403, ""), [250, 500, 1000, 2000, 4000, 5000, 5000]],
    ["a connection error", new Error("ECONNREFUSED"), [250, 500, 1000, 1000]],
    ["Retry-After", new HttpError(429, "", "7"), [7250, 7500, 8000]],
    ["a Retry-After of a day", new HttpError(503, "", "86400"), [120_250]],
  ])("doubles up to the maximum for %s", (_, error, expected) => {
    spyOn(Math, "random").mockReturnValue(1);
    expect(listDelays(error, expected.length)).toEqual(expected);
  });

  test("has jitter, and never returns less than Retry-After", () => {
    const random = spyOn(Math, "random");
    const property = fc.property(fc.nat(120), fc.integer({ min: 1, max: 2000 }), (seconds, failureCount) => {
      const [shortest, longest] = [0, 1].map((value) => {
        random.mockReturnValue(value);
        return listDelays(new HttpError(429, "", `${seconds}`), failureCount).at(-1) - seconds * 1000;
      });
      expect(shortest).toBeGreaterThan(0);
      expect(longest).toBe(2 * shortest);
    });
    fc.assert(property, SEEDED_RUNS);
  });

  test("resets when an overloaded API's address moves", () => {
    const backoff = new Backoff();
    listDelays(new HttpError(503, ""), 20, backoff);
    expect(backoff.getNextDelayMs(new Error("ECONNRESET"))).toBeLessThanOrEqual(250);
  });
});

describe("Informer", () => {
  const createObject = (name, resourceVersion = "1") => ({ metadata: { name, resourceVersion } });
  const respondWithPage = (name, token) => () => ({
    items: [createObject(name)],
    metadata: { resourceVersion: "1", continue: token },
  });
  const throttle = (response) => response.setHeader("Retry-After", "3") && [429, {}];
  const sendEvents =
    (...events) =>
    (response) =>
      void response.end(events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  const buildErrorEvent = (code, details) => ({ type: "ERROR", object: { kind: "Status", code, details } });

  /** Answers each request with the next handler, and leaves the request after the last one open. No delay elapses. */
  async function runInformer(handlers) {
    const [delays, snapshots] = [[], []];
    const { getNextDelayMs } = Backoff.prototype;
    spyOn(Math, "random").mockReturnValue(1);
    const { url, requests } = await startHttpServer((_, response) => {
      const handler = handlers[requests.length - 1];
      return handler ? handler(response) : void response.flushHeaders();
    });
    spyOn(Backoff.prototype, "getNextDelayMs").mockImplementation(function (error) {
      const delayMs = getNextDelayMs.call(this, error);
      // The informers of earlier tests fail once, when their servers close.
      if (error !== informer.error) return delayMs;
      delays.push(delayMs);
      return 0;
    });
    const kube = new Kubernetes({ server: url });
    onTestFinished(() => {
      kube.call = kube.stream = () => new Promise(() => {});
    });
    const informer = new Informer(kube, "/api/v1/nodes", { labelSelector: "a=b" }, () =>
      snapshots.push([...informer.items.keys()].join()),
    );
    const isWatching = () => expect([requests.length, informer.error]).toEqual([handlers.length + 1, undefined]);
    await vi.waitFor(isWatching, { timeout: 20_000, interval: 10 });
    expect(requests.every(({ query }) => query.get("labelSelector") === "a=b")).toBe(true);
    const calls = requests.map(({ query }) =>
      query.has("watch")
        ? `watch ${query.get("resourceVersion")}`
        : `list ${query.get("limit")} ${query.get("continue") ?? "start"}`,
    );
    return { calls, delays, snapshots };
  }

  test("repeats a throttled watch with backoff, and does not list again", async () => {
    const { calls, delays } = await runInformer([respondWithPage("a"), throttle, throttle, throttle]);
    expect(calls).toEqual(["list 500 start", ...Array(4).fill("watch 1")]);
    expect(delays).toEqual([3250, 3500, 4000]);
  });

  test("resumes from the last event after an ERROR event with code 429, with the backoff reset", async () => {
    const events = [{ type: "ADDED", object: createObject("b", "2") }, buildErrorEvent(429, { retryAfterSeconds: 9 })];
    const { calls, delays } = await runInformer([respondWithPage("a"), throttle, sendEvents(...events)]);
    expect(calls).toEqual(["list 500 start", "watch 1", "watch 1", "watch 2"]);
    expect(delays).toEqual([3250, 9250]);
  });

  test("lists in pages, repeats only a throttled page, and publishes the whole collection at once", async () => {
    const { calls, snapshots } = await runInformer([respondWithPage("a", "x+/="), throttle, respondWithPage("b", "")]);
    expect(calls).toEqual(["list 500 start", "list 500 x+/=", "list 500 x+/=", "watch 1"]);
    expect(snapshots).toEqual(["a,b"]);
  });

  test("restarts a list whose continue token has expired", async () => {
    const { calls, snapshots } = await runInformer([respondWithPage("a", "x"), () => [410, {}], respondWithPage("c")]);
    expect(calls).toEqual(["list 500 start", "list 500 x", "list 500 start", "watch 1"]);
    expect(snapshots).toEqual(["c"]);
  });

  test("keeps backing off while lists succeed and watches fail", async () => {
    const { delays } = await runInformer([
      ...Array(3)
        .fill([respondWithPage("a"), () => [503, {}]])
        .flat(),
      respondWithPage("a"),
    ]);
    expect(delays).toEqual([250, 500, 1000]);
  });

  test("backs off after a watch that ends immediately", async () => {
    spyOn(Date, "now").mockReturnValue(0);
    const { calls, delays } = await runInformer([respondWithPage("a"), sendEvents(), sendEvents()]);
    expect(calls).toEqual(["list 500 start", ...Array(3).fill("watch 1")]);
    expect(delays).toEqual([250, 500]);
  });
});
