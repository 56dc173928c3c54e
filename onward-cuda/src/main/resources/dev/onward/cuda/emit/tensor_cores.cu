// Asynchronous copies and mma.sync in the FORMAT that the host defines, for every GPU from Turing on.

struct Divisor { u32 value, reciprocal; u64 shift; };

// Divides a number below 2^31, and returns the remainder.
DEVICE u32 take(u32& number, const Divisor& divisor) {
  const u32 whole = number;
  number = (u64)whole * divisor.reciprocal >> (u32)divisor.shift;
  return whole - number * divisor.value;
}

// The order in which 32 columns go to a tensor core, so that a thread's results are 8 adjacent ones. It is its own inverse.
DEVICE u32 interleaved(u32 column) { return column / 32 * 32 + column / 2 % 4 * 8 + column / 8 % 4 * 2 + column % 2; }

// Addresses in shared memory are 32-bit numbers, to which the compiler can add constants for free.
DEVICE u32 address_of(const void* shared) { return __cvta_generic_to_shared(shared); }
template <class T> DEVICE T& in_shared(u32 address) { return *(T*)__cvta_shared_to_generic(address); }

// 16 bytes, or zeros.
DEVICE void copy_wide(u32 to, const void* from, bool valid) {
#if __CUDA_ARCH__ >= 800
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p; }" ::"r"(to), "l"(from), "r"((u32)valid) : "memory");
#else
  in_shared<uint4>(to) = valid ? *(const uint4*)from : uint4{};
#endif
}

// 16 bytes, of which all but the first few become zero.
DEVICE void copy_part(u32 to, const void* from, u32 bytes) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
#else
  uint4 words = bytes ? *(const uint4*)from : uint4{};
  UNROLL for (int i = 0; i < 4; i++) (&words.x)[i] &= bytes > 4 * i + 2 ? ~0u : bytes > 4 * i ? 0xffff : 0;
  in_shared<uint4>(to) = words;
#endif
}
DEVICE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}
template <int PENDING> DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
  __syncthreads();
}

DEVICE void load_matrices(u32 (&to)[4], u32 from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(from) : "memory");
#if __CUDA_ARCH__ >= 800
  if (FORMAT == TF32) UNROLL for (int i = 0; i < 4; i++) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(to[i]) : "f"(__uint_as_float(to[i])));
#endif
}

// Leaves the 11 leading bits of a float, and returns the rest. What is not finite leaves a rest that is not.
DEVICE float split_float(u32& bits) {
  const float whole = __uint_as_float(bits);
  bits = (bits + 0x1000) & ~0x1fffu;
  return whole - __uint_as_float(bits);
}

#define MMA(kind) \
  asm("mma.sync.aligned." kind ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
DEVICE void multiply_fragments(float (&c)[4], const u32 (&a)[4], const u32* b) {
#if __CUDA_ARCH__ >= 800
  if (FORMAT <= TF32) MMA("m16n8k8.row.col.f32.tf32.tf32");
  else if (FORMAT == BF16) MMA("m16n8k16.row.col.f32.bf16.bf16");
  else MMA("m16n8k16.row.col.f32.f16.f16");
#else
  UNROLL for (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
#endif
}

