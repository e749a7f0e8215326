#include "lib/symbols/files/running_kernel.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::symbols {
namespace {

constexpr uint64_t kLinkedText = 0xffffffff81000000;
constexpr uint64_t kMadeUpSpacing = 1 << 16;

// "ffffffff81000000 T name\t[module]". Returns the module.
std::string_view ParseLine(std::string_view line, Symbol& symbol) {
  constexpr size_t kType = 17;
  constexpr size_t kName = 19;
  if (line.size() <= kName) return "";
  const size_t tab = std::min(line.find('\t', kName), line.size());
  const char type = line[kType];
  const bool code = type == 't' || type == 'T' || type == 'w' || type == 'W';
  symbol = {.name = line.substr(kName, tab - kName),
            .address = ParseInteger<uint64_t>(line.substr(0, kType - 1), 16).value_or(0),
            .kind = code ? Symbol::Kind::kFunction : Symbol::Kind::kData,
            .global = type < 'a'};
  return tab + 3 < line.size() ? line.substr(tab + 2, line.size() - tab - 3) : "";
}

// kallsyms has no sizes: a function is taken to last until the next symbol.
void SetSizes(std::vector<Symbol>& symbols) {
  const auto by_address = [](const Symbol& a, const Symbol& b) { return a.address < b.address; };
  if (!std::is_sorted(symbols.begin(), symbols.end(), by_address)) {
    std::sort(symbols.begin(), symbols.end(), by_address);
  }
  uint64_t next = symbols.empty() ? 0 : symbols.back().address + kMadeUpSpacing;
  for (size_t i = symbols.size(); i-- > 0;) {
    if (symbols[i].kind != Symbol::Kind::kData) symbols[i].size = next - symbols[i].address;
    if (i > 0 && symbols[i - 1].address != symbols[i].address) next = symbols[i].address;
  }
}

// libbpf 1.1 reads a module's types only by path, and so through the daemon like any library.
std::shared_ptr<btf> ReadTypes(std::string_view name, btf* base) {
  btf* types = btf__parse_raw_split(fmt::format("/sys/kernel/btf/{}", name).c_str(), base);
  return {libbpf_get_error(types) == 0 ? types : nullptr, btf__free};
}

}  // namespace

absl::StatusOr<KernelSymbols> KernelSymbols::Read(Host& host) {
  host.Report("reading the kernel's symbols");
  ASSIGN_OR_RETURN(std::string text, ReadAll(host, {0, "/proc/kallsyms"}));
  return KernelSymbols(std::move(text));
}

KernelSymbols::KernelSymbols(std::string text)
    : text_(std::make_shared<const std::string>(std::move(text))) {
  std::vector<Symbol>& kernel = by_module_[""];
  for (const std::string_view line : Split(*text_, '\n')) {
    Symbol symbol;
    const std::string_view module = ParseLine(line, symbol);
    // The padding before a function has a symbol of its own, and BPF programs are no module.
    if (symbol.name.empty() || symbol.name.starts_with("__pfx_") ||
        symbol.name.starts_with("__cfi_") || module == "bpf" || module.starts_with("__builtin")) {
      continue;
    }
    has_addresses_ |= symbol.address != 0;
    (module.empty() ? kernel : by_module_[std::string(module)]).push_back(symbol);
  }
  Rebase();
}

void KernelSymbols::Rebase() {
  for (auto& [module, symbols] : by_module_) {
    uint64_t made_up = 0;
    uint64_t base = module.empty() ? kLinkedText : UINT64_MAX;
    for (Symbol& symbol : symbols) {
      if (!has_addresses_) symbol.address = made_up += kMadeUpSpacing;
      if (!module.empty() && symbol.kind != Symbol::Kind::kData)
        base = std::min(base, symbol.address);
      if (module.empty() && symbol.name == "_text") base = symbol.address;
    }
    for (Symbol& symbol : symbols) symbol.address += (module.empty() ? kLinkedText : 0) - base;
    SetSizes(symbols);
  }
}

