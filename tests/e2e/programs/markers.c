// SDT markers: one behind a semaphore, and one with each form of operand, in two places.

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "tell.h"

#define SEMAPHORE(name) volatile unsigned short name __attribute__((section(".probes")))

SEMAPHORE(shop_guarded_semaphore);
SEMAPHORE(shop_forms_semaphore);

int global = -7;
short table[4] = {10, -20, 30, -40};

static inline __attribute__((always_inline)) void forms(long n, const short *row) {
  STAP_PROBE6(shop, forms, n, 42, global, row[n & 3], (signed char)-n, (unsigned char)(n + 200));
}

int main(void) {
  for (long n = hidden(1); n <= 3; n = hidden(n + 1)) {
    if (shop_guarded_semaphore) {
      tell("guarded", n);
      STAP_PROBE1(shop, guarded, n);
    }
    forms(n, (const short *)hidden((long)table));
  }
  forms(hidden(4), table);
  return 0;
}
