/** One benchmark's measurements. Each is saved immediately, so that an interrupted run keeps them. */
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";

export const RESULTS_DIRECTORY = process.env.BENCH_RESULTS;
mkdirSync(RESULTS_DIRECTORY, { recursive: true });

function computeMedian(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}

const formatNumber = (value) => String(Number(value.toPrecision(3)));

const getCpuSeconds = () => cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0) / 1000;

export async function measureSeconds(task) {
  const startTime = performance.now();
  await task();
  return (performance.now() - startTime) / 1000;
}

export class Results {
  figures = {};

  constructor(name, rounds) {
    this.name = name;
    this.rounds = [...Array(rounds).keys()];
  }

  add(label, value) {
    this.figures[label] = [...(this.figures[label] ?? []), value];
    console.error(`${this.name}: ${label}: ${formatNumber(value)}`);
    writeFileSync(`${RESULTS_DIRECTORY}/${this.name}.json`, JSON.stringify(this.figures, null, 1));
    return value;
  }

  async measureTime(label, task) {
    return this.add(`${label}, s`, await measureSeconds(task));
  }

  /** Also records the CPU time of the whole machine: the cloud, Pulumi and every node share its cores. */
  async measureTimeAndCpu(label, task) {
    const before = getCpuSeconds();
    const time = await this.measureTime(label, task);
    this.add(`${label}, CPU s`, getCpuSeconds() - before);
    return time;
  }

  print() {
    console.log(`\n| ${this.name} | Median | Runs |\n| --- | --- | --- |`);
    for (const [label, values] of Object.entries(this.figures)) {
      console.log(`| ${label} | ${formatNumber(computeMedian(values))} | ${values.map(formatNumber).join(", ")} |`);
    }
  }
}
