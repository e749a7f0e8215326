#include "daemon/syscalls/copier.h"

#include <bpf/bpf.h>
#include <linux/limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <string>

#include "daemon/kernel/cpus.h"
#include "daemon/kernel/procfs.h"
#include "daemon/syscalls/bpf_code.h"
#include "lib/base/bytes.h"
#include "lib/event/cell.h"
#include "tracerd/v1/schema.pb.h"

namespace tracerd::syscalls {
namespace {

constexpr uint32_t kMaxTasks = 65'536;

// The kernel lets only programs with such a licence read memory.
constexpr char kLicence[] = "Dual MIT/GPL";

// The kernel's `struct pt_regs` begins as this one does.
constexpr std::array<uint32_t, kMaxArguments> kRegisters = {
    offsetof(user_regs_struct, rdi), offsetof(user_regs_struct, rsi),
    offsetof(user_regs_struct, rdx), offsetof(user_regs_struct, r10),
    offsetof(user_regs_struct, r8),  offsetof(user_regs_struct, r9)};

enum Way : uint32_t { kSkip, kText, kPair, kSized, kSizedInMemory };

// How to copy one argument. The offsets are those of registers.
struct Step {
  uint32_t way = kSkip;
  uint32_t pointer_offset = 0;
  uint32_t size_offset = 0;
};
using Recipe = std::array<Step, 2>;

// A record is this, and then `size` bytes.
struct Header {
  uint64_t pointer;
  int32_t size;  // negative if the memory could not be read
  uint32_t way;
};

// One more than a path may have, so that a path which fills it is known to be cut.
constexpr int32_t kTextBytes = PATH_MAX + 1;
constexpr int32_t kHeaderBytes = sizeof(Header);

// Places on the program's stack.
constexpr int kKey = -8;
constexpr int kWord = -16;

absl::StatusOr<UniqueFd> Own(int fd, std::string_view what) {
  if (fd < 0) return ErrnoError(errno, what);
  return UniqueFd(fd);
}

absl::StatusOr<UniqueFd> MakeMap(bpf_map_type type, uint32_t key_bytes, uint32_t value_bytes,
                                 uint32_t entries) {
  bpf_map_create_opts options{};
  options.sz = sizeof options;
  options.map_flags = type == BPF_MAP_TYPE_HASH ? BPF_F_NO_PREALLOC : 0;
  return Own(bpf_map_create(type, "tracerd", key_bytes, value_bytes, entries, &options),
             "cannot make a BPF map");
}

absl::StatusOr<UniqueFd> LoadProgram(const BpfCode& code) {
  const std::span<const bpf_insn> instructions = code.instructions();
  return Own(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "tracerd", kLicence, instructions.data(),
                           instructions.size(), nullptr),
             "cannot load a BPF program");
}

Step StepFor(const Signature& call, size_t position) {
  const Arg kind = call.argument(position);
  if (IsPath(kind)) return {kText, kRegisters[position]};
  if (kind == Arg::kFdPairOut) return {kPair, kRegisters[position]};
  return {kind == Arg::kAddress ? kSized : kSizedInMemory, kRegisters[position],
          kRegisters[position + 1]};
}

}  // namespace

// Writes one program. Register 6 keeps the tracepoint's arguments, 7 the recipe, 8 the record and 9
// the size of what is copied.
class Copier::Writer {
 public:
  explicit Writer(const Copier& copier) : maps_(copier) { code_.Move(BPF_REG_6, BPF_REG_1); }

  // For `sys_exit`, whose first argument is the task's registers.
  BpfCode Copying(bool everyone) && {
    if (!everyone) LeaveOutOthers();
    ReadRegister(offsetof(user_regs_struct, orig_rax));
    LookUp(maps_.recipes_, kWord);
    code_.JumpIf(BPF_REG_0, BPF_JEQ, 0, end_);
    code_.Move(BPF_REG_7, BPF_REG_0);
    code_.Load(BPF_W, BPF_REG_1, BPF_REG_7, offsetof(Step, way));
    code_.JumpIf(BPF_REG_1, BPF_JEQ, kSkip, end_);
    code_.Set(BPF_REG_1, 0);
    code_.Store(BPF_DW, BPF_REG_10, kKey, BPF_REG_1);
    LookUp(maps_.scratch_, kKey);
    code_.JumpIf(BPF_REG_0, BPF_JEQ, 0, end_);
    code_.Move(BPF_REG_8, BPF_REG_0);
    CopyArgument();
    code_.AddNumber(BPF_REG_7, sizeof(Step));
    CopyArgument();
    return Finish();
  }

