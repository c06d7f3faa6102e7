import { globSync } from "node:fs";
import { dirname } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { listImports } from "./support/imports.ts";

/** A directory imports values from lower layers only. Directories in one layer do not import each other. */
const LAYERS = [
  ["index.ts", "tools"],
  ["resources", "provider", "cli", "controllers"],
  ["pulumi"],
  ["addons"],
  ["operations"],
  ["discovery", "plan"],
  ["cloud-init"],
  ["pki", "backup"],
  ["model"],
  ["spec"],
  ["manifests", "clients"],
  ["contracts", "util"],
];

/** Gzipped. The state holds each bundle, and the engine rewrites the state at each step. */
const BUNDLE_BUDGETS_KIB = {
  "address-holder": 7,
  backup: 9,
  "certificate-approver": 41,
  kubepush: 17,
  "load-balancers": 10,
  "pod-routes": 10,
  "prefix-rewriter": 25,
};

const getDirectory = (path) => path.replace(/^components\//, "").split("/")[0];
const getLayer = (path) => LAYERS.findIndex((names) => names.includes(getDirectory(path)));
const valueImports = listImports().filter(({ isTypeOnly }) => !isTypeOnly);

test("imports point to a lower layer", () => {
  const crossing = valueImports.filter(
    ({ file, target }) => target.endsWith(".ts") && getDirectory(file) !== getDirectory(target),
  );
  expect(crossing.length).toBeGreaterThan(500);
  expect(crossing.filter(({ file, target }) => getLayer(file) < 0 || getLayer(file) >= getLayer(target))).toEqual([]);
});

test("contracts imports no value from outside itself", () => {
  expect(valueImports.filter(({ file }) => getDirectory(file) === "contracts")).toEqual([]);
});

test("only resources, provider and pulumi load Pulumi's SDK", () => {
  const files = valueImports.filter(({ target }) => target.startsWith("@pulumi/")).map(({ file }) => file);
  const others = files.filter((file) => !["resources", "provider", "pulumi"].includes(getDirectory(file)));
  expect(files.length).toBeGreaterThan(20);
  expect(others).toEqual([]);
});

test.for(globSync("controllers/*/main.ts"))("the bundle of %s fits its budget", (entry) => {
  const options = { bundle: true, minify: true, write: false, platform: "node", target: "node26", format: "iife" };
  const [{ contents }] = buildSync({ ...options, entryPoints: [entry] }).outputFiles;
  expect(gzipSync(contents).length / 1024).toBeLessThan(BUNDLE_BUDGETS_KIB[dirname(entry).split("/")[1]]);
});
