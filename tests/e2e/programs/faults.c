/* Workloads that each have one planted fault, for `sched`, `kmem` and `lock` to find.
 *
 *   starve        "victim" is woken ROUNDS times while "hog" keeps their CPU for twice HOLD_MS
 *   starve-long   the same, but for LONG_MS in the last round
 *   send KEY N    leaves N messages in a queue of the kernel, from CPU 0
 *   receive KEY N takes N of them, on CPU 1
 *   mutex         "waiter" waits ROUNDS times for a mutex that is held for HOLD_MS
 *   deadlock      two threads each wait for the other's mutex
 *   churn         makes more futex calls than a ring holds
 *   inode         "waiter" writes ROUNDS times to a file whose lock is held for HOLD_MS, and for
 *                 LONG_MS in the last round
 *
 * Two tracers read the clock one after the other, and an emulated CPU may stall in between. LONG_MS
 * dwarfs that, so that they can be compared.
 *
 * After a first word "held", it says "ready" and waits for a line before it begins.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 20, HOLD_MS = 20, LONG_MS = 5000, MESSAGE_BYTES = 1100, PAGE_BYTES = 4096 };

#define CHECK(what) ((what) ? (void)0 : (perror(#what), exit(1)))

static void pin(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  CHECK(sched_setaffinity(0, sizeof set, &set) == 0);
}

static void take_priority(int priority) {
  CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){priority}) == 0);
}

static long now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void spin(long ms) {
  for (long end = now_us() + ms * 1000; now_us() < end;) {}
}

static pthread_t start(void *(*run)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
  return thread;
}

/* Returns once that thread sleeps in that system call. */
static void await_sleep(volatile int *tid, int number) {
  for (int seen = -1; seen != number; usleep(1000)) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", *tid);
    FILE *file = fopen(path, "r");
    if (file == NULL) continue;
    if (fscanf(file, "%d", &seen) != 1) seen = -1;
    fclose(file);
  }
}

static volatile int other_tid, turn;
static int pipe_ends[2];

static void await_work(void) {
  char byte;
  CHECK(read(pipe_ends[0], &byte, 1) == 1);
}

static void *victim(void *unused) {
  prctl(PR_SET_NAME, "victim");
  take_priority(1);
  other_tid = gettid();
  for (int i = 0; i < ROUNDS; i++) await_work();
  pin(1);
  return unused;
}

static void starve(long last_ms) {
  pin(0);
  CHECK(pipe(pipe_ends) == 0);
  pthread_t thread = start(victim);
  prctl(PR_SET_NAME, "hog");
  take_priority(1); /* the same, so that neither preempts the other */
  for (int i = 0; i < ROUNDS; i++) {
    await_sleep(&other_tid, SYS_read);
    CHECK(write(pipe_ends[1], "x", 1) == 1);
    spin(i + 1 < ROUNDS ? 2 * HOLD_MS : last_ms);
  }
  pthread_join(thread, NULL);
}

static void pass_messages(int sends, int key, int count) {
  static struct { long type; char text[MESSAGE_BYTES]; } message = {1};
  struct msqid_ds about;
  pin(sends ? 0 : 1);
  int queue = msgget(key, IPC_CREAT | 0600);
  CHECK(msgctl(queue, IPC_STAT, &about) == 0);
  about.msg_qbytes = 1 << 30;
  CHECK(msgctl(queue, IPC_SET, &about) == 0);
  while (count-- > 0) {
    CHECK((sends ? msgsnd(queue, &message, MESSAGE_BYTES, 0)
                 : msgrcv(queue, &message, MESSAGE_BYTES, 0, 0)) >= 0);
  }
}

static pthread_mutex_t hot = PTHREAD_MUTEX_INITIALIZER, cold = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static void update_ledger(void) {
  pthread_mutex_lock(&hot); /* the contended line */
  pthread_mutex_unlock(&hot);
}

static void *waiter(void *unused) {
  prctl(PR_SET_NAME, "waiter");
  other_tid = gettid();
  for (int i = 0; i < ROUNDS; i++) {
    await_work();
    update_ledger();
    turn = i + 1;
  }
  return unused;
}

