// Functions of which an optimiser makes several copies, or whose entry it makes hard to see.
// Callers tell each call, so that the functions themselves stay as the optimiser likes them.

#include <stdlib.h>

#include "tell.h"

#define CALL(function, n, ...) (tell(#function, n), function(n, ##__VA_ARGS__))

volatile long sink;
void call_other_twin(long n);

static inline __attribute__((always_inline)) long inlined(long n) {
  sink = n;  // in inlined
  return n + sink;
}

long both(long n) {
  sink = n * 3;
  return sink;
}
long (*volatile both_pointer)(long) = both;

struct pair { long left, right; };

static OPAQUE long cloned(long n, const struct pair *pair, int scale) {
  sink = n;
  return pair->right * scale + sink;
}

// gcc inlines the test and leaves the rest as split.part.0.
long split(long n) {
  if (__builtin_expect(n % 4 != 0, 1)) return 0;
  for (int i = 0; i < 3; ++i) fprintf(stderr, "%.0s", i % 2 ? "odd" : "even");
  fprintf(stderr, "%.0d%.0d", (int)(sink & 0), 0);
  fprintf(stderr, "%.0d%.0s", (int)(sink & 0), "");
  fprintf(stderr, "%.0s%.0d", "", (int)(sink & 0));
  return sink + n;
}
long (*volatile split_pointer)(long) = split;

static OPAQUE __attribute__((cold)) void complain(long n) { sink = n; }

OPAQUE long chilly(long n) {
  if (n % 3 == 0) {
    complain(n);
    complain(n + 1);
  }
  return sink + n;
}

OPAQUE long looping(long n) {
  do sink = n; while (--n > 0);
  return n;
}

static OPAQUE long twin(long n) { return sink = n; }

static long chosen_even(long n) { return sink = n; }
static long chosen_odd(long n) { return sink = -n; }
static void *choose(void) { return sink % 2 ? (void *)chosen_odd : (void *)chosen_even; }
long chosen(long n) __attribute__((ifunc("choose")));

OPAQUE long lines(long count) {
  long total = 0;
  for (long i = 0; i < count; ++i) {
    tell("turn", i);
    total += hidden(i) * 2;  // in the loop
    // no code
    if (i % 3 == 1) {
      tell("branch", i);
      sink = total - i;  // in the branch
    }
  }
  return total;
}

int main(void) {
  for (long n = hidden(1); n <= 8; n = hidden(n + 1)) {
    const struct pair pair = {n, hidden(n)};
    sink = CALL(inlined, n);
    if (n % 2) sink = CALL(inlined, n + 100);
    sink = CALL(both, n);
    tell("both", n + 100);
    both_pointer(n + 100);
    sink = CALL(cloned, n, &pair, 3);
    sink = CALL(cloned, n + 100, &pair, 3);
    sink = CALL(split, n);
    sink = CALL(split, n + 201);
    tell("split", n + 100);
    split_pointer(n + 100);
    sink = CALL(chilly, n);
    sink = CALL(looping, n);
    sink = CALL(twin, n);
    call_other_twin(n + 100);
    sink = CALL(chosen, n);
  }
  sink = lines(hidden(7));
  return 0;
}
