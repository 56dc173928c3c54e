// Attention in one pass over the keys, with a running softmax, so that the scores never leave the registers.
// Each warp takes MI blocks of 16 queries, and WARP_KEYS keys of each stage. The host prepends:
//   FORMAT (16 bits), QUERY_WARPS, MI, KEY_WARPS, WARP_KEYS, STAGES, DEPTH and VALUE_DEPTH (multiples of 8), ZERO_FOR_NAN
//   OTHERS, MASK_HAS_ROWS(m) and epilogue(), which turns a product and the masks' elements into a score

constexpr int THREADS = 32 * QUERY_WARPS * KEY_WARPS, QUERIES = 16 * MI * QUERY_WARPS, KEYS = WARP_KEYS * KEY_WARPS;
constexpr int K_STEPS = (DEPTH + 15) / 16, V_STEPS = (VALUE_DEPTH + 15) / 16;
constexpr int K_PITCH = 32 * K_STEPS + 16, V_PITCH = 32 * V_STEPS + 16;  // 16 bytes of padding spread rows over the banks
constexpr int STAGE_BYTES = KEYS * (K_PITCH + V_PITCH), WIDER_PITCH = K_PITCH > V_PITCH ? K_PITCH : V_PITCH;
static_assert(KEY_WARPS == 1 || (MI == 1 && THREADS * V_PITCH <= STAGES * STAGE_BYTES), "the warps merge through the stages");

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
template <int ROWS, int LENGTH, int PITCH> DEVICE void load_rows(u32 to, const u16* from, u32 stride, u32 first, u32 rows) {
  constexpr u32 PIECES = PITCH / 16 - 1, TOGETHER = THREADS / PIECES;
  const u32 row = threadIdx.x / PIECES, piece = threadIdx.x % PIECES;
  UNROLL for (u32 done = 0; done < ROWS; done += TOGETHER)
    if ((THREADS % PIECES == 0 && done + TOGETHER <= ROWS) || row < min(TOGETHER, ROWS - done))
      copy_wide(to + (done + row) * PITCH + 16 * piece, from + ((first + done + row) * stride + 8 * piece), first + done + row < rows && 8 * piece < LENGTH);
}

