// Lab extras: crane registry
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { hashSync } from "bcryptjs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { Kubernetes } from "../../components/clients/kubernetes/client.ts";
import {
  apply,
  get,
  KUBECONFIG,
  kubectl,
  listResources,
  onServer,
  runCommand,
  tryKubectl,
} from "./support/commands.ts";
import { listMinions, up } from "./support/stack.ts";

const TIMESTAMP = Date.now();
const NAMESPACE = `kubepush-${TIMESTAMP}`;
const LAB_REGISTRY = "203.0.113.1:5000";
const BASE_IMAGE = `${LAB_REGISTRY}/${NAMESPACE}/base:1`;
const PASSWORD = `p#$%:'"ss`;
const CTR = "ctr --namespace k8s.io";
const TRUST_STORE = "/etc/ssl/certs/ca-certificates.crt";
const workDirectory = mkdtempSync(`${tmpdir()}/kubepush-`);

let servers = [];
let [sourceNode, otherNode, registry, certificate] = ["", "", "", ""];
let pushCount = 0;

const listServerIds = async () => (await listResources("server")).map(({ ID }) => ID).sort();
const runInNamespace = (...args) => kubectl("-n", NAMESPACE, ...args);
const runInPod = (pod, script) => runInNamespace("exec", pod, "--", "sh", "-ec", script);
const crane = (...args) => runCommand("crane", [...args, "--insecure"]);
const buildObject = (kind, name, rest, apiVersion = "v1") => ({
  apiVersion,
  kind,
  metadata: { name, namespace: NAMESPACE },
  ...rest,
});
const waitForPods = (...pods) =>
  runInNamespace("wait", "--for=condition=Ready", "--timeout=120s", ...pods.map((name) => `pod/${name}`));
const getContainerId = ({ status }) => status.containerStatuses[0].containerID.split("//")[1];
const listPausedTasks = (node) => onServer(node, `${CTR} tasks list | grep PAUS || true`);

function buildPod(name, nodeName, container, spec = {}) {
  const containers = [{ name: "main", ...container }];
  const podObject = buildObject("Pod", name, {
    spec: { nodeName, terminationGracePeriodSeconds: 0, containers, ...spec },
  });
  return { ...podObject, metadata: { ...podObject.metadata, labels: { app: name } } };
}

function buildRegistrySecret(name, password) {
  const config = JSON.stringify({ auths: { [registry]: { username: "me", password } } });
  return buildObject("Secret", name, {
    type: "kubernetes.io/dockerconfigjson",
    stringData: { ".dockerconfigjson": config },
  });
}

async function createPush(spec, ...flags) {
  const name = `push-${++pushCount}`;
  const defaults = { pod: "work", image: `${registry}/team/saved:${pushCount}`, pushSecrets: [{ name: "right" }] };
  const input = JSON.stringify(
    buildObject("Push", name, { spec: { ...defaults, ...spec } }, "openstack-k8s.io/v1alpha1"),
  );
  await runCommand("kubectl", ["--kubeconfig", KUBECONFIG, "create", "-f", "-", ...flags], { input });
  return name;
}

async function waitForPush(name) {
  await runInNamespace("wait", `push/${name}`, "--for=jsonpath={.status.completionTime}", "--timeout=90s");
  return (await get("-n", NAMESPACE, "push", name)).status;
}

const runPush = async (spec, ...flags) => waitForPush(await createPush(spec, ...flags));
const buildLabTarget = (name) => ({
  image: `${LAB_REGISTRY}/${NAMESPACE}/${name}:1`,
  plainHTTP: true,
  pushSecrets: [],
});
const SUCCEEDED_STATUS = { phase: "Succeeded", message: expect.stringContaining("Pushed") };
const buildFailedStatus = (cause) => ({ phase: "Failed", message: expect.stringMatching(cause) });

async function findAgentPod(node) {
  const { items } = await get("-n", "kube-system", "pods", "-l", "k8s-app=kubepush-agent");
  return items.find(({ spec }) => spec.nodeName === node);
}

async function createAgentClient(node) {
  const bound = ["--bound-object-kind=Pod", `--bound-object-name=${(await findAgentPod(node)).metadata.name}`];
  const token = await kubectl("-n", "kube-system", "create", "token", "kubepush-agent", ...bound);
  const [{ cluster }] = parse(readFileSync(KUBECONFIG, "utf8")).clusters;
  return new Kubernetes({ server: cluster.server, ca: atob(cluster["certificate-authority-data"]) }, () => token);
}

