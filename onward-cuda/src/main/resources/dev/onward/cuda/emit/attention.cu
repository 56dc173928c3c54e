// Attention in one pass over the keys, with a running softmax, so that the scores never leave the registers.
// Each warp takes 16 queries and WARP_KEYS keys of each stage. The host prepends:
//   FORMAT (16 bits), QUERY_WARPS, KEY_WARPS, WARP_KEYS, DEPTH and VALUE_DEPTH (multiples of 8), ZERO_FOR_NAN
//   OTHERS, MASK_HAS_ROWS(m) and epilogue(), which turns a product and the masks' elements into a score

constexpr int THREADS = 32 * QUERY_WARPS * KEY_WARPS, QUERIES = 16 * QUERY_WARPS, KEYS = WARP_KEYS * KEY_WARPS;
constexpr int K_STEPS = (DEPTH + 15) / 16, V_STEPS = (VALUE_DEPTH + 15) / 16;
constexpr int K_PITCH = 32 * K_STEPS + 16, V_PITCH = 32 * V_STEPS + 16;  // 16 bytes of padding spread rows over the banks
constexpr int STAGE_BYTES = KEYS * (K_PITCH + V_PITCH);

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

// Copies rows to shared memory, with zeros for whatever lies past the last row or column.
template <int ROWS, int LENGTH, int PITCH> DEVICE void load_rows(char* to, const u16* from, u32 stride, u32 first, u32 rows) {
  constexpr int PIECES = PITCH / 16 - 1;
  UNROLL for (int at = 0; at < ROWS * PIECES; at += THREADS) {
    const u32 row = (at + threadIdx.x) / PIECES, piece = (at + threadIdx.x) % PIECES;
    const bool valid = first + row < rows && 8 * piece < LENGTH;
    if (ROWS * PIECES % THREADS == 0 || row < ROWS)
      copy_wide(to + row * PITCH + 16 * piece, valid ? from + (first + row) * stride + 8 * piece : from, valid ? 16 : 0);
  }
}

DEVICE void load_transposed(u32 (&to)[4], const char* from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"((u32)__cvta_generic_to_shared(from)) : "memory");
}

