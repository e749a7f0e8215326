// Functions whose signatures are not what the calling convention would make of their source.
#include <stdlib.h>

#include "keep.h"

struct box { long pad, inner; };
volatile long sink;

__attribute__((noinline)) static long ignored(const struct box *box) {
  sink = 1000 * box->inner;
  return box->inner + 5;
}
__attribute__((noinline)) static long used(const struct box *box) {
  sink = 1000 * box->inner;
  return box->inner + 6;
}
__attribute__((noinline)) static void shifted(long unused, long kept) { USE(&kept); }
KEEP __attribute__((ms_abi)) void foreign(long first, long second) { USE(first); USE(second); }

int main(int argc, char **argv) {
  for (int i = 0; i < atoi(argv[1]); i++) {
    struct box box = {0, 10 + i};
    ignored(&box);
    sink = used(&box);
    shifted(rand(), 20 + i);
    foreign(30 + i, 40);
  }
  return 0;
}
