/** An app that echoes each request's URL and client address, and the objects that route to it. */
import { appendFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { IMAGES } from "../../../components/spec/upstream.ts";
import { apply, KUBECONFIG, kubectl, LAB_STATE, startProcess } from "./commands.ts";

const ECHO_SCRIPT = `
  http.createServer(({ url, headers, socket }, reply) =>
    reply.end(JSON.stringify({ url, client: headers["x-forwarded-for"] ?? socket.remoteAddress })),
  ).listen(8080, "0.0.0.0");
  const udp = dgram.createSocket("udp4", (message, from) => udp.send(message, from.port, from.address)).bind(8080);
  process.on("SIGTERM", () => process.exit());`;

/** A namespace with the Service `echo`, and a pod of it on every minion. */
export async function deployEcho(namespace) {
  const metadata = { name: "echo", namespace };
  const labels = { app: "echo" };
  const readinessProbe = { tcpSocket: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 5 };
  const containers = [{ name: "echo", image: IMAGES.nodejs, command: ["node", "--eval", ECHO_SCRIPT], readinessProbe }];
  const template = { metadata: { labels }, spec: { containers } };
  await apply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    { apiVersion: "apps/v1", kind: "DaemonSet", metadata, spec: { selector: { matchLabels: labels }, template } },
    buildEchoService(namespace, "echo"),
  );
  await kubectl("rollout", "status", "-n", namespace, "daemonset/echo", "--timeout=90s");
}

export const buildEchoService = (namespace, name, spec = {}) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name, namespace },
  spec: { selector: { app: "echo" }, ports: [{ port: 80, targetPort: 8080 }], ...spec },
});

export function buildEchoIngress(namespace, host, spec = {}, path = "/") {
  const paths = [{ path, pathType: "Prefix", backend: { service: { name: "echo", port: { number: 80 } } } }];
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name: host, namespace },
    spec: { rules: [{ host, http: { paths } }], ...spec },
  };
}

/** On a new connection. With `ca` it checks the certificate for `host`. No response gives the status 0. */
export function fetchUrl(url, host = undefined, options = {}) {
  return new Promise((resolve) => {
    const settings = { agent: false, signal: AbortSignal.timeout(3000), headers: host && { host }, ...options };
    (url.startsWith("https") ? https : http)
      .get(url, settings, async (response) => {
        const body = await text(response).catch(() => "");
        resolve({
          status: response.statusCode,
          location: response.headers.location && new URL(response.headers.location, url).href,
          ...(body[0] === "{" && JSON.parse(body)),
        });
      })
      .on("error", ({ message }) => resolve({ status: 0, message }));
  });
}

export const fetchStatus = async (...request) => (await fetchUrl(...request)).status;

export const recordMetrics = (metrics) => appendFileSync(`${LAB_STATE}/load.log`, `${JSON.stringify(metrics)}\n`);

/** Returns the time at which a watch of the objects that `args` select first shows `condition` as True. */
export function waitForCondition(condition, ...args) {
  const format = `jsonpath={.status.conditions[?(@.type=="${condition}")].status}{"\\n"}`;
  const watch = startProcess("kubectl", ["--kubeconfig", KUBECONFIG, "get", "--watch", "-o", format, ...args], {
    timeout: 90_000,
  });
  return new Promise((resolve, reject) => {
    watch.child.stdout.on("data", (text) => text.includes("True") && resolve(Date.now()));
    watch.done.then(({ output }) => reject(new Error(`Never ${condition}: ${output}`)));
  }).finally(() => watch.child.kill());
}
