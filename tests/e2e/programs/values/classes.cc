// C++ values: the library's types, references, base classes and templates.
#include <string>
#include <string_view>
#include <vector>

#include "keep.h"

#ifdef __OPTIMIZE__
#define FRAME_POINTER , "rbp"
#else
#define FRAME_POINTER
#endif

namespace shop {
enum class Size : unsigned char { kSmall, kLarge = 200 };
int opened = 8;
struct Root { int root = 1; };
struct Named { int id = 2; };
struct Priced : virtual Root { long price = 3; };
struct Item : Named, Priced {
  KEEP void Sell(int count) { USE(this); USE(count); }
  static int sold;
  int id = 4;
  Size size = Size::kLarge;
};
int Item::sold = 9;
struct Owner {
  ~Owner() { USE(this); }
  long handle;
};
}  // namespace shop

KEEP void Texts(const std::string& text, std::string_view view, std::string copy) {
  USE(&text); USE(view.data()); USE(view.size()); USE(&copy);
}
KEEP void Numbers(const std::vector<int>& numbers, int& i) { USE(&numbers); USE(&i); }
KEEP shop::Owner Pass(shop::Owner owner, int more) { return {owner.handle + more}; }
KEEP std::string Greet(int n) { return std::string(n, 'h'); }
template <typename T>
KEEP void Either(T value) { USE(&value); }

KEEP void Pause() { USE(0); }
KEEP void Spills(bool flag) {
  __asm__ volatile("" : : : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15" FRAME_POINTER);
  Pause();  // spilled
  if (flag) USE(1);
}

int main() {
  Spills(true);
  Texts("short", std::string_view("view and more", 4), "a copy that is too long to be kept inline");
  Texts(std::string("a\0b", 3), {}, "");
  int i = 1;
  Numbers({10, 20, 30}, i);
  i = 3;
  Numbers({10, 20, 30}, i);
  shop::Item().Sell(5);
  USE(Pass({6}, 7).handle);
  USE(Greet(3).size());
  Either<signed char>(-1);
  Either<unsigned>(4000000000);
  Either<long>(-5000000000);
  USE(&shop::opened); USE(&shop::Item::sold);
}
