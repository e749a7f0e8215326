// One function for each way in which C++ names one. Each call has a number of its own.

#include <cstddef>
#include <string>

#define OPAQUE __attribute__((noinline))

volatile long sink;

namespace shop {

struct Cart {
  OPAQUE explicit Cart(int n) : total(n) { sink = n; }
  OPAQUE virtual ~Cart() { sink = total; }
  OPAQUE void add(int n) { sink = n + 1; }
  OPAQUE void add(int n, const std::string& label) { sink = n + label.size(); }
  OPAQUE void add(std::size_t n) { sink = n + 2; }
  OPAQUE void peek(int n) { sink = n + 3; }
  OPAQUE void peek(int n) const { sink = n + 4; }
  OPAQUE void operator+=(int n) { sink = n + 5; }
  OPAQUE void operator()(int n) { sink = n + 6; }
  OPAQUE bool operator<(int n) const { return sink < n; }
  long total;
};

template <typename T>
OPAQUE void weigh(int n, T item) { sink = n + sizeof item; }

inline namespace v2 {
OPAQUE void versioned(int n) { sink = n + 8; }
}  // namespace v2

}  // namespace shop

namespace {
OPAQUE void unnamed(int n) { sink = n + 7; }
}  // namespace

int main(int count, char**) {
  const int zero = count - 1;
  shop::Cart* volatile cart = new shop::Cart(zero + 1);
  cart->add(zero + 2);
  cart->add(zero + 3, "label");
  cart->add(std::size_t(zero + 4));
  cart->peek(zero + 5);
  static_cast<const shop::Cart*>(cart)->peek(zero + 6);
  *cart += zero + 7;
  (*cart)(zero + 8);
  sink = *cart < zero + 9;
  shop::weigh(zero + 10, char(zero));
  shop::weigh(zero + 11, long(zero));
  unnamed(zero + 12);
  shop::versioned(zero + 13);
  delete cart;
}
