// Vectors of floats. Arithmetic uses the compiler's vector types, which become NEON on Arm and SSE2
// on plain x86-64; the few operations that they lack are written here for each instruction set.
#pragma once

namespace raster::RASTER_ISA {

constexpr int kLanes = RASTER_LANES;
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Bits = uint32_t __attribute__((vector_size(4 * kLanes)));
using Quad = float __attribute__((vector_size(16)));
constexpr int kQuads = kLanes / 4;  // in a vector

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
inline Mask has_bit(Ints x, int n) {
  return _mm512_test_epi32_mask(__m512i(x), __m512i(Ints{} + (1 << n)));
}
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
inline Mask has_bit(Ints x, int n) { return Ints(Bits(x) << (31 - n)) < 0; }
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

// 2^x for x in [-100, 100], never above 1 for negative x; elsewhere the result means nothing. The
// relative error is 2e-3 with a polynomial of degree 2, 8e-5 with degree 3, and 4e-6 with degree 4,
// which AVX-512 has no need of.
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
  Floats power = 1 + f * (0.7029418f + f * 0.2398640f);
  if (kDegree == 3) power = 0.9999281f + f * (0.6932610f + f * (0.2426111f + f * 0.0551717f));
  if (kDegree == 4)
    power = 1 + f * (0.6931242f + f * (0.2402410f + f * (0.0559064f + f * 0.0095829f)));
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

// 2^n for n in [0, 30].
inline Ints bit(Ints n) { return kLanes > 4 ? 1 << n : truncate(Floats((n + 127) << 23)); }

// Interleave the first or the second halves of two vectors' quads.
#if RASTER_LANES == 16
inline Floats zip_low(Floats a, Floats b) { return _mm512_unpacklo_ps(a, b); }
inline Floats zip_high(Floats a, Floats b) { return _mm512_unpackhi_ps(a, b); }
#elif RASTER_LANES == 8
inline Floats zip_low(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b); }
inline Floats zip_high(Floats a, Floats b) { return _mm256_unpackhi_ps(a, b); }
#else
inline Floats zip_low(Floats a, Floats b) { return Floats{a[0], b[0], a[1], b[1]}; }
inline Floats zip_high(Floats a, Floats b) { return Floats{a[2], b[2], a[3], b[3]}; }
#endif

// Transposes four vectors as 4x4 matrices: their first quads, their second quads, and so on.
inline void transpose(Floats v[4]) {
  for (int round = 0; round < 2; ++round) {
    const Floats a = v[0], b = v[1], c = v[2], d = v[3];
    v[0] = zip_low(a, c), v[1] = zip_high(a, c), v[2] = zip_low(b, d), v[3] = zip_high(b, d);
  }
}

inline Floats join(const Quad q[kQuads]) {
#if RASTER_LANES == 16
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_set_m128(q[1], q[0])),
                            _mm256_set_m128(q[3], q[2]), 1);
#elif RASTER_LANES == 8
  return _mm256_set_m128(q[1], q[0]);
#else
  return q[0];
#endif
}

#if RASTER_LANES < 16
// For each value of lane_bits(), the lanes that are set and their number.
struct LaneLists {
  alignas(64) int32_t lanes[1 << kLanes][kLanes];
  uint8_t count[1 << kLanes];
};
inline constexpr LaneLists kLaneLists = [] {
  LaneLists lists{};
  for (int bits = 0; bits < 1 << kLanes; ++bits) {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (bits >> lane & 1) lists.lanes[bits][lists.count[bits]++] = lane;
    }
  }
  return lists;
}();
#endif

// Writes the values whose lanes are in the mask, in order, and returns their number. Up to kLanes
// places are overwritten.
inline int compress(Mask mask, Ints values, int32_t* list) {
#if RASTER_LANES == 16
  store(list, _mm512_mask_compress_epi32(__m512i(values), mask, __m512i(values)));
  return __builtin_popcount(mask);
#else
  const int32_t* lanes = kLaneLists.lanes[lane_bits(mask)];
#if RASTER_LANES == 8
  store(list, _mm256_permutevar8x32_epi32(__m256i(values), load<__m256i>(lanes)));
#else
  int32_t each[kLanes];
  store(each, values);
  for (int i = 0; i < kLanes; ++i) list[i] = each[lanes[i]];
#endif
  return kLaneLists.count[lane_bits(mask)];
#endif
}

// As compress(), for the values first, first + 1 and so on, which need no shuffling.
inline int compress_numbers(Mask mask, int first, int32_t* list) {
#if RASTER_LANES == 16
  return compress(mask, lane_numbers() + first, list);
#else
  store(list, load<Ints>(kLaneLists.lanes[lane_bits(mask)]) + first);
  return kLaneLists.count[lane_bits(mask)];
#endif
}

}  // namespace raster::RASTER_ISA
