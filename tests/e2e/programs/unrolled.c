// A loop is unrolled, and the later copies of what it inlines keep no instruction at their place.

volatile long sink = 10;

static inline int square(int n) {
  sink = n;
  return n * n;
}

__attribute__((noinline)) int four(int n) {
  int total = 0;
  for (int i = 0; i < 4; ++i) total += square(i + n);
  return total;
}

int main(void) { sink = four(sink); }
