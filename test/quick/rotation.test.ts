import * as fc from "fast-check";
import { expect, test } from "vitest";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { parsePkiFiles, renderPkiFiles, toEncryptionKey } from "../../components/pki/cluster-keys.ts";
import { addStackSecrets, generateClusterKeys } from "../../components/pki/key-generation.ts";
import { describeRotations } from "../../components/plan/rotation.ts";
import { createsServer } from "../../components/plan/types.ts";
import { check } from "../../components/provider/dispatch.ts";
import {
  buildCluster,
  buildEmptyState,
  buildLiveState,
  buildServerAndPort,
  planSettings,
} from "./support/observed-state.ts";
import { catchSettingsError, SEEDED_RUNS } from "./support/settings.ts";

const readGenerations = ({ metadata }, kind) => JSON.parse(metadata[METADATA_KEYS.keys] ?? "{}")[kind] ?? [0];

/** The state after a run that is killed when it has replaced `count` servers. */
function replaceServers(state, plan, count = Number.POSITIVE_INFINITY) {
  const nodes = [...plan.nodes.values()].filter(createsServer).slice(0, count);
  const replacements = new Map(nodes.map((node) => [node.current.id, buildServerAndPort(node).server]));
  const servers = state.cloud.servers.map((server) => replacements.get(server.id) ?? server);
  const ports = state.cloud.ports.map((port) => ({
    ...port,
    serverId: replacements.get(port.serverId)?.id ?? port.serverId,
  }));
  return { cloud: { ...state.cloud, servers, ports }, cluster: buildCluster(servers) };
}

test.for([
  ["ca", 5],
  ["encryptionKey", 3],
])("rotation.%s takes three runs of %d servers, and then acts no more", ([kind, serverCount]) => {
  const settings = { rotation: { [kind]: 4 } };
  let state = buildLiveState();
  for (const [index, expected] of [[0, 4], [4, 0], [4]].entries()) {
    const plan = planSettings(settings, state);
    expect(plan.rotations[kind]).toMatchObject({ generations: expected, isStarting: true });
    expect(describeRotations(plan.rotations)).toEqual([expect.stringContaining(`phase ${index + 1} of 3`)]);
    expect([...plan.nodes.values()].filter(createsServer)).toHaveLength(serverCount);
    state = replaceServers(state, plan);
  }
  for (const later of [settings, {}, { rotation: { [kind]: 2 } }])
    expect([...planSettings(later, state).nodes.values()].filter(createsServer)).toEqual([]);
});

test("whatever the kills and edits, every server trusts the keys that any other signs with", () => {
  const step = fc.record({ ca: fc.nat(3), count: fc.nat(5) });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 20, size: "max" }), (steps) => {
      let [state, highest] = [buildLiveState(), 0];
      for (const { ca, count } of steps) {
        state = replaceServers(state, planSettings({ rotation: { ca } }, state), count);
        const lists = state.cloud.servers.map((server) => readGenerations(server, "ca"));
        for (const [active] of lists) for (const trusted of lists) expect(trusted).toContain(active);
        expect(Math.max(...lists.flat())).toBeGreaterThanOrEqual(highest);
        highest = Math.max(...lists.flat());
      }
    }),
    SEEDED_RUNS,
  );
});

test("a new cluster starts at the number that it is given", () => {
  const { rotations } = planSettings({ rotation: { ca: 3 } }, buildEmptyState());
  expect(rotations.ca).toEqual({ generations: [3], isDeployed: false });
});

test("during a rotation, a new minion waits for the control plane", () => {
  const { nodes } = planSettings({ rotation: { ca: 1 }, minionPools: { default: { count: 3 } } }, buildLiveState());
  expect(nodes.get("default-2").after).toEqual(["control-plane-2"]);
});

const [older, newer] = await Promise.all([0, 1].map(async () => addStackSecrets(await generateClusterKeys())));

test("a backup from the middle of a rotation gives a new stack the active keys", () => {
  const encryptionKeys = [toEncryptionKey(1, newer.encryptionKey), toEncryptionKey(0, older.encryptionKey)];
  const files = Object.entries(renderPkiFiles({ signingKeys: [newer, older], encryptionKeys }));
  const { secret: _, stack: __, ...expected } = newer;
  expect(parsePkiFiles(Object.fromEntries(files.map(([path, text]) => [path.split("/pki/")[1], text])))).toEqual(
    expected,
  );
});

test("a custom CA changes with rotation.ca, and only with it", () => {
  const state = { ...buildLiveState(), caCertificate: older.ca.cert };
  const planWith = ({ ca: { cert, key } }, ca) =>
    planSettings({ rotation: { ca }, certificates: { authority: { certificate: cert, privateKey: key } } }, state);
  expect(planWith(newer, 1).rotations.ca.phase).toBe("trust");
  expect(catchSettingsError(() => planWith(newer, 0)).message).toContain("raise rotation.ca");
  expect(catchSettingsError(() => planWith(older, 1)).message).toContain("which rotation.ca retires");
});

test("a lower rotation.kubeconfig keeps the highest generation", async () => {
  const { inputs } = await check({ highestGeneration: 2 }, { step: "Credential" });
  expect(inputs.highestGeneration).toBe(2);
});

test("--replace is rejected for keys that servers have", async () => {
  const { failures } = await check({}, { step: "Keys", run: { isDeployed: true } });
  expect(failures).toEqual([{ reason: expect.stringContaining("without --replace") }]);
});
