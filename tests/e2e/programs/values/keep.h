// Keeps the optimiser from looking into a function, or doing away with a value.
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")