  // For `sched_process_fork`, whose second argument is the child.
  BpfCode Adopting() && {
    LeaveOutOthers();
    code_.Load(BPF_DW, BPF_REG_1, BPF_REG_6, sizeof(uint64_t));
    code_.Store(BPF_DW, BPF_REG_10, kKey, BPF_REG_1);
    code_.SetMap(BPF_REG_1, maps_.offspring_.get());
    code_.SetAddress(BPF_REG_2, BPF_REG_10, kKey);
    code_.Move(BPF_REG_3, BPF_REG_2);
    code_.Set(BPF_REG_4, BPF_ANY);
    code_.Call(BPF_FUNC_map_update_elem);
    return Finish();
  }

  // For `sched_process_exit`.
  BpfCode Forgetting() && {
    StoreCurrentTask();
    code_.SetMap(BPF_REG_1, maps_.offspring_.get());
    code_.SetAddress(BPF_REG_2, BPF_REG_10, kKey);
    code_.Call(BPF_FUNC_map_delete_elem);
    return Finish();
  }

 private:
  BpfCode Finish() {
    code_.Place(end_);
    code_.Return();
    return std::move(code_);
  }

  void LookUp(const UniqueFd& map, int key) {
    code_.SetMap(BPF_REG_1, map.get());
    code_.SetAddress(BPF_REG_2, BPF_REG_10, key);
    code_.Call(BPF_FUNC_map_lookup_elem);
  }

  void StoreCurrentTask() {
    code_.Call(BPF_FUNC_get_current_task);
    code_.Store(BPF_DW, BPF_REG_10, kKey, BPF_REG_0);
  }

  // Either helper leaves the thread's id at kKey, and the process's after it.
  void StoreCurrentIds() {
    struct stat space {};
    if (kernel::InInitialPidNamespace() || stat("/proc/self/ns/pid", &space) != 0) {
      code_.Call(BPF_FUNC_get_current_pid_tgid);
      return code_.Store(BPF_DW, BPF_REG_10, kKey, BPF_REG_0);
    }
    code_.SetWide(BPF_REG_1, space.st_dev);
    code_.SetWide(BPF_REG_2, space.st_ino);
    code_.SetAddress(BPF_REG_3, BPF_REG_10, kKey);
    code_.Set(BPF_REG_4, sizeof(bpf_pidns_info));
    code_.Call(BPF_FUNC_get_ns_current_pid_tgid);
  }

  void LeaveOutOthers() {
    BpfCode::Label ours;
    StoreCurrentIds();
    LookUp(maps_.processes_, kKey + static_cast<int>(offsetof(bpf_pidns_info, tgid)));
    code_.JumpIf(BPF_REG_0, BPF_JNE, 0, ours);
    StoreCurrentTask();
    LookUp(maps_.offspring_, kKey);
    code_.JumpIf(BPF_REG_0, BPF_JEQ, 0, end_);
    code_.Place(ours);
  }

  // From the address in register 3 to kWord, which a failure fills with zeros.
  void ReadWord(bpf_func_id helper, int32_t bytes) {
    code_.SetAddress(BPF_REG_1, BPF_REG_10, kWord);
    code_.Set(BPF_REG_2, bytes);
    code_.Call(helper);
  }

  void ReadRegister(int32_t offset) {
    code_.Load(BPF_DW, BPF_REG_3, BPF_REG_6, 0);
    code_.AddNumber(BPF_REG_3, offset);
    ReadWord(BPF_FUNC_probe_read_kernel, sizeof(uint64_t));
  }

  // The register whose offset is in this member of the step.
  void ReadRegisterOfStep(int member) {
    code_.Load(BPF_DW, BPF_REG_3, BPF_REG_6, 0);
    code_.Load(BPF_W, BPF_REG_1, BPF_REG_7, member);
    code_.AddRegister(BPF_REG_3, BPF_REG_1);
    ReadWord(BPF_FUNC_probe_read_kernel, sizeof(uint64_t));
  }

