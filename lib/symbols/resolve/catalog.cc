#include "lib/symbols/resolve/catalog.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>

#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::symbols {
namespace {

constexpr size_t kMaxKept = 4;

// Empty for a file that changed so lately that another change could leave its times the same.
std::string KeyOf(const OpenedFile& file) {
  constexpr auto kSettledNs = static_cast<int64_t>(2 * kNsPerSecond);
  struct stat status {};
  if (fstat(file.fd.get(), &status) != 0) return "";
  const int64_t changed_ns = status.st_ctim.tv_sec * int64_t{kNsPerSecond} + status.st_ctim.tv_nsec;
  if (WallNs() - changed_ns < kSettledNs) return "";
  return fmt::format("{} {} {} {} {} {}", status.st_dev, status.st_ino, status.st_size, changed_ns,
                     file.location.root, file.location.path);
}

absl::StatusOr<std::unique_ptr<Binary>> ReadUserFile(Host& host, const OpenedFile& file,
                                                     std::string_view name, Image::Hold hold) {
  ASSIGN_OR_RETURN(auto elf, ElfFile::Read(file.fd.get(), hold, name));
  if (elf->type() != ET_EXEC && elf->type() != ET_DYN) {
    const bool module = !ModuleInfo(*elf, "vermagic").empty();
    return InvalidArgument("UNSUPPORTED_FILE",
                           Quoted(name) + (module ? " is a kernel module; name it with -m"
                                                  : " is not a linked program or library"));
  }
  if (!elf->SectionNamed("__ksymtab").name.empty()) {
    return InvalidArgument("UNSUPPORTED_FILE", Quoted(name) + " is a kernel; name it with -k");
  }
  const Section& text = elf->SectionNamed(".text");
  if (text.header.sh_type == SHT_NOBITS) {
    return InvalidArgument("UNSUPPORTED_FILE",
                           Quoted(name) + " holds only debug data; name the file that runs");
  }
  return std::make_unique<Binary>(host, file.location, std::move(elf));
}

Program::Identity UserIdentity(const Binary& binary) {
  return {.title = Quoted(binary.location().path), .build_id = binary.elf()->build_id()};
}

Program::Identity KernelIdentity(const std::string& module, std::string build_id) {
  return {.title = module.empty() ? "the kernel" : "the module " + Quoted(module),
          .kernel = true,
          .module = module,
          .build_id = std::move(build_id)};
}

absl::Status NotLoaded(std::string_view module, std::span<const std::string> loaded) {
  const std::string near = DidYouMean(module, loaded);
  return FailedPrecondition(
      "MODULE_NOT_LOADED",
      fmt::format("the module {} is not loaded{}", Quoted(module),
                  near.empty() ? "; load it with modprobe, and then add the probe" : near));
}

// Refuses a file of another build if it is to be armed, and otherwise notes the difference.
absl::StatusOr<Subject> CheckBuild(Host& host, std::shared_ptr<Program> program,
                                   std::string_view path, bool to_arm) {
  const std::string running = RunningBuildId(host, program->module());
  const std::string& own = program->identity().build_id;
  if (!running.empty() && running == own) return Subject{std::move(program)};
  if (running.empty() && !program->module().empty()) {
    if (to_arm) return NotLoaded(program->module(), {});
    return Subject{.program = std::move(program), .notes = {"the module is not loaded"}};
  }
  std::string problem = fmt::format(
      "{} is from another build: its build id is {}, and {} that is running has {}", Quoted(path),
      own.empty() ? "missing" : own, program->title(), running.empty() ? "none" : running);
  if (to_arm) {
    return FailedPrecondition("WRONG_BUILD",
                              problem + "\n  install the debug package of the running kernel");
  }
  return Subject{.program = std::move(program), .notes = {std::move(problem)}};
}

}  // namespace

Catalog::Catalog(Host& host) : host_(host) {
  utsname system{};
  uname(&system);
  release_ = system.release;
}

