/** Parallel gzip. Each block becomes a separate gzip member, and decoders concatenate the members. */
import { promisify } from "node:util";
import { deflateRawSync, gzip } from "node:zlib";

const BLOCK_BYTES = 2 ** 20;
const MAX_CONCURRENCY = 3;
const [SAMPLE_COUNT, SAMPLE_BYTES] = [8, 2048];

/** Archives, media and model weights are incompressible, and are the slowest input for deflate. */
function isCompressible(block: Buffer): boolean {
  const starts = Array.from({ length: SAMPLE_COUNT }, (_, index) => Math.floor((index * block.length) / SAMPLE_COUNT));
  const sample = Buffer.concat(starts.map((start) => block.subarray(start, start + SAMPLE_BYTES)));
  return deflateRawSync(sample, { level: 1 }).length < 0.97 * sample.length;
}

/** `chunkSize` fits the whole output, so each block is dispatched to a worker thread only once. */
const compressBlock = (block: Buffer): Promise<Buffer> =>
  promisify(gzip)(block, { level: isCompressible(block) ? 2 : 0, chunkSize: block.length + 1024 });

export async function* compressStream(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const members: Promise<Buffer>[] = [];
  let [pendingChunks, length]: [Buffer[], number] = [[], 0];
  for await (const chunk of chunks) {
    pendingChunks.push(chunk);
    length += chunk.length;
    if (length < BLOCK_BYTES) continue;
    members.push(compressBlock(Buffer.concat(pendingChunks)));
    [pendingChunks, length] = [[], 0];
    if (members.length === MAX_CONCURRENCY) yield* members.splice(0, 1);
  }
  if (length > 0) members.push(compressBlock(Buffer.concat(pendingChunks)));
  yield* members;
}