static void idle_a_while(void) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  pthread_mutex_lock(&cold);
  pthread_cond_timedwait(&never, &cold, &until);
  pthread_mutex_unlock(&cold);
}

static void hold_mutex(void) {
  CHECK(pipe(pipe_ends) == 0);
  pthread_t thread = start(waiter);
  for (int i = 0; i < ROUNDS; i++) {
    pthread_mutex_lock(&hot);
    CHECK(write(pipe_ends[1], "x", 1) == 1);
    await_sleep(&other_tid, SYS_futex);
    usleep(HOLD_MS * 1000);
    pthread_mutex_unlock(&hot);
    while (turn <= i) usleep(1000);
    idle_a_while();
  }
  pthread_join(thread, NULL);
  fprintf(stderr, "hot %p\n", (void *)&hot);
}

static void churn(void) {
  for (int i = 0; i < 20000; i++) syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, -1, NULL);
}

static volatile int first_tid, second_tid;

static void cross(pthread_mutex_t *own, pthread_mutex_t *others, volatile int *tid) {
  pthread_mutex_lock(own);
  *tid = gettid();
  while (first_tid == 0 || second_tid == 0) usleep(1000);
  pthread_mutex_lock(others);
}

static void *cross_one_way(void *unused) { return cross(&hot, &cold, &first_tid), unused; }
static void *cross_the_other(void *unused) { return cross(&cold, &hot, &second_tid), unused; }

static void deadlock(void) {
  start(cross_one_way);
  start(cross_the_other);
  await_sleep(&first_tid, SYS_futex);
  await_sleep(&second_tid, SYS_futex);
  puts("stuck");
  fflush(stdout);
  pause();
}

static int file;
static char *pages;

/* A write holds the file's lock while it waits for the page that it copies from. */
static void *holder(void *unused) {
  for (int i = 0; i < ROUNDS; i++) {
    while (turn < i) usleep(1000);
    CHECK(pwrite(file, pages + i * PAGE_BYTES, 1, 0) == 1);
  }
  return unused;
}

static void *writer(void *unused) {
  prctl(PR_SET_NAME, "waiter");
  other_tid = gettid();
  for (int i = 0; i < ROUNDS; i++) {
    await_work();
    CHECK(pwrite(file, &i, 1, 0) == 1);
    turn = i + 1;
  }
  return unused;
}

static void fight_for_inode(void) {
  file = memfd_create("shared", 0);
  pages = mmap(NULL, ROUNDS * PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int faults = syscall(SYS_userfaultfd, 0);
  struct uffdio_register all = {{(long)pages, ROUNDS * PAGE_BYTES}, UFFDIO_REGISTER_MODE_MISSING};
  CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API}) == 0);
  CHECK(ioctl(faults, UFFDIO_REGISTER, &all) == 0);
  CHECK(pipe(pipe_ends) == 0);
  pthread_t threads[] = {start(holder), start(writer)};
  for (int i = 0; i < ROUNDS; i++) {
    struct uffd_msg fault;
    CHECK(read(faults, &fault, sizeof fault) == sizeof fault);
    CHECK(write(pipe_ends[1], "x", 1) == 1);
    await_sleep(&other_tid, SYS_pwrite64);
    usleep((i + 1 < ROUNDS ? HOLD_MS : LONG_MS) * 1000);
    struct uffdio_zeropage page = {{(long)pages + i * PAGE_BYTES, PAGE_BYTES}};
    CHECK(ioctl(faults, UFFDIO_ZEROPAGE, &page) == 0);
  }
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "held")) {
    puts("ready");
    fflush(stdout);
    getchar();
    argc--, argv++;
  }
  if (argc == 4) pass_messages(!strcmp(argv[1], "send"), atoi(argv[2]), atoi(argv[3]));
  else if (argc != 2) return 2;
  else if (!strcmp(argv[1], "starve")) starve(2 * HOLD_MS);
  else if (!strcmp(argv[1], "starve-long")) starve(LONG_MS);
  else if (!strcmp(argv[1], "mutex")) hold_mutex();
  else if (!strcmp(argv[1], "deadlock")) deadlock();
  else if (!strcmp(argv[1], "churn")) churn();
  else if (!strcmp(argv[1], "inode")) fight_for_inode();
  else return 2;
  return 0;
}
