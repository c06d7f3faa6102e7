/** The controller manager's flags and controllers that the stack depends on. */

import { getPrefixLength } from "../util/ip.ts";
import { NODE_POD_PREFIX } from "./addresses.ts";
import type { ValidationError } from "./errors.ts";
import type { Spec } from "./schema.ts";

type Flags = Readonly<Record<string, string>>;
/** The controller manager accepts both names. */
type Controller = readonly [name: string, alias: string];

const ARGUMENTS_KEY = "controlPlane.controllerManager.arguments";
const PKI_DIRECTORY = "/etc/kubernetes/pki";
const KUBECONFIG_PATH = "/etc/kubernetes/controller-manager.conf";
/** The allocator manages at most 2^16 CIDRs. */
const MAX_ALLOCATOR_BITS = 16;
const MAX_NODE_PREFIX = 28;

/** Off by default. kubeadm enables them only if the `controllers` flag is not set. */
const TOKEN_CONTROLLERS: readonly Controller[] = [
  ["bootstrap-signer-controller", "bootstrapsigner"],
  ["token-cleaner-controller", "tokencleaner"],
];

function listRequiredControllers({ network, backup }: Partial<Spec>): Controller[] {
  const jobs: Controller[] = [
    ["cronjob-controller", "cronjob"],
    ["job-controller", "job"],
  ];
  return [
    ...TOKEN_CONTROLLERS,
    ["certificatesigningrequest-approving-controller", "csrapproving"],
    ["certificatesigningrequest-signing-controller", "csrsigning"],
    ["daemonset-controller", "daemonset"],
    ["deployment-controller", "deployment"],
    ["disruption-controller", "disruption"],
    ["endpointslice-controller", "endpointslice"],
    ["garbage-collector-controller", "garbagecollector"],
    ["namespace-controller", "namespace"],
    ["node-lifecycle-controller", "nodelifecycle"],
    ["replicaset-controller", "replicaset"],
    ["root-ca-certificate-publisher-controller", "root-ca-cert-publisher"],
    ["serviceaccount-controller", "serviceaccount"],
    ["serviceaccount-token-controller", "serviceaccount-token"],
    ...(network?.cni === "routed" ? [["node-ipam-controller", "nodeipam"] as const] : []),
    ...(backup ? jobs : []),
  ];
}

/** The first entry that names a controller takes precedence. */
const findEntry = (entries: readonly string[], controller: Controller): string | undefined =>
  entries.find((entry) => controller.includes(entry.replace(/^-/, "")));

/** The user's flags, with the controllers that joins need added to `controllers`. */
export function addTokenControllers(flags: Flags): Flags {
  if (flags.controllers === undefined) return flags;
  const entries = flags.controllers.split(",");
  const missing = TOKEN_CONTROLLERS.filter((controller) => !findEntry(entries, controller));
  return { ...flags, controllers: [...entries, ...missing.map(([name]) => name)].join() };
}

function* validateControllers(flags: Flags, spec: Partial<Spec>): Iterable<ValidationError> {
  const entries = addTokenControllers(flags).controllers?.split(",");
  if (!entries) return;
  const [key, value] = [`${ARGUMENTS_KEY}.controllers`, flags.controllers];
  if (!entries.every((entry) => /^(\*|-?[a-z][a-z-]*)$/.test(entry))) {
    yield { key, value, hint: 'List *, NAME or -NAME with no spaces, such as ["*", -ttl-controller].' };
    return;
  }
  const disabled = listRequiredControllers(spec).filter(
    (controller) => findEntry(entries, controller)?.startsWith("-") ?? !entries.includes("*"),
  );
  const hint = `The cluster needs ${disabled.map(([name]) => name).join(", ")}. List *, and do not disable those.`;
  if (disabled.length > 0) yield { key, value, hint };
}

