// Channels-last convolution of any number of images of one size, as an implicit GEMM with TMA and wgmma (sm_90a).
// A matrix product with constant weights is the 1x1 case. One warp loads weights, one activations, the rest multiply.
//
// The host prepends the layer, and the tile:
//   WGS (math warpgroups), MI (64-row blocks for each), A_STAGES, B_STAGES, RESIDENT (weights loaded once),
//   SPLIT (depth split over a cluster), SHARE (see Sharing), STAGED (the epilogue's tensors wait in shared memory), HALO,
//   LOOPS (a block takes several tiles), OCC (blocks per SM), MATH_REGISTERS (if taken from the loaders), SHARED_BYTES,
//   WGMMA (the instruction for this BN), ACC(d) (its operands), NEXT_WGMMA, NEXT_ACC(d)
//
// HALO (stride 1): rows are numbered over the zero-padded image, so every filter tap is the same shared-memory tile
// read at a row offset, and the input is fetched once and not KH * KW times.

enum Sharing { NOTHING, WEIGHTS, INPUTS };  // what the two blocks of a cluster each load half of, for both

constexpr int BM = 64 * WGS * MI, WARPS = 4 * WGS, CLUSTER = SHARE ? 2 : SPLIT;
constexpr int VH = HALO ? H + PAD_H : OH, VW = HALO ? W + PAD_W : OW;
constexpr int N_TILES = (COUT + BN - 1) / BN / (SHARE == INPUTS ? 2 : 1);
constexpr int TAPS = HALO ? KH * KW : 1;  // weight steps for each input step
constexpr int OWN_STEPS = CIN / BK * KH * KW / TAPS, STEPS = (OWN_STEPS + SHORTCUT_STEPS) / SPLIT;
DEVICE constexpr int tap_offset(int tap) { return HALO ? tap / KW * DILATION_H * VW + tap % KW * DILATION_W : 0; }
constexpr int A_LOAD = (BM + tap_offset(TAPS - 1)) * ROW_BYTES;
constexpr int A_BYTES = (A_LOAD + 1023) / 1024 * 1024, PLANE_BYTES = BN * ROW_BYTES, B_BYTES = PLANES * PLANE_BYTES;
constexpr bool A_RING = LOOPS || A_STAGES < STEPS, V_RING = LOOPS && !RESIDENT;
// A longer epilogue would outlast the wait for the first weights.
constexpr bool REHEARSES = !LOOPS && !NEXT && OCC == 1 && WGS <= 2 && MI * BN <= 96;
constexpr int NEXT_BK = NEXT_DEPTH % 64 ? 32 : 64, NEXT_BYTES = NEXT * NEXT_DEPTH * 2;
constexpr int CHUNK = (STEPS + 3) / 4;  // resident weights arrive in up to four parts, of so many steps
constexpr int B_BARS = RESIDENT ? 4 : B_STAGES, PART_BYTES = 8 * BN * 4, SUM_BYTES = (BM / 8 + SPLIT - 1) / SPLIT * (SPLIT - 1) * PART_BYTES;
constexpr int B_AT = A_STAGES * A_BYTES, NEXT_AT = B_AT + B_STAGES * B_BYTES, OTHERS_AT = NEXT_AT + NEXT_BYTES;
constexpr int SUM_AT = OTHERS_AT + STAGED * OTHERS * BM * BN * ELEMENT, V_AT = SUM_AT + SUM_BYTES, NEXT_BIAS_AT = V_AT + 2 * V_BYTES;
constexpr int A_FULL = NEXT_BIAS_AT + 4 * NEXT, B_FULL = A_FULL + 8 * A_STAGES, SUM_FULL = B_FULL + 8 * B_BARS, NEXT_FULL = SUM_FULL + 8;
constexpr int A_EMPTY = NEXT_FULL + 8, B_EMPTY = A_EMPTY + 8 * A_STAGES, BARS_END = B_EMPTY + 8 * B_BARS;
static_assert(BARS_END <= SHARED_BYTES, "the host's account of shared memory is short");
static_assert(!V_RING || B_STAGES <= STEPS * TAPS, "a tile's vectors would overwrite those of the last but one too early");

