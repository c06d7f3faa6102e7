#!/usr/bin/env node
// Stands in for pulumi-resource-random: RandomString and RandomPassword, without special characters.
import { randomInt } from "node:crypto";
import { createRequire } from "node:module";
import { isDeepStrictEqual } from "node:util";
import type * as Pulumi from "@pulumi/pulumi";

type Properties = Record<string, unknown>;

const ALPHABETS = { lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", numeric: "0123456789" };

// This file runs from the cache, so it borrows the packages of the program that the engine is running.
const requireFromProgram = createRequire(`${process.cwd()}/`);
const { main }: typeof Pulumi.provider = requireFromProgram("@pulumi/pulumi/provider");
const { version }: { version: string } = requireFromProgram("@pulumi/random/package.json");

function generateSuffix(inputs: Properties): string {
  const alphabet = Object.entries(ALPHABETS).flatMap(([kind, letters]) => (inputs[kind] === false ? [] : [...letters]));
  return Array.from({ length: Number(inputs.length) }, () => alphabet[randomInt(alphabet.length)]).join("");
}

const provider: Pulumi.provider.Provider = {
  version,
  async check(urn: string, _olds: Properties, inputs: Properties) {
    if (!/:Random(String|Password)::/.test(urn) || inputs.special !== false) {
      throw new Error(`The lab has only RandomString and RandomPassword with "special: false", not ${urn}`);
    }
    return { inputs };
  },
  async diff(_id: string, _urn: string, { result: _, ...olds }: Properties, news: Properties) {
    const replaces = Object.keys({ ...olds, ...news }).filter((key) => !isDeepStrictEqual(olds[key], news[key]));
    return { changes: replaces.length > 0, replaces };
  },
  async create(urn: string, inputs: Properties) {
    const result = generateSuffix(inputs);
    return { id: urn.includes(":RandomString::") ? result : "none", outs: { ...inputs, result } };
  },
};

await main(provider, process.argv.slice(2));
