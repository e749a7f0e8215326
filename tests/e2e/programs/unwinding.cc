// An exception that passes through probed functions and through a call into a library.
#include <cstdio>
#include <stdexcept>
#include <vector>

namespace shop {
int Pick(int index) { return std::vector<int>{7}.at(index); }
int Order(int index) { return Pick(index) + 1; }
int Try(int index) {
  try {
    return Order(index);
  } catch (const std::out_of_range&) {
    return Order(0);
  }
}
}  // namespace shop

int main() { std::printf("%d\n", shop::Try(5)); }
