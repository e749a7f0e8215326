// Known work for the benchmark:  load KIND COUNT RATE THREADS FUNCTIONS
//
// Starts its threads, prints a line, waits for one, makes COUNT events, and prints the nanoseconds
// that each took, and for `timed` the part of that which was slow. It exits at the end of its input.
// RATE is events a second, or 0 for as fast as it can. KIND is one of:
//
//   seek     the tracepoint syscalls:sys_enter_lseek, with the event's number as `offset`
//   hit      a call of hit()
//   timed    the same in rounds of 256, where a round that takes over 50 us counts as slow
//   spread   a call of the next of the first FUNCTIONS functions f000 to f999
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) static long step(long value) { return value ^ 1; }

__attribute__((noipa)) long hit(long seq, long size, const char* path) {
  return step(seq) + step(size) + path[0];
}

#define TEN(each, p) each(p##0) each(p##1) each(p##2) each(p##3) each(p##4) \
                     each(p##5) each(p##6) each(p##7) each(p##8) each(p##9)
#define HUNDRED(each, p) TEN(each, p##0) TEN(each, p##1) TEN(each, p##2) TEN(each, p##3) \
  TEN(each, p##4) TEN(each, p##5) TEN(each, p##6) TEN(each, p##7) TEN(each, p##8) TEN(each, p##9)
#define THOUSAND(each) HUNDRED(each, f0) HUNDRED(each, f1) HUNDRED(each, f2) HUNDRED(each, f3) \
  HUNDRED(each, f4) HUNDRED(each, f5) HUNDRED(each, f6) HUNDRED(each, f7) HUNDRED(each, f8) \
  HUNDRED(each, f9)
#define DEFINE(name) __attribute__((noipa)) long name(long seq) { return step(seq) + seq; }
#define LIST(name) name,

THOUSAND(DEFINE)
static long (*const functions[])(long) = {THOUSAND(LIST)};

static const char* kind;
static long count, rate, thread_count, function_count;
static int64_t slow_ns;
static pthread_barrier_t gate;

static int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void wait_until(int64_t due_ns) {
  const struct timespec due = {due_ns / 1000000000, due_ns % 1000000000};
  if (due_ns - now_ns() > 200000) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
  while (now_ns() < due_ns) continue;
}

static void* work(void* unused) {
  char path[] = "/var/lib/app/data/segment-000017.log";
  pthread_barrier_wait(&gate);
  const int64_t start_ns = now_ns();
  if (kind[0] == 't') {
    for (int64_t n = 0, last_ns = start_ns; n < count;) {
      for (const int64_t end = n + 256; n < end; ++n) hit(n, 4096, path);
      const int64_t round_ns = now_ns() - last_ns;
      slow_ns += round_ns > 50000 ? round_ns : 0;
      last_ns += round_ns;
    }
    return unused;
  }
  for (long n = 0; n < count / thread_count; ++n) {
    if (rate != 0) wait_until(start_ns + n * thread_count * 1000000000 / rate);
    if (kind[1] == 'e') syscall(SYS_lseek, -1, n, 0);
    else if (kind[1] == 'i') hit(n, 4096, path);
    else functions[n % function_count](n);
    if (thread_count > 1 && n % 16 == 0) sched_yield();  // so that the threads take turns
  }
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 6) errx(2, "usage: load KIND COUNT RATE THREADS FUNCTIONS");
  kind = argv[1];
  count = atol(argv[2]);
  rate = atol(argv[3]);
  thread_count = atol(argv[4]);
  function_count = atol(argv[5]);
  pthread_barrier_init(&gate, NULL, thread_count);
  pthread_t* threads = calloc(thread_count, sizeof *threads);
  for (long i = 1; i < thread_count; ++i) {
    if (pthread_create(&threads[i], NULL, work, NULL) != 0) errx(1, "cannot start a thread");
  }
  setlinebuf(stdout);  // dprintf() would call lseek()
  printf("waiting\n");
  char go;
  if (read(STDIN_FILENO, &go, 1) < 0) err(1, "read");
  const int64_t start_ns = now_ns();
  work(NULL);
  for (long i = 1; i < thread_count; ++i) pthread_join(threads[i], NULL);
  printf("%f %f\n", (double)(now_ns() - start_ns) / count, (double)slow_ns / count);
  return read(STDIN_FILENO, &go, 1) < 0;
}
