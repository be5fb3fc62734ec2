// The next call's panels are often in main memory, so a microkernel prefetches them, evenly over all its steps.
#pragma once

#include "microkernel.h"

typedef struct {
  const char *next;
  ptrdiff_t stride;
} Prefetch;

// For panels of `bytes` in `count` prefetches. With too few, the start of the panels is fetched.
static inline Prefetch plan_prefetch(const Gemm *gemm, ptrdiff_t bytes, ptrdiff_t count) {
  if (!gemm->prefetch || count <= 0) return (Prefetch){gemm->panels, 0};
  const ptrdiff_t stride = (bytes + count - 1) / count;
  return (Prefetch){gemm->prefetch, stride < LINE_BYTES ? stride : LINE_BYTES};
}

static inline __attribute__((always_inline)) void prefetch_next(Prefetch *prefetch) {
  __builtin_prefetch(prefetch->next, 0, 2);
  prefetch->next += prefetch->stride;
}
