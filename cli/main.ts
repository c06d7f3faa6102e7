#!/usr/bin/env node
/** The command `openstack-k8s`. Each subcommand imports its module when it runs, so that none pays for the others. */
import "../components/util/node-version.ts";
import { enableCompileCache } from "node:module";
import { resolve } from "node:path";
import { type Command, Option, program } from "commander";
import { reportFailure } from "./output.ts";

enableCompileCache();

const NAME = "openstack-k8s";

/** npm runs a script in the package's directory, and puts the user's in INIT_CWD. */
const resolveUserPath = (path: string): string =>
  resolve((process.env.npm_package_name === NAME && process.env.INIT_CWD) || ".", path);

const formatExamples = (...lines: string[]): string =>
  ["\nExamples:", ...lines.map((line) => `  ${NAME} ${line}`)].join("\n");

const addStackOptions = (command: Command): Command =>
  command
    .option("-s, --stack <name>", "the stack (default: the selected one)")
    .option("--config-file <path>", "its settings file, if that is not Pulumi.STACK.yaml", resolveUserPath);

const addClusterOptions = (command: Command): Command =>
  addStackOptions(command).option("--cluster <name>", "the Cluster resource, if the stack has several");

const addBucketOptions = (command: Command): Command =>
  addClusterOptions(command)
    .option("--endpoint <url>", "the S3 service, in place of the stack's backup settings")
    .option("--bucket <name>", "with --endpoint: the bucket")
    .option("--region <name>", "with --endpoint: the signing region", "us-east-1");

const createJsonOption = (): Option => new Option("--json", "print JSON");

program
  .name(NAME)
  .description("Checks stack files, and operates the clusters of openstack-k8s. It never runs the Pulumi program.")
  .showHelpAfterError("Add --help for the usage.");

program
  .command("check")
  .description("check a stack file with no cloud, and print its settings with their defaults")
  .argument("<file>", "the stack file", resolveUserPath)
  .option("--user-data <pool>", "print a sample node's user-data instead")
  .addOption(new Option("--json", "print JSON, as is the default").conflicts("userData"))
  .addHelpText("after", formatExamples("check Pulumi.prod.yaml", "check Pulumi.prod.yaml --user-data default"))
  .action(async (path, options) => (await import("./commands/check.ts")).runCheck(path, options));

program
  .command("downloads")
  .description("list every image, file, distribution package and Pulumi plugin that a stack needs")
  .argument("<file>", "the stack file", resolveUserPath)
  .option("--only <kind>", "image, file, package or plugin")
  .option("--arch <name>", "amd64 or arm64 (default: both)")
  .addOption(createJsonOption())
  .addHelpText("after", formatExamples("downloads Pulumi.prod.yaml --only image"))
  .action(async (path, options) => (await import("./commands/downloads.ts")).runDownloads(path, options));

addStackOptions(program.command("recover"))
  .description("after a killed `pulumi up`: free the lock, delete what the state never recorded, and clear the state")
  .addOption(createJsonOption())
  .addHelpText("after", formatExamples("recover --stack prod"))
  .action(async (options) => (await import("./commands/recover.ts")).runRecover(options));

addClusterOptions(program.command("status"))
  .description("show the nodes, etcd, addons, certificates, last backup and health findings; exit 0 only if healthy")
  .addOption(createJsonOption())
  .addHelpText("after", formatExamples("status --stack prod", "status --json | jq .findings"))
  .action(async (options) => (await import("./commands/status.ts")).runStatus(options));

addClusterOptions(program.command("kubeconfig"))
  .description("print an administrator's kubeconfig, also after a failed first `pulumi up`")
  .option("--ttl <duration>", "issue a new certificate that expires after this, such as 30m, 8h or 7d")
  .addOption(createJsonOption())
  .addHelpText("after", formatExamples("kubeconfig --stack prod --ttl 8h > prod.kubeconfig"))
  .action(async (options) => (await import("./commands/kubeconfig.ts")).runKubeconfig(options));

addClusterOptions(program.command("logs"))
  .description("print a node's boot steps and their logs, with no SSH")
  .argument("<node>", "its name, its server's id, or its pool and index")
  .addOption(new Option("--source <source>", "default: the API, or else the console").choices(["api", "console"]))
  .addOption(createJsonOption())
  .addHelpText("after", formatExamples("logs prod-node-k2x81mqa", "logs control-plane-0 --source console"))
  .action(async (node, options) => (await import("./commands/logs.ts")).runLogs(node, options));

const importBackup = () => import("./commands/backup.ts");
const backup = program
  .command("backup")
  .description("list, create, verify and extract backups")
  .addHelpText(
    "afterAll",
    "\nWith --endpoint or a local file, no stack is read. The secrets then come from AWS_ACCESS_KEY_ID,\n" +
      "AWS_SECRET_ACCESS_KEY and OPENSTACK_K8S_BACKUP_PASSPHRASE, which also overrides a stack's passphrase.",
  );

addBucketOptions(backup.command("list"))
  .description("list the backups, oldest first")
  .addOption(createJsonOption())
  .addHelpText(
    "after",
    formatExamples("backup list --stack prod", "backup list --endpoint https://s3.example --bucket b"),
  )
  .action(async (options) => (await importBackup()).runList(options));

addClusterOptions(backup.command("create"))
  .description("take a backup now, and print its name")
  .addOption(createJsonOption())
  .addHelpText("after", formatExamples("backup create --stack prod"))
  .action(async (options) => (await importBackup()).runCreate(options));

const addBackupSource = (command: Command): Command =>
  addBucketOptions(command)
    .argument("[name]", "a backup in the bucket (default: the newest)")
    .option("--file <path>", "a downloaded backup, in place of the bucket", resolveUserPath)
    .addOption(createJsonOption());

addBackupSource(backup.command("verify"))
  .description("decrypt a backup and check its etcd snapshot")
  .addHelpText("after", formatExamples("backup verify --stack prod", "backup verify --file prod.backup"))
  .action(async (name, options) => (await importBackup()).runVerify(name, options));

addBackupSource(backup.command("extract"))
  .description("write a backup's etcd snapshot and keys to a directory, unencrypted")
  .requiredOption("-o, --output <directory>", "a directory that does not exist yet", resolveUserPath)
  .addHelpText("after", formatExamples("backup extract --stack prod --output extracted"))
  .action(async (name, options) => (await importBackup()).runExtract(name, options));

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? undefined : 1));

await program.parseAsync().catch(reportFailure);
