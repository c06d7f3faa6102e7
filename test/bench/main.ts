/** `npm run bench -- [--rounds N] [--delay SECONDS] [NAME...]`. docs/performance.md has the method. */
import { parseArgs } from "node:util";
import { disableQuotas, setBootDelay } from "./support/lab.ts";
import { Results } from "./support/results.ts";

/** Benchmarks that boot servers. They run once for each `--delay`. */
const BOOT_DELAY_BENCHMARKS = ["creation", "growth", "simulated-growth", "roll"];
const BENCHMARK_NAMES = [
  ...BOOT_DELAY_BENCHMARKS,
  "no-op",
  "addons",
  "gateway",
  "first-preview",
  "simulated",
  "state-writes",
];

const { values, positionals } = parseArgs({
  options: {
    rounds: { type: "string", default: "3" },
    delay: { type: "string", multiple: true, default: ["60", "0"] },
  },
  allowPositionals: true,
});
const unknownNames = positionals.filter((name) => !BENCHMARK_NAMES.includes(name));
if (unknownNames.length > 0 || ![values.rounds, ...values.delay].every((value) => /^\d+$/.test(value))) {
  console.error(`Usage: npm run bench -- [--rounds N] [--delay SECONDS] [${BENCHMARK_NAMES.join(" | ")}]...`);
  process.exit(2);
}

await disableQuotas();
for (const name of positionals.length > 0 ? positionals : BENCHMARK_NAMES) {
  const { default: benchmark } = await import(`./${name}.ts`);
  for (const delay of BOOT_DELAY_BENCHMARKS.includes(name) ? values.delay : ["0"]) {
    const results = new Results(
      BOOT_DELAY_BENCHMARKS.includes(name) ? `${name}-${delay}s` : name,
      Number(values.rounds),
    );
    await benchmark(results, () => setBootDelay(delay));
    setBootDelay(0);
    results.print();
  }
}
