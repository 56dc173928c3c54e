// Convolution and matrix product as an implicit GEMM, for any GPU from Turing on, with sizes given at run time:
//
//   out[batch][row][column] = epilogue(bias[column] + sum over k of left[batch][row][k] * right[batch][column][k])
//
// Both operands pass through shared memory as swizzled rows of k. FP32 multiplies with FMAs and the other formats on
// tensor cores; each thread holds the same accumulators either way, so the rest of the kernel is shared.
//
// The host prepends:
//   FORMAT, BM, BN, ROW_BYTES, STAGES          the arithmetic and the tile
//   WARPS_M, WARPS_N, WARPS_K                  how the warps share out a stage
//   TRIPLE                                     whether FP32 uses tensor cores too: see multiply_triple
//   BATCH_AXES                                 how many axes the batch has; the groups of a convolution are one
//   LEFT, RIGHT                                how each operand is read: see Access
//   CONSTANT_RIGHT                             whether right may be read before the previous kernel has ended
//   WINDOWED                                   whether left is gathered from an image; k is tap * TAP_PITCH + channel
//   SPATIAL_AXES, CHANNELS, SIZE(axis), STRIDE(axis), DILATION(axis)   that window, in the last of three axes
//   BIASED, OTHERS, VECTORS                    what the epilogue reads: a bias, tensors, and vectors along the columns
//   RUN                                        how many adjacent columns are always aligned for one access
//   epilogue()

// 16 bytes at a time, of which the last may be RAGGED; or single elements, with neighbouring lanes along an axis.
enum Access { WIDE, RAGGED, ALONG_K, ALONG_ROWS };

typedef Word<FORMAT >= FP16 ? 2 : 4>::Type Element;
constexpr int THREADS = 32 * WARPS_M * WARPS_N * WARPS_K, WIDTH = 16 / sizeof(Element), PIECES = ROW_BYTES / 16, BK = PIECES * WIDTH;
constexpr int STAGE_BYTES = (BM + BN) * ROW_BYTES, SLICES = PIECES / 2 / WARPS_K;  // a slice is 32 bytes of k
constexpr int MI = BM / WARPS_M / 16, NI = BN / WARPS_N / 8;
constexpr int UNITS = 2 * MI / WARPS_K, GROUPS = NI / 4;  // a thread finishes so many rows, in groups of 8 columns

struct Operand { const Element* data; i64 row_stride, k_stride, batch_stride[BATCH_AXES]; };
struct Result { Element* data; i64 pitch, batch_stride; };
struct Problem {
  i64 rows, columns, depth, steps_per_split;
  Divisor splits, column_tiles, row_tiles, batch_size[BATCH_AXES], output_size[3];
  i64 input_size[3], padding[3];
  Operand left, right;
  Result results[1 + OTHERS];  // the output, then the epilogue's tensors
  const float* vectors;        // the bias, then the epilogue's vectors
  i64 vector_stride, vector_batch_stride;
  float2* partial_sums;
  u32* counters;
};

DEVICE u32 place(u32 row, u32 piece) { return row * ROW_BYTES + 16 * (piece ^ (PIECES == 4 ? row / 2 % 4 : row % 8)); }

// One instruction, which the compiler would otherwise rework into six in every step.
DEVICE const Element* element_at(const Element* data, int index) {
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(data) : "r"(index), "n"(sizeof(Element)));
  return data;
}

