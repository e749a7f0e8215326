// Does known work on command. It runs its arguments, or else each line of its input, after which
// it prints "done". A line holds any number of commands. TEXT is "x" and then hexadecimal bytes.
//
//   hit FIRST COUNT   call hit() with n = FIRST, FIRST + 1, ...
//   hop FIRST COUNT   the same, moving to the next CPU after each call
//   say TEXT          call say()
//   nap MS            call nap(), which sleeps that long
//   name TEXT         set this thread's name
//   cpu N             move to that CPU and stay there
//   uid N             become that user
//   read SIZE         read SIZE bytes of /dev/zero
//   open TEXT         open that path and close it
//   block COUNT       have COUNT threads wait in readv() at once, then let them all return
//   id                print the process id and the thread id
//   new-thread        start a helper, which stays; they are numbered from 0
//   new-child         the same, as a process
//
// These have the rest of the line run by someone else, and wait for that:
//
//   thread            a new thread
//   fork              a new process
//   exec              a new process that executes this program again
//   helper N          that helper
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMaxLine = 1 << 16, kMaxWords = 1024, kMaxThreads = 256 };

struct item {
  long square;
};

// `parity` is "even" or "odd". `item` is NULL when n is a multiple of 5. Returns 2 * n.
long hit(long n, const char* parity, const struct item* item) {
  return 2 * n;
}

void say(const char* text) {
}

void nap(long ms) {
  usleep(ms * 1000);
}

static cpu_set_t allowed_cpus;
static int helpers[kMaxThreads], helper_count;

static void run(char** words);

static void check(int ok, const char* what) {
  if (!ok) err(1, "%s", what);
}

// Decodes TEXT in place.
static char* decode(char* word) {
  size_t length = 0;
  for (unsigned byte; sscanf(word + 1 + 2 * length, "%2x", &byte) == 1;) word[length++] = byte;
  word[length] = '\0';
  return word;
}

static void move_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  check(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
}

static void move_to_next_cpu(void) {
  int cpu = sched_getcpu();
  do cpu = (cpu + 1) % CPU_SETSIZE; while (!CPU_ISSET(cpu, &allowed_cpus));
  move_to(cpu);
}

static void make_hits(long first, long count, int hop) {
  for (long n = first; n < first + count; ++n) {
    const struct item item = {n * n};
    if (hit(n, n % 2 ? "odd" : "even", n % 5 ? &item : NULL) != 2 * n) errx(1, "wrong result");
    if (hop) move_to_next_cpu();
  }
}

static void read_zeros(long size) {
  char* buffer = malloc(size);
  const int fd = open("/dev/zero", O_RDONLY);
  check(read(fd, buffer, size) == size, "read");
  close(fd);
  free(buffer);
}

struct reader {
  pthread_t thread;
  _Atomic int tid;
  int fd;
};

static void* read_one_byte(void* argument) {
  struct reader* reader = argument;
  char byte;
  reader->tid = gettid();
  check(readv(reader->fd, &(struct iovec){&byte, 1}, 1) == 1, "readv");
  return NULL;
}

static int waits_in_readv(int tid) {
  char path[64];
  int number = -1;
  snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
  FILE* file = fopen(path, "r");
  if (!file) return 0;
  const int parsed = fscanf(file, "%d", &number);
  fclose(file);
  return parsed == 1 && number == SYS_readv;
}

static void block(int count) {
  struct reader* readers = calloc(count, sizeof *readers);
  int ends[2];
  check(pipe(ends) == 0, "pipe");
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 16);
  for (int i = 0; i < count; ++i) {
    readers[i].fd = ends[0];
    check(pthread_create(&readers[i].thread, &small, read_one_byte, &readers[i]) == 0, "thread");
  }
  for (int i = 0; i < count; ++i) {
    while (!waits_in_readv(readers[i].tid)) sched_yield();
  }
  for (int i = 0; i < count; ++i) check(write(ends[1], "", 1) == 1, "write");
  for (int i = 0; i < count; ++i) pthread_join(readers[i].thread, NULL);
  close(ends[0]);
  close(ends[1]);
  free(readers);
}

