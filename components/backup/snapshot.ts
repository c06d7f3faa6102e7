/** Checks an etcd snapshot as `etcdutl snapshot restore` does: a bbolt database, followed by its SHA-256. */
import { createHash } from "node:crypto";

const CHECKSUM_BYTES = 32;
/** In the first meta page, after the page header. */
const BBOLT_MAGIC = { offset: 16, value: 0xed0cdaed };

/** Yields the chunks unchanged, and throws at their end if they are not a whole snapshot. */
export async function* verifySnapshot(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const hash = createHash("sha256");
  const headerBytes = BBOLT_MAGIC.offset + 4;
  let [header, trailer] = [Buffer.alloc(0), Buffer.alloc(0)];
  for await (const chunk of chunks) {
    header = Buffer.concat([header, chunk.subarray(0, headerBytes - header.length)]);
    const data = Buffer.concat([trailer, chunk]);
    hash.update(data.subarray(0, -CHECKSUM_BYTES));
    trailer = data.subarray(-CHECKSUM_BYTES);
    yield chunk;
  }
  if (header.length < headerBytes || header.readUInt32LE(BBOLT_MAGIC.offset) !== BBOLT_MAGIC.value) {
    throw new Error("The snapshot is not an etcd database.");
  }
  if (!hash.digest().equals(trailer)) throw new Error("The snapshot does not match its checksum.");
}