size_t KernelSymbols::CountNamed(std::string_view name) const {
  size_t count = 0;
  for (const auto& [module, symbols] : by_module_) {
    count += std::ranges::count(symbols, name, &Symbol::name);
  }
  return count;
}

std::vector<std::string> KernelSymbols::Modules() const {
  std::vector<std::string> modules;
  for (const auto& [module, symbols] : by_module_) {
    if (!module.empty()) modules.push_back(module);
  }
  return modules;
}

std::vector<std::string> KernelSymbols::ModulesWithFunction(std::string_view name) const {
  std::vector<std::string> modules = Modules();
  std::erase_if(modules, [&](const std::string& module) {
    return std::ranges::none_of(by_module_.at(module), [&](const Symbol& symbol) {
      return symbol.kind != Symbol::Kind::kData &&
             GlobMatch(name, symbol.name.substr(0, symbol.name.find('.')));
    });
  });
  return modules;
}

std::unique_ptr<Binary> KernelSymbols::AsBinary(Host& host, const std::string& module,
                                                absl::Status why) const {
  const auto found = by_module_.find(module);
  if (found == by_module_.end()) return nullptr;
  return std::make_unique<Binary>(host, text_, found->second, std::move(why));
}

std::string RunningBuildId(Host& host, std::string_view module) {
  const std::string path = module.empty()
                               ? "/sys/kernel/notes"
                               : fmt::format("/sys/module/{}/notes/.note.gnu.build-id", module);
  return BuildIdIn(ReadAll(host, {0, path}).value_or(""));
}

absl::StatusOr<DebugFile> FindVmlinux(Host& host, std::string_view release) {
  const std::string build_id = RunningBuildId(host, "");
  if (build_id.empty()) {
    return NotFound("NO_DEBUG_DATA", "the running kernel has no build id to find it by");
  }
  const std::string paths[] = {fmt::format("/usr/lib/debug/boot/vmlinux-{}", release),
                               fmt::format("/usr/lib/debug/lib/modules/{}/vmlinux", release),
                               fmt::format("/lib/modules/{}/build/vmlinux", release),
                               fmt::format("/boot/vmlinux-{}", release)};
  return FindByBuildId(host, 0, build_id, paths);
}

std::vector<std::string> KernelSourceFolders(std::string_view release) {
  const std::string_view series = release.substr(0, release.find('.', release.find('.') + 1));
  return {fmt::format("/lib/modules/{}/source", release),
          fmt::format("/lib/modules/{}/build", release),
          fmt::format("/usr/src/linux-source-{}", series)};
}

std::string ModuleNameOf(std::string_view path) {
  std::string name(BaseName(path).substr(0, BaseName(path).find(".ko")));
  std::ranges::replace(name, '-', '_');
  return name;
}

std::optional<std::string> FindModuleFile(Host& host, std::string_view release,
                                          std::string_view module) {
  const std::string folder = fmt::format("/lib/modules/{}", release);
  const std::string list = ReadAll(host, {0, folder + "/modules.dep"}).value_or("");
  for (const std::string_view line : Split(list, '\n')) {
    const std::string_view path = line.substr(0, line.find(':'));
    if (ModuleNameOf(path) == ModuleNameOf(module)) return JoinPath(folder, path);
  }
  return std::nullopt;
}

std::string_view ModuleInfo(const ElfFile& module, std::string_view field) {
  for (const std::string_view entry : Split(module.SectionNamed(".modinfo").bytes, '\0')) {
    if (entry.substr(0, entry.find('=')) == field) return entry.substr(entry.find('=') + 1);
  }
  return "";
}

KernelTypes::KernelTypes(std::string_view module) {
  libbpf_set_print(nullptr);
  kernel_ = ReadTypes("vmlinux", nullptr);
  if (!kernel_ || module.empty()) return;
  module_ = ReadTypes(module, kernel_.get());
  // The kernel's own types could describe another function of the same name.
  if (!module_) kernel_.reset();
}

}  // namespace tracerd::symbols
