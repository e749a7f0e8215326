// Frames whose names have to be demangled.

volatile long sink;

extern "C" __attribute__((noinline)) void leaf(long n) { sink = n; }

namespace shop {
namespace {
inline __attribute__((always_inline)) void Hidden(long n) { leaf(n); sink = 1; }
}  // namespace

template <typename T>
struct Cart {
  __attribute__((always_inline)) void Count(T n) const { Hidden(n); sink = 2; }
  __attribute__((noinline)) void Add(T n, const char*) { Count(n); sink = 3; }
};
}  // namespace shop

int main(int count, char** words) {
  shop::Cart<int>().Add(count, words[0]);
  return 0;
}
