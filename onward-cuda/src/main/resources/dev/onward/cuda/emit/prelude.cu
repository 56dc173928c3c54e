// What every kernel source starts with. No header is used, so NVRTC needs none of the CUDA toolkit.

typedef unsigned char u8;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define DEVICE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")

// Kernels start early and overlap. Each must wait before it touches a tensor, or the reuse of buffers would race.
DEVICE void launch_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
DEVICE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Later kernels run on whatever a failed one left, so only the first failure means anything.
DEVICE void report(volatile u32* flag, u32 code) { if (*flag == 0) *flag = code; }

template <class To, class From> DEVICE To bit_cast(From value) {
  union { From from; To to; } both = {value};
  return both.to;
}

template <class T> constexpr bool IS_SIGNED = T(-1) < T(0);
template <class T> DEVICE T magnitude(T a) { return IS_SIGNED<T> && a < T(0) ? T(0 - (u64)a) : a; }
template <class T> DEVICE T quotient(T a, T b) { return b == 0 ? 0 : IS_SIGNED<T> && b == T(-1) ? T(0 - (u64)a) : a / b; }
template <class T> DEVICE T rest(T a, T b) { return b == 0 ? a : IS_SIGNED<T> && b == T(-1) ? 0 : a % b; }
template <class T> DEVICE T shift_left(T a, T n) { return (u64)n >= 8 * sizeof(T) ? 0 : T((u64)a << n); }
template <class T> DEVICE T shift_right(T a, T n) {
  return (u64)n < 8 * sizeof(T) ? a >> n : IS_SIGNED<T> ? a >> (8 * sizeof(T) - 1) : 0;
}

template <class T> DEVICE T least(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T greatest(T a, T b) { return a < b ? b : a; }
DEVICE f64 least(f64 a, f64 b) { return a != a ? a : b != b ? b : fmin(a, b); }
DEVICE f64 greatest(f64 a, f64 b) { return a != a ? a : b != b ? b : fmax(a, b); }
#if __CUDA_ARCH__ >= 800
DEVICE f32 least(f32 a, f32 b) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
DEVICE f32 greatest(f32 a, f32 b) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
#else
DEVICE f32 least(f32 a, f32 b) { return a != a ? a : b != b ? b : fminf(a, b); }
DEVICE f32 greatest(f32 a, f32 b) { return a != a ? a : b != b ? b : fmaxf(a, b); }
#endif

// The conversion instructions saturate, but some turn NaN into the lowest integer.
#define SATURATING(integer, suffix) \
  DEVICE integer saturate_##integer(f32 a) { return a != a ? 0 : __float2##suffix##_rz(a); } \
  DEVICE integer saturate_##integer(f64 a) { return a != a ? 0 : __double2##suffix##_rz(a); }
SATURATING(i32, int)
SATURATING(u32, uint)
SATURATING(i64, ll)
SATURATING(u64, ull)

DEVICE f32 from_half(u32 bits) { f32 value; asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)bits)); return value; }
DEVICE u32 to_half(f32 value) { u16 bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); return bits; }

// For results that are rounded to 16 bits anyway.
DEVICE f32 approximate_exp(f32 a) { a *= 1.442695041f; asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a)); return a; }
DEVICE f32 approximate_quotient(f32 a, f32 b) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(b)); return a * b; }
DEVICE f32 approximate_root(f32 a) { asm("sqrt.approx.f32 %0, %0;" : "+f"(a)); return a; }
DEVICE f32 approximate_tanh(f32 a) { asm("tanh.approx.f32 %0, %0;" : "+f"(a)); return a; }
DEVICE f32 approximate_gate(f32 a, f32 gate) { return fmaf(0.5f * a, approximate_tanh(0.5f * gate), 0.5f * a); }  // a * sigmoid(gate)
DEVICE f32 approximate_erf(f32 a) {
  const f32 square = fminf(a * a, 25);
  return approximate_tanh(a * fmaf(square, fmaf(square, -0.001527345f, 0.1035256f), 1.128327f));
}

template <int N, class T> struct alignas(N * sizeof(T)) Run { T cells[N]; };
template <int BYTES> struct Word;
template <> struct Word<1> { typedef u8 Type; };
template <> struct Word<2> { typedef u16 Type; };
template <> struct Word<4> { typedef u32 Type; };
template <> struct Word<8> { typedef uint2 Type; };
template <> struct Word<16> { typedef uint4 Type; };
template <int N, class T> DEVICE Run<N, T> load_run(const T* from) {
  return bit_cast<Run<N, T>>(*(const typename Word<N * sizeof(T)>::Type*)from);
}
template <int N, class T> DEVICE void store_run(T* to, Run<N, T> run) {
  typedef typename Word<N * sizeof(T)>::Type Whole;
  *(Whole*)to = bit_cast<Whole>(run);
}

// The value of the thread at this one's position XOR DISTANCE.
template <int THREADS, int DISTANCE, class T> DEVICE T exchange(T value) {
  if constexpr (DISTANCE < 32) {
    return __shfl_xor_sync(~0u, value, DISTANCE);
  } else {
    __shared__ T values[THREADS];
    __syncthreads();
    values[threadIdx.x] = value;
    __syncthreads();
    return values[threadIdx.x ^ DISTANCE];
  }
}

// Four adjacent lanes hold one row of a tensor core's results.
template <class Combine> DEVICE f32 across_row(f32 value, Combine combine) {
  value = combine(value, __shfl_xor_sync(~0u, value, 1));
  return combine(value, __shfl_xor_sync(~0u, value, 2));
}
DEVICE f32 sum_across_row(f32 value) { return across_row(value, [](f32 a, f32 b) { return a + b; }); }
DEVICE float2 sum_across_row(float2 pair) { return {sum_across_row(pair.x), sum_across_row(pair.y)}; }

// How the tensors of a matrix product are stored and multiplied.
enum Format { FP32, TF32, FP16, BF16 };

// Two adjacent 16-bit floats.
template <int FORMAT> DEVICE u32 pack_pair(f32 low, f32 high) {
#if __CUDA_ARCH__ >= 800
  u32 pair;
  if (FORMAT == BF16) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return to_half(low) | to_half(high) << 16;
#endif
}
template <int FORMAT> DEVICE f32 unpack_low(u32 pair) { return FORMAT == BF16 ? __uint_as_float(pair << 16) : from_half(pair); }