static void run_line(char* line) {
  char *words[kMaxWords] = {0}, *rest;
  for (int i = 0; i < kMaxWords - 1 && (words[i] = strtok_r(i ? NULL : line, " \n", &rest));) ++i;
  run(words);
}

static void* serve_as_helper(void* socket) {
  char line[kMaxLine];
  while (recv((long)socket, line, sizeof line, 0) > 0) {
    run_line(line);
    check(send((long)socket, "", 1, 0) == 1, "send");
  }
  return NULL;
}

static void start_helper(int as_process) {
  int ends[2];
  pthread_t thread;
  check(helper_count < kMaxThreads, "too many helpers");
  check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0, "socketpair");
  helpers[helper_count++] = ends[0];
  if (!as_process) {
    check(pthread_create(&thread, NULL, serve_as_helper, (void*)(long)ends[1]) == 0, "thread");
  } else if (fork() == 0) {
    while (helper_count > 0) close(helpers[--helper_count]);
    serve_as_helper((void*)(long)ends[1]);
    _exit(0);
  } else {
    close(ends[1]);
  }
}

static void run_in_helper(int index, char** words) {
  char line[kMaxLine] = "";
  for (; *words; ++words) strcat(strcat(line, *words), " ");
  check(send(helpers[index], line, strlen(line) + 1, 0) > 0, "send");
  check(recv(helpers[index], line, 1, 0) == 1, "recv");
}

static void* run_words(void* words) {
  run(words);
  return NULL;
}

static void run_in_thread(char** words) {
  pthread_t thread;
  check(pthread_create(&thread, NULL, run_words, words) == 0, "thread");
  pthread_join(thread, NULL);
}

static void run_in_child(char** words, int execute) {
  extern char* program_invocation_name;
  const pid_t child = fork();
  if (child == 0) {
    if (execute) {
      words[-1] = program_invocation_name;
      check(execv(words[-1], words - 1) == 0, "execv");
    }
    run(words);
    _exit(0);
  }
  int status;
  check(waitpid(child, &status, 0) == child, "waitpid");
  if (status != 0) errx(1, "a child ended with status %#x", status);
}

static void run(char** words) {
  while (*words) {
    const char* command = *words++;
#define IS(name) (strcmp(command, name) == 0)
    if (IS("hit") || IS("hop")) {
      make_hits(atol(words[0]), atol(words[1]), IS("hop"));
      words += 2;
    } else if (IS("say")) say(decode(*words++));
    else if (IS("nap")) nap(atol(*words++));
    else if (IS("name")) check(prctl(PR_SET_NAME, decode(*words++)) == 0, "prctl");
    else if (IS("cpu")) move_to(atoi(*words++));
    else if (IS("uid")) check(setuid(atoi(*words++)) == 0, "setuid");
    else if (IS("read")) read_zeros(atol(*words++));
    else if (IS("open")) close(open(decode(*words++), O_RDONLY));
    else if (IS("block")) block(atoi(*words++));
    else if (IS("id")) dprintf(STDOUT_FILENO, "%d %d\n", getpid(), gettid());
    else if (IS("new-thread") || IS("new-child")) start_helper(IS("new-child"));
    else if (IS("thread")) return run_in_thread(words);
    else if (IS("fork") || IS("exec")) return run_in_child(words, IS("exec"));
    else if (IS("helper")) return run_in_helper(atoi(words[0]), words + 1);
    else errx(2, "no command '%s'", command);
  }
}

int main(int argc, char** argv) {
  check(sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) == 0, "sched_getaffinity");
  if (argc > 1) {
    run(argv + 1);
    return 0;
  }
  static char line[kMaxLine];
  while (fgets(line, sizeof line, stdin)) {
    run_line(line);
    dprintf(STDOUT_FILENO, "done\n");
  }
  return 0;
}
