// Strings of every length, and at the edges of what can be read.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "keep.h"

struct counted { size_t len; const unsigned char *data; };
struct named { char name[4]; char after[4]; };

KEEP void say(const char *text, const char *other) { USE(text); USE(other); }
KEEP void counted(struct counted *s) { USE(s); }
KEEP void named(struct named *n) { USE(n); }
KEEP void words(const char **list, int i) { USE(list); USE(i); }

// The kernel sees the same text as a path.
static void show(const char *text) {
  say(text, "other");
  faccessat(-77, text, F_OK, 0);
}

int main(int argc, char **argv) {
  char *pages = mmap(0, 4 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  char *end = pages + 3 * 4096;
  munmap(end, 4096);
  if (argc > 1) {
    memset(pages, 'z', 6000);
    show(pages);
    return 0;
  }
  show(strcpy(pages, "plain"));
  show(pages + 4096);
  show(0);
  show(end);
  show(strcpy(end - 19, "ends with the page"));
  show(memcpy(end - 19, "runs off the page!!", 19));
  show(memset(pages, 'y', 300));

  counted(&(struct counted){3, (const unsigned char *)"GET /index"});
  counted(&(struct counted){0, 0});
  counted(&(struct counted){300, (const unsigned char *)pages});
  named(&(struct named){"ab", "cd"});
  named(&(struct named){"full", "next"});
  named(&(struct named){"", ""});
  words((const char *[]){"zero", "one", "two"}, 2);
  return 0;
}
