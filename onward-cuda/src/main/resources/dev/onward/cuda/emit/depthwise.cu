// Channels-last depthwise convolution in 16 bits, for any GPU from Turing on, with sizes given at run time.
// A block puts the input of one tile of 32 channels in shared memory, and each thread then slides along RUN outputs of
// four channels. With DEPTH, that input is itself a 1x1 convolution, which is computed in place and never stored.
//
// The host prepends:
//   FORMAT, KH KW STRIDE_H/W DILATION_H/W, TH TW RUN (the tile), SHARED_BYTES, VECTORS, epilogue()
//   DEPTH (the channels that the 1x1 convolution reads, or 0), FIRST_VECTORS, first_epilogue()

constexpr int STRIPS = TH * TW / RUN, THREADS = (8 * STRIPS + 31) / 32 * 32, TAPS = KH * KW, K_STEPS = (DEPTH + 31) / 32;
constexpr int IH = (TH - 1) * STRIDE_H + (KH - 1) * DILATION_H + 1, IW = (TW - 1) * STRIDE_W + (KW - 1) * DILATION_W + 1;
constexpr int SPAN = (RUN - 1) * STRIDE_W + (KW - 1) * DILATION_W + 1;
// Neighbouring strips lie one above the other, and this puts them in different banks.
constexpr int LINE_BYTES = 64 * IW + (STRIDE_H == 2 ? 32 : IW % 2 ? 0 : 64), FILTER_BYTES = 128 * (TAPS + 1 + VECTORS);
static_assert(FILTER_BYTES + IH * LINE_BYTES <= SHARED_BYTES, "the host's account of shared memory is short");

struct Problem {
  Divisor chunks, tiles_across, tiles_down;
  i64 channels, height, width, output_height, output_width, top, left;
  const u16* input;
  i64 input_pitch;
  u16* output;
  i64 output_pitch;
  const float* filters;        // for each chunk of channels: the taps, the bias and the epilogue's vectors
  const uint4* first_weights;  // [channel][32 * K_STEPS]
  const float* first_vectors;  // for each chunk: the bias and the epilogue's vectors
};

struct Tile {
  u32 chunk, image, y, x;
  // The input pixel at a position of the tile, or -1 for padding.
  __device__ int pixel(const Problem& p, u32 at) const {
    const u32 row = y * STRIDE_H - (u32)p.top + at / IW, column = x * STRIDE_W - (u32)p.left + at % IW;
    const bool inside = at < IH * IW && row < (u32)p.height && column < (u32)p.width;
    return inside ? (image * (u32)p.height + row) * (u32)p.width + column : -1;
  }
};

DEVICE u32 place(u32 at) { return at / IW * LINE_BYTES + at % IW * 64; }

DEVICE void copy_input(const Problem& p, const Tile& tile, char* staged) {
  const u32 channel = 32 * tile.chunk + threadIdx.x % 4 * 8;
  await_previous_kernel();
  UNROLL for (u32 first = 0; first < IH * IW; first += THREADS / 4) {
    const u32 at = first + threadIdx.x / 4;
    const int pixel = channel < (u32)p.channels ? tile.pixel(p, at) : -1;
    if (at < IH * IW)
      copy_wide(address_of(staged) + place(at) + threadIdx.x % 4 * 16, p.input + (pixel * (u32)p.input_pitch + channel), pixel >= 0);
  }
}

