/** `GCOL`, version 1: a global heap, which holds text and the sources of views. */
const SIGNATURE = [0x47, 0x43, 0x4f, 0x4c, 1, 0, 0, 0];
/** Of a heap and of each object in it. Both end in a size. */
const HEADER = 16;

/** Whether a heap's objects fail to fill it. HDF5 has no checksum there, and may then never return. */
export function hasBrokenHeap(bytes: Uint8Array): boolean {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const sizeAt = (header: number) => view.getUint32(header + 8, true);
  for (let at = 0; (at = bytes.indexOf(SIGNATURE[0], at)) >= 0;) {
    const start = at++;
    if (start + HEADER > bytes.length || SIGNATURE.some((byte, i) => bytes[start + i] !== byte))
      continue;
    const end = start + sizeAt(start);
    if (end > bytes.length) return true;
    for (at = start + HEADER; at + HEADER <= end;) {
      // Object 0 is the free space, whose size counts its header.
      const isFree = view.getUint16(at, true) === 0;
      const length = isFree ? sizeAt(at) : HEADER + 8 * Math.ceil(sizeAt(at) / 8);
      if (length === 0 || at + length > end) return true;
      at += length;
    }
  }
  return false;
}
