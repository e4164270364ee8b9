// Reads a frame: a 4-byte length, that much JSON, and the arrays that it gives the offsets of.

export function decode(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const read = (Type, offset, count) => (offset === null ? null : new Type(buffer, 4 + length + offset, count));
  for (const group of frame.groups) {
    const points = read(Float32Array, group.points, 2 * group.count);
    group.x = points.subarray(0, group.count);
    group.y = points.subarray(group.count);
    group.angles = read(Float32Array, group.angles, group.count);
    group.ids = read(Float64Array, group.ids, group.count);
    group.values = read(Float32Array, group.values, group.count);
  }
  for (const field of frame.fields) {
    const steps = read(Uint16Array, field.steps, field.shape[0] * field.shape[1]);
    field.at = (index) => field.low + (steps[index] * (field.high - field.low)) / 65535;
  }
  for (const lines of frame.lines) lines.ends = read(Float32Array, lines.ends, 4 * lines.count);
  return frame;
}
