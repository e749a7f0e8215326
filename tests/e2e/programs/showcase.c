// The ./prog and ./server of the examples in the manual's reference pages. It does one round of
// work, or with an argument one for each line that it reads.
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct peer { int port; };
struct request { int id; const char *path; struct peer *peer; };
struct cart { int total; };

int counter;
struct { long version; int level; } config;

long fibonacci(int n) {
  if (n < 2)
    return n;
  return fibonacci(n - 1) + fibonacci(n - 2);
}

int leaf(int n) { return 2 * n; }
int parse(const char *buf) { return buf[0]; }
int parse_header(int length) { return length; }
int http_reply(int status) { return status; }
int checkout(struct cart *cart) { return cart->total; }

int handle(struct request *req, int *ports, int i) {
  parse(req->path);
  parse_header(ports[i]);
  checkout(&(struct cart){42});
  usleep(150000);
  return http_reply(200);
}

void burn(void) {
  // In a guest, the clock also runs while the host does something else.
  clock_t end = clock() + CLOCKS_PER_SEC / 5;
  for (int round = 0; round < 200 || clock() < end; round++) {
    for (volatile int i = 0; i < 100000; i++) {}
  }
}

void do_round(void) {
  enum { BYTES = 300 << 12 };
  char *fresh = mmap(NULL, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < BYTES; i += 4096) fresh[i] = 1;
  munmap(fresh, BYTES);
  counter++;
  config.level = optind;
  handle(&(struct request){7, "/cart", &(struct peer){443}}, (int[]){80, 8080}, 1);
  burn();
}

int main(int argc, char **argv) {
  for (char byte; argc > 1 && read(0, &byte, 1) == 1; write(1, "ok\n", 3)) do_round();
  if (argc > 1) return 0;
  leaf(3);
  fibonacci(12);
  do_round();
  return 0;
}
