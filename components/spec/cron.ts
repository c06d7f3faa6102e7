/** The schedule syntax of the CronJob controller, which is stricter than crontab's: Sunday is 0, never 7. */

interface CronField {
  readonly label: string;
  readonly min: number;
  readonly max: number;
  /** The names of the values from `min` on. */
  readonly names?: readonly string[];
}

const CRON_FIELDS: readonly CronField[] = [
  { label: "minute", min: 0, max: 59 },
  { label: "hour", min: 0, max: 23 },
  { label: "day of month", min: 1, max: 31 },
  { label: "month", min: 1, max: 12, names: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") },
  { label: "day of week", min: 0, max: 6, names: "sun mon tue wed thu fri sat".split(" ") },
];

const DAYS_IN_MONTH = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

function parseValue(text: string, { min, names = [] }: CronField): number {
  const index = names.indexOf(text.toLowerCase());
  return index >= 0 ? min + index : Number(/^\d+$/.exec(text)?.[0]);
}

/** The values that one list item selects. An invalid item selects none. */
function expandRange(range: string, field: CronField): number[] {
  const match = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(range);
  if (!match) return [];
  const [, from, to, stepText] = match;
  const first = from ? parseValue(from, field) : field.min;
  const implicitLast = from && !stepText ? first : field.max;
  const last = to ? parseValue(to, field) : implicitLast;
  const step = Number(stepText ?? 1);
  if (!(field.min <= first && first <= last && last <= field.max && step > 0 && Number.isSafeInteger(step))) return [];
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, index) => first + index * step);
}

/** The hint for a schedule of five fields that the controller rejects or never runs. */
export function validateCronFields(schedule: string): string | undefined {
  const texts = schedule.split(/ +/);
  const values: number[][] = [];
  for (const [index, field] of CRON_FIELDS.entries()) {
    const ranges = (texts[index] ?? "").split(",").filter(Boolean);
    const expanded = ranges.map((range) => expandRange(range, field));
    if (ranges.length === 0 || expanded.some((selected) => selected.length === 0)) {
      const sunday = field.names?.[0] === "sun" ? " Sunday is 0." : "";
      return `In the ${field.label} field, use *, values from ${field.min} to ${field.max}, ascending ranges or steps above 0.${sunday}`;
    }
    values.push(expanded.flat());
  }
  const [, , days = [], months = []] = values;
  // A restricted day of week is an alternative to the day of month.
  const isEveryWeekday = /(^|,)[*?](\/1)?(,|$)/.test(texts[4] ?? "");
  const hasDate = months.some((month) => Math.min(...days) <= (DAYS_IN_MONTH[month - 1] ?? 0));
  return isEveryWeekday && !hasDate
    ? "No selected month has that day, so it would never run. Use another day."
    : undefined;
}
