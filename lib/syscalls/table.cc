#include "lib/syscalls/table.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::syscalls {
namespace {

// NAME(ARGUMENTS)[RESULT][+CLASSES], numbered from 0 on; @N sets the number of the next. The
// classes `file` and `desc` follow from the arguments, and kClassLetters has the others.
constexpr std::string_view kClassLetters = "FDnpsimuct";
constexpr std::string_view kTable = R"(
read(fpz) write(fpz) open(POM)f close(f) stat(Pp)+t fstat(fp)+t lstat(Pp)+t poll(pud)+D lseek(flw)
mmap(pzRmfx)x+m mprotect(pzR)+m munmap(pz)+m brk(p)x+m rt_sigaction(sppz)+s rt_sigprocmask(hppz)+s
rt_sigreturn()+s ioctl(fix) pread64(fpzl) pwrite64(fpzl) readv(fpd) writev(fpd) access(Pa) pipe(2)+D
select(dpppp)+D sched_yield() mremap(pzzxp)x+m msync(pzx)+m mincore(pzp)+m madvise(pzV)+m
shmget(dzx)+i shmat(dpx)x+im shmctl(ddp)+i dup(f)f dup2(ff)f pause()+s nanosleep(pp) getitimer(dp)
alarm(u) setitimer(dpp) getpid() sendfile(ffpz)+n socket(KYd)f+n connect(fAu)+n accept(fBp)f+n
sendto(fpzgAu)+n recvfrom(fpzgBp)+n sendmsg(fpg)+n recvmsg(fpg)+n shutdown(fS)+n bind(fAu)+n
listen(fd)+n getsockname(fBp)+n getpeername(fBp)+n socketpair(KYd2)+n setsockopt(fJjpu)+n
getsockopt(fJjpp)+n clone(Cpppp)+p fork()+p vfork()+p execve(Ppp)+p exit(d)+p wait4(dpWp)+p
kill(ds)+ps uname(p) semget(ddx)+i semop(dpu)+i semctl(dddx)+i shmdt(p)+im msgget(dx)+i
msgsnd(dpzx)+i msgrcv(dpzlx)+i msgctl(ddp)+i fcntl(fFv) flock(fL) fsync(f) fdatasync(f) truncate(Pl)
ftruncate(fl) getdents(fpu) getcwd(pz)+F chdir(P) fchdir(f) rename(PP) mkdir(Po) rmdir(P) creat(Po)f
link(PP) unlink(P) symlink(TP) readlink(Ppz) chmod(Po) fchmod(fo) chown(Pdd) fchown(fdd) lchown(Pdd)
umask(o)o gettimeofday(pp)+c getrlimit(rp) getrusage(dp) sysinfo(p) times(p) ptrace(ldpp) getuid()+u
syslog(dpd) getgid()+u setuid(d)+u setgid(d)+u geteuid()+u getegid()+u setpgid(dd) getppid()
getpgrp() setsid() setreuid(dd)+u setregid(dd)+u getgroups(dp)+u setgroups(dp)+u setresuid(ddd)+u
getresuid(ppp)+u setresgid(ddd)+u getresgid(ppp)+u getpgid(d) setfsuid(d)+u setfsgid(d)+u getsid(d)
capget(pp)+u capset(pp)+u rt_sigpending(pz)+s rt_sigtimedwait(pppz)+s rt_sigqueueinfo(dsp)+ps
rt_sigsuspend(pz)+s sigaltstack(pp)+s utime(Pp) mknod(Pox) uselib(P) personality(x) ustat(xp)
statfs(Pp) fstatfs(fp) sysfs(dxx) getpriority(dd) setpriority(ddd) sched_setparam(dp)
sched_getparam(dp) sched_setscheduler(ddp) sched_getscheduler(d) sched_get_priority_max(d)
sched_get_priority_min(d) sched_rr_get_interval(dp) mlock(pz)+m munlock(pz)+m mlockall(x)+m
munlockall()+m vhangup() modify_ldt(dpz) pivot_root(PP) _sysctl(p) prctl(dxxxx)+u arch_prctl(xp)
adjtimex(p)+c setrlimit(rp) chroot(P) sync() acct(P) settimeofday(pp)+c mount(pPpQp) umount2(Px)
swapon(Px) swapoff(P) reboot(xxxp) sethostname(pd) setdomainname(pd) iopl(u) ioperm(xxd)
create_module(pz) init_module(pzp) delete_module(px) get_kernel_syms(p) query_module(pdpzp)
quotactl(xPdp) nfsservctl(dpp) getpmsg(dpppp) putpmsg(dppdd) afs_syscall() tuxcall() security()
gettid() readahead(flz) setxattr(Pppzx) lsetxattr(Pppzx) fsetxattr(fppzx) getxattr(Pppz)
lgetxattr(Pppz) fgetxattr(fppz) listxattr(Ppz) llistxattr(Ppz) flistxattr(fpz) removexattr(Pp)
lremovexattr(Pp) fremovexattr(fp) tkill(ds)+ps time(p)+c futex(pXuppx) sched_setaffinity(dup)
sched_getaffinity(dup) set_thread_area(p) io_setup(up)+m io_destroy(x)+m io_getevents(xllpp)
io_submit(xlp) io_cancel(xpp) get_thread_area(p) lookup_dcookie(xpz) epoll_create(d)f
epoll_ctl_old() epoll_wait_old() remap_file_pages(pzRzm)+m getdents64(fpu) set_tid_address(p)
restart_syscall() semtimedop(dpup)+i fadvise64(flzd) timer_create(kpp) timer_settime(dxpp)
timer_gettime(dp) timer_getoverrun(d) timer_delete(d) clock_settime(kp)+c clock_gettime(kp)+c
clock_getres(kp)+c clock_nanosleep(kxpp) exit_group(d)+p epoll_wait(fpdd) epoll_ctl(fEfp)
tgkill(dds)+ps utimes(Pp) vserver() mbind(pzdpzx)+m set_mempolicy(dpz)+m get_mempolicy(ppzpx)+m
mq_open(pOMp)f+i mq_unlink(p)+i mq_timedsend(fpzup)+i mq_timedreceive(fpzpp)+i mq_notify(fp)+i
mq_getsetattr(fpp)+i kexec_load(xzpx) waitid(ddpWp)+p add_key(pppzd) request_key(pppd) keyctl(dxxxx)
ioprio_set(ddd) ioprio_get(dd) inotify_init()f inotify_add_watch(fPx) inotify_rm_watch(fd)
migrate_pages(dzpp)+m openat(DPOM)f mkdirat(DPo) mknodat(DPox) fchownat(DPddt) futimesat(DPp)
newfstatat(DPpt)+t unlinkat(DPU) renameat(DPDP) linkat(DPDPt) symlinkat(TDP) readlinkat(DPpz)
fchmodat(DPo) faccessat(DPa) pselect6(dppppp)+D ppoll(puppz)+D unshare(C) set_robust_list(pz)
get_robust_list(dpp) splice(fpfpzx) tee(ffzx) sync_file_range(fllx) vmsplice(fpzx)
move_pages(dzpppx)+m utimensat(DPpt) epoll_pwait(fpddpz) signalfd(fpz)f+s timerfd_create(kc)f
eventfd(u)f fallocate(fxll) timerfd_settime(fxpp) timerfd_gettime(fp) accept4(fBpy)f+n
signalfd4(fpzc)f+s eventfd2(uc)f epoll_create1(c)f dup3(ffc)f pipe2(2c)+D inotify_init1(c)f
preadv(fpdl) pwritev(fpdl) rt_tgsigqueueinfo(ddsp)+ps perf_event_open(pddfx)f recvmmsg(fpugp)+n
fanotify_init(xO)f fanotify_mark(fxxDP) prlimit64(drpp) name_to_handle_at(DPppt)
open_by_handle_at(DpO)f clock_adjtime(kp)+c syncfs(f) sendmmsg(fpug)+n setns(fC) getcpu(ppp)
process_vm_readv(dpzpzx) process_vm_writev(dpzpzx) kcmp(dddxx) finit_module(fpx) sched_setattr(dpx)
sched_getattr(dpux) renameat2(DPDPN) seccomp(uxp) getrandom(pzx) memfd_create(px)f
kexec_file_load(ffzpx) bpf(dpu)+D execveat(DPppt)+p userfaultfd(c)f membarrier(dxd) mlock2(pzx)+m
copy_file_range(fpfpzx) preadv2(fpdllx) pwritev2(fpdllx) pkey_mprotect(pzRd)+m pkey_alloc(xx)
pkey_free(d) statx(DPtxp)+t io_pgetevents(xllppp) rseq(puxx) uretprobe() uprobe()
@424 pidfd_send_signal(fspx)+ps io_uring_setup(up)f io_uring_enter(fuuxpz) io_uring_register(fupu)
open_tree(DPx)f move_mount(DPDPx) fsopen(px)f fsconfig(fuppd) fsmount(fxx)f fspick(DPx)f
pidfd_open(dx)f clone3(pz)+p close_range(uux)+D openat2(DPpz)f pidfd_getfd(fdx)f faccessat2(DPae)
process_madvise(fpzVx) epoll_pwait2(fpdppz) mount_setattr(DPtpz) quotactl_fd(fxdp)
landlock_create_ruleset(pzx)+D landlock_add_rule(fdpx) landlock_restrict_self(fx) memfd_secret(c)f
process_mrelease(fx) futex_waitv(puxpk) set_mempolicy_home_node(pzzx)+m cachestat(fppx)
fchmodat2(DPot) map_shadow_stack(pzx)x+m futex_wake(pxdx) futex_wait(pzxxpk) futex_requeue(pxdd)
statmount(ppzx) listmount(ppzx) lsm_get_self_attr(uppx) lsm_set_self_attr(upux)
lsm_list_modules(ppx) mseal(pzx)+m setxattrat(DPtppz) getxattrat(DPtppz) listxattrat(DPtpz)
removexattrat(DPtp) open_tree_attr(DPxpz)f file_getattr(DPpzt) file_setattr(DPpzt)
)";