// Fills one operand's part of a stage. Each thread takes 16 bytes of k from a few rows.
template <int ROWS, int ACCESS, bool GATHER, bool INTERLEAVE> struct Loader {
  static constexpr int COUNT = (ROWS * PIECES + THREADS - 1) / THREADS;
  const Element* data;
  int k_stride, pixel_stride, start[COUNT], corner[COUNT][3];

  DEVICE u32 row_of(int i) { return ACCESS == ALONG_ROWS ? (threadIdx.x + i * THREADS) % ROWS : threadIdx.x / PIECES + i * (THREADS / PIECES); }
  DEVICE u32 piece_of(int i) { return ACCESS == ALONG_ROWS ? (threadIdx.x + i * THREADS) / ROWS : threadIdx.x % PIECES; }
  DEVICE bool takes(int i) { return (i + 1) * THREADS <= ROWS * PIECES || threadIdx.x + i * THREADS < ROWS * PIECES; }

  // Rows past the end repeat the last, and their results are dropped.
  __device__ Loader(const Problem& p, const Operand& operand, u32 batch, u32 first_row, u32 rows)
      : data(operand.data), k_stride(ACCESS <= RAGGED ? 1 : operand.k_stride), pixel_stride(operand.row_stride) {
    UNROLL for (int axis = BATCH_AXES - 1; axis >= 0; axis--) data += take(batch, p.batch_size[axis]) * operand.batch_stride[axis];
    UNROLL for (int i = 0; i < COUNT; i++) {
      u32 row = min(first_row + (INTERLEAVE ? interleaved(row_of(i)) : row_of(i)), rows - 1);
      if (GATHER) {
        UNROLL for (int axis = 2; axis >= 3 - SPATIAL_AXES; axis--) corner[i][axis] = take(row, p.output_size[axis]) * STRIDE(axis) - (int)p.padding[axis];
        UNROLL for (int axis = 3 - SPATIAL_AXES; axis < 3; axis++) row = row * (u32)p.input_size[axis] + corner[i][axis];
      }
      start[i] = row * pixel_stride;
    }
  }

  // How far from a row's start an element lies, and how many exist from there on: none in padding or past the depth.
  __device__ int2 locate(const Problem& p, int i, u32 k) const {
    if (!GATHER) return {(int)(k * k_stride), (int)p.depth - (int)k};
    const u32 tap = k / TAP_PITCH, taps[3] = {tap / (SIZE(1) * SIZE(2)), tap / SIZE(2) % SIZE(1), tap % SIZE(2)};
    bool valid = k < (u32)p.depth;
    u32 shift = 0;
    UNROLL for (int axis = 3 - SPATIAL_AXES; axis < 3; axis++) {
      valid &= corner[i][axis] + taps[axis] * DILATION(axis) < (u32)p.input_size[axis];
      shift = shift * (u32)p.input_size[axis] + taps[axis] * DILATION(axis);
    }
    return {(int)(shift * pixel_stride + k % TAP_PITCH), !valid ? 0 : CHANNELS % WIDTH ? CHANNELS - (int)(k % TAP_PITCH) : WIDTH};
  }

  // Takes one of so many equal shares of the thread's rows.
  __device__ void load(const Problem& p, u32 stage, u32 first_k, int share = 0, int shares = 1) const {
    UNROLL for (int i = 0; i < COUNT; i++) if (i * shares / COUNT == share && takes(i)) {
      const u32 to = ACCESS == ALONG_ROWS ? stage + place(row_of(i), piece_of(i)) : stage + place(row_of(0), piece_of(0)) + 16 * THREADS * i;
      const u32 k = first_k + piece_of(i) * WIDTH;
      const int2 first = locate(p, i, k);
      if (ACCESS == WIDE) copy_wide(to, element_at(data, (u32)start[i] + first.x), first.y > 0);
      else if (ACCESS == RAGGED) copy_part(to, element_at(data, first.y > 0 ? (u32)start[i] + first.x : 0), min(max(first.y, 0), WIDTH) * sizeof(Element));
      else {
        Run<WIDTH, Element> run;
        UNROLL for (int j = 0; j < WIDTH; j++) {
          const int2 at = locate(p, i, k + j);
          run.cells[j] = at.y > 0 ? data[(int)((u32)start[i] + at.x)] : 0;
        }
        in_shared<uint4>(to) = bit_cast<uint4>(run);
      }
    }
  }
};
static_assert(THREADS / PIECES % 8 == 0, "a thread's rows must all be swizzled alike");

// sums[i][j][2 * h + e] is row 16 * i + 8 * h + lane / 4 and staged column 8 * j + 2 * (lane % 4) + e of the warp's part.
typedef float Sums[MI][NI][4];

DEVICE void multiply_with_fmas(Sums& sums, u32 left, u32 right, u32 first_piece, u32 lane) {
  _Pragma("unroll (TRIPLE ? 1 : 4)") for (u32 piece = first_piece; piece < first_piece + 2 * SLICES; piece++) {
    float4 b[2 * NI];
    UNROLL for (int j = 0; j < 2 * NI; j++) b[j] = in_shared<float4>(right + place(lane % 4 * 2 + j % 2, piece) + j / 2 * 8 * ROW_BYTES);
    UNROLL for (int i = 0; i < 2 * MI; i++) {
      const float4 a = in_shared<float4>(left + place(lane / 4, piece) + 8 * i * ROW_BYTES);
      UNROLL for (int j = 0; j < 2 * NI; j++) {
        float& sum = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
        sum = fmaf(a.w, b[j].w, fmaf(a.z, b[j].z, fmaf(a.y, b[j].y, fmaf(a.x, b[j].x, sum))));
      }
    }
  }
}

