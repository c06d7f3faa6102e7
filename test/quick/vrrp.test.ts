import { expect, test } from "vitest";
import { buildControlPlaneFiles } from "../../components/cloud-init/control-plane.ts";
import { buildSampleNode } from "../../components/cloud-init/sample.ts";
import { getNodeSpec } from "../../components/spec/node-specs.ts";
import { renderVipConfig } from "../../controllers/address-holder/config.ts";
import { buildSpec } from "./support/settings.ts";

const spec = buildSpec({});
const files = buildControlPlaneFiles(buildSampleNode(spec, getNodeSpec(spec, "control-plane", 0)));
const link = { device: "eth0", ownAddress: "10.0.0.20", peers: ["10.0.0.21", "10.0.0.22"] };

test.for([
  ["the API's", files.find(({ path }) => path.endsWith("/keepalived.conf")).content],
  ["the ingress's", renderVipConfig({ name: "ingress", fixed: "10.0.0.3", routerId: 2 }, link)],
])("%s address is announced again after two nodes took it at once", ([, config]) => {
  const [, globals] = /global_defs \{([^}]*)\}/.exec(config);
  expect(globals).toContain("vrrp_higher_prio_send_advert true\n");
  expect(globals).toContain("vrrp_garp_master_delay 1\n");
});
