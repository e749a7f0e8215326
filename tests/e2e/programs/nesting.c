// Calls of every shape. The first argument chooses which.
#define _GNU_SOURCE
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

volatile int sink;
static jmp_buf escape;

APART int leaf(int n) { sink = n; return 2 * n; }
APART void greet(const char *name, char *buffer) { sink = leaf(3) + (name == buffer); }
APART int fib(int n) { int a, b; if (n < 2) return n; a = fib(n - 1); b = fib(n - 2); sink = a; return a + b; }
APART int is_odd(int n);
APART int is_even(int n) { return n == 0 ? 1 : is_odd(n - 1); }
APART int is_odd(int n) { return n == 0 ? 0 : is_even(n - 1); }

// Optimised, these are tail calls, and a function that is only a `ret`.
APART int hop(int n) { return leaf(n + 1); }
APART int skip(int n) { return hop(n + 1); }
APART void nothing(void) {}
static inline __attribute__((always_inline)) int folded(int k) { sink = k; return sink + 1; }
APART int holder(int k) { return folded(k) + leaf(k); }

APART void bail(void) { longjmp(escape, 1); }
APART void descend(int n) { if (n == 0) bail(); else descend(n - 1); sink = n; }
APART void quit(int status) { exit(status); }

APART void doze(void) { usleep(200000); sink = 0; }
APART void slow(void) { leaf(1); doze(); leaf(2); sink = 0; }
APART void block(void) { sink = getchar(); }
APART void *worker(void *n) { for (int i = 0; i < 100; ++i) greet("x", 0); return n; }
APART int split(void) { int child = fork(); sink = child; return child == 0; }
APART int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

APART void libraries(void) {
  int pair[] = {2, 1};
  char *copy = strdup("hello");
  sink = strlen(copy);
  rand();
  rand();
  getppid();
  qsort(pair, 2, sizeof(int), compare);
  sink = cbrt(sink);
  free(copy);
}

// Enough calls of one function to share a site in its stub, one of which may be skipped.
APART int measure(const char *text) { return atoi(text); }
APART void often(int also) {
  sink = atoi("1"); sink = atoi("2"); sink = measure("3"); sink = atoi("4");
  if (also) atoi("0");
  sink = atoi("5");
}

int main(int argc, char **argv) {
  switch (argc > 1 ? argv[1][0] : 0) {
    case 'p':  // plain
      greet("world", 0);
      leaf(5);
      break;
    case 'c':  // counts
      for (int i = 0; i < 7; ++i) greet("again", 0);
      fib(10);
      is_even(9);
      skip(1);
      break;
    case 'o':  // optimised
      skip(1);
      nothing();
      nothing();
      holder(4);
      is_even(4);
      leaf(9);
      break;
    case 'j':  // jump
      if (!setjmp(escape)) descend(1);
      leaf(1);
      quit(3);
      break;
    case 's':  // slow
      slow();
      leaf(3);
      break;
    case 'b':  // block
      block();
      break;
    case 'w':  // wait, and then go on
      puts("waiting");
      fflush(stdout);
      block();
      leaf(1);
      break;
    case 't': {  // threads
      pthread_t threads[3];
      for (int i = 0; i < 3; ++i) pthread_create(&threads[i], 0, worker, 0);
      for (int i = 0; i < 3; ++i) pthread_join(threads[i], 0);
      break;
    }
    case 'f':  // fork
      if (!split()) wait(0);
      break;
    case 'm':  // many
      often(0);
      break;
    case 'l':  // libraries
      libraries();
      break;
  }
  return 0;
}
