// Programs tell what they did, so that a test can compare a probe's events with the truth.

#pragma once

#include <stdio.h>

#define OPAQUE __attribute__((noinline))

// Prints one line, "WHAT VALUE".
static OPAQUE void tell(const char *what, long value) { printf("%s %ld\n", what, value); }

// A number that the optimiser cannot see through.
static inline long hidden(long value) {
  __asm__ volatile("" : "+r"(value));
  return value;
}
