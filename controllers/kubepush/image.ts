/** The parts of an OCI image. */
import { createHash, type Hash, hash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { compressStream } from "./compress.ts";

const OCI_MEDIA_TYPE_PREFIX = "application/vnd.oci.image";
export const MANIFEST_TYPE = `${OCI_MEDIA_TYPE_PREFIX}.manifest.v1+json`;

export interface Descriptor {
  readonly mediaType: string;
  readonly digest: string;
  readonly size: number;
}

/** A manifest, or an index of them. */
export interface ImageManifest {
  readonly manifests?: readonly Descriptor[];
  readonly config?: Descriptor;
  readonly layers?: readonly Descriptor[];
}

export interface ImageConfig {
  readonly rootfs: { readonly type: string; readonly diff_ids: readonly string[] };
  readonly history?: readonly object[];
}

export interface Layer extends Descriptor {
  /** The digest before compression. */
  readonly diffId: string;
}

export const computeDigest = (content: string | Buffer): string => `sha256:${hash("sha256", content)}`;

/** containerd's name for the snapshot of these layers. */
export const computeChainId = (diffIds: readonly string[]): string =>
  diffIds.reduce((parent, diffId) => computeDigest(`${parent} ${diffId}`));

const createHashStage = (hasher: Hash) =>
  async function* (chunks: AsyncIterable<Buffer>) {
    for await (const chunk of chunks) {
      hasher.update(chunk);
      yield chunk;
    }
  };

/** Compresses a tar into a file. */
export async function packLayer(tar: AsyncIterable<Buffer>, path: string, signal: AbortSignal): Promise<Layer> {
  const [uncompressedHash, compressedHash] = [createHash("sha256"), createHash("sha256")];
  const file = createWriteStream(path, { highWaterMark: 2 ** 20 });
  await pipeline(tar, createHashStage(uncompressedHash), compressStream, createHashStage(compressedHash), file, {
    signal,
  });
  const [diffId, digest] = [`sha256:${uncompressedHash.digest("hex")}`, `sha256:${compressedHash.digest("hex")}`];
  return { mediaType: `${OCI_MEDIA_TYPE_PREFIX}.layer.v1.tar+gzip`, digest, size: file.bytesWritten, diffId };
}

/** The base image's config, with one more layer. Nothing in it comes from the pod. */
export function buildImageConfig(base: ImageConfig, layers: readonly Layer[], now: Date): Buffer {
  const created = now.toISOString();
  const rootfs = { type: "layers", diff_ids: layers.map(({ diffId }) => diffId) };
  // A history must account for every layer, or be absent.
  const history = base.history?.length ? [...base.history, { created, created_by: "kubepush" }] : undefined;
  return Buffer.from(JSON.stringify({ ...base, created, rootfs, history }));
}

export const buildConfigDescriptor = (config: Buffer): Descriptor => ({
  mediaType: `${OCI_MEDIA_TYPE_PREFIX}.config.v1+json`,
  digest: computeDigest(config),
  size: config.length,
});

const toOciMediaType = (mediaType: string): string =>
  mediaType
    .replace(/^application\/vnd\.docker\.image\.rootfs\.diff\.tar/, `${OCI_MEDIA_TYPE_PREFIX}.layer.v1.tar`)
    .replace(/\.tar\./, ".tar+");

export const buildImageManifest = (config: Buffer, layers: readonly Layer[]): Buffer =>
  Buffer.from(
    JSON.stringify({
      schemaVersion: 2,
      mediaType: MANIFEST_TYPE,
      config: buildConfigDescriptor(config),
      layers: layers.map(({ mediaType, digest, size }) => ({ mediaType: toOciMediaType(mediaType), digest, size })),
    }),
  );
