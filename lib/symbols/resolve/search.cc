#include "lib/symbols/resolve/search.h"

#include <dwarf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/symbols/files/libraries.h"
#include "lib/symbols/places/address_sites.h"
#include "lib/symbols/places/import_sites.h"
#include "lib/symbols/places/line_sites.h"
#include "lib/symbols/places/locate.h"

namespace tracerd::symbols {
namespace {

using Kind = spec::Place::Kind;
using Locations = std::vector<Location>;

// Each file once, under the first of its names. Those that cannot be opened are left out.
Locations Distinct(Host& host, const Locations& all) {
  std::set<std::pair<dev_t, ino_t>> seen;
  Locations distinct;
  for (const Location& location : all) {
    const absl::StatusOr<OpenedFile> file = host.Open(location);
    struct stat status {};
    if (file.ok() && fstat(file->fd.get(), &status) == 0 &&
        seen.emplace(status.st_dev, status.st_ino).second) {
      distinct.push_back(location);
    }
  }
  return distinct;
}

absl::Status Ambiguous(std::string_view name, const Locations& files) {
  std::vector<std::string> paths;
  for (const Location& file : files) paths.push_back(Quoted(file.path));
  const bool same_paths = std::ranges::count(paths, paths.front()) > 1;
  return InvalidArgument(
      "AMBIGUOUS_FILE",
      fmt::format("{} is ambiguous: it could be in {}\n  {}", Quoted(name), Join(paths, " or "),
                  same_paths ? "the processes see different files; name one of them"
                             : "choose one with -x and its path"));
}

// _FORTIFY_SOURCE inlines a function of the same name around calls of a library's.
bool OnlyWraps(const Function& function) {
  return std::ranges::all_of(function.copies, [](const CodeCopy& copy) {
    if (!copy.inlined()) return false;
    Dwarf_Die die = copy.debug->die;
    return dwarf_hasattr_integrate(&die, DW_AT_artificial) != 0;
  });
}

// How hard to look in a file. A library's inner names count only if no file offers the name.
enum class Depth { kExported, kSymbols, kDebugData };

bool Has(Program& program, const spec::Place& place, Depth depth) {
  if (place.kind == Kind::kMarker) {
    return std::ranges::any_of(ReadMarkers(*program.binary().elf()),
                               [&](const Marker& marker) { return MarkerMatches(place, marker); });
  }
  if (depth == Depth::kDebugData) {
    if (place.function.empty()) return !LinesOfSource(program, place.source).empty();
    return !std::ranges::all_of(FindFunctions(program, place.function, place.source).functions,
                                OnlyWraps);
  }
  if (place.function.empty()) return false;
  std::vector<Symbol> exported;
  if (depth == Depth::kExported) exported = ReadSymbols(*program.binary().elf());
  std::erase_if(exported, [](const Symbol& each) {
    return !each.exported || each.kind == Symbol::Kind::kData;
  });
  return NamesAFunction(depth == Depth::kExported ? exported : program.symbols().code(),
                        place.function, program.go()) &&
         (place.source.empty() || Has(program, place, Depth::kDebugData));
}

class Search {
 public:
  Search(Catalog& catalog, const internal::Question& question, const spec::Place& place,
         bool program_first)
      : catalog_(catalog),
        host_(catalog.host()),
        question_(question),
        scope_(question.scope()),
        place_(place),
        program_first_(program_first),
        name_(place.function.empty() ? place.source : place.function) {
    if (place.kind == Kind::kMarker) name_ = spec::Spell(place);
  }

  absl::StatusOr<Subject> Run() {
    if (question_.has_file()) {
      return catalog_.UserFile({question_.file().root(), question_.file().path()});
    }
    if (scope_.file().starts_with('/')) return ByPath();
    if (!scope_.file().empty()) return ByShortName();
    if (!scope_.module().empty()) return catalog_.Module(scope_.module(), question_.to_arm());
    if (scope_.vmlinux().empty()) ListTargetFiles();
    return programs_.empty() ? InKernel() : InTargets();
  }

 private:
  void ListTargetFiles() {
    for (const internal::TargetFiles& target : question_.targets()) {
      if (!target.program().empty()) programs_.push_back({target.root(), target.program()});
      for (const std::string& path : target.libraries())
        libraries_.push_back({target.root(), path});
    }
    if (!scope_.program().empty()) {
      programs_.push_back({0, scope_.program()});
      const std::vector<std::string> first(scope_.library_path().begin(),
                                           scope_.library_path().end());
      for (std::string& path : LibrariesOf(host_, programs_.back(), first)) {
        libraries_.push_back({0, std::move(path)});
      }
    }
    programs_ = Distinct(host_, programs_);
    libraries_ = Distinct(host_, libraries_);
  }

  std::set<uint32_t> Roots() const {
    std::set<uint32_t> roots;
    for (const internal::TargetFiles& target : question_.targets()) roots.insert(target.root());
    if (roots.empty() || !scope_.program().empty()) roots.insert(0);
    return roots;
  }

  absl::StatusOr<Subject> ByPath() {
    Locations named;
    for (const uint32_t root : Roots()) named.push_back({root, scope_.file()});
    const Locations found = Distinct(host_, named);
    if (found.size() > 1) return Ambiguous(scope_.file(), found);
    return catalog_.UserFile(found.empty() ? named.front() : found.front());
  }

