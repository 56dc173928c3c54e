// Attention in one pass over the keys, with a running softmax, so that the scores never leave the registers.
// Each warp takes MI blocks of 16 queries, and WARP_KEYS keys of each stage. The host prepends:
//   FORMAT (16 bits), QUERY_WARPS, MI, KEY_WARPS, WARP_KEYS, STAGES, DEPTH and VALUE_DEPTH (multiples of 8), ZERO_FOR_NAN
//   OTHERS, MASK_HAS_ROWS(m) and epilogue(), which turns a product and the masks' elements into a score
//   BULK (a Hopper's TMA loads), WARPGROUPS (it multiplies with SCORES_WGMMA and VALUES_WGMMA too)

constexpr int THREADS = 32 * QUERY_WARPS * KEY_WARPS, QUERIES = 16 * MI * QUERY_WARPS, KEYS = WARP_KEYS * KEY_WARPS;
constexpr bool REHEARSES = BULK && KEY_WARPS > 1;  // such tiles are for work that takes one wave
constexpr int K_STEPS = (DEPTH + 15) / 16, K_PANELS = (DEPTH + 63) / 64, V_PANELS = (VALUE_DEPTH + 63) / 64;
constexpr int V_STEPS = WARPGROUPS ? 4 * V_PANELS : (VALUE_DEPTH + 15) / 16;
constexpr int STAGES_AT = 128 * QUERIES * (K_PANELS > V_PANELS ? K_PANELS : V_PANELS);
constexpr int VALUES_AT = 128 * KEYS * K_PANELS, STAGE_BYTES = VALUES_AT + 128 * KEYS * V_PANELS;
constexpr int BARS = BULK ? 1 + 2 * STAGES * KEY_WARPS : 0, BARS_AT = SHARED_BYTES - 8 * BARS;
static_assert(STAGES_AT + STAGES * STAGE_BYTES <= BARS_AT, "the host's account of shared memory is short");
static_assert(STAGES_AT + (THREADS - 32 * QUERY_WARPS) * (16 + 32 * V_STEPS) <= BARS_AT, "the warps merge through the stages");

template <class T> struct Strided {
  T* data;
  i64 batch, head, row, column;
  __device__ T* of(u32 b, u32 h) const { return data + b * batch + h * head; }
};
struct Problem {
  i64 heads, queries, keys;
  Strided<u16> tensors[4];  // queries, keys, values and the output
  Strided<const float> masks[OTHERS + 1];
};

// Where 16 bytes of a row lie. A tile is cut into panels of 64 columns, which are swizzled as TMA does it.
template <int ROWS> DEVICE u32 place(u32 row, u32 piece) { return 128 * (piece / 8 * ROWS + row) + 16 * (piece % 8 ^ row % 8); }

// Fills shared memory, with zeros for whatever lies past the last row or column.
#if BULK
struct Maps { TensorMap of[3]; };

// The warps that share some keys have their own barriers, so they need not wait for the others' keys.
struct Loader {
  const Problem& p;
  const Maps& maps;
  u32 base, batch, head, warp, key_warp;

  __device__ u32 bar(int tensor, u32 step) const {
    return base + BARS_AT + 8 * (tensor == 0 ? 0 : tensor + 2 * (step % STAGES * KEY_WARPS + key_warp));
  }
  __device__ void load(int tensor, u32 step, u32 to, u32 first, u32 rows, u32 panel_rows) const {
    const int panels = tensor < 2 ? K_PANELS : V_PANELS;
    expect(bar(tensor, step), 128 * panels * rows);
    UNROLL for (int i = 0; i < panels; i++)
      load_box(to + 128 * panel_rows * i, maps.of[tensor], bar(tensor, step), 64 * i, first, p.tensors[tensor].head ? head : 0,
               p.tensors[tensor].batch ? batch : 0);
  }