/** BusyBox with settings of its own, and with /var/run as a link, as most distributions have it. */
async function publishBase() {
  for (const directory of ["run", "var", "old/deep"])
    mkdirSync(`${workDirectory}/layer/${directory}`, { recursive: true });
  symlinkSync("/run", `${workDirectory}/layer/var/run`);
  writeFileSync(`${workDirectory}/layer/old/deep/file`, "old");
  await runCommand("tar", ["-C", `${workDirectory}/layer`, "-cf", `${workDirectory}/layer.tar`, "old", "run", "var"]);
  const settings = [
    "--entrypoint",
    "sleep",
    "--cmd",
    "86400",
    "--env",
    "OWN=image",
    "--append",
    `${workDirectory}/layer.tar`,
  ];
  await crane("mutate", `${LAB_REGISTRY}/library/busybox:1.37`, ...settings, "--tag", BASE_IMAGE);
}

/** A registry with TLS and a password. */
async function startRegistry() {
  await apply(buildObject("Service", "registry", { spec: { selector: { app: "registry" }, ports: [{ port: 5000 }] } }));
  const address = (await get("-n", NAMESPACE, "service", "registry")).spec.clusterIP;
  registry = `${address}:5000`;
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${NAMESPACE} -keyout key -out crt`;
  await runCommand("openssl", [...request.split(" "), "-addext", `subjectAltName=IP:${address}`], {
    cwd: workDirectory,
  });
  certificate = readFileSync(`${workDirectory}/crt`, "utf8");
  const files = {
    crt: certificate,
    key: readFileSync(`${workDirectory}/key`, "utf8"),
    users: `me:${hashSync(PASSWORD, 4)}`,
  };
  const settings = {
    HTTP_TLS_CERTIFICATE: "/files/crt",
    HTTP_TLS_KEY: "/files/key",
    AUTH_HTPASSWD_REALM: "test",
    AUTH_HTPASSWD_PATH: "/files/users",
  };
  const container = {
    image: "docker.io/library/registry:2",
    env: Object.entries(settings).map(([name, value]) => ({ name: `REGISTRY_${name}`, value })),
    volumeMounts: [{ name: "files", mountPath: "/files" }],
  };
  await apply(
    buildObject("Secret", "files", { stringData: files }),
    buildPod("registry", otherNode, container, { volumes: [{ name: "files", secret: { secretName: "files" } }] }),
    buildRegistrySecret("right", PASSWORD),
    buildRegistrySecret("wrong", "wrong"),
  );
}

beforeAll(async () => {
  servers = await listServerIds();
  const stack = await up({ addons: { kubepush: true } });
  if (servers.length === 0) servers = await listServerIds();
  [sourceNode, otherNode] = listMinions(stack).map(({ name }) => name);
  await kubectl("create", "namespace", NAMESPACE);
  await runInNamespace("wait", "--for=create", "serviceaccount/default");
  await Promise.all([publishBase(), startRegistry()]);
  const container = {
    image: BASE_IMAGE,
    args: ["99999"],
    env: ["OWN", "TOKEN"].map((name) => ({ name, value: "planted" })),
    volumeMounts: [
      { name: "secret", mountPath: "/mnt/keys" },
      { name: "secret", mountPath: "/etc/app.key", subPath: "key" },
    ],
  };
  await apply(
    buildObject("Secret", "mounted", { stringData: { key: "planted" } }),
    buildPod("work", sourceNode, container, { volumes: [{ name: "secret", secret: { secretName: "mounted" } }] }),
  );
  await waitForPods("work", "registry");
  await runInPod(
    "work",
    "mkdir /new; echo written > /new/file; ln /new/file /new/link; chown 7:8 /new/file; rm -r /bin/vi /old",
  );
});

afterAll(async () => {
  rmSync(workDirectory, { recursive: true });
  await tryKubectl("delete", "namespace", NAMESPACE, "--wait=false");
  if (sourceNode) await onServer(sourceNode, `sed -i '/^# ${NAMESPACE}/,/END CERTIFICATE/d' ${TRUST_STORE}`);
  if (registry) await onServer(otherNode, `rm -rf /etc/containerd/certs.d/${registry}`);
});

test("a registry is trusted only if the node trusts it", async () => {
  await expect.poll(async () => (await runPush({})).message).toContain("self-signed certificate");
  await onServer(sourceNode, `printf '# ${NAMESPACE}\n%s' '${certificate}' >> ${TRUST_STORE}`);
  expect(await runPush({})).toMatchObject(SUCCEEDED_STATUS);
});

test("the image runs on another node, with the changes and its own settings", async () => {
  // The base image's name now refers to another image on the node.
  await onServer(sourceNode, `${CTR} images tag --force $(${CTR} images list -q | grep -m1 /pause:) ${BASE_IMAGE}`);
  const status = await runPush({});
  expect(status).toMatchObject({ ...SUCCEEDED_STATUS, node: sourceNode, container: "main" });
  expect(status).not.toHaveProperty("sealedLogin");
  const directory = `/etc/containerd/certs.d/${registry}`;
  await onServer(otherNode, `mkdir -p ${directory}; echo '${certificate}' > ${directory}/ca.crt`);
  const image = `${registry}/team/saved@${status.digest}`;
  await apply(buildPod("copy", otherNode, { image }, { imagePullSecrets: [{ name: "right" }] }));
  await waitForPods("copy");
  expect(await runInPod("copy", "cat /new/link; stat -c %u:%g:%h /new/file")).toBe("written\n7:8:2");
  expect(await runInPod("copy", "ls -d /bin/vi /old /mnt /etc/app.key 2> /dev/null || true")).toBe("");
  expect(await runInPod("copy", "xargs -0 < /proc/1/cmdline; echo $OWN; env | grep planted || true")).toBe(
    "sleep 86400\nimage",
  );
});

test("the new layer has the changes and nothing of the pod", async () => {
  const target = buildLabTarget("plain");
  const { digest } = await runPush(target);
  expect(await crane("digest", target.image)).toBe(digest);
  const [pushedConfig, base] = await Promise.all([target.image, BASE_IMAGE].map((image) => crane("config", image)));
  expect(JSON.parse(pushedConfig).config).toEqual(JSON.parse(base).config);
  expect(pushedConfig).not.toContain("planted");
  const { layers } = JSON.parse(await crane("manifest", target.image));
  const blob = `${LAB_REGISTRY}/${NAMESPACE}/plain@${layers.at(-1).digest}`;
  const names = await runCommand("sh", ["-c", `crane blob --insecure ${blob} | tar -tz`]);
  expect(names.split("\n").sort()).toEqual([".wh.old", "bin/", "bin/.wh.vi", "new/", "new/file", "new/link"]);
});

test("a base layer that the node has only unpacked is pushed too", async () => {
  const { layers } = JSON.parse(await crane("manifest", BASE_IMAGE));
  await onServer(otherNode, `${CTR} content delete ${layers.at(-1).digest}`);
  const target = buildLabTarget("again");
  expect(await runPush({ ...target, pod: "copy", pause: false })).toMatchObject(SUCCEEDED_STATUS);
  const names = await runCommand("sh", ["-c", `crane export --insecure ${target.image} - | tar -t`]);
  expect(names.split("\n")).toEqual(expect.arrayContaining(["var/run", "new/file"]));
});

test("each invalid Push gives Failed with its cause, and pauses nothing", async () => {
  const closed = `${(await get("-n", NAMESPACE, "pod", "registry")).status.podIP}:5001`;
  const cases = [
    [{ pod: "absent" }, /Pod absent does not exist/],
    [{ container: "absent" }, /has no container absent/],
    [{ pushSecrets: [{ name: "absent" }] }, /Secret absent does not exist/],
    [{ pushSecrets: [{ name: "wrong" }] }, /rejected the credentials from pushSecrets: 401/],
    [{ pushSecrets: [] }, /requires credentials/],
    [{ image: `${closed}/app`, pushSecrets: [] }, /Cannot reach .*ECONNREFUSED/],
    [{ ...buildLabTarget("clear"), plainHTTP: false }, /does not speak TLS/],
  ];
  expect(await Promise.all(cases.map(([spec]) => runPush(spec)))).toMatchObject(
    cases.map(([, cause]) => buildFailedStatus(cause)),
  );
  expect(await listPausedTasks(sourceNode)).toBe("");
});

test("only someone who may exec into the pod and read the Secrets may push", async () => {
  const buildRbacObject = (kind, name, rest) => buildObject(kind, name, rest, "rbac.authorization.k8s.io/v1");
  const buildRoleBinding = (name, kind, role) =>
    buildRbacObject("RoleBinding", name, {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name: role },
      subjects: [{ kind: "User", name }],
    });
  const rules = [
    { apiGroups: ["openstack-k8s.io"], resources: ["pushes", "pushes/status"], verbs: ["*"] },
    { apiGroups: [""], resources: ["pods/exec"], resourceNames: ["work"], verbs: ["create"] },
    { apiGroups: [""], resources: ["secrets"], resourceNames: ["right"], verbs: ["get"] },
  ];
  await apply(
    buildRbacObject("Role", "narrow", { rules }),
    buildRoleBinding("narrow", "Role", "narrow"),
    buildRoleBinding("editor", "ClusterRole", "edit"),
  );
  const sevenSecrets = Array(7).fill({ name: "right" });
  await expect(createPush({ pod: "registry" }, "--as=narrow")).rejects.toThrow("may not exec into pod registry");
  await expect(createPush({ pushSecrets: [...sevenSecrets, { name: "files" }] }, "--as=narrow")).rejects.toThrow(
    "may not read Secret files",
  );
  await createPush({}, "--as=editor", "--dry-run=server");
  const name = await createPush({ pushSecrets: sevenSecrets }, "--as=narrow");
  expect(await waitForPush(name)).toMatchObject(SUCCEEDED_STATUS);

  const patch = (change, ...flags) =>
    runInNamespace("patch", "push", name, "--type=merge", "-p", JSON.stringify(change), ...flags);
  await expect(patch({ spec: { pod: "registry" } }, "--as=narrow")).rejects.toThrow("cannot be changed");
  await expect(patch({ status: { node: otherNode } }, "--subresource=status", "--as=narrow")).rejects.toThrow(
    "Only kubepush",
  );
  const path = `/apis/openstack-k8s.io/v1alpha1/namespaces/${NAMESPACE}/pushes/${name}/status`;
  const [sourceAgent, otherAgent] = await Promise.all([sourceNode, otherNode].map(createAgentClient));
  await sourceAgent.patch(path, { status: { message: "allowed" } });
  await expect(sourceAgent.patch(path, { status: { node: otherNode } })).rejects.toThrow("Only kubepush");
  await expect(otherAgent.patch(path, { status: { message: "refused" } })).rejects.toThrow("Only kubepush");
  await expect(sourceAgent.get(`/api/v1/namespaces/${NAMESPACE}/secrets/right`)).rejects.toThrow("403");
});

test("a large change is pushed in constant memory", async () => {
  await runInPod("work", "truncate -s 400M /new/large");
  expect(await runPush({})).toMatchObject(SUCCEEDED_STATUS);
  const { metadata } = await findAgentPod(sourceNode);
  const peak = await kubectl(
    "-n",
    "kube-system",
    "exec",
    metadata.name,
    "-c",
    "agent",
    "--",
    "grep",
    "VmHWM",
    "/proc/1/status",
  );
  expect(Number(/\d+/.exec(peak)[0]) / 1024).toBeLessThan(200);
});

test("a container is resumed when the agent hangs or is killed in mid-commit", async () => {
  const [agent, target] = [
    getContainerId(await findAgentPod(sourceNode)),
    getContainerId(await get("-n", NAMESPACE, "pod", "work")),
  ];
  const buildKillCommand = (name) => `${CTR} tasks kill --signal ${name} ${agent}`;
  for (const [name, cause] of [
    ["SIGSTOP", /The agent stalled/],
    ["SIGKILL", /The agent on node .* was stopped/],
  ]) {
    const wait = `timeout 60 sh -c 'until ${CTR} tasks list | grep -q "${target}.*PAUSED"; do sleep 0.02; done'`;
    const [, pushName] = await Promise.all([
      onServer(sourceNode, `${wait}; ${buildKillCommand(name)}`),
      createPush({}),
    ]);
    await expect.poll(() => listPausedTasks(sourceNode)).toBe("");
    if (name === "SIGSTOP") await onServer(sourceNode, buildKillCommand("SIGCONT"));
    expect(await waitForPush(pushName)).toMatchObject(buildFailedStatus(cause));
  }
  await runInPod("work", "rm /new/large");
  expect(await runPush({})).toMatchObject(SUCCEEDED_STATUS);
});

test("a Push that the policy did not see is not executed", async () => {
  await kubectl("delete", "validatingadmissionpolicybinding", "authors.pushes.openstack-k8s.io");
  expect(await runPush({})).toMatchObject(buildFailedStatus(/was not in force/));
});

test("disabling it deletes all its resources, and no server was replaced", async () => {
  await up();
  const kinds =
    "crd,validatingadmissionpolicy,validatingadmissionpolicybinding,clusterrole,clusterrolebinding,sa,cm,deploy,ds,pod";
  await expect.poll(() => kubectl("get", kinds, "-A", "-o", "name", "-l", "openstack-k8s.io/addon=kubepush")).toBe("");
  expect(await listServerIds()).toEqual(servers);
});
