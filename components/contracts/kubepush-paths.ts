/** Paths in the agent's pod. guard.sh names some of them too. */
export const AGENT_PATHS = {
  ctr: "/host/bin/ctr",
  sockets: "/run/containerd",
  processes: "/host/proc",
  certificates: "/host/certs",
  proxy: "/host/proxy.env",
  /** One file for each container that the agent has paused. */
  paused: "/paused",
  scratch: "/scratch",
} as const;