/** The values that a flag may have. With none, it must stay unset. */
function listAllowedValues({ network, controlPlane }: Partial<Spec>): Record<string, readonly string[]> {
  const enabled = ["true", "True", "TRUE", "t", "T", "1"];
  return {
    kubeconfig: [KUBECONFIG_PATH],
    "authentication-kubeconfig": [KUBECONFIG_PATH],
    "authorization-kubeconfig": [KUBECONFIG_PATH],
    "root-ca-file": [`${PKI_DIRECTORY}/ca.crt`],
    "cluster-signing-cert-file": [`${PKI_DIRECTORY}/ca.crt`],
    "cluster-signing-key-file": [`${PKI_DIRECTORY}/ca.key`],
    "service-account-private-key-file": [`${PKI_DIRECTORY}/sa.key`],
    "use-service-account-credentials": enabled,
    "enable-garbage-collector": enabled,
    "cidr-allocator-type": ["RangeAllocator"],
    "cloud-provider": ["external", ""],
    // Each excludes node-cidr-mask-size, which is always set.
    "node-cidr-mask-size-ipv4": [],
    "node-cidr-mask-size-ipv6": [],
    help: [],
    version: [],
    // The static pod's probes use this port.
    ...(controlPlane?.controllerManager.packaging === "container" && { "secure-port": ["10257"] }),
    ...(controlPlane?.count !== 1 && { "leader-elect": enabled }),
    ...(network && { "cluster-cidr": [network.podCidr], "service-cluster-ip-range": [network.serviceCidr] }),
    ...(network?.cni === "routed" && { "allocate-node-cidrs": enabled }),
  };
}

/** The prefix length of each node's pod CIDR. */
export const getNodePodPrefix = ({ controlPlane }: Partial<Spec>): number =>
  Number(controlPlane?.controllerManager.arguments["node-cidr-mask-size"] ?? NODE_POD_PREFIX);

function* validateMaskSize(value: string | undefined, { network }: Partial<Spec>): Iterable<ValidationError> {
  if (value === undefined || !network) return;
  const min = getPrefixLength(network.podCidr);
  const max = Math.min(MAX_NODE_PREFIX, min + MAX_ALLOCATOR_BITS);
  if (/^[1-9]\d?$/.test(value) && Number(value) >= min && Number(value) <= max) return;
  const hint = `Use a prefix length from ${min} to ${max}, to divide network.podCidr (${network.podCidr}).`;
  yield { key: `${ARGUMENTS_KEY}.node-cidr-mask-size`, value, hint };
}

function* validatePackaging({ controlPlane }: Partial<Spec>): Iterable<ValidationError> {
  const settings = controlPlane?.controllerManager;
  for (const name of settings?.packaging === "native" ? (["image"] as const) : (["user", "group"] as const)) {
    const hint = `The ${settings?.packaging} packaging does not use it. Remove it, or change the packaging.`;
    if (settings?.[name]) yield { key: `controlPlane.controllerManager.${name}`, value: settings[name], hint };
  }
}

export function* validateControllerManager(spec: Partial<Spec>): Iterable<ValidationError> {
  yield* validatePackaging(spec);
  const flags = spec.controlPlane?.controllerManager.arguments ?? {};
  yield* validateControllers(flags, spec);
  yield* validateMaskSize(flags["node-cidr-mask-size"], spec);
  const allowedValues = new Map(Object.entries(listAllowedValues(spec)));
  for (const [name, value] of Object.entries(flags)) {
    // A signer's own files exclude cluster-signing-cert-file, which kubeadm sets.
    const allowed = /^cluster-signing-.+-(cert|key)-file$/.test(name) ? [] : allowedValues.get(name);
    if (!allowed || allowed.includes(value)) continue;
    const reason = allowed[0] ? `The cluster needs the value ${allowed[0]}` : "The controller manager would not start";
    yield { key: `${ARGUMENTS_KEY}.${name}`, value, hint: `${reason}. Remove this flag.` };
  }
}
