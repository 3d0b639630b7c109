// A stable radix sort of 64-bit items whose upper bits are the key.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace raster {

// Orders items by bits [first_bit, first_bit + bit_count). `spare` is working memory.
inline void radix_sort(std::vector<uint64_t>& items, std::vector<uint64_t>& spare, int first_bit,
                       int bit_count) {
  constexpr int kMaxDigitBits = 12;
  const int passes = (bit_count + kMaxDigitBits - 1) / kMaxDigitBits;
  spare.resize(items.size());
  for (int pass = 0; pass < passes; ++pass) {
    const int digit_bits = (bit_count + passes - 1) / passes;
    const int shift = first_bit + pass * digit_bits;
    const uint32_t last_digit = (1u << digit_bits) - 1;
    uint32_t next[1 << kMaxDigitBits];
    for (uint32_t digit = 0; digit <= last_digit; ++digit) next[digit] = 0;
    for (const uint64_t item : items) ++next[(item >> shift) & last_digit];
    for (uint32_t digit = 0, start = 0; digit <= last_digit; ++digit) {
      start += std::exchange(next[digit], start);
    }
    for (const uint64_t item : items) spare[next[(item >> shift) & last_digit]++] = item;
    items.swap(spare);
  }
}

}  // namespace raster