DEVICE void load_transposed(u32 (&to)[4], u32 from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(from) : "memory");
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

  // The first of the warps that share these queries takes over what the others have gathered. They have one block.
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
  const u32 base = address_of(shared), queries = p.queries, keys = p.keys, lane = threadIdx.x % 32;
  const u32 warp = threadIdx.x / 32 % QUERY_WARPS, key_warp = KEY_WARPS > 1 ? threadIdx.x / 32 / QUERY_WARPS : 0;
  const u32 tiles = (queries + QUERIES - 1) / QUERIES, first_query = blockIdx.x % tiles * QUERIES;
  const u32 head = blockIdx.x / tiles % (u32)p.heads, batch = blockIdx.x / tiles / (u32)p.heads;
  const u16 *key_rows = p.tensors[1].of(batch, head), *value_rows = p.tensors[2].of(batch, head);
  auto load_stage = [&](u32 first_key) {
    const u32 stage = base + first_key / KEYS % STAGES * STAGE_BYTES;
    if (first_key < keys) {
      load_rows<KEYS, DEPTH, K_PITCH>(stage, key_rows, p.tensors[1].row, first_key, keys);
      load_rows<KEYS, VALUE_DEPTH, V_PITCH>(stage + KEYS * K_PITCH, value_rows, p.tensors[2].row, first_key, keys);
    }
    commit_copies();
  };
  Running running[MI];
  const u32 warp_query = 16 * MI * warp, query = first_query + warp_query + lane / 4;
  u32 q[MI][K_STEPS][4];

  await_previous_kernel();
  load_rows<QUERIES, DEPTH, K_PITCH>(base + STAGES * STAGE_BYTES, p.tensors[0].of(batch, head), p.tensors[0].row, first_query, queries);
  _Pragma("unroll 1") for (int stage = 0; stage < STAGES; stage++) load_stage(stage * KEYS);
  _Pragma("unroll 1") for (u32 stage_key = 0; stage_key < keys; stage_key += KEYS) {
    const u32 first_key = stage_key + key_warp * WARP_KEYS, stage = base + stage_key / KEYS % STAGES * STAGE_BYTES;
    auto key_of = [&](int i) { return first_key + i / 2 * 8 + lane % 4 * 2 + i % 2; };
    float masks[OTHERS + 1][2 * MI][WARP_KEYS / 4];
    UNROLL for (int m = 0; m < OTHERS; m++) UNROLL for (int r = 0; r < 2 * MI; r++) {
      const float* row = p.masks[m].of(batch, head) + (MASK_HAS_ROWS(m) ? min(query + 8 * r, queries - 1) * (u32)p.masks[m].row : 0);
      UNROLL for (int i = 0; i < WARP_KEYS / 4; i++) masks[m][r][i] = row[min(key_of(i), keys - 1) * (u32)p.masks[m].column];
    }
    // The first wait is for one stage of all. After each later one, every warp is done with the stage before.
    if (stage_key == 0) await_copies<STAGES - 1>();
    else await_copies<STAGES - 2>(), load_stage(stage_key + (STAGES - 1) * KEYS);
    if (first_key >= keys || first_query + warp_query >= queries) continue;
    if (stage_key == 0) UNROLL for (int i = 0; i < MI; i++) UNROLL for (int k = 0; k < K_STEPS; k++)
      load_matrices(q[i][k], base + STAGES * STAGE_BYTES + (warp_query + 16 * i + lane % 16) * K_PITCH + 32 * k + lane / 16 * 16);

    float scores[MI][WARP_KEYS / 8][4] = {};
    auto score = [&](int r, int i) -> float& { return scores[r / 2][i / 2][r % 2 * 2 + i % 2]; };
    UNROLL for (int k = 0; k < K_STEPS; k++) UNROLL for (int j = 0; j < WARP_KEYS / 16; j++) {
      u32 b[4];
      load_matrices(b, stage + (key_warp * WARP_KEYS + 16 * j + lane / 16 * 8 + lane % 8) * K_PITCH + 32 * k + lane / 8 % 2 * 16);
      UNROLL for (int i = 0; i < MI; i++) multiply_fragments(scores[i][2 * j], q[i][k], b), multiply_fragments(scores[i][2 * j + 1], q[i][k], b + 2);
    }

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

    UNROLL for (int k = 0; k < WARP_KEYS / 16; k++) {
      u32 weights[MI][4];
      UNROLL for (int i = 0; i < MI; i++) UNROLL for (int e = 0; e < 4; e++) {
        const float* pair = scores[i][2 * k + e / 2] + e % 2 * 2;
        weights[i][e] = pack_pair<FORMAT>(pair[0], pair[1]);
      }
      UNROLL for (int j = 0; j < V_STEPS; j++) {
        u32 b[4];
        load_transposed(b, stage + KEYS * K_PITCH + (key_warp * WARP_KEYS + 16 * k + lane % 16) * V_PITCH + 32 * j + lane / 16 * 16);
        UNROLL for (int i = 0; i < MI; i++)
          multiply_fragments(running[i].sums[2 * j], weights[i], b), multiply_fragments(running[i].sums[2 * j + 1], weights[i], b + 2);
      }
    }
  }
  await_copies<0>();
  if (KEY_WARPS > 1) running[0].merge(shared, key_warp);
  if (key_warp > 0) return;

  // The results pass through where the warp's queries lay, and so leave 16 bytes at a time.
  constexpr int PIECES = VALUE_DEPTH / 8;
  const u32 own = base + STAGES * STAGE_BYTES + warp_query * WIDER_PITCH;
  UNROLL for (int r = 0; r < 2 * MI; r++) {
    const float whole = across_row(running[r / 2].total[r % 2], [](float a, float b) { return a + b; });
    const bool zero = keys == 0 || (ZERO_FOR_NAN && !(whole > 0));
    const float scale = approximate_quotient(1, whole);
    UNROLL for (int j = 0; j < PIECES; j++) {
      const float* pair = running[r / 2].sums[j] + r % 2 * 2;
      in_shared<u32>(own + (8 * r + lane / 4) * WIDER_PITCH + 16 * j + lane % 4 * 4) = zero ? 0 : pack_pair<FORMAT>(pair[0] * scale, pair[1] * scale);
    }
  }
  __syncwarp();
  u16* rows = p.tensors[3].of(batch, head);
  UNROLL for (u32 first = 0; first < 16 * MI * PIECES; first += 32) {
    const u32 row = (first + lane) / PIECES, piece = (first + lane) % PIECES, at = first_query + warp_query + row;
    if (row < 16 * MI && at < queries) *(uint4*)(rows + (at * (u32)p.tensors[3].row + 8 * piece)) = in_shared<uint4>(own + row * WIDER_PITCH + 16 * piece);
  }
}
