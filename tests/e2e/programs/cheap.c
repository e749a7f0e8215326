// Calls each function of cheap.S once, and then one that only an optimiser makes awkward.

#include "tell.h"

typedef void Function(long n, long *pointer);
Function tested, shuffled, narrowed, storing, loading, looping, intruding, shared;

long global = 77;

OPAQUE long many(long a, long b, long c, long d, long e, long f, long on_stack, long *pointer) {
  tell("many", a + b + c + d + e + f);
  return 0;
}

int main(void) {
  Function *const all[] = {shuffled, narrowed, storing, loading, looping, intruding, shared};
  for (unsigned i = 0; i < sizeof all / sizeof *all; ++i) {
    long pointed = 9;
    all[i](0x500000007, &pointed);
  }
  long pointed = 8;
  return ((__typeof__(many) *)hidden((long)many))(1, 2, 3, 4, 5, 6, 7, &pointed);
}
