// What this x86 processor and its operating system can run. Zig's run time leaves
// __builtin_cpu_supports always false, so the processor is asked directly.
#pragma once

#include <cpuid.h>

namespace raster {

struct Processor {
  bool avx2 = false;    // with FMA and BMI
  bool avx512 = false;  // F and DQ, and all of the above
};

inline Processor this_processor() {
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return {};
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return {};

  constexpr unsigned kYmm = 0x06, kZmm = 0xe0;  // registers that the system saves for a thread
  unsigned saved;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  const bool avx2 = has(saved, kYmm) && has(b, bit_AVX2 | bit_BMI);
  return {avx2, avx2 && has(saved, kZmm) && has(b, bit_AVX512F | bit_AVX512DQ)};
}

}  // namespace raster
