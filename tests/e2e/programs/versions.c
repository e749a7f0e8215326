// With -DLIBRARY, a library that has two versions of one symbol. Otherwise a caller of both.

#ifdef LIBRARY

volatile long kept;
long greet_old(long n) { return kept = n; }
long greet_new(long n) { return kept = -n; }
__asm__(".symver greet_old, greet@V1");
__asm__(".symver greet_new, greet@@V2");

long everywhere(long n) { return kept = n + 1; }

#else

long greet(long n);
long greet_first(long n);
__asm__(".symver greet_first, greet@V1");

static __attribute__((noinline)) long everywhere(long n) { return n; }

int main(void) {
  greet_first(1);
  greet(2);
  return everywhere(0);
}

#endif
