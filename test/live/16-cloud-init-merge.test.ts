/** User-data through the parser and merger of Debian's cloud-init. It needs the lab's built node root, but no cluster. */
import { globSync } from "node:fs";
import { homedir } from "node:os";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { renderUserData } from "../../components/cloud-init/parts.ts";
import { checkUserDataSize } from "../../components/cloud-init/sample.ts";
import { createTempDirectory, runBash } from "../quick/support/machine.ts";
import { buildNode, listNodeFiles } from "../quick/support/node-files.ts";
import { buildPoolSettings, SEEDED_RUNS } from "../quick/support/settings.ts";
import { runCommand } from "./support/commands.ts";

const CACHE_DIRECTORY = process.env.OPENSTACK_K8S_CACHE ?? `${homedir()}/.cache/openstack-k8s`;
const PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops";
const formatConfig = (config) => `#cloud-config\n${JSON.stringify(config)}`;

async function mergeUserData(cloudInit, settings = {}) {
  const root = globSync(`${CACHE_DIRECTORY}/parts/node-root-*.complete`)[0]?.replace(/\.complete$/, "");
  if (!root) throw new Error(`${CACHE_DIRECTORY} has no node root. Run \`npm run lab -- build node-root\`.`);
  const node = buildNode({ ...settings, ...buildPoolSettings({ cloudInit }) });
  checkUserDataSize(node.spec);
  const libraries = `${root}/usr/lib/x86_64-linux-gnu`;
  const python = ["--library-path", libraries, `${root}/usr/bin/python3`, "-B", "-s"];
  const output = await runCommand(
    `${libraries}/ld-linux-x86-64.so.2`,
    [...python, `${import.meta.dirname}/support/merge-user-data.py`, root, createTempDirectory()],
    {
      input: renderUserData(node),
      env: { PYTHONHOME: `${root}/usr`, PYTHONPATH: `${root}/usr/lib/python3/dist-packages` },
    },
  );
  const merged = JSON.parse(output);
  const nodeFiles = listNodeFiles(node);
  expect(merged.ignoredParts).toEqual([]);
  expect(merged.config.write_files.slice(0, nodeFiles.length)).toEqual(expect.arrayContaining(nodeFiles));
  expect(merged.config.hostname).toBe(node.name);
  return merged;
}

test("with no user part, the boot script is the only script", async () => {
  expect(await mergeUserData([])).toMatchObject({ scriptNames: ["z-boot.sh"], defaultUser: "debian" });
});

test.each([
  {},
  { merge_how: "dict(replace)+list()+str()" },
  { merge_how: "dict(no_replace,recurse_list)+list(replace,recurse_dict)" },
  { merge_type: "dict(recurse_array,recurse_str,allow_delete)+list(prepend)+str(append)" },
  { merge_how: [{ name: "dict", settings: ["replace", "allow_delete"] }] },
])("under the merge rule %j, both sides keep their files and keys", async (rule) => {
  const file = { path: "/etc/default/kubelet", content: "KUBELET_EXTRA_ARGS=--max-pods=200" };
  const part = { ...rule, write_files: [file], ssh_authorized_keys: ["other"], ntp: { pools: ["pool.example"] } };
  const { config } = await mergeUserData([formatConfig({ ...part, manage_etc_hosts: false })], {
    ssh: { publicKey: PUBLIC_KEY },
    ntpServers: ["time.example"],
  });
  expect(config.write_files.at(-1)).toEqual(file);
  expect(config).toMatchObject({
    ssh_authorized_keys: [PUBLIC_KEY, "other"],
    ntp: { enabled: true, servers: ["time.example"], pools: ["pool.example"] },
    manage_etc_hosts: false,
  });
});

test.each([
  [{ publicKey: PUBLIC_KEY }, "debian"],
  [{ keyPair: "ops" }, "debian"],
  [{ publicKey: PUBLIC_KEY, user: "ops" }, "ops"],
])("a part's users leave %j its login user", async (ssh, defaultUser) => {
  const merged = await mergeUserData(["#cloud-config\nusers: [{ name: monitor }]"], { ssh });
  expect(merged).toMatchObject({ defaultUser, users: [defaultUser, "monitor"].sort() });
});

test("each part's commands have an exit status of their own", async () => {
  const { commands, scriptNames } = await mergeUserData([
    formatConfig({ runcmd: ["first"], bootcmd: ["false"] }),
    "#!/bin/sh",
    formatConfig({ runcmd: [["second", 2]], bootcmd: ["(exit 3)"] }),
  ]);
  expect(scriptNames).toEqual(["00-boot.sh", "user-001"]);
  expect(commands.runcmd).toBe("#!/bin/sh\nfirst\n#openstack-k8s-next-part\n'second' '2'\n");
  const result = await runBash(`set +e; systemctl() { :; }\n${commands.bootcmd}`);
  expect(result).toMatchObject({ status: 3, stdout: "The bootcmd list 0 failed\n" });
});

test("a part's merge rule still applies to the user's earlier parts", async () => {
  const parts = [{ runcmd: ["first"] }, { runcmd: ["second"], merge_how: "dict(replace)" }];
  expect((await mergeUserData(parts.map(formatConfig))).config.runcmd).toEqual(["second"]);
});

test("cloud-init leaves power_state to the boot script", async () => {
  const { config } = await mergeUserData([formatConfig({ power_state: { mode: "reboot", condition: "true" } })]);
  expect(config.power_state).toEqual({ mode: "reboot", condition: false });
});

test("any comment of an SSH key arrives unchanged", async () => {
  const comment = fc.string({ unit: fc.constantFrom(..."a #:\"'\\é🔑\u2028\u2029\ufeff\ufffe\uffff\u00a0") });
  for (const text of ["\u2028", ...(await fc.sample(comment, { ...SEEDED_RUNS, numRuns: 6 }))]) {
    const publicKey = `${PUBLIC_KEY}${text}end`;
    expect((await mergeUserData([], { ssh: { publicKey } })).config.ssh_authorized_keys).toEqual([publicKey]);
  }
});
