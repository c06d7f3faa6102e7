import { type ChildProcess, spawn } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";

const HOST_USR_DIRECTORY = "/host/usr";
const RUN_DIRECTORY = "/run/keepalived";

/** The host's dynamic loader runs the host's keepalived, regardless of this image's C library. */
const [LIBRARY_DIRECTORY, LOADER] =
  process.arch === "arm64"
    ? [`${HOST_USR_DIRECTORY}/lib/aarch64-linux-gnu`, "ld-linux-aarch64.so.1"]
    : [`${HOST_USR_DIRECTORY}/lib/x86_64-linux-gnu`, "ld-linux-x86-64.so.2"];

const KEEPALIVED_COMMAND = [
  `${LIBRARY_DIRECTORY}/${LOADER}`,
  "--library-path",
  LIBRARY_DIRECTORY,
  `${HOST_USR_DIRECTORY}/sbin/keepalived`,
] as const;

/** One process per VIP, so that a change to one VIP never affects another. */
export class Keepalived {
  readonly #path: string;
  readonly #child: ChildProcess;
  readonly #exited: Promise<void>;
  #config: string;
  #stopping = false;

  constructor(name: string, config: string, onExit: (crashed: boolean) => void) {
    [this.#path, this.#config] = [`${RUN_DIRECTORY}/${name}.conf`, config];
    writeFileSync(this.#path, config);
    // It locks a file for BFD even when it runs only VRRP.
    const pidFiles = ["pid", "vrrp_pid", "bfd_pid"].map((flag) => {
      rmSync(`${RUN_DIRECTORY}/${name}.${flag}`, { force: true });
      return `--${flag}=${RUN_DIRECTORY}/${name}.${flag}`;
    });
    const flags = [
      "--dont-fork",
      "--vrrp",
      "--log-console",
      "--no-syslog",
      "--dont-respawn",
      `--use-file=${this.#path}`,
    ];
    const [binary, ...loaderArgs] = KEEPALIVED_COMMAND;
    this.#child = spawn(binary, [...loaderArgs, ...flags, ...pidFiles], {
      stdio: "inherit",
      env: { TMPDIR: RUN_DIRECTORY },
    });
    this.#child.on("error", (error) => console.error(error.message));
    this.#exited = new Promise((resolve) => this.#child.on("close", () => resolve()));
    void this.#exited.then(() => onExit(!this.#stopping));
  }

  /** A reload does not move the VIP. */
  configure(config: string): void {
    if (this.#stopping || config === this.#config) return;
    this.#config = config;
    writeFileSync(this.#path, config);
    this.#child.kill("SIGHUP");
  }

  /** If this node owns the VIP, keepalived signals its peers to take over immediately. */
  stop(): Promise<void> {
    if (!this.#stopping) this.#child.kill("SIGTERM");
    this.#stopping = true;
    return this.#exited;
  }
}
