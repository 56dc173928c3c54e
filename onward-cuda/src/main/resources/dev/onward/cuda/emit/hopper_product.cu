// Channels-last convolution of fixed size as an implicit GEMM for sm_90a: TMA loads, wgmma, fp32 sums.
// A matrix product with constant weights is the 1x1 case. One warp loads weights, one activations, the rest multiply.
//
// The host prepends:
//   layer  FORMAT BATCH H W OH OW CIN COUT (both padded), KH KW, STRIDE_H/W DILATION_H/W PAD_H/W,
//          PLAIN (the input is read as a plain matrix), OUT_PITCH, OTHERS OTHER_PITCH(i) VECTORS (the epilogue's inputs)
//   tile   WGS (math warpgroups), MI (64-row blocks for each), BN, BK, A_STAGES, B_STAGES, RESIDENT (weights loaded
//          once), SPLIT (depth split over a cluster), HALO, GRID (clusters, each looping over tiles), OCC (blocks per SM),
//          SHARED_BYTES
//   text   WGMMA (the instruction for this BN), ACC(d) (its operands), epilogue()
//
// HALO (stride 1): rows are numbered over the zero-padded image, so every filter tap is the same shared-memory tile
// read at a row offset, and the input is fetched once and not KH * KW times.
// Weights are packed [channel block][tap][column][BK], already swizzled, with each 32 columns permuted so that a
// thread's accumulators are 8 adjacent channels: the epilogue stores 16 bytes straight from registers.

struct __align__(64) TensorMap { u64 opaque[16]; };
struct Results { char* data[1 + OTHERS]; };  // the output, then the epilogue's tensors

constexpr int BM = 64 * WGS * MI, WARPS = 4 * WGS, ROW_BYTES = 2 * BK;
constexpr int VH = HALO ? H + PAD_H : OH, VW = HALO ? W + PAD_W : OW;
constexpr int ROWS = (BATCH - 1) * VH * VW + (OH - 1) * VW + OW;
constexpr int N_TILES = (COUT + BN - 1) / BN, N_PACKED = N_TILES * BN, TILES = (ROWS + BM - 1) / BM * N_TILES;
constexpr int TAPS = HALO ? KH * KW : 1;  // weight steps for each input step
constexpr int STEPS = CIN / BK * KH * KW / TAPS / SPLIT;
DEVICE constexpr int tap_offset(int tap) { return HALO ? tap / KW * DILATION_H * VW + tap % KW * DILATION_W : 0; }
constexpr int A_LOAD = (BM + tap_offset(TAPS - 1)) * ROW_BYTES;
constexpr int A_BYTES = (A_LOAD + 1023) / 1024 * 1024, B_BYTES = BN * ROW_BYTES;
constexpr bool A_RING = TILES > GRID || A_STAGES < STEPS;
constexpr int B_BARS = RESIDENT ? 1 : B_STAGES, PART_BYTES = 8 * BN * 4, SUM_BYTES = BM / 8 / SPLIT * (SPLIT - 1) * PART_BYTES;
constexpr int B_AT = A_STAGES * A_BYTES, OTHERS_AT = B_AT + B_STAGES * B_BYTES, SUM_AT = OTHERS_AT + OTHERS * BM * BN * 2;
constexpr int A_FULL = SUM_AT + SUM_BYTES, B_FULL = A_FULL + 8 * A_STAGES, SUM_FULL = B_FULL + 8 * B_BARS;
constexpr int A_EMPTY = SUM_FULL + 8, B_EMPTY = A_EMPTY + 8 * A_STAGES, BARS_END = B_EMPTY + 8 * B_BARS;
static_assert(BARS_END <= SHARED_BYTES, "the host's account of shared memory is short");

DEVICE void arrive(u32 bar) { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(bar) : "memory"); }
DEVICE void expect(u32 bar, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(bar), "r"(bytes) : "memory");
}
DEVICE void await(u32 bar, u32 parity) {
  asm volatile("{ .reg .pred p; L: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra L; }" ::"r"(bar), "r"(parity) : "memory");
}
DEVICE bool elected() {
  u32 one;
  asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(one));
  return one;
}

template <int STAGES> struct Ring {
  u32 stage = 0, parity = 0;
  __device__ void next() { if (++stage == STAGES) stage = 0, parity ^= 1; }
};