// An fp32 product from three tf32 ones. Tensor cores add by truncating, so the running sums stay outside them.
DEVICE void multiply_triple(Sums& sums, u32 (&a)[MI][4], u32 (&b)[NI / 2][4]) {
  u32 a_rest[MI][4], b_rest[NI / 2][4];
  UNROLL for (int i = 0; i < MI; i++) UNROLL for (int e = 0; e < 4; e++) a_rest[i][e] = __float_as_uint(split_float(a[i][e]));
  UNROLL for (int j = 0; j < NI / 2; j++) UNROLL for (int e = 0; e < 4; e++) b_rest[j][e] = __float_as_uint(split_float(b[j][e]));
  UNROLL for (int i = 0; i < MI; i++) UNROLL for (int j = 0; j < NI; j++) {
    float part[4] = {};
    multiply_fragments(part, a_rest[i], b[j / 2] + j % 2 * 2);
    multiply_fragments(part, a[i], b_rest[j / 2] + j % 2 * 2);
    multiply_fragments(part, a[i], b[j / 2] + j % 2 * 2);
    UNROLL for (int e = 0; e < 4; e++) sums[i][j][e] += part[e];
  }
}

// What a warp needs of one slice to multiply on tensor cores.
struct Fragments {
  u32 a[MI][4], b[NI / 2][4];

  __device__ void load(u32 left, u32 right) {
    UNROLL for (int i = 0; i < MI; i++) load_matrices(a[i], left + 16 * i * ROW_BYTES);
    UNROLL for (int j = 0; j < NI / 2; j++) load_matrices(b[j], right + 16 * j * ROW_BYTES);
  }

  __device__ void multiply(Sums& sums) {
    if (TRIPLE) multiply_triple(sums, a, b);
    else UNROLL for (int i = 0; i < MI; i++) UNROLL for (int j = 0; j < NI; j++) multiply_fragments(sums[i][j], a[i], b[j / 2] + j % 2 * 2);
  }
};

DEVICE bool are_finite(Sums& sums) {
  float zero = 0;
  UNROLL for (int f = 0; f < MI * NI * 4; f++) zero = fmaf(sums[f / 4 / NI][f / 4 % NI][f % 4], 0, zero);
  return zero == 0;
}

// The rows that a thread finishes. Wider pieces than these pairs would fight the tensor cores over the order of registers.
typedef float2 Pairs[UNITS][NI];

DEVICE void add_to(float2& sum, float2 part, bool first) { sum = first ? part : float2{sum.x + part.x, sum.y + part.y}; }

// The warps that share a stage's depth each finish some of the rows.
DEVICE void gather_warps(Pairs& own, Sums& sums, char* shared, u32 warp_k) {
  auto pair = [&](int unit, int j) { return float2{sums[unit / 2][j][unit % 2 * 2], sums[unit / 2][j][unit % 2 * 2 + 1]}; };
  auto at = [&](u32 warp, u32 unit, int j) {
    return (float2*)shared + ((warp * 2 * MI + unit) * NI + j) * (THREADS / WARPS_K) + threadIdx.x % (THREADS / WARPS_K);
  };
  if (WARPS_K > 1) {
    UNROLL for (int unit = 0; unit < 2 * MI; unit++) UNROLL for (int j = 0; j < NI; j++) *at(warp_k, unit, j) = pair(unit, j);
    __syncthreads();
  }
  UNROLL for (int u = 0; u < UNITS; u++) UNROLL for (int j = 0; j < NI; j++) UNROLL for (int w = 0; w < WARPS_K; w++)
    add_to(own[u][j], WARPS_K > 1 ? *at(w, u * WARPS_K + warp_k, j) : pair(u, j), w == 0);
}

