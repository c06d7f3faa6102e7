/**
 * On OVN, a VIP reaches only the ports in its port's `virtual-parents`. Neutron extends that list with an unguarded
 * read-modify-write, so ports created concurrently overwrite each other. Any update of the VIP's port recomputes it.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { type CloudAccess, OpenStack } from "../../clients/openstack/client.ts";
import type { NamedResource } from "../../model/observed-cloud.ts";

export interface VirtualPortsProps {
  readonly clusterId: string;
  /** A hash of each VIP's port and its parents. */
  readonly fingerprint: string;
}

export interface VirtualPortsEphemeralInputs {
  readonly cloud: CloudAccess;
  readonly ports: readonly NamedResource[];
}

/** Up to 2025.2, a Neutron worker finds the parents in its own replica of OVN's database, which lags. */
const REPLICATION_DELAY_MS = 2000;

export async function update(
  _: VirtualPortsProps,
  __: VirtualPortsProps,
  run: VirtualPortsEphemeralInputs,
): Promise<undefined> {
  const cloud = new OpenStack(run.cloud);
  await sleep(REPLICATION_DELAY_MS);
  await Promise.all(run.ports.map(({ id, name }) => cloud.call("network", "PUT", `/ports/${id}`, { port: { name } })));
}

export async function create(props: VirtualPortsProps, run: VirtualPortsEphemeralInputs): Promise<{ id: string }> {
  await update(props, props, run);
  return { id: props.clusterId };
}