// Weights depend on no earlier kernel, so this never waits for one.
DEVICE void load_weights(u32 base, const char* weights, u32 rank, u32 first_tile) {
  if (SPLIT > 1) expect(base + SUM_FULL, SUM_BYTES);
  if (RESIDENT) expect(base + B_FULL, B_STAGES * B_BYTES);
  Ring<B_STAGES> b;
  for (u32 tile = first_tile; tile < TILES; tile += RESIDENT ? TILES : GRID) {
    const char* from = weights + ((u64)rank * STEPS * TAPS * N_PACKED + tile % N_TILES * BN) * ROW_BYTES;
    for (int step = 0; step < STEPS * TAPS; step++, b.next(), from += N_PACKED * ROW_BYTES) {
      const u32 full = base + B_FULL + (RESIDENT ? 0 : 8 * b.stage);
      if (!RESIDENT) await(base + B_EMPTY + 8 * b.stage, b.parity ^ 1), expect(full, B_BYTES);
      asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                   ::"r"(base + B_AT + b.stage * B_BYTES), "l"(from), "r"(B_BYTES), "r"(full) : "memory");
    }
  }
}

DEVICE void load_rows(u32 to, const TensorMap& map, u32 bar, int row, int channel, int tap) {
  if (PLAIN)
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];"
                 ::"r"(to), "l"(&map), "r"(bar), "r"(channel), "r"(row) : "memory");
  else
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};"
                 ::"r"(to), "l"(&map), "r"(bar), "r"(channel), "r"(row % VW * STRIDE_W - PAD_W), "r"(row / VW % VH * STRIDE_H - PAD_H),
                 "r"(row / (VW * VH)), "h"((u16)(tap % KW * DILATION_W)), "h"((u16)(tap / KW * DILATION_H)) : "memory");
}

DEVICE u32 first_row(u32 tile) { return tile / N_TILES * BM; }

DEVICE void load_activations(u32 base, const TensorMap& map, u32 rank, u32 tile) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
  Ring<A_STAGES> a;
  await_previous_kernel();
  do {
    _Pragma("unroll (A_RING ? 1 : STEPS)") for (u32 i = 0; i < STEPS; i++, a.next()) {
      constexpr u32 PER_BLOCK = KH * KW / TAPS;
      const u32 step = rank * STEPS + i, full = base + A_FULL + 8 * a.stage;
      if (A_RING) await(base + A_EMPTY + 8 * a.stage, a.parity ^ 1);
      expect(full, A_LOAD);
      load_rows(base + a.stage * A_BYTES, map, full, first_row(tile), step / PER_BLOCK * BK, step % PER_BLOCK);
    }
  } while (TILES > GRID && (tile += GRID) < TILES);
}

// `at` is a shared address / 16. The swizzle follows address bits, so a tile may start at any row.
DEVICE u64 descriptor(u32 at) {
  constexpr u32 high = ROW_BYTES / 2 | (BK == 64 ? 1u : BK == 32 ? 2u : 3u) << 30;
  return (u64)high << 32 | at;
}

