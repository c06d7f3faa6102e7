import { UNKNOWN } from "../contracts/unknown.ts";
import type { NamedResource, ObservedCloud } from "../model/observed-cloud.ts";
import { findClosestName, type ValidationError } from "../spec/errors.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";

/** kubeadm's own minimum for a control plane. */
const CONTROL_PLANE_MINIMUMS = { cores: 2, ramMiB: 1900 };
/** The kubelet reserves 356 MiB, and the system pods request most of the rest. */
const MINION_MIN_RAM_MIB = 1000;

export const filterByNameOrId = <T extends NamedResource>(all: readonly T[], nameOrId: string): T[] =>
  all.filter(({ id }) => id === nameOrId).concat(all.filter(({ id, name }) => name === nameOrId && id !== nameOrId));

const formatNamesWithIds = (items: readonly NamedResource[]): string =>
  items.map(({ id, name }) => `${name} (${id})`).join(", ");

export function resolveNameOrId<T extends NamedResource>(
  kind: string,
  key: string,
  value: string,
  all: readonly T[],
  errors: ValidationError[],
): T | undefined {
  if (value === UNKNOWN) return undefined;
  const candidates = filterByNameOrId(all, value);
  if (candidates.length === 1 || candidates[0]?.id === value) return candidates[0];
  const suggestedName = findClosestName(
    value,
    all.map(({ name }) => name),
  );
  const notFoundHint = suggestedName
    ? `Did you mean ${suggestedName}?`
    : `Use one that \`openstack ${kind} list\` shows.`;
  const hint =
    candidates.length > 1
      ? `Several have that name. Use the id of one: ${formatNamesWithIds(candidates)}.`
      : `There is none. ${notFoundHint}`;
  errors.push({ key, value, hint });
  return undefined;
}

export function resolveExternalNetwork(
  spec: Spec,
  cloud: ObservedCloud,
  errors: ValidationError[],
): NamedResource | undefined {
  const [key, value, all] = ["externalNetwork", spec.externalNetwork, cloud.externalNetworks];
  const inUse = all.find(({ id }) => id === cloud.externalNetworkId);
  if (inUse) {
    const hint = `The router's gateway is in ${inUse.name}, and a live cluster cannot change it. Set it back to ${inUse.name}, or create a new stack.`;
    if (value && value !== UNKNOWN && filterByNameOrId([inUse], value).length === 0) errors.push({ key, value, hint });
    return inUse;
  }
  if (value) return resolveNameOrId("network", key, value, all, errors);
  if (all.length === 1) return all[0];
  const hint =
    all.length > 1
      ? `Choose one of ${formatNamesWithIds(all)}.`
      : "The project sees no external network. Ask the cloud's operator for one.";
  errors.push({ key, value, hint });
  return undefined;
}

type MachineSettings = Pick<NodeSpec, "image" | "flavor" | "rootVolume"> &
  Partial<Pick<NodeSpec, "zone" | "isControlPlane">>;

/** The image and flavor for a new server, whose settings are under `section`. */
export function resolveImageAndFlavor(
  spec: Spec,
  section: string,
  machine: MachineSettings,
  cloud: ObservedCloud,
  errors: ValidationError[],
): { imageId: string; flavorId: string } {
  const getSettingKey = (name: "image" | "flavor"): string =>
    machine[name] === spec[name] ? name : `${section}.${name}`;
  const image = resolveNameOrId("image", getSettingKey("image"), machine.image, cloud.images, errors);
  const flavor = resolveNameOrId("flavor", getSettingKey("flavor"), machine.flavor, cloud.flavors, errors);
  const { keyPair } = spec.ssh;
  if (keyPair && keyPair !== UNKNOWN && !cloud.keyPairs.includes(keyPair)) {
    const hint = "This user has no such key pair. Use one that `openstack keypair list` shows, or ssh.publicKey.";
    errors.push({ key: "ssh.keyPair", value: keyPair, hint });
  }
  const { zone, rootVolume, isControlPlane } = machine;
  if (zone && zone !== UNKNOWN && !cloud.zones.includes(zone)) {
    errors.push({ key: `${section}.availabilityZones`, value: zone, hint: `Use some of ${cloud.zones.join(", ")}.` });
  }
  if (image && rootVolume && rootVolume.sizeGiB < image.minDiskGiB) {
    const hint = `The image needs ${image.minDiskGiB} GiB. Use at least that.`;
    errors.push({ key: `${section}.rootVolume.sizeGiB`, value: rootVolume.sizeGiB, hint });
  }

  const addFlavorError = (hint: string): void =>
    void errors.push({ key: getSettingKey("flavor"), value: machine.flavor, hint });
  if (
    flavor &&
    isControlPlane &&
    (flavor.cores < CONTROL_PLANE_MINIMUMS.cores || flavor.ramMiB < CONTROL_PLANE_MINIMUMS.ramMiB)
  ) {
    addFlavorError("A control plane needs 2 cores and 2 GiB of memory. Use a larger flavor.");
  }
  // The bastion is neither a control plane nor a minion.
  if (flavor && isControlPlane === false && flavor.ramMiB < MINION_MIN_RAM_MIB) {
    addFlavorError(`It has ${flavor.ramMiB} MiB of memory, and a minion needs 1 GiB. Use a larger flavor.`);
  }
  if (flavor?.diskGiB === 0 && !rootVolume)
    addFlavorError(`It has no disk. Set ${section}.rootVolume, or use another flavor.`);
  else if (flavor && image && (flavor.ramMiB < image.minRamMiB || (!rootVolume && flavor.diskGiB < image.minDiskGiB))) {
    addFlavorError(
      `The image needs ${image.minRamMiB} MiB of memory and ${image.minDiskGiB} GiB of disk. Use a larger flavor.`,
    );
  }
  return { imageId: image?.id ?? UNKNOWN, flavorId: flavor?.id ?? UNKNOWN };
}
