import { HOST_CONFIG_DIRECTORY, HOST_LIB_DIRECTORY } from "../contracts/host-paths.ts";
import { getAddressLayout } from "../spec/addresses.ts";
import { hasApiLoadBalancer } from "../spec/api.ts";
import { getNodeCertificateSeconds } from "../spec/schema.ts";
import { renderBlockConfig, VRRP_GLOBAL_DEFS } from "../util/block-syntax.ts";
import { buildApiServerFiles } from "./api-server.ts";
import { buildControllerManagerFiles } from "./controller-manager.ts";
import { buildFile, buildScriptFile, buildSecretFile, buildUnitFile, INSTALL_AT_BOOT, type NodeFile } from "./files.ts";
import type { NodeValues } from "./node.ts";
import { buildEtcdVolumeFiles } from "./volumes.ts";

const buildHealthCheckCommand = ({ spec, name, address, apiAddress }: NodeValues): string =>
  `${HOST_LIB_DIRECTORY}/api-health.sh ${address}:${spec.api.port} ${name} ${apiAddress}`;

/** With a load balancer there is no VIP failover, but the check still stops a decommissioned node's API server. */
const buildHealthCheckUnit = (node: NodeValues): NodeFile =>
  buildUnitFile("api-health.service", {
    Service: { ExecStart: `/bin/sh -c "while sleep 1; do ${buildHealthCheckCommand(node)}; done"` },
    Install: INSTALL_AT_BOOT,
  });

/**
 * All control planes have the same priority, so a recovered node does not preempt the VIP. A healthy API server
 * raises the priority. With none, one node still has the VIP, at which the stack reaches the bootstrap listener.
 */
function renderKeepalivedConfig(node: NodeValues): string {
  const { spec, address, apiAddress } = node;
  const peers = getAddressLayout(spec)?.controlPlanes.filter((peer) => peer !== address);
  return renderBlockConfig({
    global_defs: { ...VRRP_GLOBAL_DEFS, enable_script_security: true, script_user: "root" },
    "vrrp_script api": {
      script: `"${buildHealthCheckCommand(node)}"`,
      interval: 1,
      timeout: 25,
      fall: 2,
      init_fail: true,
      weight: 100,
    },
    "vrrp_instance api": {
      interface: "$NIC",
      // On an existing subnet the peers' addresses are unknown, so VRRP uses multicast, which other clusters may share.
      virtual_router_id: peers ? 1 : 16 + (Number(apiAddress.split(".")[3]) % 240),
      priority: 100,
      advert_int: 1,
      ...(peers && { unicast_src_ip: address, unicast_peer: peers }),
      virtual_ipaddress: [`${apiAddress}/32`],
      track_script: ["api"],
    },
  });
}

function buildRenewalUnits(lifetime: number): NodeFile[] {
  const period = Math.min(86_400, Math.floor(lifetime / 10));
  const ExecStart = `${HOST_LIB_DIRECTORY}/renew-certificates.sh ${Math.floor(lifetime / 2)}`;
  return [
    buildUnitFile("renew-certificates.service", { Service: { Type: "oneshot", ExecStart } }),
    buildUnitFile("renew-certificates.timer", {
      // Also shortly after each boot: the server may have been powered off for a long time.
      Timer: {
        OnActiveSec: 10,
        OnUnitInactiveSec: period,
        RandomizedDelaySec: Math.floor(period / 100),
        AccuracySec: 1,
      },
      Install: { WantedBy: "timers.target" },
    }),
  ];
}

export function buildControlPlaneFiles(node: NodeValues): NodeFile[] {
  return [
    ...["control-plane.sh", "listener.py", "api-health.sh", "renew-certificates.sh"].map(buildScriptFile),
    hasApiLoadBalancer(node.spec)
      ? buildHealthCheckUnit(node)
      : buildFile(`${HOST_CONFIG_DIRECTORY}/keepalived.conf`, renderKeepalivedConfig(node)),
    ...(node.bootKey ? [buildSecretFile(`${HOST_CONFIG_DIRECTORY}/boot.key`, node.bootKey)] : []),
    ...buildApiServerFiles(node.spec),
    ...buildRenewalUnits(getNodeCertificateSeconds(node.spec)),
    ...(node.spec.controlPlane.controllerManager.packaging === "native" ? buildControllerManagerFiles(node.spec) : []),
    ...buildEtcdVolumeFiles(node),
  ];
}