DEVICE void multiply(float (&acc)[MI][BN / 2], u32 base, u32 warp, u32 lane, Ring<A_STAGES>& a, Ring<B_STAGES>& b) {
  const u32 base16 = (base & 0x3ffff) / 16;
  u32 a_done = 0, b_done = 0;
  _Pragma("unroll (A_RING || TAPS > 1 ? 1 : STEPS)") for (int step = 0; step < STEPS; step++, a.next()) {
    await(base + A_FULL + 8 * a.stage, a.parity);
    const u32 a_at = base16 + (a.stage * A_BYTES + warp / 4 * MI * 64 * ROW_BYTES) / 16;
    UNROLL for (int tap = 0; tap < TAPS; tap++, b.next()) {
      if (!RESIDENT) await(base + B_FULL + 8 * b.stage, b.parity);
      if (!RESIDENT || tap == 0) asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
      const u32 b_at = base16 + (B_AT + (RESIDENT ? step * TAPS + tap : b.stage) * B_BYTES) / 16;
      UNROLL for (int k = 0; k < BK / 16; k++) UNROLL for (int i = 0; i < MI; i++)
        asm volatile(WGMMA : ACC(acc[i]) : "l"(descriptor(a_at + (64 * i + tap_offset(tap)) * ROW_BYTES / 16 + 2 * k)),
                     "l"(descriptor(b_at + 2 * k)));
      if (RESIDENT && tap < TAPS - 1) continue;
      asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
      if (RESIDENT && !A_RING) continue;
      asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
      if (lane == 0 && A_RING && step > 0 && (RESIDENT || tap == 0)) arrive(a_done);
      if (lane == 0 && !RESIDENT && step + tap > 0) arrive(b_done);
      b_done = base + B_EMPTY + 8 * b.stage;
    }
    a_done = base + A_EMPTY + 8 * a.stage;
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  UNROLL for (int i = 0; i < MI; i++) asm volatile("" : ACC(acc[i])::"memory");
  if (lane == 0 && A_RING) arrive(a_done);
  if (lane == 0 && !RESIDENT) arrive(b_done);
}

// A thread's accumulators hold 2 * MI rows. Quad j of row r is its channels 32 * (j / 2) + 4 * (j % 2) + 0..3.
DEVICE float4 quad(float (&acc)[MI][BN / 2], int r, int j) {
  const float* d = acc[r / 2] + 8 * j + r % 2 * 2;
  return {d[0], d[1], d[4], d[5]};
}

// Not __ldg, which gets hoisted out of the tile loop and spills.
DEVICE float4 load_quad(const float* from) {
  float4 v;
  asm volatile("ld.global.v4.f32 {%0, %1, %2, %3}, [%4];" : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "l"(from));
  return v;
}

DEVICE void start_from_bias(float (&acc)[MI][BN / 2], const float* bias, bool zero) {
  UNROLL for (int j = 0; j < BN / 16; j++) {
    const float4 v = zero ? float4{} : load_quad(bias + j / 2 * 32 + j % 2 * 4);
    UNROLL for (int r = 0; r < 2 * MI; r++) {
      float* d = acc[r / 2] + 8 * j + r % 2 * 2;
      d[0] = v.x, d[1] = v.y, d[4] = v.z, d[5] = v.w;
    }
  }
  UNROLL for (int i = 0; i < MI; i++) asm volatile("" : ACC(acc[i]));  // keeps the copies ahead of wgmma.fence
}

// The output pixel of a GEMM row, or -1 for padding.
DEVICE int pixel_of(u32 row) {
  if (!HALO) return row < ROWS ? (int)row : -1;
  const u32 x = row % VW, y = row / VW % VH, image = row / (VW * VH);
  return x < OW && y < OH && image < BATCH ? (int)((image * OH + y) * OW + x) : -1;
}

// With SPLIT, each of a warp's 8-row units is finished by one block of the cluster. The others send it their sums.
DEVICE void send_partial_sums(float (&acc)[MI][BN / 2], u32 base, u32 rank, u32 warp, u32 lane) {
  UNROLL for (int r = 0; r < 2 * MI; r++) {
    const u32 unit = warp * 2 * MI + r, owner = unit % SPLIT;
    if (owner == rank) continue;
    u32 remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(base), "r"(owner));
    const u32 to = remote + SUM_AT + (unit / SPLIT * (SPLIT - 1) + (rank + SPLIT - 1 - owner) % SPLIT) * PART_BYTES + 16 * lane;
    UNROLL for (int j = 0; j < BN / 16; j++) {
      const float4 v = quad(acc, r, j);
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];"
                   ::"r"(to + 512 * j), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w), "r"(remote + SUM_FULL) : "memory");
    }
  }
}

// Four adjacent channels through the epilogue, packed into two words.
DEVICE uint2 finish(float4 sums, const uint2* others, const float* vectors) {
  float4 per_channel[VECTORS + 1];
  UNROLL for (int v = 0; v < VECTORS; v++) per_channel[v] = load_quad(vectors + (1 + v) * N_PACKED);
  float y[4];
  UNROLL for (int e = 0; e < 4; e++) {
    float x[1 + OTHERS + VECTORS] = {(&sums.x)[e]};
    UNROLL for (int o = 0; o < OTHERS; o++) x[1 + o] = unpack_low<FORMAT>((e < 2 ? others[o].x : others[o].y) >> e % 2 * 16);
    UNROLL for (int v = 0; v < VECTORS; v++) x[1 + OTHERS + v] = (&per_channel[v].x)[e];
    y[e] = epilogue(x);
  }
  return {pack_pair<FORMAT>(y[0], y[1]), pack_pair<FORMAT>(y[2], y[3])};
}