// The tiles of one block. With resident weights the clusters are a multiple of N_TILES, so its columns never change.
struct Walk {
  const Problem& p;
  u32 rank, tile;
  __device__ Walk(const Problem& p) : p(p), rank(blockIdx.x % CLUSTER), tile(blockIdx.x / CLUSTER) {}
  __device__ u32 column() const {
    const u32 block = (RESIDENT ? blockIdx.x / CLUSTER : tile) % N_TILES;
    return (SHARE == INPUTS ? 2 * block + rank : block) * BN;
  }
  __device__ u32 row() const {
    const u32 block = p.reversed ? (u32)p.row_blocks - 1 - tile / N_TILES : tile / N_TILES;
    return (SHARE == WEIGHTS ? 2 * block + rank : block) * BM;
  }
  __device__ u32 split() const { return SHARE ? 0 : rank; }
  __device__ bool advance() { return LOOPS && (tile += gridDim.x / CLUSTER) < (u32)p.row_blocks * N_TILES; }
};

// Weights depend on no earlier kernel, so this never waits for one. A tile's vectors come with its first weights.
DEVICE void load_weights(u32 base, Walk walk) {
  if (SPLIT > 1) expect(base + SUM_FULL, (BM / 8 + SPLIT - 1 - walk.rank) / SPLIT * (SPLIT - 1) * PART_BYTES);
  if (NEXT) {
    expect(base + NEXT_FULL, NEXT_BYTES + 4 * NEXT);
    copy_bulk(base + NEXT_AT, walk.p.next_weights, NEXT_BYTES, base + NEXT_FULL);
    copy_bulk(base + NEXT_BIAS_AT, walk.p.next_bias, 4 * NEXT, base + NEXT_FULL);
  }
  Ring<B_STAGES> b;
  u32 turn = 0;
  do {
    const char* from = walk.p.weights + ((u64)walk.split() * STEPS * TAPS * PLANES * N_PACKED + walk.column()) * ROW_BYTES;
    _Pragma("unroll 1") for (int step = 0; step < STEPS * TAPS; step++, b.next(), from += PLANES * N_PACKED * ROW_BYTES) {
      const u32 full = base + B_FULL + 8 * (RESIDENT ? step / (CHUNK * TAPS) : b.stage), to = base + B_AT + b.stage * B_BYTES;
      if (!RESIDENT) await(base + B_EMPTY + 8 * b.stage, b.parity ^ 1);
      if (!RESIDENT || step % (CHUNK * TAPS) == 0)
        expect(full, (RESIDENT ? min(CHUNK * TAPS, B_STAGES - step) : 1) * B_BYTES + (step ? 0 : V_BYTES));
      if (step == 0) UNROLL for (int v = 0; v <= VECTORS; v++)
        copy_bulk(base + V_AT + turn * V_BYTES + 4 * BN * v, walk.p.vectors + v * N_PACKED + walk.column(), 4 * BN, full);
      const u32 half = SHARE == WEIGHTS ? walk.rank * PLANE_BYTES / 2 : 0;
      UNROLL for (int plane = 0; plane < PLANES; plane++)
        copy_bulk<SHARE == WEIGHTS>(to + plane * PLANE_BYTES + half, from + plane * N_PACKED * ROW_BYTES + half, PLANE_BYTES / (SHARE == WEIGHTS ? 2 : 1), full);
    }
    turn ^= 1;
  } while (!RESIDENT && walk.advance());
  if (SHARE == WEIGHTS && !RESIDENT) b.drain(base + B_EMPTY);
}

