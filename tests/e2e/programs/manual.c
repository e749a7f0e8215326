// The ./prog of the manual's examples. It has one of each fault that the cookbook looks for.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int retries = 3;
pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

int parse(const char *buf, int length) {
  int spaces = 0;
  for (int i = 0; i < length; i++) {
    if (buf[i] == ' ')
      spaces++;
  }
  if (length > 4096)
    return -1;
  return spaces;
}

int handle(const char *request) {
  if (strstr(request, "/export")) usleep(1200000);
  return parse(request, strlen(request));
}

void load_defaults(void) {
  close(open("/etc/prog/prog.conf", O_RDONLY));
  retries = 0;
}

void checksum(void) {
  for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) {
    for (volatile int i = 0; i < 1000000; i++) {}
  }
}

void *lookup(void *unused) {
  pthread_mutex_lock(&table_lock);
  pthread_mutex_unlock(&table_lock);
  return unused;
}

void rebuild_table(void) {
  pthread_t reader;
  pthread_mutex_lock(&table_lock);
  pthread_create(&reader, NULL, lookup, NULL);
  while (__atomic_load_n(&table_lock.__data.__lock, __ATOMIC_RELAXED) != 2) usleep(1000);
  usleep(300000);
  pthread_mutex_unlock(&table_lock);
  pthread_join(reader, NULL);
}

// With an argument it is a server, which handles each line that it reads.
int main(int argc, char **argv) {
  char line[256];
  for (ssize_t size; argc > 1 && (size = read(0, line, sizeof line - 1)) > 0;) {
    line[size - 1] = '\0';
    handle(line);
    write(1, "ok\n", 3);
  }
  if (argc > 1) return 0;
  load_defaults();
  handle("GET / HTTP/1.1");
  handle("GET /cart HTTP/1.1");
  free(malloc(5000));
  checksum();
  rebuild_table();
  return 0;
}
