// Convolution and matrix product as an implicit GEMM, for any GPU from Turing on, with sizes given at run time:
//
//   out[batch][row][column] = epilogue(bias[column] + sum over k of left[batch][row][k] * right[batch][column][k])
//
// Both operands pass through shared memory as rows of 64 bytes of k. FP32 multiplies with FMAs and the other formats
// on tensor cores; each thread holds the same accumulators either way, so the rest of the kernel is shared.
//
// The host prepends:
//   FORMAT, BM, BN, WARPS_M, WARPS_N, STAGES   the arithmetic and the tile
//   BATCH_AXES                                 how many axes the batch has; the groups of a convolution are one
//   LEFT, RIGHT                                how each operand is read: see Access
//   CONSTANT_RIGHT                             whether right may be read before the previous kernel has ended
//   WINDOWED                                   whether left is gathered from an image; k is tap * CHANNELS + channel
//   SPATIAL_AXES, CHANNELS, SIZE(axis), STRIDE(axis), DILATION(axis)   that window, in the last of three axes
//   BIASED, OTHERS, VECTORS                    what the epilogue reads: a bias, tensors, and vectors along the columns
//   PAIRED                                     whether two adjacent columns are always aligned for one access
//   epilogue()

enum Access { WIDE, ALONG_K, ALONG_ROWS };  // 16 bytes at a time, or single elements with neighbouring lanes along an axis

typedef Word<FORMAT >= FP16 ? 2 : 4>::Type Element;
constexpr int THREADS = 32 * WARPS_M * WARPS_N, WIDTH = 16 / sizeof(Element), BK = 4 * WIDTH;
constexpr int PITCH = 80, STAGE_BYTES = (BM + BN) * PITCH;  // 16 bytes of padding spread rows over the banks
constexpr int MI = BM / WARPS_M / 16, NI = BN / WARPS_N / 8;

struct Operand { const Element* data; i64 row_stride, k_stride, batch_stride[BATCH_AXES]; };
struct Result { Element* data; i64 pitch, batch_stride; };
struct Problem {
  i64 rows, columns, depth, splits, steps_per_split, batch_size[BATCH_AXES];
  i64 input_size[3], output_size[3], padding[3];
  Operand left, right;
  Result results[1 + OTHERS];  // the output, then the epilogue's tensors
  const float* vectors;        // the bias, then the epilogue's vectors
  i64 vector_stride, vector_batch_stride;
  float4* partial_sums;
  u32* counters;
};

// Fills one operand's part of a stage. Each thread takes 16 bytes of k from a few rows.
template <int ROWS, int ACCESS, bool GATHER> struct Loader {
  static constexpr int COUNT = ROWS * 4 / THREADS;
  const Element* data;
  int k_stride, pixel_stride, start[COUNT], corner[COUNT][3];
  bool exists[COUNT];

  DEVICE int row_of(int i) { return ACCESS == ALONG_ROWS ? (threadIdx.x + i * THREADS) % ROWS : (threadIdx.x + i * THREADS) / 4; }
  DEVICE int part_of(int i) { return ACCESS == ALONG_ROWS ? (threadIdx.x + i * THREADS) / ROWS : threadIdx.x % 4; }

  __device__ Loader(const Problem& p, const Operand& operand, u32 batch, u32 first_row, u32 rows)
      : data(operand.data), k_stride(ACCESS == WIDE ? 1 : operand.k_stride), pixel_stride(operand.row_stride) {
    UNROLL for (int axis = BATCH_AXES - 1; axis >= 0; axis--) {
      data += batch % (u32)p.batch_size[axis] * operand.batch_stride[axis];
      batch /= (u32)p.batch_size[axis];
    }
    UNROLL for (int i = 0; i < COUNT; i++) {
      u32 row = first_row + row_of(i);
      exists[i] = row < rows;
      if (GATHER) UNROLL for (int axis = 2; axis >= 0; axis--) {
        corner[i][axis] = row % (u32)p.output_size[axis] * STRIDE(axis) - (int)p.padding[axis];
        row /= (u32)p.output_size[axis];
      }
      start[i] = GATHER ? row : row * pixel_stride;
    }
  }

  // Where an element lies, or -1 for padding and anything past an edge.
  __device__ int locate(const Problem& p, int i, u32 k) const {
    bool valid = exists[i] && k < (u32)p.depth;
    if (!GATHER) return valid ? start[i] + k * k_stride : -1;
    const u32 tap = k / CHANNELS, taps[3] = {tap / (SIZE(1) * SIZE(2)), tap / SIZE(2) % SIZE(1), tap % SIZE(2)};
    u32 pixel = start[i];
    UNROLL for (int axis = 3 - SPATIAL_AXES; axis < 3; axis++) {
      const u32 position = corner[i][axis] + taps[axis] * DILATION(axis);
      valid &= position < (u32)p.input_size[axis];
      pixel = pixel * (u32)p.input_size[axis] + position;
    }
    return valid ? pixel * pixel_stride + k % CHANNELS : -1;
  }

  __device__ void load(const Problem& p, char* stage, u32 first_k) const {
    UNROLL for (int i = 0; i < COUNT; i++) {
      char* to = stage + row_of(i) * PITCH + part_of(i) * 16;
      const u32 k = first_k + part_of(i) * WIDTH;
      if (ACCESS == WIDE) {
        const int at = locate(p, i, k);
        copy_wide(to, data + max(at, 0), at >= 0);
      } else {
        Run<WIDTH, Element> run;
        UNROLL for (int j = 0; j < WIDTH; j++) {
          const int at = locate(p, i, k + j);
          run.cells[j] = at >= 0 ? data[at] : 0;
        }
        store_run((Element*)to, run);
      }
    }
  }
};