DEVICE void load_activations(u32 base, const TensorMap& input, const TensorMap& shortcut, Walk walk) {
  prefetch(input);
  if (SHORTCUT_STEPS) prefetch(shortcut);
  constexpr bool BOTH = SHARE == INPUTS;
  Ring<A_STAGES> a;
  await_previous_kernel();
  do {
    const u32 half = BOTH ? walk.rank * BM / 2 : 0;
    const u32 row = SHARE && walk.row() + half >= (u32)walk.p.rows ? 0 : walk.row() + half;  // past the end, any rows will do
    const u32 first_channel = GROUP_COLUMNS < COUT ? walk.column() / GROUP_COLUMNS * CIN : 0;
    _Pragma("unroll (A_RING ? 1 : STEPS)") for (u32 i = 0; i < STEPS; i++, a.next()) {
      constexpr u32 PER_BLOCK = KH * KW / TAPS;
      const u32 step = walk.split() * STEPS + i, full = base + A_FULL + 8 * a.stage, to = base + a.stage * A_BYTES + half * ROW_BYTES;
      const u32 channel = first_channel + step / PER_BLOCK * BK, tap = step % PER_BLOCK;
      if (A_RING) await(base + A_EMPTY + 8 * a.stage, a.parity ^ 1);
      expect(full, A_LOAD);
      if (SHORTCUT_STEPS && step >= OWN_STEPS) {
        if (SHORTCUT_PLAIN) load_matrix<BOTH>(to, shortcut, full, row, (step - OWN_STEPS) * BK);
        else load_pixels<BOTH>(to, shortcut, full, row / (SHORTCUT_OW * SHORTCUT_OH), row / SHORTCUT_OW % SHORTCUT_OH * SHORTCUT_STRIDE_H,
                         row % SHORTCUT_OW * SHORTCUT_STRIDE_W, (step - OWN_STEPS) * BK, 0, 0);
      } else if (PLAIN) load_matrix<BOTH>(to, input, full, row, channel);
      else load_pixels<BOTH>(to, input, full, row / (VW * VH), row / VW % VH * STRIDE_H - PAD_H, row % VW * STRIDE_W - PAD_W, channel,
                       tap / KW * DILATION_H, tap % KW * DILATION_W);
    }
  } while (walk.advance());
  if (BOTH && A_RING) a.drain(base + A_EMPTY);
}

#if TRIPLE
template <int ADDS, int K = 0> DEVICE void add_products(float (&sums)[BN / 2], const u32 (&left)[BK / 8][4], u32 right) {
  asm volatile(WGMMA : ACC(sums) : FRAGMENT(left[K]), "l"(descriptor<ROW_BYTES>(right + 2 * K)), "n"(ADDS));
  if constexpr (K + 1 < BK / 8) add_products<1, K + 1>(sums, left, right);
}

// An fp32 product from three tf32 ones. Tensor cores add by truncating, so the running sums stay outside them.
// Weights are finite, and an input that is not takes part in only the leading product.
DEVICE void multiply_triple(float (&acc)[BN / 2], u32 row, u32 weights, u32 lane) {
  u32 leading[BK / 8][4], finite[BK / 8][4], rest[BK / 8][4];
  UNROLL for (int k = 0; k < BK / 8; k++) {
    load_matrices(leading[k], row + 16 * (2 * k + lane / 16 ^ row / 128 % (ROW_BYTES / 16)));
    UNROLL for (int e = 0; e < 4; e++) {
      u32 bits = leading[k][e];
      const float part = split_float(bits);
      finite[k][e] = rest[k][e] = 0;
      if (fabsf(part) < __uint_as_float(0x7f800000)) leading[k][e] = finite[k][e] = bits, rest[k][e] = __float_as_uint(part);
      asm volatile("" : "+r"(leading[k][e]), "+r"(finite[k][e]), "+r"(rest[k][e]));
    }
  }
  float part[BN / 2];
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  add_products<0>(part, rest, weights);
  add_products<1>(part, finite, weights + PLANE_BYTES / 16);
  add_products<1>(part, leading, weights);
  COMPLETE(ACC(part));
  UNROLL for (int i = 0; i < BN / 2; i++) acc[i] += part[i];
}

