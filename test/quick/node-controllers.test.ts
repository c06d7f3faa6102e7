import { describe, expect, test } from "vitest";
import { getDenialReason } from "../../controllers/certificate-approver/validation.ts";
import { diffRoutes, getDesiredRoutes, parseCurrentRoutes } from "../../controllers/pod-routes/routes.ts";
import { createTempDirectory, runCommand } from "./support/machine.ts";

describe("the certificate approver", () => {
  const SUBJECT = "/O=system:nodes/CN=system:node:a";
  const KUBELET = { username: "system:node:a", groups: ["system:nodes"], usages: ["digital signature", "server auth"] };

  async function createCsr(names = "DNS:a,IP:10.0.0.20", subject = SUBJECT) {
    const key = [
      "-newkey",
      "ec",
      "-pkeyopt",
      "ec_paramgen_curve:P-256",
      "-nodes",
      "-keyout",
      `${createTempDirectory()}/key`,
    ];
    const extension = names ? ["-addext", `subjectAltName=${names}`] : [];
    return (await runCommand("openssl", ["req", "-new", ...key, "-subj", subject, ...extension])).stdout;
  }
  const validateCsr = (request, requester = {}) =>
    getDenialReason({ ...KUBELET, request: btoa(request), ...requester }, "10.0.0.20");

  test("approves a kubelet's own name and address", async () => {
    expect(validateCsr(await createCsr())).toBeUndefined();
  });

  test.each([
    ["DNS:a,IP:10.0.0.2", "not IP:10.0.0.2"],
    ["DNS:a,DNS:kubernetes.default", "not DNS:kubernetes.default"],
    ["DNS:a,DNS:10.0.0.20", "not DNS:10.0.0.20"],
    ["DNS:a,URI:https://a", "It may name only"],
    ["", /It may name only|cannot be read/],
  ])("denies the names %j", async (names, message) => {
    expect(validateCsr(await createCsr(names))).toMatch(message);
  });

  test.each(["/O=system:nodes/CN=system:node:b", `/O=system:masters${SUBJECT}`])(
    "denies the subject %s",
    async (subject) => {
      expect(validateCsr(await createCsr(undefined, subject))).toContain("Its subject");
    },
  );

  test("denies other requesters, other usages, and a malformed request", async () => {
    const request = await createCsr();
    expect(validateCsr(request, { groups: ["system:bootstrappers"] })).toContain("Only a node");
    expect(validateCsr(request, { usages: ["server auth", "client auth"] })).toContain(
      "more than server authentication",
    );
    expect(validateCsr("nonsense")).toContain("cannot be read");
  });

  test("validates the first of two requests, as the signer signs it", async () => {
    expect(validateCsr((await createCsr("DNS:b")) + (await createCsr()))).toContain("not DNS:b");
  });
});

describe("pod routes", () => {
  const buildNode = (name, podCIDR, address) => ({
    metadata: { name },
    spec: { podCIDR },
    status: {
      addresses: address && [
        { type: "Hostname", address: name },
        { type: "InternalIP", address },
      ],
    },
  });
  const ROUTE_TABLE = `default via 10.0.0.1 dev eth0 proto dhcp
10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.20
10.246.0.2 dev veth1 scope host
10.246.1.0/24 via 10.0.0.21 dev eth0
10.246.2.0/24 via 10.0.0.22 dev eth0
10.246.3.0/24 via 10.0.0.23 dev eth0
169.254.169.254 via 10.0.0.19 dev eth0 proto dhcp
192.0.2.0/24 via 10.0.0.1 dev eth0
`;

  test("follow added, readdressed and deleted nodes, and change no other route", () => {
    const nodes = [
      buildNode("self", "10.246.0.0/24", "10.0.0.20"),
      buildNode("same", "10.246.1.0/24", "10.0.0.21"),
      buildNode("moved", "10.246.2.0/24", "10.0.0.32"),
      buildNode("new", "10.246.4.0/24", "10.0.0.24"),
      buildNode("no-range-yet", undefined, "10.0.0.25"),
      buildNode("no-address-yet", "10.246.6.0/24", undefined),
    ];
    expect(diffRoutes(parseCurrentRoutes(ROUTE_TABLE, "10.246.0.0/16"), getDesiredRoutes(nodes, "self"))).toEqual([
      ["del", "10.246.3.0/24"],
      ["replace", "10.246.2.0/24", "via", "10.0.0.32"],
      ["replace", "10.246.4.0/24", "via", "10.0.0.24"],
    ]);
  });
});