  __device__ void prepare() const {
    if (threadIdx.x < BARS) start_barrier(base + BARS_AT + 8 * threadIdx.x, 1);
    if (threadIdx.x < 3) prefetch(maps.of[threadIdx.x]);
    publish_barriers();
  }
  __device__ void load_queries(u32 first) const { if (warp == min(1, QUERY_WARPS - 1) && key_warp == 0 && p.keys > 0 && elected()) load(0, 0, base, first, QUERIES, QUERIES); }
  __device__ void load_stage(u32 step) const {
    const u32 first = step * KEYS + key_warp * WARP_KEYS, to = base + STAGES_AT + step % STAGES * STAGE_BYTES + 128 * WARP_KEYS * key_warp;
    if (warp == 0 && first < (u32)p.keys && elected()) load(1, step, to, first, WARP_KEYS, KEYS), load(2, step, to + VALUES_AT, first, WARP_KEYS, KEYS);
  }
  __device__ void advance(u32 step) const {
    if (step > 0 && (step + STAGES - 1) * KEYS < (u32)p.keys) __syncthreads(), load_stage(step + STAGES - 1);
  }
  __device__ void await_tensor(int tensor, u32 step) const { await(bar(tensor, step), step / STAGES % 2); }
  __device__ void finish() const { if (KEY_WARPS > 1) __syncthreads(); }
};
#else
struct Maps { u64 none; };

struct Loader {
  const Problem& p;
  const Maps& maps;
  u32 base, batch, head, warp, key_warp;

  template <int ROWS, int LENGTH> __device__ void load(int tensor, u32 to, u32 first, u32 rows) const {
    constexpr u32 PIECES = (LENGTH + 15) / 16 * 2, TOGETHER = THREADS / PIECES;
    const u32 row = threadIdx.x / PIECES, piece = threadIdx.x % PIECES, stride = p.tensors[tensor].row;
    const u16* from = p.tensors[tensor].of(batch, head);
    UNROLL for (u32 done = 0; done < ROWS; done += TOGETHER)
      if ((THREADS % PIECES == 0 && done + TOGETHER <= ROWS) || row < min(TOGETHER, ROWS - done))
        copy_wide(to + (done % 8 ? place<ROWS>(done + row, piece) : place<ROWS>(row, piece) + 128 * done),
                  from + ((first + done + row) * stride + 8 * piece), first + done + row < rows && 8 * piece < LENGTH);
  }

  __device__ void prepare() const {}
  __device__ void load_queries(u32 first) const { load<QUERIES, DEPTH>(0, base, first, p.queries); }
  __device__ void load_stage(u32 step) const {
    const u32 to = base + STAGES_AT + step % STAGES * STAGE_BYTES;
    if (step * KEYS < (u32)p.keys) load<KEYS, DEPTH>(1, to, step * KEYS, p.keys), load<KEYS, VALUE_DEPTH>(2, to + VALUES_AT, step * KEYS, p.keys);
    commit_copies();
  }
  // The first wait is for one stage of all. After each later one, every warp is done with the stage before.
  __device__ void advance(u32 step) const {
    if (step == 0) await_copies<STAGES - 1>();
    else await_copies<STAGES - 2>(), load_stage(step + STAGES - 1);
  }
  __device__ void await_tensor(int, u32) const {}
  __device__ void finish() const { await_copies<0>(); }
};
#endif

DEVICE void load_transposed(u32 (&to)[4], u32 from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(from) : "memory");
}

DEVICE float minus_infinity() { return __uint_as_float(0xff800000); }

// A warp's running softmax. Element 2 * h + e of a fragment is in row 8 * h + lane / 4 and column 2 * (lane % 4) + e.
struct Running {
  alignas(16) float sums[2 * V_STEPS][4] = {};
  float most[2] = {minus_infinity(), minus_infinity()}, total[2] = {};

