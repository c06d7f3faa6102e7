/** A client that writes to the API, and a client of a two-replica app with a disruption budget. */
import { appendFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { parse } from "yaml";
import { apply, kubectl, LAB_STATE } from "./commands.ts";
import { buildDisruptionBudget, buildService, WEB_CONTAINER } from "./objects.ts";

/** On a new connection, as a new client would. It never rejects. */
export function sendRequest(url, { body = undefined, ...options } = {}) {
  return new Promise((resolve) => {
    const settings = { agent: false, signal: AbortSignal.timeout(2000), ...options };
    (url.startsWith("https") ? https : http)
      .request(url, settings, async (response) =>
        resolve({ status: response.statusCode, body: await text(response).catch(() => "") }),
      )
      .on("error", (error) => resolve({ status: 0, body: error.message }))
      .end(body);
  });
}

export function parseCredentials({ kubeconfig }) {
  const { clusters, users } = parse(kubeconfig);
  const decodeBase64 = (data) => Buffer.from(data, "base64");
  const { user } = users[0];
  return {
    ca: decodeBase64(clusters[0].cluster["certificate-authority-data"]),
    cert: decodeBase64(user["client-certificate-data"]),
    key: decodeBase64(user["client-key-data"]),
  };
}

/** Repeats `probe`. The returned function stops it, and returns the most seconds from a failure to the next success. */
export function startProbeLoop(probe) {
  let [running, longestGapMs, failingSince] = [true, 0, undefined];
  const loop = (async () => {
    while (running) {
      const startedAt = Date.now();
      const ok = await probe();
      if (failingSince) longestGapMs = Math.max(longestGapMs, (ok ? startedAt : Date.now()) - failingSince);
      failingSince = ok ? undefined : (failingSince ?? startedAt);
      await sleep(250);
    }
  })();
  return async () => {
    running = false;
    await loop;
    return longestGapMs / 1000;
  };
}

export async function deployShop(stack) {
  const selector = { matchLabels: { app: "shop" } };
  const container = { ...WEB_CONTAINER, lifecycle: { preStop: { sleep: { seconds: 3 } } } };
  const spreadConstraints = [
    { topologyKey: "kubernetes.io/hostname", maxSkew: 1, whenUnsatisfiable: "ScheduleAnyway", labelSelector: selector },
  ];
  const template = {
    metadata: { labels: selector.matchLabels },
    spec: { containers: [container], topologySpreadConstraints: spreadConstraints },
  };
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: "shop", port: { number: 80 } } } }];
  await apply(
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "shop" },
      spec: { replicas: 2, selector, template },
    },
    buildService("shop"),
    buildDisruptionBudget("shop", 1),
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "Ingress",
      metadata: { name: "shop" },
      spec: { rules: [{ host: "shop.test", http: { paths } }] },
    },
  );
  await kubectl("rollout", "status", "deployment/shop", "--timeout=120s");
  await expect.poll(() => probeShop(stack)).toBe(true);
}

export const probeShop = async ({ ingressAddress }) =>
  (await sendRequest(`http://${ingressAddress}/`, { headers: { host: "shop.test" } })).status === 200;

export const removeShop = () => kubectl("delete", "deployment,service,pdb,ingress", "shop", "--ignore-not-found");

/** Writes ConfigMaps with the label `batch` until it is stopped. */
export function startWriteLoad(stack) {
  const [batch, acknowledged, credentials] = [`load-${Date.now()}`, [], parseCredentials(stack)];
  let count = 0;
  const stop = startProbeLoop(async () => {
    const name = `${batch}-${count++}`;
    const body = JSON.stringify({ metadata: { name, labels: { batch } } });
    const options = { ...credentials, method: "POST", headers: { "content-type": "application/json" }, body };
    const { status } = await sendRequest(`${stack.apiEndpoint}/api/v1/namespaces/default/configmaps`, options);
    return status === 201 && acknowledged.push(name) > 0;
  });
  return { batch, acknowledged, stop };
}

/** Deletes the ConfigMaps afterwards. */
export async function expectWritesStored({ batch, acknowledged }) {
  const stored = new Set((await kubectl("get", "configmaps", "-l", `batch=${batch}`, "-o", "name")).split("\n"));
  expect(acknowledged.filter((name) => !stored.has(`configmap/${name}`))).toEqual([]);
  await kubectl("delete", "--raw", `/api/v1/namespaces/default/configmaps?labelSelector=batch%3D${batch}`);
}

/** Runs `change` under both clients. No acknowledged write may be lost, and no outage may exceed its limit. */
export async function runUnderLoad(stack, change, { apiSeconds = 10, appSeconds = 5 } = {}) {
  await deployShop(stack);
  const { batch, acknowledged, stop: stopWriter } = startWriteLoad(stack);
  const stopAppProbe = startProbeLoop(() => probeShop(stack));

  const pendingChange = change();
  await pendingChange.catch(() => {});
  const [apiGap, appGap] = await Promise.all([stopWriter(), stopAppProbe()]);
  const result = await pendingChange;
  const metrics = { test: expect.getState().currentTestName, writes: acknowledged.length, apiGap, appGap };
  appendFileSync(`${LAB_STATE}/load.log`, `${JSON.stringify(metrics)}\n`);

  expect(acknowledged.length).toBeGreaterThan(0);
  await expectWritesStored({ batch, acknowledged });
  expect.soft(apiGap, "the API's longest gap").toBeLessThanOrEqual(apiSeconds);
  expect.soft(appGap, "the app's longest gap").toBeLessThanOrEqual(appSeconds);
  return result;
}
