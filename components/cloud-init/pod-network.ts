import { HOST_CONFIG_DIRECTORY } from "../contracts/host-paths.ts";
import { METADATA_ADDRESS } from "../spec/addresses.ts";
import type { Spec } from "../spec/schema.ts";
import {
  buildFile,
  buildScriptFile,
  buildUnitFile,
  INSTALL_AT_BOOT,
  joinLines,
  type NodeFile,
  renderUnitSections,
} from "./files.ts";
import type { NodeValues } from "./node.ts";

export const CNI_TEMPLATE = `${HOST_CONFIG_DIRECTORY}/cni.template`;
const FIREWALL_RULES_PATH = `${HOST_CONFIG_DIRECTORY}/firewall.rules`;

/** containerd substitutes the node's pod CIDR once the kubelet receives it. */
function buildCniTemplate(mtu: number): object {
  const ipam = {
    type: "host-local",
    dataDir: "/run/cni-ipam",
    ranges: [[{ subnet: "{{.PodCIDR}}" }]],
    routes: [{ dst: "0.0.0.0/0" }],
  };
  return {
    cniVersion: "1.0.0",
    name: "pods",
    plugins: [
      { type: "ptp", mtu, ipam },
      { type: "portmap", capabilities: { portMappings: true } },
    ],
  };
}

function buildFirewallRules({ podCidr, serviceCidr, blockedCidrs, cni }: Spec["network"]): string[] {
  const blocked = [`${METADATA_ADDRESS}/32`, ...blockedCidrs];
  const includeIfRouted = (rule: string): string[] => (cni === "routed" ? [rule] : []);
  return [
    "*mangle",
    // After kube-proxy's DNAT, so that no Service can forward to a blocked CIDR either.
    ...blocked.map((cidr) => `-A FORWARD -d ${cidr} -j DROP`),
    "COMMIT",
    "*filter",
    // Blocks host-network pods, unless they run as root, which can read the user-data on disk anyway.
    `-A OUTPUT -d ${METADATA_ADDRESS}/32 -p tcp --dport 80 -m owner ! --uid-owner 0 -j REJECT`,
    // A connection to a Service before kube-proxy has installed its rules fails immediately, not after 30 s.
    ...includeIfRouted(`-A FORWARD -d ${serviceCidr} -j REJECT`),
    "COMMIT",
    "*nat",
    // Neutron's router has no route back to pods. Pod-to-pod traffic is not masqueraded.
    ...includeIfRouted(`-A POSTROUTING -s ${podCidr} ! -d ${podCidr} -j MASQUERADE`),
    "COMMIT",
  ];
}

export function buildPodNetworkFiles({ spec, mtu }: NodeValues): NodeFile[] {
  return [
    buildFile("/etc/modules-load.d/kubernetes.conf", joinLines(["overlay", "br_netfilter"])),
    buildFile(
      "/etc/sysctl.d/90-kubernetes.conf",
      joinLines(["net.ipv4.ip_forward = 1", "net.bridge.bridge-nf-call-iptables = 1"]),
    ),
    buildFile(
      "/etc/systemd/networkd.conf.d/kubernetes.conf",
      renderUnitSections({ Network: { ManageForeignRoutes: "no", ManageForeignRoutingPolicyRules: "no" } }),
    ),
    buildFile(FIREWALL_RULES_PATH, joinLines(buildFirewallRules(spec.network))),
    buildUnitFile("pod-firewall.service", {
      Unit: { Description: "Packet rules for pods" },
      Service: {
        Type: "oneshot",
        RemainAfterExit: "yes",
        ExecStart: `/usr/sbin/iptables-restore --noflush ${FIREWALL_RULES_PATH}`,
      },
      Install: INSTALL_AT_BOOT,
    }),
    ...(spec.network.cni === "routed"
      ? [buildFile(CNI_TEMPLATE, JSON.stringify(buildCniTemplate(mtu))), buildScriptFile("check-pod-cidr.sh")]
      : []),
  ];
}
