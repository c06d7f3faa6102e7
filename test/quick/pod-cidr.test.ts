import { expect, test } from "vitest";
import { buildNode, createNodeRoot, findNodeFile } from "./support/node-files.ts";

const SCRIPT = "/usr/local/lib/openstack-k8s/check-pod-cidr.sh";
const CNI_FILE = "/etc/cni/net.d/10-containerd-net.conflist";
const printNode = (spec, indent) => `printf '%s\n200' '${JSON.stringify({ spec }, null, indent)}'`;

test.each([
  ["confirms its CIDR", printNode({ podCIDR: "10.246.1.0/24" }), true, false],
  ["confirms its CIDR in indented JSON", printNode({ podCIDR: "10.246.1.0/24" }, 2), true, false],
  ["has another CIDR", printNode({ podCIDR: "10.246.11.0/24" }), false, true],
  ["has no CIDR yet", printNode({}), false, true],
  ["has no such Node", "printf 404; exit 22", false, true],
  ["does not answer", "printf 000; exit 7", false, false],
])("the CNI file and sandboxes at a kubelet start, if the API %s", async (_, curl, keepsFile, stopsSandbox) => {
  const node = buildNode();
  const root = createNodeRoot(node);
  root.write(CNI_FILE, findNodeFile(node, "cni.template").replace("{{.PodCIDR}}", "10.246.1.0/24"));
  root.write("/run/cni-ipam/pods/10.246.1.7", "sandbox7\r\neth0");
  root.write("/run/cni-ipam/pods/last_reserved_ip.0", "10.246.1.7");
  root.fakeCommand("curl", curl);
  expect((await root.run(SCRIPT)).status).toBe(0);
  expect(root.read(CNI_FILE) !== undefined).toBe(keepsFile);
  const expected = stopsSandbox ? ["ctr --namespace k8s.io tasks kill --signal SIGKILL sandbox7"] : null;
  expect(root.read("/var/commands").match(/^ctr [^\n]*/gm)).toEqual(expected);
});

test("a first kubelet start makes no API call", async () => {
  const root = createNodeRoot(buildNode());
  expect([(await root.run(SCRIPT)).status, root.read("/var/commands")]).toEqual([0, undefined]);
});

test("only the routed pod network has the check", () => {
  expect(findNodeFile(buildNode(), "/kubelet.service")).toContain(`ExecStartPre=-${SCRIPT}\n`);
  expect(findNodeFile(buildNode({ network: { cni: "none" } }), "/kubelet.service")).not.toContain("ExecStartPre");
});
