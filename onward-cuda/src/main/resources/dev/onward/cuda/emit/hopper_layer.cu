// What the Hopper template knows of its layer, and how it finishes the sums. The host prepends:
//   layer  FORMAT, TRIPLE (it is FP32), H W OH OW CIN COUT (both padded), KH KW, STRIDE_H/W DILATION_H/W PAD_H/W,
//          GROUP_COLUMNS, PLAIN (the input is read as a plain matrix, of any number of rows), BK (channels in a step)
//   joined SHORTCUT_STEPS (of a second input with a 1x1 filter, as more depth), SHORTCUT_PLAIN _OH _OW _STRIDE_H/W,
//          PARTS (outputs that share the columns), PART_START(i), STORED(i),
//          NEXT (columns of a 1x1 filter on the first NEXT_DEPTH results, which never leave the registers), NEXT_PARTS
//   finish epilogue(), next_epilogue(), OTHERS, VECTORS, SUMS_READ (pairs in a row), SUMS_WRITTEN, BN (a tile's columns)
//
// Weights are packed [channel block][tap][plane][column][BK], already swizzled, with their columns permuted so that a
// thread's accumulators are 16 bytes of adjacent channels. FP32 has two planes: the leading bits, and the rest.

struct Rows {
  char* data;
  u64 pitch;  // in bytes
  __device__ char* at(u32 row, u32 column) const { return data + (u64)row * (u32)pitch + (FORMAT >= FP16 ? 2 : 4) * column; }
};
struct Problem {
  u64 rows, row_blocks, reversed;
  const char *weights, *next_weights;
  const float *vectors, *next_bias;  // the bias, then the epilogue's vectors
  float2 *sums_read, *sums_written;
  Rows outputs[PARTS + NEXT_PARTS], others[OTHERS + 1];
};

constexpr int ELEMENT = FORMAT >= FP16 ? 2 : 4, PLANES = FORMAT == FP32 ? 2 : 1;
constexpr int RUN = 16 / ELEMENT, QUADS = RUN / 4, SPAN = 4 * RUN, SPANS = BN / SPAN;  // four lanes store a span of columns
constexpr int ROW_BYTES = ELEMENT * BK, N_PACKED = (COUT + 31) / 32 * 32, V_BYTES = (1 + VECTORS) * BN * 4;

// Four adjacent channels through the epilogue, as quad j of some 16 bytes. `own` gathers their sum and sum of squares.
DEVICE void finish(uint4& result, int j, float4 products, const uint4* others, u32 vectors, float2 row_sums, float2& own) {
  float4 per_channel[VECTORS + 1];
  UNROLL for (int v = 0; v < VECTORS; v++) per_channel[v] = shared_quad(vectors + (1 + v) * 4 * BN);
  float y[4];
  UNROLL for (int e = 0; e < 4; e++) {
    float x[3 + OTHERS + VECTORS] = {(&products.x)[e]};
    UNROLL for (int o = 0; o < OTHERS; o++) 
      x[1 + o] = ELEMENT == 4 ? __uint_as_float((&others[o].x)[e]) : unpack_low<FORMAT>((&others[o].x)[2 * j + e / 2] >> e % 2 * 16);
    UNROLL for (int v = 0; v < VECTORS; v++) x[1 + OTHERS + v] = (&per_channel[v].x)[e];
    x[1 + OTHERS + VECTORS] = row_sums.x, x[2 + OTHERS + VECTORS] = row_sums.y;
    y[e] = epilogue(x);
    own = {own.x + y[e], fmaf(y[e], y[e], own.y)};
  }
  if (ELEMENT == 4) result = bit_cast<uint4>(float4{y[0], y[1], y[2], y[3]});
  else UNROLL for (int e = 0; e < 2; e++) (&result.x)[2 * j + e] = pack_pair<FORMAT>(y[2 * e], y[2 * e + 1]);
}

// 16 bytes of channels go to whichever of some outputs has their column.
template <int FIRST, int END> DEVICE void store(const Problem& p, int pixel, u32 column, uint4 channels) {
  UNROLL for (int i = FIRST; i < END; i++)
    if (STORED(i) && pixel >= 0 && (i == FIRST || column >= PART_START(i)) && (i + 1 == END || column < PART_START(i + 1)))
      *(uint4*)p.outputs[i].at(pixel, column - PART_START(i)) = channels;
}

// A lane's share of the pairs that add up to a row's sums. A few can wait in registers until the products are done.
struct RowSums {
  static constexpr int COUNT = (SUMS_READ + 3) / 4, KEPT = COUNT > 0 && COUNT * MI <= 8 ? COUNT : 1;
  float2 pairs[KEPT];

  __device__ void fetch(const Problem& p, u32 row, u32 lane) {
    UNROLL for (int i = 0; i < COUNT; i++) {
      const u32 at = 4 * i + lane % 4;
      const float2 pair = SUMS_READ % 4 == 0 || at < SUMS_READ ? p.sums_read[row * SUMS_READ + at] : float2{};
      pairs[i % KEPT] = i < KEPT ? pair : float2{pairs[0].x + pair.x, pairs[0].y + pair.y};
    }
  }

  __device__ float2 total() {
    UNROLL for (int i = 1; i < KEPT; i++) pairs[0] = {pairs[0].x + pairs[i].x, pairs[0].y + pairs[i].y};
    return sum_across_row(pairs[0]);
  }
};