#if DEPTH
// Each lane reads 8 adjacent channels of both operands straight into its fragments. That reorders k alike for both.
DEVICE void compute_input(const Problem& p, const Tile& tile, char* staged) {
  const u32 lane = threadIdx.x % 32, part = lane % 4;
  uint4 weights[K_STEPS][4];
  alignas(16) float vectors[1 + FIRST_VECTORS][8];
  UNROLL for (int j = 0; j < 4; j++) UNROLL for (int k = 0; k < K_STEPS; k++)
    weights[k][j] = p.first_weights[((32 * tile.chunk + interleaved(8 * j + lane / 4)) * K_STEPS + k) * 4 + part];
  UNROLL for (int v = 0; v <= FIRST_VECTORS; v++) UNROLL for (int h = 0; h < 2; h++)
    *(float4*)(vectors[v] + 4 * h) = *(const float4*)(p.first_vectors + (tile.chunk * (1 + FIRST_VECTORS) + v) * 32 + 8 * part + 4 * h);
  await_previous_kernel();

  // Several turns load together, so that the block waits for memory once and not for each.
  constexpr int TURNS = (IH * IW + THREADS / 2 - 1) / (THREADS / 2), MOST = K_STEPS > 3 ? 1 + (K_STEPS < 6) : 6 / K_STEPS;
  constexpr int TOGETHER = TURNS < MOST ? TURNS : MOST;
  UNROLL for (int turn = 0; turn < TURNS; turn += TOGETHER) {
    auto first_of = [&](int t) { return (turn + t) * THREADS / 2 + threadIdx.x / 32 * 16; };
    int pixel[TOGETHER][2];
    uint4 rows[TOGETHER][2][K_STEPS];
    UNROLL for (int t = 0; t < TOGETHER; t++) UNROLL for (int h = 0; h < 2; h++) if (turn + t < TURNS) {
      pixel[t][h] = tile.pixel(p, first_of(t) + 8 * h + lane / 4);
      const uint4* from = (const uint4*)(p.input + pixel[t][h] * (u32)p.input_pitch) + part;
      UNROLL for (int k = 0; k < K_STEPS; k++) rows[t][h][k] = pixel[t][h] >= 0 && (32 * k + 32 <= DEPTH || 32 * k + 8 * part < DEPTH) ? from[4 * k] : uint4{};
    }
    UNROLL for (int t = 0; t < TOGETHER; t++) if (turn + t < TURNS && first_of(t) < IH * IW) {
      float sums[4][4];
      UNROLL for (int j = 0; j < 4; j++) UNROLL for (int e = 0; e < 4; e++) sums[j][e] = vectors[0][2 * j + e % 2];
      UNROLL for (int k = 0; k < K_STEPS; k++) UNROLL for (int j = 0; j < 4; j++) {
        const uint4 top = rows[t][0][k], bottom = rows[t][1][k];
        multiply_fragments(sums[j], {top.x, bottom.x, top.y, bottom.y}, &weights[k][j].x);
        multiply_fragments(sums[j], {top.z, bottom.z, top.w, bottom.w}, &weights[k][j].z);
      }
      UNROLL for (int h = 0; h < 2; h++) {
        auto result = [&](int channel) {
          float x[1 + FIRST_VECTORS] = {sums[channel / 2][2 * h + channel % 2]};
          UNROLL for (int v = 1; v <= FIRST_VECTORS; v++) x[v] = vectors[v][channel];
          return first_epilogue(x);
        };
        uint4 packed;
        UNROLL for (int j = 0; j < 4; j++) (&packed.x)[j] = pack_pair<FORMAT>(result(2 * j), result(2 * j + 1));
        const u32 at = first_of(t) + 8 * h + lane / 4;
        if (at < IH * IW) *(uint4*)(staged + place(at) + 16 * part) = pixel[t][h] < 0 ? uint4{} : packed;
      }
    }
  }
}
#endif

extern "C" __global__ void __launch_bounds__(THREADS) depthwise(const __grid_constant__ Problem p) {
  extern __shared__ __align__(128) char shared[];
  launch_next_kernel();
  Tile tile;
  tile.image = blockIdx.x;
  tile.chunk = take(tile.image, p.chunks);
  tile.x = take(tile.image, p.tiles_across) * TW;
  tile.y = take(tile.image, p.tiles_down) * TH;
  for (u32 at = 16 * threadIdx.x; at < FILTER_BYTES; at += 16 * THREADS)
    copy_wide(address_of(shared) + at, (const char*)p.filters + tile.chunk * FILTER_BYTES + at, true);
#if DEPTH
  compute_input(p, tile, shared + FILTER_BYTES);
#else
  copy_input(p, tile, shared + FILTER_BYTES);
#endif
  commit_copies();
  await_copies<0>();

  const u32 quad = threadIdx.x % 8, strip = threadIdx.x / 8, y = strip % TH, x = strip / TH * RUN, channel = 32 * tile.chunk + 4 * quad;
  if (strip >= STRIPS || tile.y + y >= (u32)p.output_height || tile.x + x >= (u32)p.output_width || channel >= (u32)p.channels) return;
  const float4* filters = (const float4*)shared + quad;
  const char* window = shared + FILTER_BYTES + y * STRIDE_H * LINE_BYTES + x * STRIDE_W * 64 + 8 * quad;
  float4 sums[RUN];
  UNROLL for (int r = 0; r < RUN; r++) sums[r] = filters[8 * TAPS];
  _Pragma("unroll (TAPS > 25 ? 1 : KH)") for (int down = 0; down < KH; down++) {
    float4 line[SPAN];
    UNROLL for (int i = 0; i < SPAN; i++) {
      const uint2 four = *(const uint2*)(window + down * DILATION_H * LINE_BYTES + 64 * i);
      line[i] = {unpack_low<FORMAT>(four.x), unpack_low<FORMAT>(four.x >> 16), unpack_low<FORMAT>(four.y), unpack_low<FORMAT>(four.y >> 16)};
    }
    UNROLL for (int across = 0; across < KW; across++) {
      const float4 w = filters[8 * (down * KW + across)];
      UNROLL for (int r = 0; r < RUN; r++) {
        const float4 v = line[r * STRIDE_W + across * DILATION_W];
        sums[r] = {fmaf(v.x, w.x, sums[r].x), fmaf(v.y, w.y, sums[r].y), fmaf(v.z, w.z, sums[r].z), fmaf(v.w, w.w, sums[r].w)};
      }
    }
  }
  const u32 first = (tile.image * (u32)p.output_height + tile.y + y) * (u32)p.output_width + tile.x + x;
  UNROLL for (int r = 0; r < RUN; r++) {
    auto result = [&](int e) {
      float values[1 + VECTORS] = {(&sums[r].x)[e]};
      UNROLL for (int v = 1; v <= VECTORS; v++) values[v] = (&filters[8 * (TAPS + v)].x)[e];
      return epilogue(values);
    };
    if (tile.x + x + r < (u32)p.output_width)
      *(uint2*)(p.output + ((first + r) * (u32)p.output_pitch + channel)) = {pack_pair<FORMAT>(result(0), result(1)), pack_pair<FORMAT>(result(2), result(3))};
  }
}
