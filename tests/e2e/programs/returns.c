// Functions that end in every way but the plain one. Each caller tells the result that it got.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tell.h"

#define CALL(function, n) tell(#function, function(hidden(n)))

volatile long sink;

OPAQUE long leaf(long n) { return hidden(n) * 10; }
OPAQUE long other_leaf(long n) { return hidden(n) * 100; }
OPAQUE long tail(long n) { return leaf(n + 1); }
OPAQUE long tail_of_tail(long n) { return tail(n + 1); }
OPAQUE long maybe_tail(long n) { return n % 2 ? leaf(n) : n > 4 ? other_leaf(n) : -n; }
long (*volatile pointer)(long) = leaf;
OPAQUE long tail_by_pointer(long n) { return pointer(n); }

OPAQUE long switched(long n) {
  switch (n) {
    case 1: sink = 5; return 11;
    case 2: sink += 7; return 23;
    case 3: return leaf(n);
    case 4: sink -= 1; return sink * 0 + 41;
    case 5: sink ^= 9; return 59;
    default: return 0;
  }
}

OPAQUE long recursive(long n) { return n == 0 ? 0 : hidden(recursive(n - 1)) + n; }

static jmp_buf escape;

OPAQUE long jumping(long n) {
  if (n % 3 == 0) longjmp(escape, 1);
  return hidden(n) * 2;
}

OPAQUE long forking(long n) {
  if (fork() == 0) return n + 1;
  wait(NULL);
  return n + 2;
}

// A coroutine switch as libraries write it: the function returns on another stack.
void switch_stack(void **from, void *to);
__asm__(".text\n.globl switch_stack\n.type switch_stack,@function\nswitch_stack:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp,(%rdi); mov %rsi,%rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
        ".size switch_stack,.-switch_stack");
static void *stacks[2];
static int running;

OPAQUE long yielding(long n) {
  running = !running;
  switch_stack(&stacks[!running], stacks[running]);
  return hidden(n) * 3;
}

static void coroutine(void) {
  for (long n = 101;; ++n) CALL(yielding, n);
}

static void allow_only_write_and_exit(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &program)) abort();
}

OPAQUE long confined(long n) { return hidden(n) + 1000; }

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (volatile long n = 1; n <= 6; ++n) {
    sink = leaf(n + 50);
    CALL(tail, n);
    CALL(maybe_tail, n);
    CALL(tail_by_pointer, n);
    CALL(switched, n);
    if (setjmp(escape) == 0) CALL(jumping, n);
  }
  CALL(tail_of_tail, 20);
  CALL(recursive, 100);

  const long forked = forking(hidden(70));
  tell("forking", forked);
  if (forked == 71) _exit(0);

  static void *room[8192] __attribute__((aligned(16)));
  room[8190] = (void *)coroutine;
  stacks[1] = &room[8190 - 6];
  for (long n = 1; n <= 3; ++n) CALL(yielding, n);

  allow_only_write_and_exit();
  CALL(confined, 1);
  _exit(0);
}
