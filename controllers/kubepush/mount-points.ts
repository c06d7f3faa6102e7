/**
 * Removes the runtime's mount points from a layer. The rest is copied byte for byte: tar libraries decode headers as
 * UTF-8, which corrupts file capabilities and some names. So all text here is latin1, one character per byte.
 */
const BLOCK_BYTES = 512;

/** The mount points in a process's `mountinfo`, as tar paths. The kernel has resolved their symlinks. */
export const parseMountPoints = (mountinfo: string): string[] =>
  mountinfo
    .split("\n")
    .map((line) => line.split(" ")[4]?.slice(1) ?? "")
    .filter(Boolean)
    .map((path) => path.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8))));

class ChunkReader {
  readonly #chunks: AsyncIterator<Buffer>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterable<Buffer>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  async *readChunks(length: number): AsyncGenerator<Buffer> {
    for (let remaining = length; remaining > 0;) {
      if (this.#rest.length === 0) {
        const { done, value } = await this.#chunks.next();
        if (done) throw new Error("The layer from containerd ends early.");
        this.#rest = value;
      }
      const chunk = this.#rest.subarray(0, remaining);
      this.#rest = this.#rest.subarray(chunk.length);
      remaining -= chunk.length;
      yield chunk;
    }
  }

  async read(length: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.readChunks(length)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  async drain(): Promise<void> {
    while (!(await this.#chunks.next()).done);
  }
}

const roundUpToBlock = (size: number): number => Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
const readField = (header: Buffer, start: number, length: number): string =>
  header.toString("latin1", start, start + length).split("\0")[0] ?? "";
const readOctalField = (header: Buffer, start: number, length: number): number =>
  Number.parseInt(readField(header, start, length), 8) || 0;

/** Each record is `LENGTH KEY=VALUE\n`. */
function parsePaxRecords(body: string): Map<string, string> {
  const records = new Map<string, string>();
  for (let rest = body; /^[1-9]/.test(rest);) {
    const length = Number.parseInt(rest, 10);
    const equals = rest.indexOf("=");
    records.set(rest.slice(rest.indexOf(" ") + 1, equals), rest.slice(equals + 1, length - 1));
    rest = rest.slice(length);
  }
  return records;
}

interface TarEntry {
  readonly headers: Buffer;
  readonly path: string;
  readonly size: number;
  readonly type: "file" | "folder" | "other";
  /** Whether it has the owner and mode that the runtime sets on the parent directories of a mount point. */
  readonly plain: boolean;
}

/** Reads the PAX format, which containerd writes. Returns `undefined` at the end of the archive. */
async function readNextEntry(reader: ChunkReader): Promise<TarEntry | undefined> {
  let header = await reader.read(BLOCK_BYTES);
  if (header.every((byte) => byte === 0)) return undefined;
  const parts = [header];
  let pax = new Map<string, string>();
  if (readField(header, 156, 1) === "x") {
    const body = await reader.read(roundUpToBlock(readOctalField(header, 124, 12)));
    pax = parsePaxRecords(body.toString("latin1"));
    header = await reader.read(BLOCK_BYTES);
    parts.push(body, header);
  }
  const path = pax.get("path") ?? [readField(header, 345, 155), readField(header, 0, 100)].filter(Boolean).join("/");
  const flag = readField(header, 156, 1);
  return {
    headers: Buffer.concat(parts),
    path: path.replace(/\/$/, ""),
    size: Number(pax.get("size") ?? readOctalField(header, 124, 12)),
    type: flag === "0" ? "file" : flag === "5" ? "folder" : "other",
    plain:
      (readOctalField(header, 100, 8) & 0o7777) === 0o755 && readOctalField(header, 108, 8) === 0 && !pax.has("uid"),
  };
}

/** Drops empty mount points, and their parent directories that contain nothing else. */
export async function* withoutMountPoints(
  tar: AsyncIterable<Buffer>,
  mountPoints: readonly string[],
): AsyncGenerator<Buffer> {
  const reader = new ChunkReader(tar);
  /** Directories that are written only if one of their descendants is. */
  let deferred: TarEntry[] = [];
  for (let entry = await readNextEntry(reader); entry; entry = await readNextEntry(reader)) {
    const { path, type, size, plain } = entry;
    const isMountPoint = mountPoints.includes(path);
    if (
      type === "folder" &&
      (isMountPoint || (plain && mountPoints.some((mountPoint) => mountPoint.startsWith(`${path}/`))))
    ) {
      deferred.push(entry);
    } else if (!(isMountPoint && type === "file" && size === 0)) {
      const ancestors = deferred.filter((directory) => path.startsWith(`${directory.path}/`));
      deferred = deferred.filter((directory) => !ancestors.includes(directory));
      for (const { headers } of [...ancestors, entry]) yield headers;
      yield* reader.readChunks(roundUpToBlock(size));
    }
  }
  await reader.drain();
  yield Buffer.alloc(2 * BLOCK_BYTES);
}
