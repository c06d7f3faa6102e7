/** The product's cloud resources as an OpenTofu configuration and state. Only `plan` ever runs on them. */
import { mkdtempSync, writeFileSync } from "node:fs";
import { LAB_STATE, runCommand } from "../../live/support/commands.ts";
import { TOOLS_DIRECTORY } from "./lab.ts";
import { exportState } from "./stacks.ts";

const PROVIDER_SOURCE = "registry.opentofu.org/terraform-provider-openstack/openstack";
const BLOCK_NAMES = {
  allocationPools: "allocation_pool",
  blockDevices: "block_device",
  extraDhcpOptions: "extra_dhcp_option",
  personalities: "personality",
  externalFixedIps: "external_fixed_ip",
  fixedIps: "fixed_ip",
  networks: "network",
};
const MAP_ATTRIBUTES = ["metadata", "allMetadata", "vifDetails"];
/** Single-element lists that Pulumi flattens to their element. */
const SINGLE_ELEMENT_LISTS = ["policies", "binding", "rules"];

const toSnakeCase = (name) => name.replace(/(?<=.)[A-Z]/g, "_$&").toLowerCase();
const getTofuType = (token) =>
  `openstack_${token.split(/[:/]/)[1]}_${toSnakeCase(token.split(":")[2].replace(/(?<=Sec|Server)Group|(?<=Floating)Ip/, (word) => word.toLowerCase()))}_v2`;

function toTofuAttributes(value) {
  if (value?.plaintext) return toTofuAttributes(JSON.parse(value.plaintext));
  if (Array.isArray(value)) return value.map(toTofuAttributes);
  if (value === null || typeof value !== "object") return value;
  const pairs = Object.entries(value).filter(([key]) => !key.startsWith("__"));
  return Object.fromEntries(
    pairs.map(([key, inner]) => [
      BLOCK_NAMES[key] ?? toSnakeCase(key),
      MAP_ATTRIBUTES.includes(key)
        ? inner
        : toTofuAttributes(SINGLE_ELEMENT_LISTS.includes(key) && inner ? [inner] : inner),
    ]),
  );
}

export async function createTofuPlanner() {
  const all = (await exportState()).deployment.resources.filter(({ type }) => type.startsWith("openstack:"));
  const addresses = new Map(all.map(({ urn, type }, index) => [urn, `${getTofuType(type)}.r${index}`]));
  const [resource, resources] = [{}, []];
  for (const { urn, id, inputs, outputs, dependencies = [], ignoreChanges = [] } of all) {
    const [type, name] = addresses.get(urn).split(".");
    const depends_on = dependencies.flatMap((other) => addresses.get(other) ?? []);
    const lifecycle = {
      ignore_changes: ignoreChanges.filter((key) => key in inputs).map((key) => BLOCK_NAMES[key] ?? toSnakeCase(key)),
    };
    resource[type] = { ...resource[type], [name]: { ...toTofuAttributes(inputs), depends_on, lifecycle } };
    const sensitive_attributes = type.includes("instance") ? [[{ type: "get_attr", value: "admin_pass" }]] : [];
    const empty = type.includes("_port_") && { dns_assignment: [] };
    const instances = [
      { attributes: { ...empty, ...toTofuAttributes(outputs), id }, sensitive_attributes, dependencies: depends_on },
    ];
    resources.push({ mode: "managed", type, name, provider: `provider["${PROVIDER_SOURCE}"]`, instances });
  }

  const cwd = mkdtempSync(`${LAB_STATE}/tofu-`);
  const terraform = { required_providers: { openstack: { source: PROVIDER_SOURCE } } };
  writeFileSync(`${cwd}/main.tf.json`, JSON.stringify({ terraform, resource }, null, 1));
  writeFileSync(`${cwd}/terraform.tfstate`, JSON.stringify({ version: 4, serial: 1, lineage: "bench", resources }));
  writeFileSync(
    `${cwd}/rc`,
    `provider_installation {\n dev_overrides { "${PROVIDER_SOURCE}" = "${TOOLS_DIRECTORY}" }\n}\n`,
  );
  const env = { ...process.env, TF_CLI_CONFIG_FILE: `${cwd}/rc` };
  return (...flags) =>
    runCommand(`${TOOLS_DIRECTORY}/tofu`, ["plan", "-no-color", "-detailed-exitcode", ...flags], { cwd, env });
}
