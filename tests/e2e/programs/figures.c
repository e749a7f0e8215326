// Calls note() with values of many types, which are at the ends of their ranges.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum color { RED, GREEN };

struct sample {
  uint64_t huge;
  int64_t low;
  double ratio;
  bool flag;
  enum color color;
  int pair[2];
};

void note(const struct sample* s) {
}

int main(void) {
  note(&(struct sample){UINT64_MAX, INT64_MIN, 0.5, true, GREEN});
  note(&(struct sample){UINT64_MAX, INT64_MIN, -2.25, true, GREEN});
  note(&(struct sample){UINT64_MAX - 1, -1, NAN, false, 7});
  return 0;
}
