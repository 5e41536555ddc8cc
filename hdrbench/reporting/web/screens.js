// The two ways to put pixels on a canvas: 8-bit SDR, and half floats on an HDR display through WebGPU.
// Each is a `format`, as pixels.js describes, that also has `show`.

const SMALLEST_HALF = 2 ** -14;
const LARGEST_HALF = 65504;

export const SDR = {
  Pixels: Uint8ClampedArray,
  encode: (signal) => 255 * signal,
  show(canvas, pixels) {
    canvas.getContext("2d").putImageData(new ImageData(pixels, canvas.width, canvas.height), 0, 0);
  },
};

/** Make the format for HDR. It is null unless the display has HDR and the browser can reach it. */
export async function openHdr() {
  if (!matchMedia("(dynamic-range: high)").matches) return null;
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) return null;
  const device = await adapter.requestDevice();
  const usage = GPUTextureUsage.COPY_DST | GPUTextureUsage.RENDER_ATTACHMENT;
  const configuration = { device, usage, format: "rgba16float", toneMapping: { mode: "extended" } };

  // A browser with WebGPU but without HDR canvases ignores the mode, and would clip at white.
  const trial = document.createElement("canvas").getContext("webgpu");
  trial.configure(configuration);
  if (trial.getConfiguration?.().toneMapping?.mode !== "extended") return null;

  const show = (canvas, pixels) => {
    const context = canvas.getContext("webgpu");
    if (!context.getConfiguration()) context.configure(configuration);
    const { width, height } = canvas;
    const bytesPerRow = 4 * width * pixels.BYTES_PER_ELEMENT;
    device.queue.writeTexture({ texture: context.getCurrentTexture() }, pixels, { bytesPerRow }, [
      width,
      height,
    ]);
  };
  return { Pixels: Uint16Array, encode: toHalf, show };
}

/** The bits of the half float nearest to a value that is not negative. */
function toHalf(value) {
  if (!(value >= SMALLEST_HALF)) return 0;
  const limited = Math.min(value, LARGEST_HALF);
  const exponent = Math.floor(Math.log2(limited));
  return ((exponent + 15) << 10) + Math.round((limited / 2 ** exponent - 1) * 1024);
}