  // Rescales a row for a new highest score, and returns what to subtract from scores: nothing while all are hidden.
  __device__ float raise(int h, float highest) {
    const float shift = highest == minus_infinity() ? 0 : highest, decay = approximate_exp(most[h] - shift);
    most[h] = highest;
    total[h] *= decay;
    UNROLL for (int i = 0; i < 4 * V_STEPS; i++) sums[i / 2][2 * h + i % 2] *= decay;
    return shift;
  }

  // The first of the warps that share these queries takes over what the others have gathered. They have one block.
  __device__ void merge(char* shared, u32 key_warp) {
    constexpr int GIVERS = THREADS - 32 * QUERY_WARPS;
    float4* own = (float4*)shared + (int)threadIdx.x - 32 * QUERY_WARPS;
    if (key_warp > 0) {
      own[0] = {most[0], most[1], total[0], total[1]};
      UNROLL for (int j = 0; j < 2 * V_STEPS; j++) own[(1 + j) * GIVERS] = *(float4*)sums[j];
    }
    __syncthreads();
    if (key_warp > 0) return;
    float4 states[KEY_WARPS];
    float shift[2];
    UNROLL for (int w = 1; w < KEY_WARPS; w++) states[w] = own[32 * QUERY_WARPS * w];
    UNROLL for (int h = 0; h < 2; h++) {
      float highest = most[h];
      UNROLL for (int w = 1; w < KEY_WARPS; w++) highest = fmaxf(highest, (&states[w].x)[h]);
      shift[h] = raise(h, highest);
    }
    UNROLL for (int w = 1; w < KEY_WARPS; w++) {
      const float scale[2] = {approximate_exp(states[w].x - shift[0]), approximate_exp(states[w].y - shift[1])};
      UNROLL for (int h = 0; h < 2; h++) total[h] = fmaf((&states[w].z)[h], scale[h], total[h]);
      UNROLL for (int j = 0; j < 2 * V_STEPS; j++) {
        const float4 part = own[32 * QUERY_WARPS * w + (1 + j) * GIVERS];
        UNROLL for (int e = 0; e < 4; e++) sums[j][e] = fmaf((&part.x)[e], scale[e / 2], sums[j][e]);
      }
    }
  }
};

// Both products take their left operand from registers, and leave each warp the same fragments however they multiply.
#if WARPGROUPS
DEVICE void multiply_keys(float (&scores)[1][WARP_KEYS / 8][4], const u32 (&q)[1][K_STEPS][4], u32 keys, u32) {
  float* flat = scores[0][0];
  asm volatile("wgmma.fence.sync.aligned;" : SCORES_ACC(flat)::"memory");
  UNROLL for (int k = 0; k < K_STEPS; k++)
    asm volatile(SCORES_WGMMA : SCORES_ACC(flat) : FRAGMENT(q[0][k]), "l"(descriptor<128>(((keys & 0x3ffff) + place<KEYS>(0, 2 * k)) / 16)), "n"(1));
  COMPLETE(SCORES_ACC(flat));
}

DEVICE void multiply_values(Running (&running)[1], u32 (&weights)[1][WARP_KEYS / 16][4], u32 values, u32) {
  UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) asm volatile("" : "+r"(weights[0][i / 4][i % 4]));
  UNROLL for (int panel = 0; panel < V_PANELS; panel++) {
    float* flat = running[0].sums[8 * panel];
    asm volatile("wgmma.fence.sync.aligned;" : VALUES_ACC(flat)::"memory");
    UNROLL for (int k = 0; k < WARP_KEYS / 16; k++)
      asm volatile(VALUES_WGMMA : VALUES_ACC(flat) : FRAGMENT(weights[0][k]),
                   "l"(descriptor<128>(((values & 0x3ffff) + place<KEYS>(16 * k, 8 * panel)) / 16)), "n"(1));
    COMPLETE(VALUES_ACC(flat));
  }
}
#else
DEVICE void multiply_keys(float (&scores)[MI][WARP_KEYS / 8][4], const u32 (&q)[MI][K_STEPS][4], u32 keys, u32 lane) {
  UNROLL for (int k = 0; k < K_STEPS; k++) UNROLL for (int j = 0; j < WARP_KEYS / 16; j++) {
    u32 b[4];
    load_matrices(b, keys + place<KEYS>(lane / 16 * 8 + lane % 8, 2 * k + lane / 8 % 2) + 128 * 16 * j);
    UNROLL for (int i = 0; i < MI; i++) multiply_fragments(scores[i][2 * j], q[i][k], b), multiply_fragments(scores[i][2 * j + 1], q[i][k], b + 2);
  }
}