// The blocks that share a tile's depth leave their sums in memory. The last to arrive adds them all, in a fixed order.
DEVICE bool gather_splits(Pairs& own, const Problem& p, u32 tile, u32 split, u32 splits) {
  constexpr int PAIRS = UNITS * NI;
  float2* parts = p.partial_sums + (u64)tile * splits * (PAIRS * THREADS) + threadIdx.x;
  UNROLL for (int f = 0; f < PAIRS; f++) __stcg(parts + (split * PAIRS + f) * THREADS, own[f / NI][f % NI]);
  __syncthreads();
  u32 arrived = 0;
  if (threadIdx.x == 0) asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(arrived) : "l"(p.counters + tile), "r"(splits - 1) : "memory");
  if (!__syncthreads_or(arrived == splits - 1)) return false;
  UNROLL for (int f = 0; f < PAIRS; f++) own[f / NI][f % NI] = {};
  _Pragma("unroll (PAIRS <= 8 ? 4 : 1)") for (u32 s = 0; s < splits; s++) UNROLL for (int f = 0; f < PAIRS; f++)
    add_to(own[f / NI][f % NI], __ldcg(parts + (s * PAIRS + f) * THREADS), false);
  return true;
}

DEVICE float widen(Element value) { return FORMAT >= FP16 ? unpack_low<FORMAT>(value) : __uint_as_float(value); }

DEVICE Run<RUN, Element> narrow(const float* values) {
  Run<RUN, Element> run;
  if (FORMAT >= FP16 && RUN > 1) UNROLL for (int c = 0; c < RUN / 2; c++) ((u32*)run.cells)[c] = pack_pair<FORMAT>(values[2 * c], values[2 * c + 1]);
  else UNROLL for (int c = 0; c < RUN; c++) run.cells[c] = FORMAT >= FP16 ? pack_pair<FORMAT>(values[c], 0) : __float_as_uint(values[c]);
  return run;
}

// What a thread's share of the epilogue reads and writes. A small tile fetches it early, while its operands travel.
struct Finisher {
  static constexpr bool EARLY = UNITS * GROUPS <= 4;
  static constexpr int RUNS = 8 * GROUPS / RUN;
  const Problem& p;
  u32 batch, first_row, first_column;
  float vectors[1 + VECTORS][8 * GROUPS];
  Run<RUN, Element> others[OTHERS + 1][UNITS][RUNS];

  __device__ u32 row(int unit) const { return first_row + 8 * WARPS_K * unit; }
  __device__ u32 column(int c) const { return first_column + c / 8 * 32 + c % 8; }
  __device__ bool exists(int unit, int c) const { return row(unit) < (u32)p.rows && column(c) < (u32)p.columns; }
  __device__ Element* at(int r, int unit, int c) const {
    return p.results[r].data + batch * p.results[r].batch_stride + (row(unit) * (u32)p.results[r].pitch + column(c));
  }

  __device__ void fetch_vectors() {
    UNROLL for (int v = !BIASED; v <= VECTORS; v++) UNROLL for (int c = 0; c < 8 * GROUPS; c++)
      vectors[v][c] = (p.vectors + v * p.vector_stride + batch * p.vector_batch_stride + first_column)[c / 8 * 32 + c % 8];
  }

  __device__ void fetch_others() {
    UNROLL for (int o = 0; o < OTHERS; o++) UNROLL for (int u = 0; u < UNITS; u++) UNROLL for (int r = 0; r < RUNS; r++)
      others[o][u][r] = exists(u, r * RUN) ? load_run<RUN>(at(1 + o, u, r * RUN)) : Run<RUN, Element>{};
  }