// sums[i][j][2 * h + e] is row 16 * i + 8 * h + lane / 4 and column 8 * j + 2 * (lane % 4) + e of the warp's part.
DEVICE void multiply_stage(float (&sums)[MI][NI][4], const char* left, const char* right, u32 lane) {
  if (FORMAT == FP32) {
    UNROLL for (int part = 0; part < 4; part++) {
      float4 b[2 * NI];
      UNROLL for (int j = 0; j < 2 * NI; j++) b[j] = *(const float4*)(right + (j / 2 * 8 + lane % 4 * 2 + j % 2) * PITCH + 16 * part);
      UNROLL for (int i = 0; i < 2 * MI; i++) {
        const float4 a = *(const float4*)(left + (8 * i + lane / 4) * PITCH + 16 * part);
        UNROLL for (int j = 0; j < 2 * NI; j++) {
          float& sum = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
          sum = fmaf(a.w, b[j].w, fmaf(a.z, b[j].z, fmaf(a.y, b[j].y, fmaf(a.x, b[j].x, sum))));
        }
      }
    }
    return;
  }
  UNROLL for (int half = 0; half < 2; half++) {
    u32 a[MI][4], b[NI / 2][4];
    UNROLL for (int i = 0; i < MI; i++) load_matrices(a[i], left + (16 * i + lane % 16) * PITCH + 32 * half + lane / 16 * 16);
    UNROLL for (int j = 0; j < NI / 2; j++)
      load_matrices(b[j], right + (16 * j + lane / 16 * 8 + lane % 8) * PITCH + 32 * half + lane / 8 % 2 * 16);
    UNROLL for (int i = 0; i < MI; i++) UNROLL for (int j = 0; j < NI; j++) multiply_fragments(sums[i][j], a[i], b[j / 2] + j % 2 * 2);
  }
}

// The blocks that share a tile's depth leave their sums in memory. The last to arrive adds them all, in a fixed order.
DEVICE bool gather_splits(float (&sums)[MI][NI][4], const Problem& p, u32 tile, u32 split, u32 splits) {
  __shared__ bool is_last;
  float4* parts = p.partial_sums + (u64)tile * splits * (MI * NI * THREADS) + threadIdx.x;
  UNROLL for (int f = 0; f < MI * NI; f++) {
    const float* sum = sums[f / NI][f % NI];
    __stcg(parts + (split * MI * NI + f) * THREADS, float4{sum[0], sum[1], sum[2], sum[3]});
  }
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(p.counters + tile, splits - 1) == splits - 1;
  __syncthreads();
  if (!is_last) return false;
  __threadfence();
  _Pragma("unroll (MI == 2 ? 4 : 1)") for (u32 s = 0; s < splits; s++) UNROLL for (int f = 0; f < MI * NI; f++) {
    const float4 part = __ldcg(parts + (s * MI * NI + f) * THREADS);
    UNROLL for (int e = 0; e < 4; e++) sums[f / NI][f % NI][e] = (s ? sums[f / NI][f % NI][e] : 0) + (&part.x)[e];
  }
  return true;
}

