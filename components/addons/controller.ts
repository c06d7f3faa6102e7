import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { gzipSync } from "fflate";
import type { Container, PodSpec } from "kubernetes-types/core/v1.js";
import { SYSTEM_NAMESPACE } from "../contracts/kubernetes.ts";
import {
  buildProbes,
  type Manifest,
  NODE_NAME_ENV,
  UNPRIVILEGED_CONTEXT,
  type Workload,
} from "../manifests/builders.ts";
import type { Spec } from "../spec/schema.ts";

export interface ControllerArgs {
  /** The name of the workload, and of its directory in `controllers/`. */
  readonly name: string;
  readonly addon: string;
  readonly namespace?: string;
  /** With `hostNetwork`, it must be a port that no other pod uses. A Job has none. */
  readonly healthPort?: number;
  readonly container?: Partial<Container>;
  readonly pod?: Partial<PodSpec>;
}

const LOADER_SCRIPT = 'eval(zlib.gunzipSync(fs.readFileSync("/app/main.js.gz")).toString())';

function bundleController(name: string): string {
  const entry = new URL(`../../controllers/${name}/main${extname(import.meta.url)}`, import.meta.url);
  const options = {
    bundle: true,
    minify: true,
    write: false,
    platform: "node",
    target: "node26",
    legalComments: "eof",
  } as const;
  return buildSync({ ...options, format: "iife", entryPoints: [fileURLToPath(entry)] }).outputFiles[0]?.text ?? "";
}

/** One of `controllers/`, run from a ConfigMap on the Node.js image. Pass `workload` to a DaemonSet or Deployment. */
export function buildController(spec: Spec, args: ControllerArgs): { code: Manifest; workload: Workload } {
  const { name, addon, namespace = SYSTEM_NAMESPACE, healthPort, container = {}, pod = {} } = args;
  const source = bundleController(name);
  // The engine rewrites its whole state at each step, so the code is compressed. fflate's output is reproducible.
  const compressed = Buffer.from(gzipSync(Buffer.from(source), { mtime: 0 })).toString("base64");
  const host = pod.hostNetwork ? "127.0.0.1" : undefined;
  const main: Container = {
    name,
    image: spec.addons.controllerImage,
    command: ["node", "--max-semi-space-size=2", "--eval", LOADER_SCRIPT],
    resources: { requests: { cpu: "10m", memory: "40Mi" } },
    securityContext: UNPRIVILEGED_CONTEXT,
    ...(healthPort &&
      buildProbes(
        { ...(host && { host }), port: healthPort, path: "/ready" },
        { ...(host && { host }), port: healthPort, path: "/live" },
      )),
    ...container,
    env: [
      NODE_NAME_ENV,
      ...(healthPort ? [{ name: "HEALTH_ADDRESS", value: `${host ?? "0.0.0.0"}:${healthPort}` }] : []),
      ...(container.env ?? []),
    ],
    volumeMounts: [{ name: "code", mountPath: "/app", readOnly: true }, ...(container.volumeMounts ?? [])],
  };
  const volumes = [{ name: "code", configMap: { name: `${name}-code` } }, ...(pod.volumes ?? [])];
  return {
    code: {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: `${name}-code`, namespace },
      binaryData: { "main.js.gz": compressed },
    },
    workload: {
      name,
      addon,
      namespace,
      restartOn: source,
      pod: { ...pod, containers: [main, ...(pod.containers ?? [])], volumes },
    },
  };
}
