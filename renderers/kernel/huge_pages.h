// Vectors in huge pages, where the system has them. Rendering reads large arrays in no simple
// order, and with small pages much of that time goes to translating addresses.
#pragma once

#include <new>
#include <vector>
#ifdef __linux__
#include <sys/mman.h>
#endif

namespace raster {

template <class Item>
struct HugePageAllocator {
  using value_type = Item;
  static constexpr size_t kPage = size_t{2} << 20;

  HugePageAllocator() = default;
  template <class Other>
  HugePageAllocator(const HugePageAllocator<Other>&) {}

  Item* allocate(size_t count) {
    const size_t bytes = (count * sizeof(Item) + kPage - 1) / kPage * kPage;
    void* memory = operator new (bytes, std::align_val_t{kPage});
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return static_cast<Item*>(memory);
  }

  void deallocate(Item* memory, size_t) { operator delete (memory, std::align_val_t{kPage}); }
  bool operator==(const HugePageAllocator&) const { return true; }
  bool operator!=(const HugePageAllocator&) const { return false; }
};

template <class Item>
using HugeVector = std::vector<Item, HugePageAllocator<Item>>;

}  // namespace raster