  __device__ void store(Pairs& own) {
    UNROLL for (int u = 0; u < UNITS; u++) UNROLL for (int r = 0; r < RUNS; r++) {
      float values[RUN];
      UNROLL for (int e = 0, c = r * RUN; e < RUN; e++, c++) {
        const float sum = c % 2 ? own[u][c / 2].y : own[u][c / 2].x;
        float x[1 + OTHERS + VECTORS] = {BIASED ? sum + vectors[0][c] : sum};
        UNROLL for (int o = 0; o < OTHERS; o++) x[1 + o] = widen(others[o][u][r].cells[e]);
        UNROLL for (int v = 1; v <= VECTORS; v++) x[OTHERS + v] = vectors[v][c];
        values[e] = epilogue(x);
      }
      if (exists(u, r * RUN)) store_run(at(0, u, r * RUN), narrow(values));
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS) portable_product(const __grid_constant__ Problem p) {
  extern __shared__ __align__(256) char shared[];
  launch_next_kernel();
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, warp_k = WARPS_K > 1 ? warp / (WARPS_M * WARPS_N) : 0;
  const u32 warp_row = warp / WARPS_N % WARPS_M * 16 * MI, warp_column = warp % WARPS_N * 8 * NI;
  u32 tile = blockIdx.x;
  const u32 split = take(tile, p.splits);
  u32 batch = tile;
  const u32 first_column = take(batch, p.column_tiles) * BN, first_row = take(batch, p.row_tiles) * BM;
  const int first_step = split * (int)p.steps_per_split;
  const int steps = min((int)p.steps_per_split, (int)(((u32)p.depth + BK - 1) / BK) - first_step);
  const Loader<BM, LEFT, WINDOWED, false> left(p, p.left, batch, first_row, p.rows);
  const Loader<BN, RIGHT, false, true> right(p, p.right, batch, first_column, p.columns);
  Finisher finisher = {p, batch, first_row + warp_row + 8 * warp_k + lane / 4, first_column + warp_column + lane % 4 * 8};
  // Past the last step, a k beyond every depth makes the loads write zeros, which spares the loop a branch.
  auto k_of = [&](int step) { return step < steps ? (u32)(first_step + step) * BK : (u32)p.depth; };
  const u32 base = address_of(shared), rows = warp_row * ROW_BYTES, columns = (BM + warp_column) * ROW_BYTES, first_piece = 2 * SLICES * warp_k;

  if (CONSTANT_RIGHT) _Pragma("unroll 1") for (int step = 0; step < STAGES - 1; step++) right.load(p, base + step * STAGE_BYTES + BM * ROW_BYTES, k_of(step));
  if (Finisher::EARLY) finisher.fetch_vectors();
  await_previous_kernel();
  _Pragma("unroll 1") for (int step = 0; step < STAGES - 1; step++) {
    left.load(p, base + step * STAGE_BYTES, k_of(step));
    if (!CONSTANT_RIGHT) right.load(p, base + step * STAGE_BYTES + BM * ROW_BYTES, k_of(step));
    commit_copies();
  }
  if (Finisher::EARLY) finisher.fetch_others();

  Sums sums = {};
  u32 stage = base, spare = base + (STAGES - 1) * STAGE_BYTES;
  const u32 left_at = rows + place(lane % 16, first_piece + lane / 16), right_at = columns + place(lane / 16 * 8 + lane % 8, first_piece + lane / 8 % 2);
  constexpr bool FMAS = FORMAT == FP32 && !TRIPLE;
  Fragments now, next;
  await_copies<STAGES - 2>();
  if (!FMAS) next.load(stage + left_at, stage + right_at);
  _Pragma("unroll 1") for (int step = 0; step < steps; step++) {
    const u32 k = k_of(step + STAGES - 1);
    auto load_share = [&](int share, int shares) { left.load(p, spare, k, share, shares), right.load(p, spare + BM * ROW_BYTES, k, share, shares); };
    auto advance = [&] {
      commit_copies();
      await_copies<STAGES - 2>();
      spare = stage;
      stage = stage == base + (STAGES - 1) * STAGE_BYTES ? base : stage + STAGE_BYTES;
    };
    if (FMAS) load_share(0, 1), multiply_with_fmas(sums, stage + rows, stage + columns, first_piece, lane), advance();
    // The next fragments, and a share of a later stage, are on their way while one slice is multiplied.
    else UNROLL for (int slice = 0; slice < SLICES; slice++) {
      const int shares = max(SLICES - 1, 1), coming = (slice + 1) % SLICES;
      now = next;
      if (slice < shares) load_share(slice, shares);
      if (coming == 0) advance();
      next.load(stage + (left_at ^ 32 * coming), stage + (right_at ^ 32 * coming));
      now.multiply(sums);
    }
  }
  if (TRIPLE || WARPS_K > 1) await_copies<0>();

  // Infinities and NaNs do not survive being split, so a tile that meets one starts again with FMAs.
  if (TRIPLE && !__syncthreads_and(are_finite(sums))) {
    UNROLL for (int f = 0; f < MI * NI * 4; f++) sums[f / 4 / NI][f / 4 % NI][f % 4] = 0;
    _Pragma("unroll 1") for (int step = 0; step < steps; step++, __syncthreads()) {
      left.load(p, base, k_of(step)), right.load(p, base + BM * ROW_BYTES, k_of(step));
      commit_copies(), await_copies<0>();
      multiply_with_fmas(sums, base + rows, base + columns, first_piece, lane);
    }
  }

  Pairs own;
  gather_warps(own, sums, shared, warp_k);
  if (p.splits.value > 1 && !gather_splits(own, p, tile, split, p.splits.value)) return;
  if (!Finisher::EARLY) finisher.fetch_vectors(), finisher.fetch_others();
  finisher.store(own);
}
