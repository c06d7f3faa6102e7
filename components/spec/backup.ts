import { validateCronFields } from "./cron.ts";
import type { CrossCheck } from "./cross-checks.ts";
import * as v from "./values.ts";

const CRON_PATTERN = /^(@(hourly|daily|weekly|monthly)|([\w*,/?-]+ +){4}[\w*,/?-]+)$/;

export const backup = v.section({
  endpoint: v
    .serverUrl("https", "http")
    .describe("The S3-compatible service. Control planes and this machine need it."),
  bucket: v
    .text("Use a bucket's name, such as cluster-backups.", /^[\w][\w.-]{1,254}$/)
    .describe("An existing bucket."),
  region: v
    .text("Use a region's name, such as us-east-1.", /^[\w-]+$/)
    .default("us-east-1")
    .describe("The signing region."),
  accessKeyId: v.text("Use the access key's id.", /^[!-~]+$/).describe("The access key."),
  secretAccessKey: v.text("Use the access key's secret.").describe("Its secret. Set it with `--secret`."),
  passphrase: v
    .text("Use at least 16 characters, such as the output of `openssl rand -base64 24`.", /^.{16,}$/s)
    .describe("Encrypts the backups. Set it with `--secret`, and keep a copy outside the stack."),
  schedule: v
    .text('Use five cron fields, such as "0 * * * *", or @hourly, @daily, @weekly or @monthly.', CRON_PATTERN)
    .superRefine((schedule, context) => {
      const hint = schedule.startsWith("@") ? undefined : validateCronFields(schedule);
      if (hint) context.addIssue(hint);
    })
    .default("@hourly")
    .describe("When backups are taken, in UTC."),
  keep: v.integer(1, 10_000).default(72).describe("How many of this cluster's backups the bucket keeps."),
});

export const restore = v
  .text("Use a backup's name, as the bucket lists it.", /^[\w.-]+$/)
  .describe("The backup that new control planes start from, once the old ones are deleted.");

export const validateRestoreSettings: CrossCheck = function* (spec) {
  if (spec.restore && !spec.backup)
    yield { key: "restore", value: spec.restore, hint: "Set backup too, to say where it is." };
};
