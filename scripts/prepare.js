// Compiles the package into dist/. npm runs this for `npm pack` and for an installation from a git URL. It also runs
// it after `npm ci` in a clone, which uses the sources and needs no build. Plain JavaScript, for any Node.js.
import { execFileSync, execSync } from "node:child_process";
import { cpSync, existsSync, realpathSync, rmSync } from "node:fs";

const { npm_command: command, npm_config_local_prefix: project = "." } = process.env;
const isOwnProject = realpathSync(project) === realpathSync(".");
if (isOwnProject && /^(ci|install)/.test(command)) process.exit();

// `npm pack` prints the tarball's name on stdout, for scripts to read.
const stdio = ["ignore", 2, 2];
const compiler = "node_modules/typescript/bin/tsc";
if (!existsSync(compiler)) execSync("npm ci --include=dev --ignore-scripts --no-dry-run", { stdio });

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, [compiler, "--project", "tsconfig.build.json"], { stdio });
for (const directory of ["components", "controllers"]) {
  cpSync(directory, `dist/${directory}`, { recursive: true, filter: (path) => !/\.ts$|__pycache__/.test(path) });
}
