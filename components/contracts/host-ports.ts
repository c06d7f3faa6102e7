/** The ports on which Kubernetes, the addons and SSH listen on a node's own address. */
export const HOST_PORTS = {
  ssh: 22,
  etcdClient: 2379,
  etcdPeer: 2380,
  etcdMetrics: 2381,
  networkPolicyMetrics: 9080,
  kubeletHealth: 10248,
  kubeProxyMetrics: 10249,
  kubelet: 10250,
  kubeProxyHealth: 10256,
  controllerManager: 10257,
  scheduler: 10259,
  /** Behind Octavia, the init node's PKI listener. On the API port it would be mistaken for an API server. */
  bootstrap: 10270,
  podRoutesHealth: 10271,
  certificateApproverHealth: 10272,
  vipManagerHealth: 10273,
  cinderNodeHealth: 10274,
  cinderRegistrarHealth: 10275,
} as const;

export const isHostPort = (port: number): boolean => Object.values<number>(HOST_PORTS).includes(port);
