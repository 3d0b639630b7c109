// Vectors of floats. Arithmetic uses the compiler's vector types, which become NEON on Arm and SSE2
// on plain x86-64; the few operations that they lack are written here for each instruction set.
#pragma once

namespace raster::RASTER_ISA {

constexpr int kLanes = RASTER_LANES;
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Bits = uint32_t __attribute__((vector_size(4 * kLanes)));

template <class Vector = Floats>
inline Vector load(const void* source) {
  Vector vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class Vector>
inline void store(void* target, Vector vector) {
  std::memcpy(target, &vector, sizeof vector);
}

inline void prefetch(const void* start, size_t bytes) {
  for (size_t i = 0; i < bytes; i += 64) __builtin_prefetch(static_cast<const char*>(start) + i);
}

inline Floats all(float value) { return value - Floats{}; }
inline Ints truncate(Floats x) { return __builtin_convertvector(x, Ints); }
inline Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

// Everywhere, comparisons with NaN are false, and min and max of NaN and b give b.
#if RASTER_LANES == 16

using Mask = __mmask16;
inline Mask less(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
inline Mask less(Ints a, Ints b) { return _mm512_cmplt_epi32_mask(__m512i(a), __m512i(b)); }
inline Mask at_most(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
inline uint32_t lane_bits(Mask mask) { return mask; }
inline Floats where(Mask mask, Floats x) { return _mm512_maskz_mov_ps(mask, x); }
inline Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
inline Floats sqrt(Floats x) { return _mm512_sqrt_ps(x); }

#else

using Mask = Ints;
inline Mask less(Floats a, Floats b) { return a < b; }
inline Mask less(Ints a, Ints b) { return a < b; }
inline Mask at_most(Floats a, Floats b) { return a <= b; }
inline Floats where(Mask mask, Floats x) { return Floats(mask & Ints(x)); }

#if RASTER_LANES == 8
inline uint32_t lane_bits(Mask mask) { return _mm256_movemask_ps(Floats(mask)); }
inline Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
#elif defined(__SSE2__)
inline uint32_t lane_bits(Mask mask) { return _mm_movemask_ps(Floats(mask)); }
inline Floats min(Floats a, Floats b) { return _mm_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm_max_ps(a, b); }
inline Floats sqrt(Floats x) { return _mm_sqrt_ps(x); }
#else
inline uint32_t lane_bits(Mask mask) {
  const Ints bits = mask & Ints{1, 2, 4, 8};
  return bits[0] + bits[1] + bits[2] + bits[3];
}
inline Floats min(Floats a, Floats b) { return a < b ? a : b; }
inline Floats max(Floats a, Floats b) { return a > b ? a : b; }
inline Floats sqrt(Floats x) {
  return Floats{std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])};
}
#endif

#endif

inline Floats clamp(Floats x, float low, float high) { return min(max(x, all(low)), all(high)); }

// 2^x for x in [-100, 0], never above 1; elsewhere the result means nothing. The relative error is
// 2e-3 with a polynomial of degree 2, and 8e-5 with degree 3.
template <int kDegree>
inline Floats exp2(Floats x) {
#if RASTER_LANES == 16
  const Floats f = _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);  // 0 to 1
  const Floats power = kDegree == 2
                           ? 1 + f * (0.6659609f + f * 0.3299324f)
                           : 0.9999252f + f * (0.6958335f + f * (0.2260672f + f * 0.0780245f));
  return _mm512_scalef_ps(power, x);
#else
  constexpr float kRounder = 3 << 22;  // adding it leaves the nearest integer in the low bits
  const Floats rounded = x + kRounder;
  const Floats f = x - (rounded - kRounder);  // -0.5 to 0.5
  const Floats power = kDegree == 2
                           ? 1 + f * (0.7029418f + f * 0.2398640f)
                           : 0.9999281f + f * (0.6932610f + f * (0.2426111f + f * 0.0551717f));
  return Floats(Bits(power) + (Bits(rounded) << 23));
#endif
}

// For positive x, to about 1e-6.
inline Floats log2(Floats x) {
  const Ints exponent = (Ints(x) - 0x3f3504f3) >> 23;  // leaves a factor within sqrt(2) of 1
  const Floats factor = Floats(Bits(x) - (Bits(exponent) << 23));
  const Floats t = (factor - 1) / (factor + 1), t2 = t * t;
  return to_floats(exponent) + t * (2.8853901f + t2 * (0.9615880f + t2 * 0.5957811f));
}

inline Ints lane_numbers() {
  static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kNumbers);
}

// Writes the values whose lanes are in the mask, in order, and returns their number. Up to kLanes
// places are overwritten.
inline int compress(Mask mask, Ints values, int32_t* list) {
#if RASTER_LANES == 16
  store(list, _mm512_mask_compress_epi32(__m512i(values), mask, __m512i(values)));
  return __builtin_popcount(mask);
#elif RASTER_LANES == 8
  static constexpr auto kLanesOfMask = [] {  // a byte for each
    std::array<uint64_t, 256> table{};
    for (int bits = 0; bits < 256; ++bits) {
      for (int lane = 7; lane >= 0; --lane) {
        if (bits >> lane & 1) table[bits] = table[bits] << 8 | lane;
      }
    }
    return table;
  }();
  const __m256i lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(kLanesOfMask[lane_bits(mask)]));
  store(list, _mm256_permutevar8x32_epi32(__m256i(values), lanes));
  return __builtin_popcount(lane_bits(mask));
#else
  int count = 0;
  for (int lane = 0; lane < kLanes; ++lane) list[count] = values[lane], count -= mask[lane];
  return count;
#endif
}

}  // namespace raster::RASTER_ISA
