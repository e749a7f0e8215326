// Does known work for counters. It runs its arguments, or else each line of its input, after which
// it prints "done". It answers to the harness's Puppet.
//
//   fault COUNT   touch COUNT fresh pages
//   spin MS       use that much CPU time in spin(), with a known number in r12
//   write COUNT   store to `counter` and `table.second` COUNT times in writer()
//   read COUNT    load `counter` COUNT times in reader()
//   getppid COUNT make that system call
//   optind COUNT  store to a variable of libc
//   id            print the process id and the thread id
//   fork, exec    have a new process, or one that executes this program again, run the rest
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kPage = 4096, kMaxWords = 64 };

volatile long counter;
static volatile struct { int first; int second; long rest[3]; } table;

void writer(long count) {
  for (long i = 1; i <= count; ++i) counter = i, table.second = i;
}

void reader(long count) {
  for (long i = 0; i < count; ++i) (void)counter;
}

// The pages are at 0x200000000, so that a test can tell their faults from the others.
void fault(long count) {
  char* pages = mmap((void*)0x200000000, count * kPage, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  madvise(pages, count * kPage, MADV_NOHUGEPAGE);
  for (long i = 0; i < count; ++i) pages[i * kPage] = 1;
  munmap(pages, count * kPage);
}

static long used_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void spin(long ms) {
  for (const long end = used_ms() + ms; used_ms() < end;) {
    __asm__ volatile("movabs $0x1122334455667788, %%r12; mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b"
                     ::: "r12", "rcx", "cc");
  }
}

static void run(char** words) {
  for (; *words != NULL; ++words) {
    const char* verb = *words;
    if (strcmp(verb, "id") == 0) {
      printf("%d %d\n", getpid(), gettid());
      fflush(stdout);
      continue;
    }
    if (strcmp(verb, "fork") == 0 || strcmp(verb, "exec") == 0) {
      if (fork() != 0) return (void)wait(NULL);
      if (verb[0] == 'e') execv("/proc/self/exe", words);
      run(words + 1);
      _exit(0);
    }
    const long count = atol(*++words);
    if (strcmp(verb, "fault") == 0) fault(count);
    if (strcmp(verb, "spin") == 0) spin(count);
    if (strcmp(verb, "write") == 0) writer(count);
    if (strcmp(verb, "read") == 0) reader(count);
    for (long i = 0; i < count && strcmp(verb, "getppid") == 0; ++i) syscall(SYS_getppid);
    if (strcmp(verb, "optind") != 0) continue;
    volatile int* in_libc = dlsym(RTLD_DEFAULT, "optind");
    for (long i = 0; i < count; ++i) *in_libc = 1;
  }
}

int main(int argc, char** argv) {
  if (argc > 1) return run(argv + 1), 0;
  for (char line[1024]; fgets(line, sizeof line, stdin) != NULL;) {
    char* words[kMaxWords] = {strtok(line, " \n")};
    for (int i = 1; i < kMaxWords - 1 && words[i - 1] != NULL; ++i) words[i] = strtok(NULL, " \n");
    run(words);
    puts("done");
    fflush(stdout);
  }
}
