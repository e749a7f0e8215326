// Known system calls:  syscalls SCENE
//
// mark(fd, N) is an lseek() to the offset 1000 + N, by which a test finds that descriptor's path.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char* self;
static void mark(int fd, int n) { lseek(fd, 1000 + n, SEEK_SET); }
static int create(const char* path, int flags) { return open(path, O_CREAT | O_RDWR | flags, 0644); }

static void in_thread(void* (*work)(void*), long value) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, (void*)value);
  pthread_join(thread, NULL);
}

static void* replace(void* fd) {
  close((long)fd);
  create("other", 0);
  return NULL;
}

static void* replace_privately(void* fd) {
  unshare(CLONE_FILES);
  return replace(fd);
}

static void* execute(void* unused) {
  execl(self, self, "executed", NULL);
  return unused;
}

static void descriptors(void) {
  const int a = create("a", 0);
  const int b = create("b", O_CLOEXEC);
  mark(dup(a), 1);
  dup2(b, 20);
  dup3(a, 21, O_CLOEXEC);
  fcntl(a, F_DUPFD, 22);
  fcntl(b, F_DUPFD_CLOEXEC, 23);
  fcntl(23, F_SETFD, 0);
  if (fork() == 0) {
    mark(20, 2);
    dup2(a, 20);
    mark(20, 3);
    _exit(0);
  }
  wait(NULL);
  mark(20, 4);
  in_thread(replace_privately, a);
  mark(a, 5);
  in_thread(replace, a);
  mark(a, 6);
  close(a);
  mark(a, 7);
  mark(eventfd(0, EFD_CLOEXEC), 8);
  dup2(b, 30);
  syscall(SYS_close_range, 30, 40, 0);
  mark(30, 9);
  in_thread(execute, 0);
}

static void executed(void) {
  for (int fd = 20; fd < 24; ++fd) mark(fd, fd);
}

static void paths(void) {
  char name[300] = {0};
  memset(name, 'x', 200);
  mkdir("dir", 0755);
  const int dir = open("dir", O_RDONLY | O_DIRECTORY);
  mark(openat(dir, "./one", O_CREAT | O_WRONLY | O_TRUNC, 0600), 1);
  renameat(dir, "one", AT_FDCWD, "two");
  symlink("nowhere", "link");
  mark(create(name, 0), 2);
  create("bad\n\x1b\xff>", 0);
  if (chdir("dir") != 0) err(1, "chdir");
  access("../absent", R_OK | X_OK);
  unlink("../two");
  syscall(SYS_rmdir, NULL);
  syscall(SYS_chroot, 8);
  // A path on a page that the program has not touched.
  const int file = create("page", 0);
  if (write(file, "untouched", 10) != 10) err(1, "write");
  mkdir(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0), 0700);
  strcpy(name, "../link");
  syscall(SYS_readlink, name, name, sizeof name);
  struct stat status;
  syscall(SYS_newfstatat, file, "", &status, AT_EMPTY_PATH);
  syscall(999, 1, 2, 3, 4, 5, 6);
}

static void absent(void) {
  // Each fails, after it has read its paths.
  const long plain[] = {SYS_open, SYS_chdir, SYS_rmdir, SYS_unlink, SYS_chmod, SYS_chown, SYS_statfs,
                        SYS_truncate, SYS_execve, SYS_mknod, SYS_listxattr, SYS_utimes};
  for (size_t i = 0; i < sizeof plain / sizeof *plain; ++i) syscall(plain[i], "/no/such", 0, 0);
  const long at[] = {SYS_openat, SYS_mkdirat, SYS_unlinkat, SYS_fchownat, SYS_newfstatat, SYS_statx,
                     SYS_faccessat, SYS_utimensat, SYS_execveat};
  for (size_t i = 0; i < sizeof at / sizeof *at; ++i) syscall(at[i], AT_FDCWD, "/no/such", 0, 0, 0);
  syscall(SYS_link, "/no/such", "/no/other");
  syscall(SYS_rename, "/no/such", "/no/other");
}

static int listen_on_loopback(struct sockaddr_in* address) {
  socklen_t size = sizeof *address;
  *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, address, size) != 0 || listen(listener, 1) != 0) err(1, "listen");
  getsockname(listener, address, &size);
  return listener;
}

// Leaves the connection's ends as 20 and 21, and prints their ports.
static void connect_to_self(void) {
  struct sockaddr_in server, client;
  socklen_t size = sizeof client;
  const int listener = listen_on_loopback(&server);
  dup2(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), 20);
  if (connect(20, &server, sizeof server) != 0) err(1, "connect");
  dup2(accept(listener, &client, &size), 21);
  printf("%d %d\n", ntohs(server.sin_port), ntohs(client.sin_port));
  fflush(stdout);
}

static void sockets(void) {
  connect_to_self();
  mark(20, 1);
  mark(21, 2);
  const struct sockaddr_un address = {AF_UNIX, "absent.sock"};
  connect(socket(AF_UNIX, SOCK_STREAM, 0), &address, sizeof address);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) err(1, "pipe2");
  mark(ends[1], 3);
}

// Has its descriptors before it is traced, and marks them for each line of its input.
static void earlier(void) {
  const int a = create("a", 0);
  mkdir("dir", 0755);
  if (chdir("dir") != 0) err(1, "chdir");
  connect_to_self();
  for (char line[16] = {0}; read(0, line, sizeof line - 1) > 0;) {
    if (line[0] == 't') in_thread(replace, a);
    for (int i = line[0] == 'f' ? 200000 : 0; i > 0; --i) syscall(SYS_getppid);
    if (line[0] == 'f') replace((void*)(long)a);
    mark(a, 1);
    mark(20, 2);
    access("absent", F_OK);
    if (write(1, "done\n", 5) != 5) err(1, "write");
  }
}

static void ignore(int signal) { (void)signal; }

static void signals(void) {
  signal(SIGUSR1, ignore);
  raise(SIGUSR1);
  const struct timespec pause = {0, 300000000};
  syscall(SYS_nanosleep, &pause, NULL);
  prctl(PR_SET_DUMPABLE, 0);
  *(volatile int*)8 = 1;
}

__attribute__((noipa)) int touch(const volatile char* byte) { return *byte; }

static void faults(void) {
  enum { kPage = 4096 };
  const int file = create("mapped", 0);
  static char block[64 * kPage] = {1};
  if (write(file, block, sizeof block) < 0 || fsync(file) != 0) err(1, "write");
  char* pages = mmap(NULL, 60 * kPage, PROT_READ, MAP_SHARED, file, 4 * kPage);
  touch(pages + 5);
  munmap(pages, 60 * kPage);
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  pages = mmap(NULL, 60 * kPage, PROT_READ, MAP_SHARED, file, 4 * kPage);
  touch(pages + 40 * kPage + 7);
  touch(mmap(pages, kPage, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

int main(int argc, char** argv) {
  self = argv[0];
  const struct { const char* name; void (*play)(void); } scenes[] = {
      {"descriptors", descriptors}, {"executed", executed}, {"paths", paths}, {"sockets", sockets},
      {"earlier", earlier}, {"signals", signals}, {"faults", faults}, {"absent", absent}};
  for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; ++i) {
    if (strcmp(argv[1], scenes[i].name) == 0) return scenes[i].play(), 0;
  }
  errx(2, "no such scene");
}