  void JumpIfWay(uint8_t test, Way way, BpfCode::Label& label) {
    code_.Load(BPF_W, BPF_REG_1, BPF_REG_7, offsetof(Step, way));
    code_.JumpIf(BPF_REG_1, test, static_cast<int32_t>(way), label);
  }

  void FindSize() {
    BpfCode::Label found;
    BpfCode::Label in_word;
    code_.Set(BPF_REG_9, 2 * sizeof(int));
    JumpIfWay(BPF_JEQ, kPair, found);
    ReadRegisterOfStep(offsetof(Step, size_offset));
    JumpIfWay(BPF_JEQ, kSized, in_word);
    code_.Load(BPF_DW, BPF_REG_3, BPF_REG_10, kWord);
    ReadWord(BPF_FUNC_probe_read_user, sizeof(socklen_t));
    code_.Place(in_word);
    code_.Load(BPF_W, BPF_REG_9, BPF_REG_10, kWord);
    code_.JumpIf(BPF_REG_9, BPF_JLE, sizeof(sockaddr_storage), found);
    code_.Set(BPF_REG_9, sizeof(sockaddr_storage));
    code_.Place(found);
  }

  void ReadIntoRecord(bpf_func_id helper) {
    code_.SetAddress(BPF_REG_1, BPF_REG_8, kHeaderBytes);
    code_.Move(BPF_REG_2, BPF_REG_9);
    code_.Load(BPF_DW, BPF_REG_3, BPF_REG_8, offsetof(Header, pointer));
    code_.Call(helper);
  }

  void CopyArgument() {
    BpfCode::Label next;
    BpfCode::Label text;
    BpfCode::Label copied;
    BpfCode::Label sized;
    JumpIfWay(BPF_JEQ, kSkip, next);
    code_.Store(BPF_W, BPF_REG_8, offsetof(Header, way), BPF_REG_1);
    ReadRegisterOfStep(offsetof(Step, pointer_offset));
    code_.Load(BPF_DW, BPF_REG_1, BPF_REG_10, kWord);
    code_.JumpIf(BPF_REG_1, BPF_JEQ, 0, next);
    code_.Store(BPF_DW, BPF_REG_8, offsetof(Header, pointer), BPF_REG_1);
    JumpIfWay(BPF_JEQ, kText, text);

    FindSize();
    ReadIntoRecord(BPF_FUNC_probe_read_user);
    code_.JumpIf(BPF_REG_0, BPF_JNE, 0, copied);
    code_.Move(BPF_REG_0, BPF_REG_9);
    code_.Jump(copied);

    code_.Place(text);
    code_.Set(BPF_REG_9, kTextBytes);
    ReadIntoRecord(BPF_FUNC_probe_read_user_str);

    code_.Place(copied);
    code_.Store(BPF_W, BPF_REG_8, offsetof(Header, size), BPF_REG_0);
    code_.JumpIf(BPF_REG_0, BPF_JLE, kTextBytes, sized);
    code_.Set(BPF_REG_0, 0);
    code_.Place(sized);
    code_.SetAddress(BPF_REG_5, BPF_REG_0, kHeaderBytes);
    code_.Move(BPF_REG_1, BPF_REG_6);
    code_.SetMap(BPF_REG_2, maps_.outputs_.get());
    code_.SetWide(BPF_REG_3, BPF_F_CURRENT_CPU);
    code_.Move(BPF_REG_4, BPF_REG_8);
    code_.Call(BPF_FUNC_perf_event_output);
    code_.Place(next);
  }

  const Copier& maps_;
  BpfCode code_;
  BpfCode::Label end_;
};

std::optional<CopiedMemory> ParseCopiedMemory(std::string_view raw) {
  ByteCursor cursor(raw);
  const auto header = cursor.Read<Header>();
  CopiedMemory copy{.pointer = header.pointer, .status = v1::MISSING_REASON_UNREADABLE};
  if (header.size >= 0) {
    copy.bytes = cursor.Take(header.size);
    if (header.way == kText) copy.bytes = UpToNul(copy.bytes);
    copy.status = header.size == kTextBytes ? event::kTruncated : event::kWhole;
  }
  return cursor.ok() ? std::optional(copy) : std::nullopt;
}

perf_event_attr Copier::OutputAttributes(perf_event_attr sampler) {
  sampler.type = PERF_TYPE_SOFTWARE;
  sampler.config = PERF_COUNT_SW_BPF_OUTPUT;
  return sampler;
}

