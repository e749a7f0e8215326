// Each erase() makes one call of the tree's _M_upper_bound, which begins with a loop. gcc copies the
// mark of its entry along with the loop's test.

#include <map>

volatile int count = 60;

int main() {
  std::map<int, int> numbers;
  for (int i = 0; i < count; ++i) numbers[i * 7919 % 61] = i;
  for (int i = 0; i < count; i += 3) numbers.erase(i);
}
