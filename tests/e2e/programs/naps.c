// naps FILE: calls nap() for 1 ms 50 times, for 8 ms 40 times and for 30 ms 10 times, in a mixed
// order. For each call it writes a line to FILE with the nanoseconds that it took as seen from
// inside, and as seen by its caller. A tracer must find a duration between the two.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

long nap(long ms) {
  const long start_ns = now_ns();
  usleep(ms * 1000);
  return now_ns() - start_ns;
}

int main(int argc, char** argv) {
  FILE* out = argc == 2 ? fopen(argv[1], "w") : NULL;
  if (out == NULL) return 1;
  for (int i = 0; i < 100; ++i) {
    const long start_ns = now_ns();
    const long inside_ns = nap(i % 10 == 9 ? 30 : i % 2 == 1 ? 8 : 1);
    fprintf(out, "%ld %ld\n", inside_ns, now_ns() - start_ns);
  }
  return fclose(out);
}
