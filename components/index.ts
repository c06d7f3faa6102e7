import "./util/node-version.ts";

export type { Manifest } from "./manifests/builders.ts";
export { type AddonArgs, UserAddon as Addon } from "./resources/addons/user-addon.ts";
export type { ClusterArgs } from "./resources/args.ts";
export { Cluster } from "./resources/cluster.ts";
export { ControlPlane } from "./resources/nodes/control-plane.ts";
export { Minion } from "./resources/nodes/minion.ts";
export { MinionPool, type MinionPoolArgs } from "./resources/nodes/minion-pool.ts";
export type { NodeInfo } from "./resources/nodes/node.ts";
export { stackSettings } from "./resources/stack-settings.ts";