bool Copier::IsCopied(const Signature& call, size_t index) const {
  if (call.copies[index] == kNone) return false;
  if (paths_ == CopiedPaths::kAll || !IsPath(call.argument(call.copies[index]))) return true;
  return call.number == SYS_newfstatat || call.number == SYS_statx;
}

absl::Status Copier::MakeMaps() {
  constexpr uint32_t kInt = sizeof(uint32_t);
  ASSIGN_OR_RETURN(recipes_, MakeMap(BPF_MAP_TYPE_ARRAY, kInt, sizeof(Recipe),
                                     AllSignatures().back().number + 1));
  ASSIGN_OR_RETURN(processes_, MakeMap(BPF_MAP_TYPE_HASH, kInt, kInt, kMaxTasks));
  ASSIGN_OR_RETURN(offspring_, MakeMap(BPF_MAP_TYPE_HASH, sizeof(uint64_t), kInt, kMaxTasks));
  ASSIGN_OR_RETURN(scratch_,
                   MakeMap(BPF_MAP_TYPE_PERCPU_ARRAY, kInt, kHeaderBytes + kTextBytes, 1));
  ASSIGN_OR_RETURN(outputs_, MakeMap(BPF_MAP_TYPE_PERF_EVENT_ARRAY, kInt, kInt,
                                     kernel::PresentCpus().back() + 1));
  return absl::OkStatus();
}

absl::Status Copier::FillMaps(const capture::EventSet& outputs) const {
  for (const Signature& call : AllSignatures()) {
    if (!IsCopied(call, 0)) continue;
    Recipe recipe = {StepFor(call, call.copies[0])};
    if (IsCopied(call, 1)) recipe[1] = StepFor(call, call.copies[1]);
    if (bpf_map_update_elem(recipes_.get(), &call.number, &recipe, BPF_ANY) != 0) {
      return ErrnoError(errno, "cannot fill a BPF map");
    }
  }
  for (const capture::EventSet::Member& member : outputs.members()) {
    const int fd = member.event.fd();
    if (bpf_map_update_elem(outputs_.get(), &member.cpu, &fd, BPF_ANY) != 0) {
      return ErrnoError(errno, "cannot give a ring to a BPF program");
    }
  }
  return absl::OkStatus();
}

absl::Status Copier::Check() {
  const auto try_it = [] {
    Copier trial;
    RETURN_IF_ERROR(trial.MakeMaps());
    return LoadProgram(Writer(trial).Copying(false)).status();
  };
  static std::atomic<bool> works = false;
  if (works) return absl::OkStatus();
  absl::Status status = try_it();
  works = status.ok();
  return status;
}

absl::StatusOr<std::unique_ptr<Copier>> Copier::Attach(const capture::Target& target,
                                                       CopiedPaths paths,
                                                       const capture::EventSet& outputs) {
  auto copier = std::make_unique<Copier>();
  copier->paths_ = paths;
  copier->viewer_ = target.viewer;
  RETURN_IF_ERROR(copier->MakeMaps());
  RETURN_IF_ERROR(copier->FillMaps(outputs));
  const auto attach = [&](const std::string& tracepoint, const BpfCode& code) -> absl::Status {
    ASSIGN_OR_RETURN(const UniqueFd program, LoadProgram(code));
    ASSIGN_OR_RETURN(copier->links_.emplace_back(),
                     Own(bpf_raw_tracepoint_open(tracepoint.c_str(), program.get()),
                         "cannot attach a BPF program to " + tracepoint));
    return absl::OkStatus();
  };
  if (target.per_task() && target.children) {
    RETURN_IF_ERROR(attach("sched_process_exit", Writer(*copier).Forgetting()));
    RETURN_IF_ERROR(attach("sched_process_fork", Writer(*copier).Adopting()));
  }
  RETURN_IF_ERROR(attach("sys_exit", Writer(*copier).Copying(!target.per_task())));
  return copier;
}

void Copier::Cover(std::span<const uint32_t> pids) const {
  for (const uint32_t pid : pids) {
    if (viewer_ && !kernel::TaskHandle(pid).IsOpenTo(*viewer_)) continue;
    bpf_map_update_elem(processes_.get(), &pid, &pid, BPF_ANY);  // when full, paths are missing
  }
}

}  // namespace tracerd::syscalls
