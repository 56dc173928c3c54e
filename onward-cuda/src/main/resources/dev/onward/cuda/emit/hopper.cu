// Hopper's barriers, bulk copies and matrix descriptors. Addresses in shared memory are 32-bit numbers.

struct __align__(64) TensorMap { u64 opaque[16]; };

DEVICE void prefetch(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory"); }

DEVICE void start_barrier(u32 bar, u32 arrivals) { asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(bar), "r"(arrivals) : "memory"); }
DEVICE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
}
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

// A block that runs once spends much of its time fetching instructions. So while it waits for the kernel before it, it
// REHEARSES: pass 0 runs the code on whatever is there, and touches no tensor. The compiler must not see which pass it is.
DEVICE u32 first_pass(bool rehearses) {
  u32 pass = 1;
  if (rehearses) asm volatile("mov.u32 %0, 0;" : "=r"(pass));
  return pass;
}
DEVICE void compute_regardless(uint4& v) { asm volatile("" : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)); }

template <int LENGTH> struct Ring {
  u32 stage = 0, parity = 0;
  __device__ void next() { if (++stage == LENGTH) stage = 0, parity ^= 1; }
  // A block must outlive the last signals that another sends to it.
  __device__ void drain(u32 bars) { for (int i = 0; i < LENGTH; i++, next()) await(bars + 8 * stage, parity ^ 1); }
};

DEVICE u32 in_block(u32 address, u32 rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

// Stores to another block of the cluster, whose barrier counts the bytes.
DEVICE void send_quad(u32 to, float4 v, u32 bar) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];"
               ::"r"(to), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w), "r"(bar) : "memory");
}

// A warp is done with a stage, which BOTH blocks of a cluster may have filled.
template <bool BOTH> DEVICE void release(u32 bar, u32 lane) {
  if (!BOTH && lane == 0) arrive(bar);
  if (BOTH && lane < 2) asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(bar, lane)) : "memory");
}

// A bulk copy to this block, or to the same place in BOTH blocks of a cluster.
#define COPY(form, operands, ...) \
  if (BOTH) asm volatile("cp.async.bulk" form ".mbarrier::complete_tx::bytes.multicast::cluster " operands ", %1;" ::"r"(to), "h"((u16)3), "r"(bar), __VA_ARGS__ : "memory"); \
  else asm volatile("cp.async.bulk" form ".mbarrier::complete_tx::bytes " operands ";" ::"r"(to), "h"((u16)0), "r"(bar), __VA_ARGS__ : "memory")

template <bool BOTH = false> DEVICE void copy_bulk(u32 to, const void* from, u32 bytes, u32 bar) {
  COPY(".shared::cluster.global", "[%0], [%3], %4, [%2]", "l"(from), "r"(bytes));
}
template <bool BOTH> DEVICE void load_matrix(u32 to, const TensorMap& map, u32 bar, int row, int channel) {
  COPY(".tensor.2d.shared::cluster.global", "[%0], [%3, {%4, %5}], [%2]", "l"(&map), "r"(channel), "r"(row));
}
template <bool BOTH = false> DEVICE void load_box(u32 to, const TensorMap& map, u32 bar, int column, int row, int head, int batch) {
  COPY(".tensor.4d.shared::cluster.global", "[%0], [%3, {%4, %5, %6, %7}], [%2]", "l"(&map), "r"(column), "r"(row), "r"(head), "r"(batch));
}
template <bool BOTH> DEVICE void load_pixels(u32 to, const TensorMap& map, u32 bar, int image, int y, int x, int channel, u16 down, u16 across) {
  COPY(".tensor.4d.shared::cluster.global.im2col", "[%0], [%3, {%4, %5, %6, %7}], [%2], {%8, %9}", "l"(&map), "r"(channel), "r"(x), "r"(y),
       "r"(image), "h"(across), "h"(down));
}

// Rows of PITCH bytes at a shared address / 16. The swizzle follows address bits, so a tile may start at any row.
template <int PITCH> DEVICE u64 descriptor(u32 at) {
  constexpr u32 high = PITCH / 2 | (PITCH == 128 ? 1u : PITCH == 64 ? 2u : 3u) << 30;
  return (u64)high << 32 | at;
}

// The operands of a wgmma's left matrix in registers, and the wait for all wgmmas on some accumulators.
#define FRAGMENT(a) "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3])
#define COMPLETE(operands) \
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory"); \
  asm volatile("" : operands::"memory")  // as one statement, they keep the loop before them from being unrolled

// A plain load would be kept in registers for the next row, and spill.
DEVICE float4 shared_quad(u32 from) {
  float4 v;
  asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];" : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "r"(from));
  return v;
}
