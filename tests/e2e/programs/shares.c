// Spends 75% of its time under heavy() and 25% under light(). The argument is seconds of CPU time.
#include <stdlib.h>
#include <time.h>

volatile unsigned long sink;

__attribute__((noipa)) void spin(unsigned long turns) { while (turns--) sink += turns; }
__attribute__((noipa)) void heavy(unsigned long turns) { spin(3 * turns); sink = 1; }
__attribute__((noipa)) void light(unsigned long turns) { spin(turns); sink = 2; }

int main(int argc, char **argv) {
  const double seconds = argc > 1 ? atof(argv[1]) : 1;
  // Uneven rounds cannot fall in step with the sampling.
  while (clock() < seconds * CLOCKS_PER_SEC) {
    const unsigned long turns = 1000000 + rand() % 500000;
    heavy(turns);
    light(turns);
  }
  return 0;
}
