// The second function called twin, for copies.c.

#include "tell.h"

extern volatile long sink;

static OPAQUE long twin(long n) { return sink = n + 1; }

void call_other_twin(long n) {
  tell("twin", n);
  sink = twin(n);
}
