/** The cloud-config keys derived from the settings, other than `write_files`. */
import { parseCloudConfig } from "../spec/cloud-init.ts";
import type { Spec } from "../spec/schema.ts";
import type { NodeValues } from "./node.ts";

export const buildSshConfig = ({ ssh }: Spec): object => ({
  ...(ssh.user && { user: { name: ssh.user } }),
  ...(ssh.publicKey && { ssh_authorized_keys: [ssh.publicKey] }),
});

export function buildHostConfig({ spec, nodeSpec, name }: NodeValues): Record<string, unknown> {
  const { mirrors, trustedCas, ntpServers, ssh } = spec;
  const archives = [{ arches: ["default"], uri: mirrors.apt }];
  // A part's `users` replaces the image's list, and the SSH key goes to the default user.
  const needsDefaultUser =
    (ssh.keyPair || ssh.publicKey) && nodeSpec.cloudInit.some((part) => "users" in parseCloudConfig(part));
  return {
    hostname: name,
    fqdn: name,
    manage_etc_hosts: "localhost",
    ...buildSshConfig(spec),
    ...(needsDefaultUser && { users: ["default"] }),
    ...(mirrors.apt && {
      apt: {
        preserve_sources_list: false,
        primary: archives,
        security: [{ arches: ["default"], uri: mirrors.aptSecurity ?? mirrors.apt }],
      },
    }),
    ...(trustedCas.length > 0 && { ca_certs: { trusted: trustedCas } }),
    ...(ntpServers.length > 0 && { ntp: { enabled: true, servers: ntpServers } }),
  };
}
