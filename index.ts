import { enableCompileCache } from "node:module";

// Keeps the sources' stripped and compiled form from run to run. It serves only what is imported afterwards.
enableCompileCache();
const { Cluster, stackSettings } = await import("./components/index.ts");

const cluster = new Cluster("cluster", stackSettings());

export const { kubeconfig, apiEndpoint, apiAddress, caCertHash, nodeList: nodes } = cluster;
export const { ingressAddress, bastionAddress, addonUrls, addonPassword } = cluster;