extern "C" __global__ void __launch_bounds__(32 * WARPS + 64, OCC)
#if SPLIT > 1
__cluster_dims__(SPLIT, 1, 1)
#endif
hopper_product(const __grid_constant__ TensorMap input, const char* weights, const float* vectors, const Results results) {
  extern __shared__ __align__(1024) char shared[];
  const u32 base = (u32)__cvta_generic_to_shared(shared);
  const u32 warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  const u32 rank = blockIdx.x % SPLIT, first_tile = blockIdx.x / SPLIT;

  launch_next_kernel();
  for (u32 bar = A_FULL + 8 * threadIdx.x; bar < BARS_END; bar += 8 * blockDim.x)
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(base + bar), "r"(bar < A_EMPTY ? 1 : WARPS) : "memory");
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
  if (SPLIT > 1) asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  if (warp >= WARPS) {
    if (warp == WARPS + 1 && elected()) load_weights(base, weights, rank, first_tile);
    else if (warp == WARPS && elected()) load_activations(base, input, rank, first_tile);
    return;
  }

  const u32 column = first_tile % N_TILES * BN + lane % 4 * 8;  // GRID is a multiple of N_TILES
  auto has_columns = [&](int g) { return COUT % BN == 0 || column + 32 * g < COUT; };
  auto pixel_at = [&](u32 tile, int r) {
    const u32 row = (warp / 4 * MI + r / 2) * 64 + warp % 4 * 16 + r % 2 * 8 + lane / 4;
    return (warp * 2 * MI + r) % SPLIT == rank ? pixel_of(first_row(tile) + row) : -1;
  };
  auto staged_at = [&](int o, int r, int g) {  // private to the thread
    return OTHERS_AT + o * BM * BN * 2 + 16 * (threadIdx.x + (r * BN / 32 + g) * 32 * WARPS);
  };
  auto fetch_others = [&](u32 tile) {
    UNROLL for (int r = 0; r < 2 * MI; r++) {
      const int pixel = pixel_at(tile, r);
      UNROLL for (int o = 0; o < OTHERS; o++) UNROLL for (int g = 0; g < BN / 32; g++)
        if (pixel >= 0 && has_columns(g))
          asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(base + staged_at(o, r, g)),
                       "l"(results.data[1 + o] + ((u64)pixel * OTHER_PITCH(o) + column) * 2 + 64 * g) : "memory");
    }
  };

  Ring<A_STAGES> a;
  Ring<B_STAGES> b;
  if (SPLIT > 1) asm volatile("barrier.cluster.wait;" ::: "memory");
  u32 tile = first_tile;
  do {
    float acc[MI][BN / 2];
    start_from_bias(acc, vectors + column, rank);
    int pixel[2 * MI];
    UNROLL for (int r = 0; r < 2 * MI; r++) pixel[r] = pixel_at(tile, r);
    if (RESIDENT && tile == first_tile) await(base + B_FULL, 0);
    if (OTHERS && tile == first_tile) await_previous_kernel(), fetch_others(tile);
    multiply(acc, base, warp, lane, a, b);
    if (SPLIT > 1) send_partial_sums(acc, base, rank, warp, lane);
    if (OTHERS) asm volatile("cp.async.wait_all;" ::: "memory");

    UNROLL for (int r = 0; r < 2 * MI; r++) {
      const u32 unit = warp * 2 * MI + r;
      if (SPLIT > 1 && unit % SPLIT != rank) continue;
      if (SPLIT > 1) await(base + SUM_FULL, 0);
      const float4* parts = (const float4*)(shared + SUM_AT + unit / SPLIT * (SPLIT - 1) * PART_BYTES) + lane;
      UNROLL for (int g = 0; g < BN / 32; g++) {
        uint2 others[2][OTHERS + 1], halves[2];
        UNROLL for (int o = 0; o < OTHERS; o++) {
          const uint4 both = *(const uint4*)(shared + staged_at(o, r, g));
          others[0][o] = {both.x, both.y}, others[1][o] = {both.z, both.w};
        }
        UNROLL for (int j = 0; j < 2; j++) {
          float4 v = quad(acc, r, 2 * g + j);
          UNROLL for (int s = 0; s < SPLIT - 1; s++) {
            const float4 p = parts[s * PART_BYTES / 16 + 32 * (2 * g + j)];
            v.x += p.x, v.y += p.y, v.z += p.z, v.w += p.w;
          }
          halves[j] = finish(v, others[j], vectors + column + 32 * g + 4 * j);
        }
        if (pixel[r] >= 0 && has_columns(g))
          *(uint4*)(results.data[0] + ((u64)pixel[r] * OUT_PITCH + column) * 2 + 64 * g) = {halves[0].x, halves[0].y, halves[1].x, halves[1].y};
      }
    }
    if (OTHERS && TILES > GRID && tile + GRID < TILES) fetch_others(tile + GRID);
  } while (TILES > GRID && (tile += GRID) < TILES);
}
