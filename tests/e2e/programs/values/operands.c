// An SDT marker with every form of operand.
#include <sys/sdt.h>

int table[4] = {10, -11, 12, 13};
const char *label = "marked";

int main(void) {
  __asm__ volatile(
      "mov $0x1280, %%eax; mov $2, %%ecx; lea table(%%rip), %%rdx\n"
      STAP_PROBE_ASM(forms, all, -1@%%al 1@%%ah -4@$-7 -4@4(%%rdx) 4@(%%rdx,%%rcx,4) -4@12+table(%%rip) -4@table+4(%%rip) 8@label(%%rip) 8@%%xmm0)
      : : : "rax", "rcx", "rdx", "memory");
  return 0;
}
