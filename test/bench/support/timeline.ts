/** Records one `up` from its output and the servers' consoles, and draws it. */
import { globSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { LAB_STATE } from "../../live/support/commands.ts";

const COLORS = {
  Pulumi: "#8c8c8c",
  OpenStack: "#d1495b",
  boot: "#c9ced6",
  install: "#edae49",
  "found or join": "#00798c",
  Kubernetes: "#6fb07f",
};

/** Records when each progress line first appears, in seconds, until the run ends. */
export async function recordRun({ child, done }) {
  const [startTime, times] = [performance.now(), {}];
  const recordEvent = (key) => {
    times[key] ??= (performance.now() - startTime) / 1000;
  };
  createInterface({ input: child.stdout }).on("line", (line) => {
    const [, type, name, verb] = /^ \+ +(\S+) (\S+) (creating|created)/.exec(line) ?? [];
    if (type) recordEvent(`${type} ${name} ${verb}`);
  });
  const reader = setInterval(() => {
    for (const path of globSync(`${LAB_STATE}/nova/instances/*/name`)) {
      const lines = readFileSync(`${dirname(path)}/console.log`, "utf8").matchAll(/openstack-k8s: (\w+ [\w-]+)/g);
      for (const [, event] of lines) recordEvent(`${dirname(path).split("/").at(-1)} ${event}`);
    }
  }, 250);
  await done.finally(() => clearInterval(reader));
  recordEvent("end");
  return times;
}

function buildRows(times, nodes) {
  const findTimes = (pattern) => Object.keys(times).flatMap((key) => (new RegExp(pattern).test(key) ? times[key] : []));
  const [getFirstTime, getLastTime] = [Math.min, Math.max].map((pick) => (pattern) => pick(...findTimes(pattern)));
  const buildBar = (kind, from, to) => ({ kind, from, to });
  const servers = nodes.map(({ serverId: id, pool, index }) => {
    const getResourceTime = (type, verb) => getFirstTime(`:${type} cluster-${pool}-${index} ${verb}`);
    const [created, booted, joinStarted] = [
      getResourceTime("Instance", "created"),
      getFirstTime(`${id} start`),
      getFirstTime(`${id} start (found|join)`),
    ];
    const joined = getLastTime(`${id} end`);
    const bars = [
      buildBar("OpenStack", getResourceTime("Instance", "creating"), created),
      buildBar("boot", created, booted),
      buildBar("install", booted, getFirstTime(`${id} start await-admission`)),
      buildBar("found or join", joinStarted, joined),
      buildBar("Kubernetes", joined, getResourceTime("WaitCondition", "created")),
    ];
    return { label: `${pool}-${index}`, bars, initNode: findTimes(`${id} start found`).length > 0 };
  });
  const network = buildBar("OpenStack", getFirstTime("^openstack:"), getFirstTime(":Instance .* creating"));
  const readiness = buildBar("Kubernetes", getFirstTime(":Readiness .* creating"), times.end);
  const setupRow = { label: "plan, network", bars: [buildBar("Pulumi", 0, network.from), network] };
  const addons = buildBar("Kubernetes", getFirstTime("^kubernetes:"), getLastTime("^kubernetes:"));

  const [latest] = servers.toSorted((a, b) => b.bars.at(-1).to - a.bars.at(-1).to);
  const initNodeBars = servers.find(({ initNode }) => initNode).bars.slice(0, 4);
  const critical = new Set([...setupRow.bars, ...initNodeBars, ...latest.bars.slice(3), readiness]);
  const rows = [setupRow, ...servers, { label: "addons", bars: [addons] }, { label: "system pods", bars: [readiness] }];
  return { rows, critical };
}

/** Renders an SVG with a row for each server. The critical path is outlined. */
export function drawTimeline(times, nodes) {
  const { rows, critical } = buildRows(times, nodes);
  const [left, width, rowHeight] = [110, 720, 24];
  const x = (time) => Math.round(left + (time / times.end) * (width - left - 15));
  const bottom = rows.length * rowHeight + 10;
  const renderText = (x, y, content, anchor = "start") =>
    `<text x="${x}" y="${y}" text-anchor="${anchor}">${content}</text>`;
  const renderBox = (x, y, boxWidth, fill, outlined) =>
    `<rect x="${x}" y="${y}" width="${Math.max(1, boxWidth)}" height="14" fill="${fill}"${outlined ? ' stroke="#000" stroke-width="2"' : ""}/>`;
  const ticks = Array.from({ length: Math.floor(times.end / 20) + 1 }, (_, index) => index * 20);
  const legend = [...Object.entries(COLORS), ["critical path", "#fff"]];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${bottom + 50}" font-family="sans-serif" font-size="12">`,
    "<title>The timeline of one pulumi up</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...ticks.flatMap((tick) => [
      `<path d="M${x(tick)} 5V${bottom}" stroke="#e4e4e4"/>`,
      renderText(x(tick), bottom + 14, `${tick} s`, "middle"),
    ]),
    ...rows.flatMap(({ label, bars }, row) => [
      renderText(left - 8, row * rowHeight + 22, label, "end"),
      ...bars.map((bar) =>
        renderBox(x(bar.from), row * rowHeight + 10, x(bar.to) - x(bar.from), COLORS[bar.kind], critical.has(bar)),
      ),
    ]),
    ...legend.flatMap(([name, fill], index) => [
      renderBox(10 + index * 102, bottom + 28, 14, fill, name === "critical path"),
      renderText(30 + index * 102, bottom + 40, name),
    ]),
    "</svg>\n",
  ].join("\n");
}
