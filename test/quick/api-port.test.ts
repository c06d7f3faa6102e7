import { expect, test } from "vitest";
import { parseSpec } from "../../components/spec/parse.ts";

const settings = {
  kubernetesVersion: "1.34.3",
  image: "debian",
  flavor: "small",
  api: { allowedCidrs: ["198.51.100.0/24"], port: 443 },
};

test("the API may have port 443, unless the ingress would open that on the control plane", () => {
  expect(parseSpec(settings, "dev").api.port).toBe(443);
  expect(parseSpec({ ...settings, minionPools: {}, addons: { ingress: false } }, "dev").api.port).toBe(443);
  expect(() => parseSpec({ ...settings, minionPools: {} }, "dev")).toThrow(/api.port is 443. The ingress/);
});
