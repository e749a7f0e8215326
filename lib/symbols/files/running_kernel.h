// What the running kernel tells about itself and its modules.

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/symbols/files/binary.h"
#include "lib/symbols/files/host.h"

struct btf;

namespace tracerd::symbols {

// The parsed /proc/kallsyms. Addresses are moved back to where the kernel was linked.
class KernelSymbols {
 public:
  static absl::StatusOr<KernelSymbols> Read(Host& host);
  explicit KernelSymbols(std::string text);

  // False if the kernel hides them, in which case they are made up, and only tell symbols apart.
  bool has_addresses() const { return has_addresses_; }

  size_t CountNamed(std::string_view name) const;  // in the kernel and all modules
  std::vector<std::string> Modules() const;
  std::vector<std::string> ModulesWithFunction(std::string_view name) const;

  // The symbols of a module, or of the kernel itself for "". `why` says why there is no more.
  std::unique_ptr<Binary> AsBinary(Host& host, const std::string& module, absl::Status why) const;

 private:
  void Rebase();

  std::shared_ptr<const std::string> text_;
  std::map<std::string, std::vector<Symbol>, std::less<>> by_module_;
  bool has_addresses_ = false;
};

// Of a loaded module, or of the kernel for "". Empty if unknown.
std::string RunningBuildId(Host& host, std::string_view module);

// The running kernel's debug file.
absl::StatusOr<DebugFile> FindVmlinux(Host& host, std::string_view release);

// Where distributions put the source and the headers of a kernel.
std::vector<std::string> KernelSourceFolders(std::string_view release);

// A module's file under /lib/modules, by its name. Dashes count as underscores.
std::optional<std::string> FindModuleFile(Host& host, std::string_view release,
                                          std::string_view module);

// "snd-hda-intel.ko.xz" gives "snd_hda_intel".
std::string ModuleNameOf(std::string_view path);

// A field of a module's .modinfo, such as "name" or "vermagic".
std::string_view ModuleInfo(const ElfFile& module, std::string_view field);

// The types of the kernel, and those of a module on top of them.
class KernelTypes {
 public:
  explicit KernelTypes(std::string_view module);

  const btf* get() const { return module_ ? module_.get() : kernel_.get(); }  // may be null

 private:
  std::shared_ptr<btf> kernel_;
  std::shared_ptr<btf> module_;
};

}  // namespace tracerd::symbols
