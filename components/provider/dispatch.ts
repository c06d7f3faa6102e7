/** The entry points that the serialized provider calls, in the dynamic provider's process. */
import "../util/node-version.ts";
import { subscribe } from "node:diagnostics_channel";
import { Socket } from "node:net";
import { isProgrammingError } from "../clients/http/request.ts";
import { pollingState } from "../clients/polling.ts";
import { findInputError } from "./input-validation.ts";
import { scheduleKubeconfigCleanup } from "./kubeconfig-cleanup.ts";
import { getSession, type ProgramContext } from "./session.ts";

export type Props = Record<string, unknown>;

export interface ResourceHandler<Stored = never, Run = never> {
  create(inputs: Stored, run: Run): Promise<{ id: string; outs?: object }>;
  update(olds: Stored, news: Stored, run: Run): Promise<object | undefined>;
  read?(props: Stored): Promise<void>;
  remove?(olds: Stored): Promise<void>;
}

/** Loaded on demand, so that a run with no changes imports none of them. */
const HANDLERS = {
  Guard: () => import("./handlers/guard.ts"),
  NetworkAccess: () => import("./handlers/network-access.ts"),
  VirtualPorts: () => import("./handlers/virtual-ports.ts"),
  Pki: () => import("./handlers/pki.ts"),
  Keys: () => import("./handlers/keys.ts"),
  Revocation: () => import("./handlers/revocation.ts"),
  Credential: () => import("./handlers/credential.ts"),
  Founding: () => import("./handlers/bootstrap.ts"),
  Membership: () => import("./handlers/membership.ts"),
  WaitCondition: () => import("./handlers/wait-condition.ts"),
  Disk: () => import("./handlers/volume.ts"),
  Backup: () => import("./handlers/backup.ts"),
  Preparation: () => import("./handlers/preparation.ts"),
  Definitions: () => import("./handlers/crds.ts"),
  Readiness: () => import("./handlers/readiness.ts"),
  Teardown: () => import("./handlers/teardown.ts"),
  Balancers: () => import("./handlers/load-balancers.ts"),
  ApplicationCredential: () => import("./handlers/application-credential.ts"),
} satisfies Record<string, () => Promise<ResourceHandler>>;

export type HandlerName = keyof typeof HANDLERS;

/** A handler's stored inputs, then its ephemeral ones if it has any. */
export type HandlerParameters<Name extends HandlerName> = Parameters<
  Awaited<ReturnType<(typeof HANDLERS)[Name]>>["create"]
>;

// A killed engine orphans this process, which must not keep draining during the next run. The parent is the
// launcher's shell, which survives too. But stdin is a pipe that only the engine holds open.
if (process.stdin instanceof Socket && !process.stdin.isTTY) {
  process.stdin
    .on("close", () => process.exit(1))
    .resume()
    .unref();
}

// At the first Ctrl-C the engine calls Cancel, which Pulumi's dynamic provider handles without notifying its resources.
subscribe("http2.server.stream.created", (message) => {
  const { headers } = message as { headers: Record<string, unknown> };
  if (headers[":path"] === "/pulumirpc.ResourceProvider/Cancel") pollingState.isCancelled = true;
});

const SUPPORTED_FORMATS = [1];

function loadHandler({ step, format }: Props): Promise<ResourceHandler> {
  if (!SUPPORTED_FORMATS.includes(format as number)) {
    throw new Error(`A later release of openstack-k8s wrote this state (format ${format}). Upgrade the package.`);
  }
  return HANDLERS[step as HandlerName]();
}

/** Each resource's ephemeral inputs (`run`), kept from `check` until `create` or `update`. */
const ephemeralInputs = new Map<string, unknown>();
const getResourceKey = ({ step, resource, clusterId }: Props): string => `${clusterId} ${step} ${resource}`;

/** Constant until half of `lifetimeSeconds` has elapsed. Then it advances, and that diff renews the resource. */
function getRenewalTime(
  { renewAfter, lifetimeSeconds: oldLifetimeSeconds }: Props,
  { lifetimeSeconds }: Props,
): unknown {
  const isCurrent = oldLifetimeSeconds === lifetimeSeconds && Date.parse(String(renewAfter)) > Date.now();
  return isCurrent ? renewAfter : new Date(Date.now() + Number(lifetimeSeconds) * 500).toISOString();
}

/** Every kind of run checks, reads or removes a dynamic resource, with or without the program. */
function scheduleCleanup({ clusterId }: Props): void {
  if (typeof clusterId !== "string" || getSession(clusterId).isCleanupScheduled) return;
  getSession(clusterId).isCleanupScheduled = true;
  scheduleKubeconfigCleanup(clusterId);
}

/** The engine stores and compares what this returns, so short-lived tokens and copies of keys stay out of the state. */
export async function check(olds: Props, news: Props): Promise<{ inputs: Props; failures: { reason: string }[] }> {
  const { run, ...inputs } = news;
  const { session, force } = (run ?? {}) as { session?: ProgramContext; force?: boolean };
  scheduleCleanup(inputs);
  ephemeralInputs.set(getResourceKey(inputs), run);
  // Set here, since `check` runs again after an interruption, and a completed `create` or `update` does not.
  if (session) {
    getSession(String(inputs.clusterId)).program = session;
    pollingState.apiTimeoutSeconds = Math.max(pollingState.apiTimeoutSeconds, session.timeoutSeconds);
  }
  if ("lifetimeSeconds" in inputs) inputs.renewAfter = getRenewalTime(olds, inputs);
  if (olds.highestGeneration)
    inputs.highestGeneration = Math.max(Number(olds.highestGeneration), Number(inputs.highestGeneration ?? 0));
  if (force || olds.forcedAt) inputs.forcedAt = force ? new Date().toISOString() : olds.forcedAt;
  const reason = await findInputError(olds, inputs, run as Props | undefined);
  return { inputs, failures: reason ? [{ reason }] : [] };
}

const createErrorReporter =
  ({ clusterId }: Props) =>
  (error: unknown): never => {
    const cause = getSession(String(clusterId)).selectErrorToReport(error);
    // The engine shows the message, and the dynamic provider prints the stack of some errors beside it.
    const message = isProgrammingError(cause)
      ? `This is a bug in openstack-k8s: ${cause.stack}`
      : (cause as Error).message;
    throw Object.assign(new Error(message), { stack: "" });
  };

export async function create(inputs: Props): Promise<{ id: string; outs: Props }> {
  const handler = await loadHandler(inputs);
  const { id, outs } = await handler
    .create(inputs as never, ephemeralInputs.get(getResourceKey(inputs)) as never)
    .catch(createErrorReporter(inputs));
  return { id, outs: { ...inputs, ...outs } };
}

export async function read(id: string, props: Props): Promise<{ id: string; props: Props }> {
  scheduleCleanup(props);
  if (props.step === "Teardown") await (await loadHandler(props)).read?.(props as never);
  return { id, props };
}

export async function update(olds: Props, news: Props): Promise<{ outs: Props }> {
  const handler = await loadHandler(olds);
  const outs = await handler
    .update(olds as never, news as never, ephemeralInputs.get(getResourceKey(news)) as never)
    .catch(createErrorReporter(news));
  return { outs: { ...news, ...outs } };
}

export async function remove(olds: Props): Promise<void> {
  scheduleCleanup(olds);
  await (await loadHandler(olds)).remove?.(olds as never).catch(createErrorReporter(olds));
}
