// Functions that receive every kind of C value.
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "keep.h"

enum level { LOW = -1, HIGH = 3 };
enum mask { NONE, TOP = 0x80000000u };
struct pair { int left; long right; };
struct mixed { double weight; int id; };
struct wide { long a, b, c; };
struct flags { unsigned ready : 1; int step : 4; uint64_t stamp : 40; bool last : 1; enum level level : 3; };
struct __attribute__((packed)) odd { char tag; int number; long across : 60; };
struct shape {
  struct pair corners[2];
  short sides[3];
  union { int whole; unsigned char bytes[4]; };
  float scale;
  long double precise;
};
struct link { long number; struct link *next; };
struct huge { struct pair rows[2000]; };

long total = 77;
static struct pair origin = {-1, -2};
_Thread_local int per_thread = 5;
int squares[100];

KEEP void integers(signed char a, unsigned short b, int c, uint64_t d, bool e, enum level f, enum mask g, long h) {
  USE(a); USE(b); USE(c); USE(d); USE(e); USE(f); USE(g); USE(h);
}
KEEP void by_value(struct pair pair, struct wide wide, struct mixed mixed, float ratio, int after) {
  USE(pair.left); USE(pair.right); USE(wide.c); USE(mixed.id); USE(mixed.weight > ratio); USE(after);
}
KEEP void escapes(int n, struct pair pair) { USE(&n); USE(&pair); }
KEEP void bits(struct flags *flags, struct odd *odd) { USE(flags); USE(odd); }
KEEP void draw(struct shape *shape) { USE(shape); }
KEEP void walk(struct link *link) { USE(link); }
KEEP void pick(const int *numbers, struct pair *pairs, int i) { USE(numbers); USE(pairs); USE(i); }
KEEP void opaque(void *data, struct huge *huge) { USE(data); USE(huge); }
KEEP void count(void) {
  static int calls = 10;
  calls++;
  USE(&calls); USE(&origin); USE(&per_thread);
}

KEEP struct pair make_pair(int n) { return (struct pair){n, -n}; }
KEEP struct wide make_wide(long n) { return (struct wide){n, n + 1, n + 2}; }
KEEP struct mixed make_mixed(int n) { return (struct mixed){n / 2.0, n}; }
KEEP int attempt(int n) { USE(n); return n == 1 ? -ENOENT : n; }
KEEP long factorial(int n) {
  long result = n < 2 ? 1 : n * factorial(n - 1);
  USE(result);
  return result;
}

KEEP void tick(void) { USE(0); }
KEEP int scopes(int n) {
  int outer = n * 3;
  USE(outer);
  tick();  // outer
  {
    int n = outer + 1;
    tick();  // inner
    USE(n); USE(outer);
  }
  int later = outer - n;
  tick();
  return later;
}
KEEP void forgets(long given) {
  USE(given);
  tick();
  tick();  // forgotten
  USE(0);
}
KEEP void spacious(int n) {
  struct huge huge;
  memset(&huge, 0, sizeof huge);
  USE(&huge);  // spacious
  USE(n);
}

int main(int argc, char **argv) {
  const int one = argc;
  for (int i = 0; i < 100; i++) squares[i] = i * i * one;
  integers(-one, 65535, -70000, UINT64_MAX, true, LOW, TOP, -8);
  integers(one, 0, 0, 0, false, 2, TOP + 1, 8);
  by_value((struct pair){1, 2}, (struct wide){3, 4, 5}, (struct mixed){6.5, 7}, 8.5f, 9);
  escapes(41, (struct pair){42, 43});
  bits(&(struct flags){1, -8, 0xfedcba9876, true, LOW}, &(struct odd){'x', -5, -6});
  draw(&(struct shape){{{1, 2}, {3, 4}}, {5, -6, 7}, {0x01020304}, 0.5f, -2.25L});
  struct link last = {3, 0}, first = {2, &last}, wild = {4, (struct link *)0xdead000000000100};
  walk(&first); walk(&last); walk(0); walk(&wild);
  struct pair pairs[70];
  for (int i = 0; i < 70; i++) pairs[i] = (struct pair){i, -i};
  pick(squares, pairs, 0); pick(squares, pairs, 63); pick(squares, pairs, 64); pick(squares, pairs, -1);
  opaque(&pairs[9], 0);
  count(); total++; count();
  USE(make_pair(11).left); USE(make_wide(12).a); USE(make_mixed(13).id);
  USE(attempt(one)); USE(attempt(2));
  USE(factorial(3 * one));
  USE(scopes(5 * one));
  forgets(1234);
  forgets(one + 50L);
  spacious(17);
  return 0;
}