DEVICE void multiply(float (&acc)[MI][BN / 2], u32 base, u32 warp, u32 lane, Ring<A_STAGES>& a, Ring<B_STAGES>& b) {
  _Pragma("unroll 1") for (int step = 0; step < STEPS; step++, a.next()) {
    if (RESIDENT && step > 0 && step % CHUNK == 0) await(base + B_FULL + 8 * (step / CHUNK), 0);
    await(base + A_FULL + 8 * a.stage, a.parity);
    const u32 row = base + a.stage * A_BYTES + (warp / 4 * MI * 64 + warp % 4 * 16 + lane % 16) * ROW_BYTES;
    _Pragma("unroll 1") for (int tap = 0; tap < TAPS; tap++, b.next()) {
      if (!RESIDENT) await(base + B_FULL + 8 * b.stage, b.parity);
      const u32 b_at = ((base & 0x3ffff) + B_AT + (RESIDENT ? step * TAPS + tap : b.stage) * B_BYTES) / 16;
      UNROLL for (int i = 0; i < MI; i++) multiply_triple(acc[i], row + (64 * i + tap_offset(tap)) * ROW_BYTES, b_at, lane);
      if (!RESIDENT) release<SHARE == WEIGHTS>(base + B_EMPTY + 8 * b.stage, lane);
    }
    if (A_RING) release<SHARE == INPUTS>(base + A_EMPTY + 8 * a.stage, lane);
  }
}
#else
DEVICE void multiply(float (&acc)[MI][BN / 2], u32 base, u32 warp, u32 lane, Ring<A_STAGES>& a, Ring<B_STAGES>& b) {
  const u32 base16 = (base & 0x3ffff) / 16;
  u32 a_done = 0, b_done = 0;
  _Pragma("unroll (A_RING || TAPS > 1 ? 1 : STEPS)") for (int step = 0; step < STEPS; step++, a.next()) {
    if (RESIDENT && step > 0 && step % CHUNK == 0) await(base + B_FULL + 8 * (step / CHUNK), 0);
    await(base + A_FULL + 8 * a.stage, a.parity);
    const u32 a_at = base16 + (a.stage * A_BYTES + warp / 4 * MI * 64 * ROW_BYTES) / 16;
    UNROLL for (int tap = 0; tap < TAPS; tap++, b.next()) {
      if (!RESIDENT) await(base + B_FULL + 8 * b.stage, b.parity);
      if (!RESIDENT || tap == 0) asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
      const u32 b_at = base16 + (B_AT + (RESIDENT ? step * TAPS + tap : b.stage) * B_BYTES) / 16;
      UNROLL for (int k = 0; k < ROW_BYTES / 32; k++) UNROLL for (int i = 0; i < MI; i++)
        asm volatile(WGMMA : ACC(acc[i]) : "l"(descriptor<ROW_BYTES>(a_at + (64 * i + tap_offset(tap)) * ROW_BYTES / 16 + 2 * k)),
                     "l"(descriptor<ROW_BYTES>(b_at + 2 * k)), "n"(1));
      if (RESIDENT && tap < TAPS - 1) continue;
      asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
      if (RESIDENT && !A_RING) continue;
      asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
      if (A_RING && step > 0 && (RESIDENT || tap == 0)) release<SHARE == INPUTS>(a_done, lane);
      if (!RESIDENT && step + tap > 0) release<SHARE == WEIGHTS>(b_done, lane);
      b_done = base + B_EMPTY + 8 * b.stage;
    }
    a_done = base + A_EMPTY + 8 * a.stage;
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  UNROLL for (int i = 0; i < MI; i++) asm volatile("" : ACC(acc[i])::"memory");
  if (A_RING) release<SHARE == INPUTS>(a_done, lane);
  if (!RESIDENT) release<SHARE == WEIGHTS>(b_done, lane);
}
#endif

// A thread's accumulators hold 2 * MI rows. Quad j of row r is its channels SPAN * (j / QUADS) + 4 * (j % QUADS) + 0..3.
template <int N> DEVICE float4 quad(float (&acc)[MI][N], int r, int j) {
  const float* d = acc[r / 2] + 8 * j + r % 2 * 2;
  return {d[0], d[1], d[4], d[5]};
}

template <int N> DEVICE void start_from_bias(float (&acc)[MI][N], u32 bias, bool zero) {
  UNROLL for (int j = 0; j < N / 8; j++) {
    const float4 v = zero ? float4{} : shared_quad(bias + j / QUADS * 4 * SPAN + j % QUADS * 16);
    UNROLL for (int r = 0; r < 2 * MI; r++) {
      float* d = acc[r / 2] + 8 * j + r % 2 * 2;
      d[0] = v.x, d[1] = v.y, d[4] = v.z, d[5] = v.w;
    }
  }
}

// The output pixel of a GEMM row, or -1 for padding.
DEVICE int pixel_of(const Problem& p, u32 row) {
  if (!HALO) return row < (u32)p.rows ? (int)row : -1;
  const u32 x = row % VW, y = row / VW % VH, image = row / (VW * VH);
  return x < OW && y < OH && row < (u32)p.rows ? (int)((image * OH + y) * OW + x) : -1;
}

// With SPLIT, each of a warp's 8-row units is finished by one block of the cluster. The others send it their sums.
DEVICE void send_partial_sums(float (&acc)[MI][BN / 2], u32 base, u32 rank, u32 warp, u32 lane) {
  UNROLL for (int r = 0; r < 2 * MI; r++) {
    const u32 unit = warp * 2 * MI + r, owner = unit % SPLIT;
    if (owner == rank) continue;
    const u32 remote = in_block(base, owner);
    const u32 to = remote + SUM_AT + (unit / SPLIT * (SPLIT - 1) + (rank + SPLIT - 1 - owner) % SPLIT) * PART_BYTES + 16 * lane;
    UNROLL for (int j = 0; j < BN / 16; j++) send_quad(to + 512 * j, quad(acc, r, j), remote + SUM_FULL);
  }
}

#if NEXT
// The packed results are already in wgmma's layout for an operand in registers.
DEVICE void multiply_next(const Problem& p, uint4 (&results)[2 * MI][BN / 32], const int* pixel, u32 base, u32 lane) {
  float acc[MI][NEXT / 2];
  await(base + NEXT_FULL, 0);
  start_from_bias(acc, base + NEXT_BIAS_AT + lane % 4 * 32, false);
  UNROLL for (int i = 0; i < MI; i++) asm volatile("" : NEXT_ACC(acc[i]));
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  UNROLL for (int k = 0; k < NEXT_DEPTH / 16; k++) UNROLL for (int i = 0; i < MI; i++) {
    const uint4 top = results[2 * i][k / 2], bottom = results[2 * i + 1][k / 2];
    const u32 at = ((base & 0x3ffff) + NEXT_AT + 16 * k / NEXT_BK * NEXT * NEXT_BK * 2 + 16 * k % NEXT_BK * 2) / 16;
    asm volatile(NEXT_WGMMA : NEXT_ACC(acc[i]) : "r"(k % 2 ? top.z : top.x), "r"(k % 2 ? bottom.z : bottom.x),
                 "r"(k % 2 ? top.w : top.y), "r"(k % 2 ? bottom.w : bottom.y), "l"(descriptor<2 * NEXT_BK>(at)), "n"(1));
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  UNROLL for (int i = 0; i < MI; i++) asm volatile("" : NEXT_ACC(acc[i])::"memory");
  UNROLL for (int r = 0; r < 2 * MI; r++) UNROLL for (int g = 0; g < NEXT / 32; g++) {
    const float4 a = quad(acc, r, 2 * g), b = quad(acc, r, 2 * g + 1);
    auto pair = [](float low, float high) { return pack_pair<FORMAT>(next_epilogue(&low), next_epilogue(&high)); };
    store<PARTS, PARTS + NEXT_PARTS>(p, pixel[r], 32 * g + lane % 4 * 8, {pair(a.x, a.y), pair(a.z, a.w), pair(b.x, b.y), pair(b.z, b.w)});
  }
}
#endif

DEVICE void compute(const Problem& p, char* shared, u32 base, u32 warp, u32 lane) {
  Walk walk(p);
  const u32 rank = walk.split();
  auto has_columns = [&](u32 column) { return COUT % BN == 0 || column < COUT; };
  auto pixel_at = [&](const Walk& tile, int r) {
    const u32 row = (warp / 4 * MI + r / 2) * 64 + warp % 4 * 16 + r % 2 * 8 + lane / 4;
    return (warp * 2 * MI + r) % SPLIT == rank ? pixel_of(p, tile.row() + row) : -1;
  };
  auto staged_at = [&](int o, int r, int g) {  // private to the thread
    return OTHERS_AT + o * BM * BN * ELEMENT + 16 * (threadIdx.x + (r * SPANS + g) * 32 * WARPS);
  };
  auto fetch_others = [&](const Walk& tile) {
    const u32 column = tile.column() + lane % 4 * RUN;
    UNROLL for (int r = 0; r < 2 * MI; r++) {
      const int pixel = pixel_at(tile, r);
      UNROLL for (int o = 0; o < OTHERS; o++) UNROLL for (int g = 0; g < SPANS; g++) if (pixel >= 0 && has_columns(column + SPAN * g)) {
        const char* from = p.others[o].at(pixel, column) + 64 * g;
        if (STAGED) asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(base + staged_at(o, r, g)), "l"(from) : "memory");
        else asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
      }
    }
  };

  Ring<A_STAGES> a;
  Ring<B_STAGES> b;
  u32 turn = 0, live = first_pass(REHEARSES);
  _Pragma("unroll 1") for (bool first = true, more = true; more; first = !live, turn ^= V_RING, live = 1) {
    const u32 column = walk.column() + lane % 4 * RUN, vectors = base + V_AT + (live ? turn : 1) * V_BYTES + lane % 4 * 4 * RUN;
    float acc[MI][BN / 2];
    int pixel[2 * MI];
    UNROLL for (int r = 0; r < 2 * MI; r++) pixel[r] = live ? pixel_at(walk, r) : -1;
    if (live && (!RESIDENT || first)) await(base + B_FULL + (RESIDENT ? 0 : 8 * b.stage), RESIDENT ? 0 : b.parity);
    start_from_bias(acc, vectors, rank);
    UNROLL for (int i = 0; i < MI; i++) asm volatile("" : ACC(acc[i]));  // keeps the copies ahead of wgmma.fence
    RowSums row_sums[2 * MI] = {};
    if (live) {
      if ((OTHERS || SUMS_READ) && first) await_previous_kernel(), fetch_others(walk);
      if (SUMS_READ) UNROLL for (int r = 0; r < 2 * MI; r++) row_sums[r].fetch(p, max(pixel[r], 0), lane);
      multiply(acc, base, warp, lane, a, b);
    }
    float2 totals[2 * MI] = {};
    if (SUMS_READ) UNROLL for (int r = 0; r < 2 * MI; r++) totals[r] = row_sums[r].total();
    if (SPLIT > 1 && live) send_partial_sums(acc, base, rank, warp, lane);
    if (OTHERS && STAGED) asm volatile("cp.async.wait_all;" ::: "memory");

    uint4 results[2 * MI][SPANS];
    UNROLL for (int r = 0; r < 2 * MI; r++) {
      const u32 unit = warp * 2 * MI + r;
      if (SPLIT > 1 && unit % SPLIT != rank) continue;
      if (SPLIT > 1 && live) await(base + SUM_FULL, 0);
      const float4* parts = (const float4*)(shared + SUM_AT + unit / SPLIT * (SPLIT - 1) * PART_BYTES) + lane;
      float2 own_sums = {};
      uint4 loaded[OTHERS + 1][SPANS];
      UNROLL for (int g = 0; g < SPANS; g++) {
        // Loads cannot pass the stores, which may be to the same place, so several go ahead together.
        constexpr int TOGETHER = SPANS % 3 ? 4 : SPANS < 6 ? SPANS : 6;
        if (!STAGED && g % TOGETHER == 0) UNROLL for (int o = 0; o < OTHERS; o++) UNROLL for (int i = g; i < min(g + TOGETHER, SPANS); i++)
          loaded[o][i] = pixel[r] >= 0 && has_columns(column + SPAN * i) ? *(const uint4*)(p.others[o].at(pixel[r], column) + 64 * i) : uint4{};
        uint4 others[OTHERS + 1];
        UNROLL for (int o = 0; o < OTHERS; o++) others[o] = STAGED ? *(const uint4*)(shared + staged_at(o, r, g)) : loaded[o][g];
        float2 sums = own_sums;
        UNROLL for (int j = 0; j < QUADS; j++) {
          float4 v = quad(acc, r, QUADS * g + j);
          UNROLL for (int s = 0; s < SPLIT - 1; s++) {
            const float4 part = live ? parts[s * PART_BYTES / 16 + 32 * (QUADS * g + j)] : float4{};
            v.x += part.x, v.y += part.y, v.z += part.z, v.w += part.w;
          }
          finish(results[r][g], j, v, others, vectors + 4 * SPAN * g + 16 * j, totals[r], sums);
        }
        if (REHEARSES) compute_regardless(results[r][g]);
        if (has_columns(column + SPAN * g)) own_sums = sums, store<0, PARTS>(p, pixel[r], column + SPAN * g, results[r][g]);
      }
      if (SUMS_WRITTEN) {  // the tile's total goes in the first of its pairs
        own_sums = sum_across_row(own_sums);
        UNROLL for (u32 g = lane % 4, i = 0; i < BN / 32; g += 4, i += 4)
          if (pixel[r] >= 0 && g < BN / 32 && has_columns(walk.column() + 32 * g))
            p.sums_written[(u32)pixel[r] * (COUT / 32) + walk.column() / 32 + g] = g ? float2{} : own_sums;
      }
    }
    more = !live || walk.advance();
    if (OTHERS && live && more) fetch_others(walk);
#if NEXT
    multiply_next(p, results, pixel, base, lane);
#endif
  }
}

extern "C" __global__ void __launch_bounds__(32 * WARPS + (MATH_REGISTERS ? 128 : 64), OCC)
#if SPLIT > 1 || SHARE
__cluster_dims__(CLUSTER, 1, 1)
#endif
hopper_product(const __grid_constant__ TensorMap input, const __grid_constant__ TensorMap shortcut, const __grid_constant__ Problem p) {
  extern __shared__ __align__(1024) char shared[];
  const u32 base = (u32)__cvta_generic_to_shared(shared);
  const u32 warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32;

  launch_next_kernel();
  for (u32 bar = A_FULL + 8 * threadIdx.x; bar < BARS_END; bar += 8 * blockDim.x)
    start_barrier(base + bar, bar < A_EMPTY ? 1 : SHARE == (bar < B_EMPTY ? INPUTS : WEIGHTS) ? 2 * WARPS : WARPS);
  publish_barriers();
  if (CLUSTER > 1) asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  if (warp >= WARPS) {
#if MATH_REGISTERS
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(WGS == 2 ? 40 : 32));
#endif
    if (SHARE) asm volatile("barrier.cluster.wait;" ::: "memory");
    if (warp == WARPS + 1 && elected()) load_weights(base, Walk(p));
    else if (warp == WARPS && elected()) load_activations(base, input, shortcut, Walk(p));
  } else {
#if MATH_REGISTERS
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(MATH_REGISTERS));
#endif
    if (CLUSTER > 1) asm volatile("barrier.cluster.wait;" ::: "memory");
    compute(p, shared, base, warp, lane);
  }
}