constexpr uint32_t kFileClass = 1 << 0;
constexpr uint32_t kDescClass = 1 << 1;

// The kernel keeps these to itself, so no header has them.
constexpr int kFirstRestart = 512;
constexpr auto kRestartNames = std::to_array<std::string_view>(
    {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "", "ERESTART_RESTARTBLOCK"});

void FindOperands(Signature& call) {
  int8_t fds = 0;
  int8_t copies = 0;
  size_t operands = 0;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Arg kind = call.argument(i);
    const auto position = static_cast<int8_t>(i);
    if (kind == Arg::kFd || kind == Arg::kDirectory) {
      call.operands.at(operands++).fd = fds;
      call.fds.at(fds++) = position;
      call.classes |= kDescClass;
    } else if (kind == Arg::kPath) {
      if (i == 0 || call.argument(i - 1) != Arg::kDirectory) ++operands;
      call.operands.at(operands - 1).path = copies;
      call.classes |= kFileClass;
    }
    if (IsPath(kind) || kind == Arg::kAddress || kind == Arg::kAddressOut ||
        kind == Arg::kFdPairOut) {
      call.copies.at(copies++) = position;
    }
  }
}

Signature Parse(std::string_view entry, int32_t number) {
  const size_t open = entry.find('(');
  const size_t close = entry.find(')');
  const size_t plus = std::min(entry.find('+'), entry.size());
  Signature call{.number = number,
                 .name = entry.substr(0, open),
                 .arguments = entry.substr(open + 1, close - open - 1)};
  if (close + 1 < plus) call.result = static_cast<Arg>(entry[close + 1]);
  if (call.result == Arg::kFd) call.classes |= kDescClass;
  for (size_t i = plus + 1; i < entry.size(); ++i) {
    call.classes |= uint32_t{1} << kClassLetters.find(entry[i]);
  }
  FindOperands(call);
  return call;
}

