/** Kubernetes objects that several scenarios use. */
import { apply, kubectl } from "./commands.ts";

export const BUSYBOX_IMAGE = "docker.io/library/busybox:1.37";

/** Responds on port 8080 with the pod's name. */
export const WEB_CONTAINER = {
  name: "web",
  image: BUSYBOX_IMAGE,
  command: [
    "sh",
    "-c",
    "mkdir -p /www; hostname > /www/index.html; echo serving; trap exit TERM; httpd -f -p 8080 -h /www & wait",
  ],
  readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 5 },
};

export const buildPod = (name, spec = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, labels: { app: name } },
  spec: { containers: [WEB_CONTAINER], terminationGracePeriodSeconds: 1, ...spec },
});

export const buildService = (name) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name },
  spec: { selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }] },
});

export const buildDisruptionBudget = (name, minAvailable) => ({
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  metadata: { name },
  spec: { minAvailable, selector: { matchLabels: { app: name } } },
});

export async function startPods(...pods) {
  await apply(...pods);
  const names = pods.map(({ metadata }) => `pod/${metadata.name}`);
  await kubectl("wait", "--for=condition=Ready", "--timeout=120s", ...names).catch(async ({ message }) => {
    throw new Error(`${message}\n${await kubectl("describe", ...names)}`);
  });
}

export const runInPod = (name, command) => kubectl("exec", name, "--", "sh", "-c", command);
