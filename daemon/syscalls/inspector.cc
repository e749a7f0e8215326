#include "daemon/syscalls/inspector.h"

#include <elf.h>
#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "daemon/kernel/procfs.h"
#include "daemon/syscalls/sockets.h"
#include "lib/base/bytes.h"
#include "lib/base/clock.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::syscalls {
namespace {

constexpr size_t kMaxQuestions = 4096;

// After a round it rests this many times as long, which bounds its share of a CPU.
constexpr uint64_t kRestFactor = 10;

std::string FolderOf(uint32_t tid) { return fmt::format("/proc/{}", tid); }

// The number that follows `label` in `text`.
std::optional<uint64_t> NumberAfter(std::string_view text, std::string_view label, int base) {
  const size_t start = text.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + label.size());
  return ParseInteger<uint64_t>(text.substr(0, text.find_first_of("]\n")), base);
}

void ReadDescriptor(int fd, SocketTables& sockets, Finding& finding) {
  const std::string task = FolderOf(finding.tid);
  const absl::StatusOr<std::string> link = ReadLink(fmt::format("{}/fd/{}", task, fd));
  if (!link.ok()) return;
  const std::string info = ReadFile(fmt::format("{}/fdinfo/{}", task, fd)).value_or("");
  const uint64_t flags = NumberAfter(info, "flags:\t", 8).value_or(O_CLOEXEC);
  const auto inode = link->starts_with('/') ? std::nullopt : NumberAfter(*link, "socket:[", 10);
  finding.descriptors.push_back(
      {fd, inode ? sockets.Find(task, fd, *inode) : Describe(*link), (flags & O_CLOEXEC) == 0});
}

void ReadDirectoryAndWordSize(Finding& finding) {
  const std::string task = FolderOf(finding.tid);
  if (const auto link = ReadLink(task + "/cwd"); link.ok()) finding.directory = Describe(*link);
  // Reading the program's header could wait for a disk. Its auxiliary vector is in memory, and has
  // pairs of words, the first of each a small number.
  const std::string vector = ReadFile(task + "/auxv").value_or("");
  constexpr size_t kPairBytes = sizeof(Elf64_auxv_t);
  if (vector.size() < kPairBytes) return;
  finding.is_32_bit = false;
  for (size_t i = 0; i + kPairBytes <= vector.size(); i += kPairBytes) {
    if (Load<uint64_t>(vector.data() + i) > UINT32_MAX) finding.is_32_bit = true;
  }
}

std::optional<Finding::BlockedCall> ReadBlockedCall(uint32_t tid) {
  const std::string text = ReadFile(FolderOf(tid) + "/syscall").value_or("");
  const std::vector<std::string_view> words = Split(text, ' ');
  const auto number = words.size() > kMaxArguments ? ParseInteger<int64_t>(words[0]) : std::nullopt;
  if (!number) return std::nullopt;
  Finding::BlockedCall call{.number = *number};
  for (size_t i = 0; i < kMaxArguments; ++i) {
    const std::optional<uint64_t> value = NumberAfter(words[i + 1], "0x", 16);
    if (!value) return std::nullopt;
    call.arguments[i] = *value;
  }
  return call;
}

}  // namespace

Inspector::~Inspector() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Inspector::Prime(std::span<const uint32_t> pids) {
  const kernel::ActingAs rights(viewer_);
  const uint64_t from_ns = MonotonicNs();
  SocketTables sockets;
  size_t descriptors = 0;
  for (const uint32_t pid : pids) {
    Finding process{.pid = pid, .tid = pid, .from_ns = from_ns, .primed = true};
    ReadDirectoryAndWordSize(process);
    if (!process.is_32_bit) continue;  // a kernel thread, or one that has gone or is hidden
    for (const std::string& name :
         ListDirectory(FolderOf(pid) + "/fd").value_or(std::vector<std::string>())) {
      const std::optional<int> fd = ParseInteger<int>(name);
      if (fd && ++descriptors <= kMaxPrimedDescriptors) ReadDescriptor(*fd, sockets, process);
    }
    Post(std::move(process));
    for (const uint32_t tid : kernel::ListThreads(pid)) {
      Finding thread{.pid = pid, .tid = tid, .from_ns = MonotonicNs(), .primed = true};
      thread.blocked = ReadBlockedCall(tid);
      if (thread.blocked) Post(std::move(thread));
    }
  }
}

void Inspector::Ask(uint32_t pid, uint32_t tid, int fd) {
  const std::scoped_lock lock(mutex_);
  if (questions_.size() + findings_.size() >= kMaxQuestions) return;
  questions_.push_back({pid, tid, fd});
  if (!thread_.joinable()) thread_ = std::thread([this] { Serve(); });
  if (questions_.size() == 1) changed_.notify_one();
}

std::vector<Finding> Inspector::TakeFindings(uint64_t until_ns) {
  const std::scoped_lock lock(mutex_);
  std::vector<Finding> taken;
  for (; !findings_.empty() && findings_.front().to_ns <= until_ns; findings_.pop_front()) {
    taken.push_back(std::move(findings_.front()));
  }
  due_ns_ = findings_.empty() ? UINT64_MAX : findings_.front().to_ns;
  return taken;
}

void Inspector::Post(Finding finding) {
  const std::scoped_lock lock(mutex_);
  finding.to_ns = MonotonicNs();
  findings_.push_back(std::move(finding));
  due_ns_ = findings_.front().to_ns;
}

void Inspector::Answer(std::span<const Question> questions) {
  const kernel::ActingAs rights(viewer_);
  const uint64_t from_ns = MonotonicNs();
  SocketTables sockets;
  for (const Question& question : questions) {
    Finding finding{.pid = question.pid, .tid = question.tid, .from_ns = from_ns};
    if (question.fd == AT_FDCWD) {
      ReadDirectoryAndWordSize(finding);
    } else {
      ReadDescriptor(question.fd, sockets, finding);
    }
    Post(std::move(finding));
  }
}

void Inspector::Serve() {
  pthread_setname_np(pthread_self(), "tracerd-inspect");
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !questions_.empty(); });
    if (stopping_) return;
    const std::vector<Question> questions = std::exchange(questions_, {});
    lock.unlock();
    const uint64_t start_ns = ReadClockNs(CLOCK_THREAD_CPUTIME_ID);
    Answer(questions);
    const uint64_t spent_ns = ReadClockNs(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    lock.lock();
    changed_.wait_for(lock, std::chrono::nanoseconds(kRestFactor * spent_ns),
                      [this] { return stopping_; });
  }
}

}  // namespace tracerd::syscalls