std::shared_ptr<Program> Catalog::Find(const std::string& key) {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  if (key.empty() || found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return found->program;
}

std::shared_ptr<Program> Catalog::Keep(std::string key, std::unique_ptr<Binary> binary,
                                       Program::Identity identity) {
  entries_.push_front(
      {std::move(key), std::make_shared<Program>(std::move(binary), std::move(identity))});
  return entries_.front().program;
}

void Catalog::EndQuestion() {
  running_.reset();
  entries_.remove_if([](const Entry& entry) {
    // The running kernel's symbols are used only after a new search for its debug file.
    const bool has_file = entry.program->binary().elf() != nullptr;
    return entry.key.empty() || (has_file && entry.program->lacks_a_file());
  });
  if (entries_.size() > kMaxKept) entries_.resize(kMaxKept);
  for (const Entry& entry : entries_) entry.program->Trim();
}

absl::StatusOr<Subject> Catalog::UserFile(const Location& location) {
  ASSIGN_OR_RETURN(OpenedFile file, host_.Open(location));
  const std::string key = KeyOf(file);
  std::shared_ptr<Program> program = Find(key);
  if (!program || program->kernel()) {
    ASSIGN_OR_RETURN(auto binary, ReadUserFile(host_, file, location.path, Image::Hold::kCopy));
    Program::Identity identity = UserIdentity(*binary);
    program = Keep(key, std::move(binary), std::move(identity));
  }
  return Subject{program, location, std::move(file.fd)};
}

absl::StatusOr<std::shared_ptr<Program>> Catalog::Peek(const Location& location) {
  ASSIGN_OR_RETURN(const OpenedFile file, host_.Open(location));
  if (std::shared_ptr<Program> known = Find(KeyOf(file))) return known;
  ASSIGN_OR_RETURN(auto binary, ReadUserFile(host_, file, location.path, Image::Hold::kMap));
  Program::Identity identity = UserIdentity(*binary);
  return std::make_shared<Program>(std::move(binary), std::move(identity));
}

absl::StatusOr<const KernelSymbols*> Catalog::RunningSymbols() {
  if (!running_) {
    ASSIGN_OR_RETURN(running_, KernelSymbols::Read(host_));
  }
  return &*running_;
}

absl::StatusOr<std::shared_ptr<Program>> Catalog::NamedKernelFile(const std::string& path,
                                                                  bool module) {
  ASSIGN_OR_RETURN(const OpenedFile file, host_.Open({0, path}));
  const std::string key = KeyOf(file);
  const std::shared_ptr<Program> known = Find(key);
  if (known && known->kernel() && known->module().empty() != module) return known;
  auto elf = ElfFile::Read(file.fd.get(), Image::Hold::kMap, path);
  if (ReasonOf(elf.status()) == "NOT_ELF" && !module) {
    return InvalidArgument("NOT_ELF", Quoted(path) +
                                          " is not an ELF file; -k takes the vmlinux of the "
                                          "kernel's debug package, not the image that boots");
  }
  RETURN_IF_ERROR(elf.status());
  if (module ? (*elf)->type() != ET_REL : (*elf)->SectionNamed(".init.text").name.empty()) {
    return InvalidArgument("UNSUPPORTED_FILE",
                           fmt::format("{} is not a kernel{}; name a program or library with -x",
                                       Quoted(path), module ? " module" : ""));
  }
  std::string name(module ? ModuleInfo(**elf, "name") : "");
  if (module && name.empty()) name = ModuleNameOf(path);
  Program::Identity identity = KernelIdentity(name, (*elf)->build_id());
  return Keep(key, std::make_unique<Binary>(host_, file.location, *std::move(elf)),
              std::move(identity));
}

absl::StatusOr<DebugFile> Catalog::FindModule(const std::string& module,
                                              const std::string& build_id) {
  if (build_id.empty()) return NotFound("NO_DEBUG_DATA", "it has no build id to find it by");
  std::vector<std::string> paths;
  if (const std::optional<std::string> installed = FindModuleFile(host_, release_, module)) {
    paths = {fmt::format("/usr/lib/debug{}.ko", installed->substr(0, installed->rfind(".ko"))),
             *installed};
  }
  return FindByBuildId(host_, 0, build_id, paths);
}

absl::StatusOr<std::shared_ptr<Program>> Catalog::Running(const std::string& module) {
  Program::Identity identity = KernelIdentity(module, RunningBuildId(host_, module));
  const std::string key = fmt::format("running {} {}", module, identity.build_id);
  if (std::shared_ptr<Program> known = Find(key)) return known;
  absl::StatusOr<DebugFile> file =
      module.empty() ? FindVmlinux(host_, release_) : FindModule(module, identity.build_id);
  if (file.ok()) {
    return Keep(key, std::make_unique<Binary>(host_, file->location, std::move(file->elf)),
                std::move(identity));
  }
  const std::string bare_key = module.empty() ? key + " symbols" : "";
  if (std::shared_ptr<Program> known = Find(bare_key)) return known;
  ASSIGN_OR_RETURN(const KernelSymbols* symbols, RunningSymbols());
  const std::string advice = fmt::format(
      "{}; install the kernel's debug package (on Debian, linux-image-{}-dbg), or "
      "name the file with {}",
      MessageOf(file.status()), release_, module.empty() ? "-k" : "-m");
  auto binary = symbols->AsBinary(host_, module, NotFound("NO_DEBUG_DATA", advice));
  if (!binary) return NotLoaded(module, symbols->Modules());
  identity.has_addresses = symbols->has_addresses();
  return Keep(bare_key, std::move(binary), std::move(identity));
}

absl::StatusOr<Subject> Catalog::Kernel(const std::string& vmlinux, bool to_arm) {
  ASSIGN_OR_RETURN(auto program, vmlinux.empty() ? Running("") : NamedKernelFile(vmlinux, false));
  if (vmlinux.empty()) return Subject{std::move(program)};
  return CheckBuild(host_, std::move(program), vmlinux, to_arm);
}

absl::StatusOr<Subject> Catalog::Module(const std::string& module, bool to_arm) {
  std::optional<std::string> path = module;
  if (!module.starts_with('/')) {
    absl::StatusOr<std::shared_ptr<Program>> running = Running(ModuleNameOf(module));
    if (running.ok()) return Subject{*std::move(running)};
    path = to_arm ? std::nullopt : FindModuleFile(host_, release_, module);
    if (!path) return running.status();
  }
  ASSIGN_OR_RETURN(auto program, NamedKernelFile(*path, true));
  return CheckBuild(host_, std::move(program), *path, to_arm);
}

}  // namespace tracerd::symbols