struct Table {
  Table() {
    int32_t number = 0;
    for (const std::string_view line : Split(kTable, '\n')) {
      for (const std::string_view entry : Split(line, ' ')) {
        if (entry[0] == '@') {
          number = ParseInteger<int32_t>(entry.substr(1)).value_or(number);
        } else {
          all.push_back(Parse(entry, number++));
        }
      }
    }
    by_number.resize(number);
    for (const Signature& call : all) by_number[call.number] = &call;
  }

  std::vector<Signature> all;
  std::vector<const Signature*> by_number;
};

const Table& TheTable() {
  static const Table* const table = new Table;  // threads may use it during the exit
  return *table;
}

}  // namespace

std::span<const Signature> AllSignatures() { return TheTable().all; }

const Signature* FindSignature(int64_t number) {
  const std::vector<const Signature*>& by_number = TheTable().by_number;
  return static_cast<uint64_t>(number) < by_number.size() ? by_number[number] : nullptr;
}

std::string_view ErrnoName(int error) {
  if (error >= kFirstRestart && error < kErrnoLimit) return kRestartNames[error - kFirstRestart];
  const char* name = error > 0 ? strerrorname_np(error) : nullptr;
  return name != nullptr ? name : "";
}

bool IsRestart(int error) { return error >= kFirstRestart && !ErrnoName(error).empty(); }

}  // namespace tracerd::syscalls
