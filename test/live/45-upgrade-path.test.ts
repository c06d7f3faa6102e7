// Lab extras: kubernetes-1.34 kubernetes-1.35 kubernetes-1.36
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { expectConsistent, getClusterUid } from "./support/cloud.ts";
import { get, tryKubectl } from "./support/commands.ts";
import { runUnderLoad, startProbeLoop } from "./support/load.ts";
import { readRelease } from "./support/releases.ts";
import { destroy, up } from "./support/stack.ts";
import { CURRENT_VERSION, PREVIOUS_VERSION } from "./support/versions.ts";

const { config } = parse(readRelease("0.1.0").settings);
// `software` and `addons` only name versions that the lab's mirrors held at that release.
const {
  software: _,
  addons: __,
  ...settings
} = Object.fromEntries(Object.entries(config).map(([key, value]) => [key.split(":")[1], value]));
let stack;

beforeAll(async () => {
  await destroy();
  stack = await up(settings);
});
afterAll(destroy);

test("the settings of 0.1.0 create a cluster on 1.34.3", async () => {
  expect((await get("nodes")).items.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
    Array(5).fill("v1.34.3"),
  );
});

test.for(["1.35.12", PREVIOUS_VERSION, CURRENT_VERSION])(
  "it upgrades to %s under load, and kubectl logs works throughout",
  async (kubernetesVersion) => {
    const [uid, errors] = [await getClusterUid(), []];
    const stopReader = startProbeLoop(async () => {
      const { code, output } = await tryKubectl("logs", "-n", "kube-system", "--tail=1", "deployment/coredns");
      if (code !== 0) errors.push(output);
      return code === 0;
    });
    const upgrade = runUnderLoad(stack, () => up({ ...settings, kubernetesVersion }));
    const longestGapSeconds = await upgrade.then(stopReader, stopReader);
    stack = await upgrade;

    expect(errors.filter((error) => /Forbidden|Unauthorized/.test(error))).toEqual([]);
    // A call fails while the API's VIP moves, or when the pod that it chose is evicted.
    expect(longestGapSeconds, errors.join("\n")).toBeLessThanOrEqual(15);
    expect(await getClusterUid()).toBe(uid);
    expect((await get("nodes")).items.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
      Array(5).fill(`v${kubernetesVersion}`),
    );
    await expectConsistent(stack);
  },
);
