// An exception passes through a function, which must not notice that its return is probed.

#include <stdexcept>

#include "tell.h"

OPAQUE long check(long n) {
  if (n % 3 == 0) throw std::runtime_error("a multiple of three");
  return n;
}

OPAQUE long passing(long n) { return hidden(check(n)) * 2; }

int main() {
  for (long n = 1; n <= 7; ++n) {
    try {
      tell("passing", passing(hidden(n)));
    } catch (const std::exception&) {
      tell("caught", n);
    }
  }
}
