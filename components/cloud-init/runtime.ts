import { stringify as toml } from "smol-toml";
import { HOST_CONFIG_DIRECTORY } from "../contracts/host-paths.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { IMAGES } from "../spec/upstream.ts";
import { buildFile, buildSecretFile, buildUnitFile, INSTALL_AT_BOOT, type NodeFile } from "./files.ts";
import { CNI_TEMPLATE } from "./pod-network.ts";
import { PROXY_FILE } from "./proxy.ts";

const REGISTRY_HOSTS_DIRECTORY = "/etc/containerd/certs.d";
/** The boot copies it to /var/lib/kubelet, where a part of the user's may first mount a disk. */
export const KUBELET_CREDENTIALS_PATH = `${HOST_CONFIG_DIRECTORY}/kubelet/config.json`;

const encodeBasicAuth = (username: string, password: string): string =>
  Buffer.from(`${username}:${password}`).toString("base64");

const RUNC_SHIM = "io.containerd.runc.v2";

function buildContainerdConfig(spec: Spec, { runtimeHandlers }: NodeSpec): object {
  const handlers = Object.entries({ runc: { runtimeType: RUNC_SHIM, options: {} }, ...runtimeHandlers });
  const runtimes = handlers.map(([name, { runtimeType, options }]) => [
    name,
    { runtime_type: runtimeType, options: { ...(runtimeType === RUNC_SHIM && { SystemdCgroup: true }), ...options } },
  ]);
  return {
    version: 3,
    imports: ["/etc/containerd/conf.d/*.toml"],
    plugins: {
      "io.containerd.cri.v1.images": {
        pinned_images: { sandbox: IMAGES.pause },
        registry: { config_path: REGISTRY_HOSTS_DIRECTORY },
      },
      "io.containerd.cri.v1.runtime": {
        containerd: { runtimes: Object.fromEntries(runtimes) },
        ...(spec.network.cni === "routed" && { cni: { conf_template: CNI_TEMPLATE } }),
      },
    },
  };
}

/** A named registry has only its mirror. `default` also matches private registries, so those stay reachable. */
function buildMirrorFile(registry: string, mirror: string): NodeFile {
  const { origin, pathname, username, password } = new URL(mirror);
  const url = pathname === "/" ? origin : origin + pathname;
  const credentials = username && encodeBasicAuth(decodeURIComponent(username), decodeURIComponent(password));
  const host = {
    capabilities: ["pull", "resolve"],
    ...(pathname.startsWith("/v2/") && { override_path: true }),
    ...(credentials && { header: { authorization: `Basic ${credentials}` } }),
  };
  const isDefaultMirror = registry === "default";
  const content = toml({ ...(!isDefaultMirror && { server: url, ...host }), host: { [url]: host } });
  return buildSecretFile(`${REGISTRY_HOSTS_DIRECTORY}/${isDefaultMirror ? "_default" : registry}/hosts.toml`, content);
}

/** The kubelet uses these credentials for every pod's image pulls. */
function buildCredentialFiles({ registryCredentials }: Spec): NodeFile[] {
  const auths = Object.entries(registryCredentials).map(([host, { username, password }]) => [
    host === "docker.io" ? "https://index.docker.io/v1/" : host,
    { auth: encodeBasicAuth(username, password) },
  ]);
  if (auths.length === 0) return [];
  return [buildSecretFile(KUBELET_CREDENTIALS_PATH, JSON.stringify({ auths: Object.fromEntries(auths) }))];
}

export function buildRuntimeFiles(spec: Spec, nodeSpec: NodeSpec): NodeFile[] {
  return [
    buildFile("/etc/containerd/config.toml", toml(buildContainerdConfig(spec, nodeSpec))),
    buildUnitFile("containerd.service", {
      Unit: { Description: "containerd", After: "network.target local-fs.target dbus.service" },
      Service: {
        Type: "notify",
        EnvironmentFile: PROXY_FILE,
        ExecStart: "/usr/local/bin/containerd",
        Restart: "always",
        RestartSec: 2,
        Delegate: "yes",
        KillMode: "process",
        TasksMax: "infinity",
        OOMScoreAdjust: -999,
      },
      Install: INSTALL_AT_BOOT,
    }),
    ...Object.entries(spec.mirrors.registries).map(([registry, mirror]) => buildMirrorFile(registry, mirror)),
    ...buildCredentialFiles(spec),
  ];
}
