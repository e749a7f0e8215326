// An __int128 for which only one register is left.

volatile long sink;

void wide(int a, __int128 b, int c, int d, __int128 split, int last) {
  sink = a + b + c + d + split + last;
}

int main(void) { wide(1, 2, 3, 4, 5, 6); }
