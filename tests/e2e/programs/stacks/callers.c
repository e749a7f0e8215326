// Reaches leaf() in many ways. Its arguments are commands, each with one operand.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

volatile long sink;  // a store to it after a call keeps that from being a tail call

OWN_FRAME void leaf(long n) { sink = n; }  // leaf
INLINED void inner(long n) { leaf(n); sink++; }  // inner
INLINED void middle(long n) { inner(n); sink++; }  // middle
OWN_FRAME void outer(long n) { middle(n); sink++; }  // outer
OWN_FRAME void odd(long n) { leaf(n); sink++; }
OWN_FRAME void even(long n) { leaf(n); sink++; }

INLINED long first_thing(long n) { return n * 7 + 3; }
OWN_FRAME void begins_inlined(long n) { leaf(first_thing(n)); sink++; }

OWN_FRAME long descend(long n) {
  if (n == 0) leaf(0); else sink = descend(n - 1);
  return sink + n;
}

OWN_FRAME void roomy(long n) {
  char room[n];
  memset(room, 1, n);
  leaf(room[sink & 1]);
  sink++;
}

OWN_FRAME void handler(int number) { leaf(number); sink++; }
OWN_FRAME void raiser(void) { signal(SIGUSR1, handler); raise(SIGUSR1); sink++; }
OWN_FRAME void* threaded(void* unused) { leaf(0); return unused; }
OWN_FRAME void seeker(long n) { while (n-- > 0) lseek(-1, 4242, SEEK_SET); }
OWN_FRAME void spin(long n) { while (n-- > 0) sink++; }
OWN_FRAME void heavy(long turns) { spin(3 * turns); sink++; }
OWN_FRAME void light(long turns) { spin(turns); sink++; }

OWN_FRAME void clock_reader(void) {
  struct timespec now;
  for (int i = 0; i < 10000; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
}

OWN_FRAME void through_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  void (*enter)(void (*)(long)) = dlsym(plugin, "enter");
  enter(leaf);
  dlclose(plugin);
}

OWN_FRAME void through_compiled(const char* name) {
  // push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
  static const char kCode[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
  void* code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, kCode, sizeof kCode);
  char path[64];
  sprintf(path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "a");
  fprintf(map, "%lx %zx %s\n", (long)code, sizeof kCode, name);
  fclose(map);
  ((void (*)(void (*)(long)))code)(leaf);
  sink++;
}

OWN_FRAME void toucher(const char* path) {
  char* mapped = mmap(0, 4096, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 8192);
  sink = mapped[100];
}

int main(int count, char** words) {
  for (int i = 1; i + 1 < count; i += 2) {
    const char* word = words[i + 1];
    const long n = atol(word);
    const clock_t end = n * (CLOCKS_PER_SEC / 1000);
    pthread_t thread;
#define ON(command) if (strcmp(words[i], command) == 0)
    ON("inlined") outer(n);
    ON("begins-inlined") begins_inlined(n);
    ON("alternate") for (long k = 0; k < n; ++k) (k % 2 ? odd : even)(k);
    ON("descend") descend(n);
    ON("roomy") roomy(n);
    ON("signal") raiser();
    ON("thread") pthread_create(&thread, 0, threaded, 0), pthread_join(thread, 0);
    ON("seek") seeker(n);
    ON("work-ms") while (clock() < end) {
      const long turns = 70000 + rand() % 60000;  // uneven, so never in step with the samples
      heavy(turns), light(turns);
    }
    ON("clock-ms") while (clock() < end) clock_reader();
    ON("plugin") through_plugin(word);
    ON("compiled") through_compiled(word);
    ON("touch") toucher(word);
    ON("fork") { if (fork() != 0) return wait(0) < 0; }
    ON("exec") execv(word, words + i + 1);
    ON("wait") puts("waiting"), fflush(stdout), getchar();
  }
  return 0;
}
