// A program that is rebuilt. For each number n of its input it calls step() with a job whose value
// is 1000 * VERSION + n, and prints that. Versions differ in the offsets of the code and the value.
#include <stdio.h>

#ifndef VALUE_TYPE
#define VALUE_TYPE long
#endif

struct job {
  long padding[VERSION];
  VALUE_TYPE value;
};

#define TEXT(x) #x
#define REPEAT(count, instruction) ".rept " TEXT(count) "\n" instruction "\n.endr"

// Runs where step() of the version before was, and goes wrong if a breakpoint is left in it.
static unsigned long ballast(void) {
  unsigned long sum = 0;
  __asm__(REPEAT(40 * VERSION, "add $0x01010101, %0") : "+r"(sum));
  return sum;
}

long step(const struct job* job) {
  return job->value;
}

int main(void) {
  for (long n; scanf("%ld", &n) == 1;) {
    if (ballast() != 0x01010101ul * 40 * VERSION) return 1;
    printf("%ld\n", step(&(struct job){.value = 1000 * VERSION + n}));
    fflush(stdout);
  }
  return 0;
}
