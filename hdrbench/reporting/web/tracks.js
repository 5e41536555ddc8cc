// Where pictures come from. A track has `frames`, the numbers that it can show, and
// `frame(number, isPlaying)`, which reads ahead during playback.
//
// A frame has `width`, `height` and `codes`, with `channels` of them for a pixel. `light[code]` is in cd/m²,
// or in multiples of the input's white for a run that did not record its display. A frame from the local
// viewer also has the `exact` values.
import { DATA, INPUT, placeOf, REFERENCE, request } from "page/data.js";

const { knee, top, keyInterval } = DATA.previews;
const CODEC = { codec: "avc1.64001f", optimizeForLatency: true }; // H.264, High profile
export const TOP_CODE = 255;

// The upper half of a float32 is fine enough to choose a colour by, and small enough to look up.
const FLOAT_LIGHT = new Float32Array(Uint32Array.from({ length: 0x10000 }, (_, half) => half << 16).buffer);

export const canDecodeVideo =
  "VideoDecoder" in window && (await VideoDecoder.isConfigSupported(CODEC)).supported;

/** Open a scene's previews. Each track is null if it is missing. */
export function previewTracks(scene, details) {
  const light = Float32Array.from(
    { length: TOP_CODE + 1 },
    (_, code) => (scene.white ?? 1) * knee * Math.expm1((code / TOP_CODE) * Math.log1p(top / knee)),
  );
  const open = (stored) => {
    if (!stored) return null;
    if (!stored.video) return stillTrack(stored, light);
    return canDecodeVideo ? videoTrack(stored, light) : open(stored.poster);
  };
  return {
    [INPUT]: open(details.input),
    [REFERENCE]: open(details.reference),
    clipped: open(details.clipped),
    outputs: details.outputs.map(open),
    errors: details.errors.map(open),
  };
}

/** Open a scene's frames as they were scored, which only the local viewer has. */
export function exactTracks(dataset, scene, details) {
  const hasNoReference = details.input && !details.reference;
  const { width, height } = scene;
  const frames = Array.from({ length: scene.length }, (_, number) => number);
  const open = (kind, unpack) => {
    const load = async (number) => {
      const response = await request("frame", ...placeOf(dataset, scene), kind, number);
      return { width, height, ...unpack(await response.arrayBuffer()) };
    };
    return { frames, frame: keepingLatest(load) };
  };
  return {
    [INPUT]: open("input", unpackLight),
    [REFERENCE]: hasNoReference ? null : open("reference", unpackLight),
    clipped: open("clipped", (buffer) => ({ channels: 1, codes: new Uint8Array(buffer) })),
    outputs: dataset.methods.map((_, index) => open(index, unpackLight)),
    errors: [],
  };
}

function unpackLight(buffer) {
  const bits = new Uint32Array(buffer);
  const codes = new Uint16Array(bits.length);
  for (let at = 0; at < bits.length; at++) codes[at] = (bits[at] + 0x8000) >>> 16;
  return { channels: 3, codes, light: FLOAT_LIGHT, exact: new Float32Array(buffer) };
}

function keepingLatest(load) {
  let latest = {};
  return (number, isPlaying) => {
    if (latest.number !== number) latest = { number, frame: load(number, isPlaying) };
    return latest.frame;
  };
}

function stillTrack({ frames, jpegs }, light) {
  const load = async (number) => {
    const image = await createImageBitmap(new Blob([bytesOf(jpegs[frames.indexOf(number)])]));
    return pixelReader(image.width, image.height, light)(image);
  };
  return { frames, frame: keepingLatest(load) };
}

/** A video is decoded a group at a time, from one key frame to the next. Two groups are kept. */
function videoTrack({ frames, video, packets, size }, light) {
  const bytes = bytesOf(video);
  let end = 0;
  const chunks = packets.map((length, index) => {
    end += length;
    const type = index % keyInterval ? "delta" : "key";
    return new EncodedVideoChunk({ type, timestamp: index, data: bytes.subarray(end - length, end) });
  });
  const read = pixelReader(...size, light);
  let groups = new Map();

  const load = async (number, isPlaying) => {
    const index = frames.indexOf(number);
    const start = index - (index % keyInterval);
    // A scene opens on a key frame, which needs no other.
    if (index === start && !isPlaying) return (await decode([chunks[index]], read))[0];
    const following = start + keyInterval < chunks.length ? start + keyInterval : 0;
    const wanted = isPlaying ? new Set([start, following]) : [start];
    const group = (first) => groups.get(first) ?? decode(chunks.slice(first, first + keyInterval), read);
    groups = new Map([...wanted].map((first) => [first, group(first)]));
    return (await groups.get(start))[index - start];
  };
  return { frames, frame: keepingLatest(load) };
}

async function decode(chunks, read) {
  const decoded = [];
  // A fault also rejects `flush`, and the panel then shows it.
  const decoder = new VideoDecoder({ output: (image) => decoded.push(read(image)), error: console.error });
  decoder.configure(CODEC);
  for (const chunk of chunks) decoder.decode(chunk);
  await decoder.flush();
  decoder.close();
  return decoded;
}

/** Make a function that turns a decoded image into a frame, and releases the image. Any padding is cut off. */
function pixelReader(width, height, light) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  return (image) => {
    context.drawImage(image, 0, 0);
    image.close();
    return { width, height, channels: 4, codes: context.getImageData(0, 0, width, height).data, light };
  };
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}
