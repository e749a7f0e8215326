// A program whose debug data takes 128 MiB once it is decompressed.
__asm__(".pushsection .debug_ranges\n.zero 128 << 20\n.popsection");

int main(int argc, char** argv) {
  return argc;
}