DEVICE void multiply_values(Running (&running)[MI], u32 (&weights)[MI][WARP_KEYS / 16][4], u32 values, u32 lane) {
  UNROLL for (int k = 0; k < WARP_KEYS / 16; k++) UNROLL for (int j = 0; j < V_STEPS; j++) {
    u32 b[4];
    load_transposed(b, values + place<KEYS>(lane % 16, 2 * j + lane / 16) + 128 * 16 * k);
    UNROLL for (int i = 0; i < MI; i++)
      multiply_fragments(running[i].sums[2 * j], weights[i][k], b), multiply_fragments(running[i].sums[2 * j + 1], weights[i][k], b + 2);
  }
}
#endif

DEVICE void attend(const Loader& loader, char* shared, u32 first_query, u32 live) {
  const auto& [p, maps, base, batch, head, warp, key_warp] = loader;
  const u32 queries = p.queries, keys = p.keys, lane = threadIdx.x % 32;
  const u32 warp_query = 16 * MI * warp, query = first_query + warp_query + lane / 4;
  const bool has_queries = first_query + (WARPGROUPS ? warp_query / 64 * 64 : warp_query) < queries;
  Running running[MI];
  u32 q[MI][K_STEPS][4];

  if (live) {
    await_previous_kernel();
    loader.load_queries(first_query);
    _Pragma("unroll 1") for (int step = 0; step < STAGES; step++) loader.load_stage(step);
  }
  _Pragma("unroll 1") for (u32 step = 0; step * KEYS < (live ? keys : 1); step++) {
    const u32 first_key = step * KEYS + key_warp * WARP_KEYS, stage = base + STAGES_AT + step % STAGES * STAGE_BYTES + 128 * WARP_KEYS * key_warp;
    auto key_of = [&](int i) { return first_key + i / 2 * 8 + lane % 4 * 2 + i % 2; };
    float masks[OTHERS + 1][2 * MI][WARP_KEYS / 4];
    UNROLL for (int m = 0; m < OTHERS; m++) UNROLL for (int r = 0; r < 2 * MI; r++) {
      const float* row = p.masks[m].of(batch, head) + (MASK_HAS_ROWS(m) ? min(query + 8 * r, queries - 1) * (u32)p.masks[m].row : 0);
      UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) masks[m][r][i] = live ? row[min(key_of(i), keys - 1) * (u32)p.masks[m].column] : 0;
    }
    loader.advance(step);
    if (first_key >= keys || !has_queries) continue;
    // The assembler forgets that a wgmma in a later step still needs its registers, so those are loaded afresh.
    if (step == 0 || WARPGROUPS) {
      if (live) loader.await_tensor(0, 0);
      UNROLL for (int i = 0; i < MI; i++) UNROLL for (int k = 0; k < K_STEPS; k++)
        load_matrices(q[i][k], base + place<QUERIES>(warp_query + 16 * i + lane % 16, 2 * k + lane / 16));
    }

    float scores[MI][WARP_KEYS / 8][4] = {};
    auto score = [&](int r, int i) -> float& { return scores[r / 2][i / 2][r % 2 * 2 + i % 2]; };
    if (live) loader.await_tensor(1, step);
    multiply_keys(scores, q, stage, lane);
    UNROLL for (int r = 0; r < 2 * MI; r++) UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) {
      float x[1 + OTHERS] = {score(r, i)};
      UNROLL for (int m = 0; m < OTHERS; m++) x[1 + m] = masks[m][r][i];
      score(r, i) = epilogue(x);
    }
    if (first_key + WARP_KEYS > keys) UNROLL for (int r = 0; r < 2 * MI; r++) UNROLL for (int i = 0; i < WARP_KEYS / 4; i++)
      if (key_of(i) >= keys) score(r, i) = minus_infinity();
    UNROLL for (int r = 0; r < 2 * MI; r++) {
      float highest = running[r / 2].most[r % 2];
      UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) highest = fmaxf(highest, score(r, i));
      const float shift = running[r / 2].raise(r % 2, across_row(highest, [](float a, float b) { return fmaxf(a, b); }));
      UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) running[r / 2].total[r % 2] += score(r, i) = approximate_exp(score(r, i) - shift);
    }

    u32 weights[MI][WARP_KEYS / 16][4];
    UNROLL for (int i = 0; i < MI; i++) UNROLL for (int e = 0; e < WARP_KEYS / 4; e++) {
      const float* pair = scores[i][e / 2] + e % 2 * 2;
      weights[i][e / 4][e % 4] = pack_pair<FORMAT>(pair[0], pair[1]);
    }
    if (live) loader.await_tensor(2, step);
    multiply_values(running, weights, stage + VALUES_AT, lane);
  }
  loader.finish();
  if (KEY_WARPS > 1) running[0].merge(shared + STAGES_AT, key_warp);
  if (key_warp > 0 || !has_queries) return;

  // The results pass through where the warp's queries lay, and so leave 16 bytes at a time.
  constexpr int PIECES = VALUE_DEPTH / 8;
  __syncwarp();
  UNROLL for (int r = 0; r < 2 * MI; r++) {
    const float whole = sum_across_row(running[r / 2].total[r % 2]);
    const bool zero = keys == 0 || (ZERO_FOR_NAN && !(whole > 0));
    const float scale = approximate_quotient(1, whole);
    UNROLL for (int j = 0; j < PIECES; j++) {
      const float* pair = running[r / 2].sums[j] + r % 2 * 2;
      in_shared<u32>(base + place<QUERIES>(warp_query + 8 * r + lane / 4, j) + lane % 4 * 4) = zero ? 0 : pack_pair<FORMAT>(pair[0] * scale, pair[1] * scale);
    }
  }
  __syncwarp();
  u16* rows = p.tensors[3].of(batch, head);
  UNROLL for (u32 first = 0; first < 16 * MI * PIECES; first += 32) {
    const u32 row = (first + lane) / PIECES, piece = (first + lane) % PIECES, at = first_query + warp_query + row;
    if (row < 16 * MI && at < (live ? queries : 0)) *(uint4*)(rows + (at * (u32)p.tensors[3].row + 8 * piece)) = in_shared<uint4>(base + place<QUERIES>(warp_query + row, piece));
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) attention(const __grid_constant__ Maps maps, const __grid_constant__ Problem p) {
  extern __shared__ __align__(1024) char shared[];
  launch_next_kernel();
  const u32 warp = __shfl_sync(~0u, threadIdx.x / 32, 0), tiles = ((u32)p.queries + QUERIES - 1) / QUERIES, head = blockIdx.x / tiles;
  const Loader loader = {p, maps, address_of(shared), head / (u32)p.heads, head % (u32)p.heads, warp % QUERY_WARPS, KEY_WARPS > 1 ? warp / QUERY_WARPS : 0};
  loader.prepare();
  _Pragma("unroll 1") for (u32 live = first_pass(REHEARSES); live < 2; live++) {
    if (REHEARSES) asm volatile("fence.proxy.async.shared::cta; bar.sync 0;" ::: "memory");
    attend(loader, shared, blockIdx.x % tiles * QUERIES, live);
  }
}
