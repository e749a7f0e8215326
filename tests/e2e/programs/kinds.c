// One value of every kind that an event can hold.
#include <stdbool.h>

struct value {
  signed char small;
  unsigned long big;
  bool yes;
  float ratio;
  enum { RED, GREEN = -1 } colour;
  const char *name;
  int numbers[2];
  struct value *next;
  struct { int x; } points[2];
};

void show(struct value *v) {}

int main(void) {
  char name[] = "a\xff";
  show(&(struct value){-3, -1, true, 0.5, GREEN, name, {1, -2}, 0, {{1}, {2}}});
  return 0;
}
