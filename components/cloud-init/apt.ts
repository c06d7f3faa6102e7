import type { NodeSpec } from "../spec/node-specs.ts";
import { renderYaml } from "../util/yaml.ts";
import { buildFile, buildScriptFile, type NodeFile } from "./files.ts";

/** The boot runs apt-get through the wrapper, and so does cloud-init for the `packages` of a user's part. */
export function listAptFiles({ cloudInit }: NodeSpec): NodeFile[] {
  const wrapper = buildScriptFile("apt-wrapper.sh");
  const config = { system_info: { apt_get_wrapper: { enabled: true, command: [wrapper.path] } } };
  return [
    wrapper,
    ...(cloudInit.length > 0 ? [buildFile("/etc/cloud/cloud.cfg.d/90-openstack-k8s.cfg", renderYaml(config))] : []),
  ];
}
