// Lab extras: s3
/** Every rotation on three control planes and two minions. The CAs and the encryption key share their three runs. */
import { X509Certificate } from "node:crypto";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { etcdctl, expectConsistent, getClusterUid } from "./support/cloud.ts";
import { get, kubectl, openstack, runCommand } from "./support/commands.ts";
import { parseCredentials, runUnderLoad, sendRequest } from "./support/load.ts";
import { BACKUP_SETTINGS, listStoredBackups, startS3 } from "./support/s3.ts";
import {
  destroy,
  listControlPlanes,
  listServerIds,
  pulumi,
  runCli,
  startPulumi,
  tryCli,
  tryPulumi,
  up,
} from "./support/stack.ts";

const SETTINGS = { backup: BACKUP_SETTINGS };
const ROTATED = { ...SETTINGS, rotation: { kubeconfig: 1, encryptionKey: 1, ca: 1 } };
let [stack, original, stopS3, oldBackup, oldToken, oldStackCredential] = [];

const fetchNodes = async (options) =>
  (await sendRequest(`${stack.apiEndpoint}/api/v1/nodes`, { ...options, rejectUnauthorized: false })).status;
const withToken = (token) => ({ headers: { authorization: `Bearer ${token}` } });
const readSecret = async () => atob((await get("secret", "vault")).data.pin);

/** The names of the keys that encrypted the Secrets in etcd. */
async function listUsedKeys() {
  const dump = await etcdctl(listControlPlanes(stack)[0], "get", "--prefix", "/registry/secrets/");
  return [...new Set(dump.match(/(?<=k8s:enc:secretbox:v1:)\w+/g))];
}

const hasStackCredential = ({ type }) => type.endsWith(":Pki");

beforeAll(async () => {
  await destroy();
  stopS3 = await startS3();
  [stack, original] = Array(2).fill(await up(SETTINGS));
  await kubectl("create", "secret", "generic", "vault", "--from-literal=pin=1234");
  oldToken = await kubectl("create", "token", "default", "--duration=2h");
  const state = JSON.parse(await runCommand("pulumi", ["stack", "export", "--show-secrets", "--stack", "dev"]));
  oldStackCredential = JSON.parse(state.deployment.resources.find(hasStackCredential).outputs.secrets.plaintext).stack;
  await runCli("backup", "create");
  oldBackup = (await listStoredBackups()).at(-1);
});
afterAll(async () => {
  await destroy();
  await stopS3?.();
});

test("a rotation of the kubeconfig rejects the old one, replaces no server, and survives a lower number", async () => {
  stack = await up({ ...SETTINGS, rotation: { kubeconfig: 1 } });
  expect(listServerIds(stack)).toEqual(listServerIds(original));
  expect([await fetchNodes(parseCredentials(original)), await fetchNodes(parseCredentials(stack))]).toEqual([403, 200]);
  expect(await fetchNodes(parseCredentials({ kubeconfig: await runCli("kubeconfig", "--ttl", "1h") }))).toBe(200);
  await pulumi("up", SETTINGS, "--expect-no-changes");
});

/** Kills the run as soon as it has replaced a control plane, and runs it again. */
async function upWithKill() {
  const run = startPulumi("up", ROTATED, [], { detached: true });
  const hasReplaced = () =>
    /WaitCondition cluster-control-plane-\d (created|replaced)/.test(run.output) || run.code !== undefined;
  await vi.waitUntil(hasReplaced, { timeout: 600_000, interval: 200 });
  expect(run.code, run.output).toBeUndefined();
  process.kill(-run.child.pid, "SIGKILL");
  await run.done;
  await runCli("recover");
  return up(ROTATED);
}

test.for([1, 2, 3])("phase %d is killed and resumes, under load", async (phase) => {
  const [before, uid] = [stack, await getClusterUid()];
  expect(await pulumi("preview", ROTATED)).toContain(`rotation.ca: this run is phase ${phase} of 3`);
  stack = await runUnderLoad(before, upWithKill);

  expect(stack.log).toContain(`rotation.encryptionKey: this run is phase ${phase} of 3`);
  expect(listServerIds(stack).filter((id) => listServerIds(before).includes(id))).toEqual([]);
  expect([await getClusterUid(), await readSecret()]).toEqual([uid, "1234"]);
  await expectConsistent(stack);
});

test("the old keys are gone", async () => {
  expect(await listUsedKeys()).toEqual(["key2"]);
  expect(stack.caCertHash).not.toBe(original.caCertHash);
  for (const credentials of [oldStackCredential, withToken(oldToken)]) expect(await fetchNodes(credentials)).toBe(401);
  const oldCa = new X509Certificate(parseCredentials(original).ca).toString();
  expect(JSON.stringify(await get("configmaps", "--all-namespaces"))).not.toContain(oldCa.split("\n")[2]);
  await pulumi("up", ROTATED, "--expect-no-changes");
  expect((await tryCli("status")).code).toBe(0);
});

test("a backup from before the rotations restores, and brings no old key back", async () => {
  await kubectl("delete", "secret", "vault");
  await openstack("server", "delete", "--wait", ...listControlPlanes(stack).map(({ serverId }) => serverId));
  const settings = { ...ROTATED, restore: oldBackup, controlPlane: { count: 1 } };
  // The minions are newer than the backup, so the first run names them and the second replaces them.
  expect((await tryPulumi("up", settings)).output).toContain("The cluster lacks");
  stack = await up(settings);

  expect(await readSecret()).toBe("1234");
  expect(await listUsedKeys()).toEqual(["key2"]);
  expect(await fetchNodes(parseCredentials(original))).toBe(401);
  await expectConsistent(stack);
});