DEVICE float widen(Element value) { return FORMAT >= FP16 ? unpack_low<FORMAT>(value) : __uint_as_float(value); }
DEVICE Element narrow(float value) { return FORMAT >= FP16 ? pack_pair<FORMAT>(value, 0) : __float_as_uint(value); }

constexpr int RUN = PAIRED ? 2 : 1;

DEVICE Element* result_at(const Problem& p, int r, u32 batch, u32 row, u32 column) {
  return p.results[r].data + batch * p.results[r].batch_stride + (row * (u32)p.results[r].pitch + column);
}

DEVICE void apply_epilogue(const Problem& p, float* sums, u32 batch, u32 row, u32 column) {
  Run<RUN, Element> others[OTHERS + 1];
  UNROLL for (int r = 0; r < OTHERS; r++) others[r] = load_run<RUN>(result_at(p, 1 + r, batch, row, column));
  UNROLL for (int e = 0; e < RUN; e++) {
    const float* vector = p.vectors + batch * p.vector_batch_stride + column + e;
    float x[1 + OTHERS + VECTORS] = {BIASED ? sums[e] + __ldg(vector) : sums[e]};
    UNROLL for (int r = 0; r < OTHERS; r++) x[1 + r] = widen(others[r].cells[e]);
    UNROLL for (int v = 0; v < VECTORS; v++) x[1 + OTHERS + v] = __ldg(vector + (1 + v) * p.vector_stride);
    sums[e] = epilogue(x);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) portable_product(const __grid_constant__ Problem p) {
  extern __shared__ __align__(16) char shared[];
  launch_next_kernel();
  const u32 rows = p.rows, columns = p.columns, splits = p.splits, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const u32 row_tiles = (rows + BM - 1) / BM, column_tiles = (columns + BN - 1) / BN;
  const u32 split = blockIdx.x % splits, tile = blockIdx.x / splits, batch = tile / column_tiles / row_tiles;
  const u32 first_row = tile / column_tiles % row_tiles * BM, first_column = tile % column_tiles * BN;
  const u32 warp_row = warp / WARPS_N * 16 * MI, warp_column = warp % WARPS_N * 8 * NI;
  const int first_step = split * (int)p.steps_per_split;
  const int steps = min((int)p.steps_per_split, (int)((p.depth + BK - 1) / BK) - first_step);
  const Loader<BM, LEFT, WINDOWED> left(p, p.left, batch, first_row, rows);
  const Loader<BN, RIGHT, false> right(p, p.right, batch, first_column, columns);
  auto load_right = [&](int step) { right.load(p, shared + step % STAGES * STAGE_BYTES + BM * PITCH, (first_step + step) * BK); };
  auto load = [&](int step) {
    if (step < steps) {
      left.load(p, shared + step % STAGES * STAGE_BYTES, (first_step + step) * BK);
      if (!CONSTANT_RIGHT || step >= STAGES - 1) load_right(step);
    }
    commit_copies();
  };
  float sums[MI][NI][4] = {};

  if (CONSTANT_RIGHT) for (int step = 0; step < min(STAGES - 1, steps); step++) load_right(step);
  await_previous_kernel();
  _Pragma("unroll 1") for (int step = 1 - STAGES; step < steps; step++) {
    if (step >= 0) await_copies<STAGES - 2>();
    load(step + STAGES - 1);
    const char* stage = shared + step % STAGES * STAGE_BYTES;
    if (step >= 0) multiply_stage(sums, stage + warp_row * PITCH, stage + (BM + warp_column) * PITCH, lane);
  }
  if (splits > 1 && !gather_splits(sums, p, tile, split, splits)) return;

  // Every load comes before the first store, with no branch around it, so that all are in flight together.
  UNROLL for (int stores = 0; stores < 2; stores++)
    UNROLL for (int i = 0; i < 2 * MI; i++) UNROLL for (int j = 0; j < NI; j++) UNROLL for (int e = 0; e < 2; e += RUN) {
      const u32 row = first_row + warp_row + 8 * i + lane / 4, column = first_column + warp_column + 8 * j + lane % 4 * 2 + e;
      float* values = sums[i / 2][j] + i % 2 * 2 + e;
      if (!stores) {
        apply_epilogue(p, values, batch, min(row, rows - 1), min(column, columns - RUN));
      } else if (row < rows && column < columns) {
        Run<RUN, Element> run;
        UNROLL for (int c = 0; c < RUN; c++) run.cells[c] = narrow(values[c]);
        store_run(result_at(p, 0, batch, row, column), run);
      }
    }
}
