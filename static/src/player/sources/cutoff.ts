// Whether a file is shorter than its container says, as after a download that did not finish.
import { probe } from "./diagnose.ts";

interface Bytes {
  size: number;
  /** Up to 64 bytes from `start`. */
  read(start: number): Promise<DataView>;
}

const EBML = 0x1a45dfa3;
const FTYP = 0x66747970;
/** An ordinary MP4 has a handful. A fragmented one has too many to ask for. */
const MAX_BOXES = 12;

/** False where that cannot be told. */
export async function isCutOff(file: string | Blob): Promise<boolean> {
  const bytes = typeof file === "string" ? await bytesOfLink(file) : bytesOfBlob(file);
  return bytes ? endsEarly(bytes).catch(() => false) : false;
}

/** 0 for an endless stream, and if the host does not let this site read it. */
export async function sizeOfLink(url: string): Promise<number> {
  const reply = await probe(url, "cors");
  return reply?.ok ? Number(reply.headers.get("Content-Length")) : 0;
}

function bytesOfBlob(blob: Blob): Bytes {
  return {
    size: blob.size,
    read: async (start) => new DataView(await blob.slice(start, start + 64).arrayBuffer()),
  };
}

async function bytesOfLink(url: string): Promise<Bytes | undefined> {
  const size = await sizeOfLink(url);
  if (!size) return undefined;
  const read = async (start: number) => {
    const headers = { Range: `bytes=${start}-${start + 63}` };
    const part = await fetch(url, { headers, cache: "no-store" });
    if (part.status === 206) return new DataView(await part.arrayBuffer());
    void part.body?.cancel();
    // not translated: it is always caught.
    throw new Error("The host serves no ranges");
  };
  return { size, read };
}

async function endsEarly(file: Bytes): Promise<boolean> {
  const head = await file.read(0);
  if (head.getUint32(0) === EBML) return matroskaEnd(head) > file.size;
  return head.getUint32(4) === FTYP && (await mp4End(file)) > file.size;
}

/** The header and then the segment are each a four-byte id, a size and a body. */
function matroskaEnd(head: DataView): number {
  const header = elementAt(head, 0);
  const segment = elementAt(head, header.body + header.size);
  return segment.body + segment.size;
}

/** A size whose bits are all set is unknown, and counts as 0. */
function elementAt(bytes: DataView, start: number): { body: number; size: number } {
  const first = bytes.getUint8(start + 4);
  const length = Math.clz32(first) - 23;
  let size = BigInt(first & (0xff >> length));
  for (let index = 1; index < length; index++) {
    size = (size << 8n) | BigInt(bytes.getUint8(start + 4 + index));
  }
  const unknown = size === (1n << BigInt(7 * length)) - 1n;
  return { body: start + 4 + length, size: unknown ? 0 : Number(size) };
}

async function mp4End(file: Bytes): Promise<number> {
  let end = 0;
  for (let count = 0; count < MAX_BOXES && end + 16 <= file.size; count++) {
    const box = await file.read(end);
    const size = box.getUint32(0) === 1 ? Number(box.getBigUint64(8)) : box.getUint32(0);
    if (size < 8) break;
    end += size;
  }
  return end;
}
