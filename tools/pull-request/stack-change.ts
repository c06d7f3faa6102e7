/** Decides whether the job that holds a stack's key may read a changed, unreviewed stack file. */
import { isDeepStrictEqual } from "node:util";
import { MisparsedValue } from "../../components/spec/errors.ts";
import { PROJECT } from "../../components/spec/schema.ts";
import type { StackYaml } from "../../components/spec/stack-yaml.ts";
import { formatPropertyPath, isMap, mapValues, type PropertyPath } from "../../components/util/objects.ts";

/** Settings that name no host for a preview to call, and no file for it to read. Any other needs approval. */
const SAFE_SETTINGS = [
  ...["kubernetesVersion", "image", "flavor", "protect", "waitTimeoutSeconds", "discardLocalData", "replaceNodes"],
  ...["controlPlane", "minionPools", "ntpServers", "software", "ssh", "bastion"],
  ...["featureGates", "kubelet", "podSecurity", "rotation", "api.extraSans"],
  ...["certificates.nodeSeconds", "certificates.kubeconfigSeconds"],
  ...["api.allowedCidrs", "network.dnsServers", "network.blockedCidrs", "network.rules"],
  ...["dns", "kubeProxy", "networkPolicy", "ingress", "loadBalancers"].map((name) => `addons.${name}`),
  ...["gateway", "dashboard", "monitoring", "kubepush"].map((name) => `addons.${name}`),
];

/** Keys under `SAFE_SETTINGS` that contain code or a URL. */
const UNSAFE_KEY_PATTERN = /\.cloudInit(\[|$)|\.gatewayApi\.url$/;

const isSafeSetting = (key: string): boolean =>
  SAFE_SETTINGS.some((plain) => key === plain || key.startsWith(`${plain}.`) || key.startsWith(`${plain}[`)) &&
  !UNSAFE_KEY_PATTERN.test(key);

/** Matches more values than Pulumi's own check. */
const isSecure = (value: unknown): boolean => isMap(value) && "secure" in value;

function listLeaves(value: unknown, path: PropertyPath): { path: PropertyPath; value: unknown }[] {
  const children = Array.isArray(value) ? [...value.entries()] : isMap(value) ? Object.entries(value) : [];
  if (children.length === 0 || isSecure(value)) return [{ path, value }];
  return children.flatMap(([part, item]) => listLeaves(item, [...path, part]));
}

/** Each value that is added, removed or edited, with its new value. */
function listChanges(before: object, after: object): { key: string; value: unknown }[] {
  const indexLeaves = (root: object) => {
    const leaves = Object.entries(root).flatMap(([key, value]) => listLeaves(value, [key]));
    return new Map(leaves.map((leaf) => [JSON.stringify(leaf.path), leaf]));
  };
  const [oldLeaves, newLeaves] = [indexLeaves(before), indexLeaves(after)];
  return [...new Map([...oldLeaves, ...newLeaves])]
    .filter(([id]) => !isDeepStrictEqual(oldLeaves.get(id), newLeaves.get(id)))
    .map(([id, { path }]) => ({ key: formatPropertyPath(path), value: newLeaves.get(id)?.value }));
}

/** Why this change needs approval. It names keys, and never a value. */
export function listApprovalReasons(before: StackYaml, after: StackYaml): string[] {
  const settings = listChanges(before.settings, after.settings).flatMap(({ key, value }) => {
    // Pulumi decrypts a secure value under any key, and other keys are printed or become names.
    if (isSecure(value)) return `${key} has a new or moved secure value`;
    return isSafeSetting(key) ? [] : `${key} changed`;
  });
  const others = [...listChanges(before.header, after.header), ...listChanges(before.otherConfig, after.otherConfig)];
  return [...others.map(({ key }) => `${key} changed`), ...settings];
}

/**
 * The file that Pulumi gets. It is regenerated from the validated values, so that nothing depends on two YAML
 * parsers agreeing on untrusted input. JSON is YAML with no anchors, tags or merges.
 */
export function renderValidatedFile(before: StackYaml, after: StackYaml): string {
  const projectEntries = Object.entries(after.settings).map(([key, value]) => [`${PROJECT}:${key}`, value]);
  const file = { ...before.header, config: { ...before.otherConfig, ...Object.fromEntries(projectEntries) } };
  const plain = mapValues(file, (value) => (value instanceof MisparsedValue ? (value.number ?? value.typed) : value));
  return JSON.stringify(plain, null, 2);
}