  absl::StatusOr<Subject> ByShortName() {
    const std::string& name = scope_.file();
    ListTargetFiles();
    Locations used = programs_;
    used.insert(used.end(), libraries_.begin(), libraries_.end());
    // A target may yet load a library that it has not so far.
    Locations installed;
    for (const uint32_t root : Roots()) {
      for (std::string& path : InstalledLibraries(host_, root)) {
        installed.push_back({root, std::move(path)});
      }
    }
    std::vector<std::string> known;
    for (Locations* files : {&used, &installed}) {
      for (const Location& file : *files) {
        known.emplace_back(BaseName(file.path).substr(0, BaseName(file.path).find(".so")));
      }
      std::erase_if(*files, [&](const Location& file) { return !HasShortName(file.path, name); });
      const Locations found = Distinct(host_, *files);
      if (found.size() > 1) return Ambiguous(name, found);
      if (!found.empty()) return catalog_.UserFile(found.front());
    }
    const std::string near = DidYouMean(name, known);
    return NotFound("FILE_NOT_FOUND",
                    fmt::format("no such file, program or library: {}{}", Quoted(name),
                                near.empty() ? "\n  give its path" : near));
  }

  bool KernelHas(Program& kernel) const {
    if (place_.kind == Kind::kMarker) return false;
    return Has(kernel, place_, Depth::kSymbols) || Has(kernel, place_, Depth::kDebugData);
  }

  // The kernel, unless only a loaded module has the function.
  absl::StatusOr<Subject> InKernel() {
    ASSIGN_OR_RETURN(Subject kernel, catalog_.Kernel(scope_.vmlinux(), question_.to_arm()));
    if (place_.function.empty() || !kernel.notes.empty() || KernelHas(*kernel.program)) {
      return kernel;
    }
    ASSIGN_OR_RETURN(const KernelSymbols* running, catalog_.RunningSymbols());
    const std::vector<std::string> modules = running->ModulesWithFunction(place_.function);
    if (modules.empty()) return kernel;
    if (modules.size() > 1) {
      return InvalidArgument("AMBIGUOUS_FILE",
                             fmt::format("{} is in the modules {}\n  choose one with -m",
                                         Quoted(name_), Printable(Join(modules, ", "))));
    }
    ASSIGN_OR_RETURN(Subject module, catalog_.Module(modules.front(), question_.to_arm()));
    module.notes.push_back(fmt::format("found {} in {}", Quoted(name_), module.program->title()));
    return module;
  }

  Locations Having(const Locations& files, Depth depth) {
    Locations having;
    for (const Location& file : files) {
      const auto program = catalog_.Peek(file);
      if (program.ok() && Has(**program, place_, depth)) having.push_back(file);
    }
    return having;
  }

  absl::StatusOr<Subject> Choose(const Locations& having) {
    if (having.size() > 1) return Ambiguous(name_, having);
    ASSIGN_OR_RETURN(Subject subject, catalog_.UserFile(having.front()));
    subject.notes.push_back(fmt::format("found {} in {}", Quoted(name_), subject.program->title()));
    return subject;
  }

  absl::StatusOr<Subject> InTargets() {
    if (name_.empty() || ParseAddress(name_) || ImportedFrom(place_)) {
      if (programs_.size() > 1) return Ambiguous(name_.empty() ? "the program" : name_, programs_);
      return catalog_.UserFile(programs_.front());
    }
    Locations having;
    for (const Location& program : programs_) {
      // Loaded for good, since it is the likeliest.
      const absl::StatusOr<Subject> loaded = catalog_.UserFile(program);
      if (loaded.ok() && Has(*loaded->program, place_, Depth::kDebugData))
        having.push_back(program);
    }
    if (program_first_ && !having.empty()) return Choose(having);
    for (Location& library : Having(libraries_, Depth::kExported)) having.push_back(library);
    if (having.empty()) {
      having = Having(libraries_, place_.function.empty() ? Depth::kDebugData : Depth::kSymbols);
    }
    if (!having.empty()) return Choose(having);

    absl::StatusOr<Subject> kernel = InKernel();
    if (ReasonOf(kernel.status()) == "AMBIGUOUS_FILE") return kernel;
    if (kernel.ok() && KernelHas(*kernel->program)) {
      if (kernel->notes.empty()) kernel->notes = {"found " + Quoted(name_) + " in the kernel"};
      return kernel;
    }
    if (!place_.function.empty()) having = Having(libraries_, Depth::kDebugData);
    if (!having.empty()) return Choose(having);
    return Nowhere(kernel.ok() ? kernel->program.get() : nullptr);
  }

  absl::StatusOr<Subject> Nowhere(Program* kernel) {
    ASSIGN_OR_RETURN(Subject program, catalog_.UserFile(programs_.front()));
    // The program's own error then says what is wrong with a marker or a source file.
    if (place_.function.empty()) return program;
    std::vector<std::string> names;
    const auto add = [&](std::span<const Symbol> symbols) {
      for (std::string& name : FunctionNames(symbols, false)) names.push_back(std::move(name));
    };
    for (const Location& file : libraries_) {
      if (const auto library = catalog_.Peek(file); library.ok()) add((*library)->symbols().code());
    }
    if (kernel != nullptr) add(kernel->symbols().code());
    const absl::Status unknown = UnknownFunction(*program.program, place_.function, place_.source);
    std::string message = MessageOf(unknown);
    if (message.find("did you mean") == std::string::npos) {
      message.insert(std::min(message.find('\n'), message.size()), DidYouMean(name_, names));
    }
    message.insert(std::min(message.find('\n'), message.size()), ", its libraries or the kernel");
    return NotFound(ReasonOf(unknown), message);
  }

  Catalog& catalog_;
  Host& host_;
  const internal::Question& question_;
  const v1::Scope& scope_;
  const spec::Place& place_;
  const bool program_first_;
  std::string name_;
  Locations programs_;
  Locations libraries_;
};

}  // namespace

absl::StatusOr<Subject> ChooseSubject(Catalog& catalog, const internal::Question& question,
                                      const spec::Place& place, bool program_first) {
  return Search(catalog, question, place, program_first).Run();
}

}  // namespace tracerd::symbols