// Four adjacent lanes hold one row.
template <class Combine> DEVICE float across_row(float value, Combine combine) {
  value = combine(value, __shfl_xor_sync(~0u, value, 1));
  return combine(value, __shfl_xor_sync(~0u, value, 2));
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

  // The first of the warps that share these queries takes over what the others have gathered.
  __device__ void merge(char* shared, u32 key_warp) {
    float4* own = (float4*)shared + threadIdx.x;
    if (key_warp > 0) {
      own[0] = {most[0], most[1], total[0], total[1]};
      UNROLL for (int j = 0; j < 2 * V_STEPS; j++) own[(1 + j) * THREADS] = *(float4*)sums[j];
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
        const float4 part = own[32 * QUERY_WARPS * w + (1 + j) * THREADS];
        UNROLL for (int e = 0; e < 4; e++) sums[j][e] = fmaf((&part.x)[e], scale[e / 2], sums[j][e]);
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS) attention(const __grid_constant__ Problem p) {
  extern __shared__ __align__(16) char shared[];
  launch_next_kernel();
  const u32 queries = p.queries, keys = p.keys, lane = threadIdx.x % 32;
  const u32 warp = threadIdx.x / 32 % QUERY_WARPS, key_warp = KEY_WARPS > 1 ? threadIdx.x / 32 / QUERY_WARPS : 0;
  const u32 tiles = (queries + QUERIES - 1) / QUERIES, first_query = blockIdx.x % tiles * QUERIES;
  const u32 head = blockIdx.x / tiles % (u32)p.heads, batch = blockIdx.x / tiles / (u32)p.heads;
  const u16 *key_rows = p.tensors[1].of(batch, head), *value_rows = p.tensors[2].of(batch, head);
  auto load_stage = [&](u32 first_key) {
    char* stage = shared + first_key / KEYS % 2 * STAGE_BYTES;
    if (first_key < keys) {
      load_rows<KEYS, DEPTH, K_PITCH>(stage, key_rows, p.tensors[1].row, first_key, keys);
      load_rows<KEYS, VALUE_DEPTH, V_PITCH>(stage + KEYS * K_PITCH, value_rows, p.tensors[2].row, first_key, keys);
    }
    commit_copies();
  };
  Running running;
  const u32 query = first_query + 16 * warp + lane / 4;
  u32 q[K_STEPS][4];

  await_previous_kernel();
  load_rows<QUERIES, DEPTH, K_PITCH>(shared + 2 * STAGE_BYTES, p.tensors[0].of(batch, head), p.tensors[0].row, first_query, queries);
  load_stage(0);
  _Pragma("unroll 1") for (u32 stage_key = 0; stage_key < keys; stage_key += KEYS, __syncthreads()) {
    load_stage(stage_key + KEYS);
    const u32 first_key = stage_key + key_warp * WARP_KEYS;
    auto key_of = [&](int i) { return first_key + i / 2 * 8 + lane % 4 * 2 + i % 2; };
    float masks[OTHERS + 1][2][WARP_KEYS / 4];
    UNROLL for (int m = 0; m < OTHERS; m++) UNROLL for (int h = 0; h < 2; h++) UNROLL for (int i = 0; i < WARP_KEYS / 4; i++)
      masks[m][h][i] = p.masks[m].of(batch, head)[(MASK_HAS_ROWS(m) ? min(query + 8 * h, queries - 1) * (u32)p.masks[m].row : 0) + min(key_of(i), keys - 1) * (u32)p.masks[m].column];
    await_copies<1>();
    if (first_key >= keys || first_query + 16 * warp >= queries) continue;
    if (stage_key == 0) UNROLL for (int k = 0; k < K_STEPS; k++)
      load_matrices(q[k], shared + 2 * STAGE_BYTES + (16 * warp + lane % 16) * K_PITCH + 32 * k + lane / 16 * 16);
    const char* stage = shared + stage_key / KEYS % 2 * STAGE_BYTES;

    float scores[WARP_KEYS / 8][4] = {};
    UNROLL for (int k = 0; k < K_STEPS; k++) UNROLL for (int j = 0; j < WARP_KEYS / 16; j++) {
      u32 b[4];
      load_matrices(b, stage + (key_warp * WARP_KEYS + 16 * j + lane / 16 * 8 + lane % 8) * K_PITCH + 32 * k + lane / 8 % 2 * 16);
      multiply_fragments(scores[2 * j], q[k], b), multiply_fragments(scores[2 * j + 1], q[k], b + 2);
    }

    UNROLL for (int h = 0; h < 2; h++) UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) {
      float x[1 + OTHERS] = {scores[i / 2][2 * h + i % 2]};
      UNROLL for (int m = 0; m < OTHERS; m++) x[1 + m] = masks[m][h][i];
      scores[i / 2][2 * h + i % 2] = epilogue(x);
    }
    if (first_key + WARP_KEYS > keys) UNROLL for (int h = 0; h < 2; h++) UNROLL for (int i = 0; i < WARP_KEYS / 4; i++)
      if (key_of(i) >= keys) scores[i / 2][2 * h + i % 2] = minus_infinity();
    UNROLL for (int h = 0; h < 2; h++) {
      float highest = running.most[h];
      UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) highest = fmaxf(highest, scores[i / 2][2 * h + i % 2]);
      const float shift = running.raise(h, across_row(highest, [](float a, float b) { return fmaxf(a, b); }));
      UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) {
        float& score = scores[i / 2][2 * h + i % 2];
        running.total[h] += score = approximate_exp(score - shift);
      }
    }

    UNROLL for (int k = 0; k < WARP_KEYS / 16; k++) {
      u32 weights[4];
      UNROLL for (int i = 0; i < 4; i++) {
        const float* pair = scores[2 * k + i / 2] + i % 2 * 2;
        weights[i] = pack_pair<FORMAT>(pair[0], pair[1]);
      }
      UNROLL for (int j = 0; j < V_STEPS; j++) {
        u32 b[4];
        load_transposed(b, stage + KEYS * K_PITCH + (key_warp * WARP_KEYS + 16 * k + lane % 16) * V_PITCH + 32 * j + lane / 16 * 16);
        multiply_fragments(running.sums[2 * j], weights, b), multiply_fragments(running.sums[2 * j + 1], weights, b + 2);
      }
    }
  }
  if (keys == 0) await_copies<0>();
  if (KEY_WARPS > 1) running.merge(shared, key_warp);

  if (key_warp == 0) UNROLL for (int h = 0; h < 2; h++) {
    const float whole = across_row(running.total[h], [](float a, float b) { return a + b; });
    const bool zero = keys == 0 || (ZERO_FOR_NAN && !(whole > 0));
    const float scale = approximate_quotient(1, whole);
    u32* row = (u32*)(p.tensors[3].of(batch, head) + (query + 8 * h) * p.tensors[3].row) + lane % 4;
    if (query + 8 * h < queries) UNROLL for (int j = 0; j < VALUE_DEPTH / 8; j++)
      row[4 * j] = zero ? 0 : pack_pair<FORMAT>(running.sums[j][2 * h] * scale, running.sums[j][2 * h + 1] * scale);
  }
}
