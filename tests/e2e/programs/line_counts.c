/* Lines that run a known number of times. Each one marked "simple" is compared with gcov. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

volatile long sink;

static inline __attribute__((always_inline)) void note(long n) {
  sink += n; /* simple */
  if (n % 4 == 0) /* simple */
    sink ^= n; /* simple */
}

__attribute__((noinline)) long classify(int n) { /* simple */
  long sum = 0; /* simple */
  for (int i = 0; i < n; i++) {
    if (i % 3 == 0) { /* simple */
      sum += i; /* simple */
      continue; /* simple */
    }
    int j = i; /* simple */
    while (j > 4) {
      j -= 5; /* simple */
      note(j); /* simple */
    }
    do {
      sum++; /* simple */
    } while (--j > 0);
    switch (i % 4) { /* simple */
      case 0:
        sum *= 2; /* simple */
        break; /* simple */
      case 1:
        sum -= i > 9 ? 1 : 2; /* simple */
      default:
        note(i); /* simple */
    }
    if (i == 25) /* simple */
      goto out; /* simple */
  }
  if (n < 0) /* simple */
    abort(); /* simple */
  sum = -sum; sum += 1; /* simple */
out:
  return sum; /* simple */
}

__attribute__((noinline)) long fibonacci(int n) { /* simple */
  if (n < 2) /* simple */
    return n; /* simple */
  return fibonacci(n - 1) + fibonacci(n - 2); /* simple */
}

static void *work(void *unused) {
  for (int n = 0; n < 30; n += 3)
    sink += classify(n); /* simple */
  return unused; /* simple */
}

int main(int argc, char **argv) {
  if (argc > 1) {
    puts("waiting");
    fflush(stdout);
    getchar();
  }
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  work(NULL);
  sink += fibonacci(12);
  if (argc > 9)
    __builtin_trap();
  return 0;
}
