import { stripVTControlCharacters } from "node:util";

/** A failure is a message and the status 1, with no stack trace. */
export function reportFailure({ message }: Error): void {
  console.error(message);
  process.exitCode = 1;
}

export interface OutputOptions {
  readonly json?: boolean;
}

/** Prints `data` as JSON, or else its lines. Those may quote a node, so terminal escape sequences are removed. */
export function printResult<T>(data: T, { json }: OutputOptions, formatLines: (data: T) => readonly string[]): void {
  const lines = json ? [JSON.stringify(data, null, 2)] : formatLines(data).map(stripVTControlCharacters);
  if (lines.length > 0) console.log(lines.join("\n"));
}

/** Aligns the cells in columns. */
export function formatTable(rows: readonly (readonly string[])[]): string[] {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export const SECONDS_PER_UNIT = { d: 86_400, h: 3600, m: 60, s: 1 } as const;

/** In the largest unit of which there are at least two, as kubectl does. */
export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds / 1000);
  const [unit, size] = Object.entries(SECONDS_PER_UNIT).find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit}`;
}
