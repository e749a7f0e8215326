#include "lib/symbols/places/import_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "lib/base/text.h"
#include "lib/symbols/places/exits.h"
#include "lib/symbols/source/name_query.h"

namespace tracerd::symbols {
namespace {

using arch::Flow;
using arch::Hazard;
using arch::Instruction;
using Kind = spec::Place::Kind;

// What follows a call of one of these is other code, such as the handler of its exception.
constexpr std::string_view kNeverReturning =
    "abort exit _exit _Exit quick_exit err errx verr verrx longjmp _longjmp siglongjmp "
    "__longjmp_chk pthread_exit __assert_fail __stack_chk_fail __cxa_throw __cxa_rethrow "
    "__cxa_bad_cast __cxa_bad_typeid __cxa_throw_bad_array_new_length _Unwind_Resume "
    "_ZSt9terminatev __libc_start_main";

// The C runtime calls these around `main`.
constexpr std::string_view kOfRuntime = "__libc_start_main __cxa_finalize __gmon_start__";

bool IsAmong(std::string_view names, std::string_view name) {
  return std::ranges::count(Split(names, ' '), name) != 0;
}

bool NeverReturns(std::string_view symbol) {
  return IsAmong(kNeverReturning, symbol) || GlobMatch("_ZSt*__throw_*", symbol);
}

// Whether the bytes could be the opcode of a call or jump with a 32-bit distance, or through a
// pointer at one.
bool MayBeCall(std::string_view bytes) {
  return bytes.starts_with('\xe8') || bytes.starts_with('\xe9') || bytes.starts_with("\xff\x15") ||
         bytes.starts_with("\xff\x25") ||
         (bytes.size() > 1 && bytes[0] == '\x0f' && (bytes[1] & 0xf0) == 0x80);
}

// By symbol. Searching the bytes spares decoding all the functions that make no such call.
std::map<std::string_view, std::vector<uint64_t>> CandidatesIn(Program& program) {
  std::map<std::string_view, std::vector<uint64_t>> candidates;
  for (const Section& section : program.binary().elf()->sections()) {
    const bool stubs = section.name.starts_with(".plt") || section.name == ".iplt";
    if ((section.header.sh_flags & SHF_EXECINSTR) == 0 || stubs) continue;
    for (size_t offset = 0; offset < section.bytes.size(); ++offset) {
      const std::string_view bytes = section.bytes.substr(offset);
      if (!MayBeCall(bytes)) continue;
      const auto instruction = arch::Decode(bytes, section.header.sh_addr + offset);
      const auto import = instruction ? ImportUsedBy(program, *instruction) : std::nullopt;
      if (!import || import->symbol.empty() || import->address != 0) continue;
      candidates[import->symbol].push_back(instruction->address);
    }
  }
  return candidates;
}

// The first instruction from the return address on that can take a probe and still has the result.
const Instruction* AfterCall(const FunctionCode& code, const Instruction& call) {
  constexpr unsigned kKept = 1U << static_cast<unsigned>(arch::Register::kAx) |
                             1U << static_cast<unsigned>(arch::Register::kSp);
  const Instruction* at = code.At(call.end());
  while (at != nullptr && at->hazard != Hazard::kNone && at->hazard != Hazard::kSystem &&
         at->flow == Flow::kNext && (at->written_registers & kKept) == 0) {
    at = code.At(at->end());
  }
  return at;
}

bool IsCall(const Instruction& at) {
  return at.flow == Flow::kCall || at.flow == Flow::kIndirectCall;
}

// Places the entries or the returns of one imported function.
class ImportPlacer {
 public:
  ImportPlacer(SiteAdder& adder, std::string_view symbol, const std::vector<uint64_t>& candidates)
      : adder_(adder), program_(adder.program()), symbol_(symbol) {
    for (const uint64_t candidate : candidates) {
      const FunctionCode* code = program_.CodeAt(candidate);
      if (code == nullptr) {
        adder.Uncover(candidate, "no function is known to hold it");
        continue;
      }
      // A prefix may come before the opcode. Or the bytes were the middle of something else.
      const Instruction* at = code->Covering(candidate);
      if (at == nullptr || at->flow == Flow::kNext) continue;
      const std::optional<LoadedPointer> import = ImportUsedBy(program_, *at);
      if (import && import->symbol == symbol) uses_.push_back({code, at});
    }
    stub_ = SharedStub();
  }

  void PlaceEntries() {
    if (stub_ != 0) Add(stub_, internal::SITE_ROLE_HIT, Moment::kInStub);
    for (const auto& [code, at] : uses_) {
      if (at->flow == Flow::kBranch) {
        adder_.Uncover(at->address, "it is a conditional jump");
      } else if (!IsCall(*at)) {
        Add(at->address, internal::SITE_ROLE_HIT, Moment::kEntry);
        if (stub_ != 0) Add(at->address, internal::SITE_ROLE_REPEAT, Moment::kEntry);
      } else if (stub_ == 0) {
        Add(at->address, internal::SITE_ROLE_HIT, Moment::kCalling);
      }
    }
  }

  // Jumps may also lead to what follows a call, so that is a return only if the call was made.
  void PlaceReturns() {
    if (NeverReturns(symbol_)) return;
    if (stub_ != 0) Add(stub_, internal::SITE_ROLE_TAIL_JUMP, Moment::kInStub);
    for (const auto& [code, at] : uses_) {
      if (!IsCall(*at)) {
        if (stub_ != 0) Add(at->address, internal::SITE_ROLE_REPEAT, Moment::kEntry);
      } else if (const Instruction* after = AfterCall(*code, *at)) {
        if (stub_ == 0) Add(at->address, internal::SITE_ROLE_TAIL_JUMP, Moment::kCalling);
        Add(after->address, internal::SITE_ROLE_TAIL_RETURN, Moment::kAfterReturn);
      }
    }
  }

 private:
  struct Use {
    const FunctionCode* code;
    const Instruction* at;
  };

  // The kernel's time to define sites grows with the square of their number, so many calls share
  // one in their stub, although that is single-stepped. Zero if they do not.
  uint64_t SharedStub() const {
    constexpr size_t kFewUses = 4;
    // In a program with fixed addresses, pointers to the function lead to the stub as well.
    if (uses_.size() <= kFewUses || program_.binary().elf()->type() != ET_DYN ||
        !adder_.placement().uncovered.empty()) {
      return 0;
    }
    const uint64_t stub = uses_[0].at->target;
    const auto leads_there = [&](const Use& use) {
      return use.at->target == stub && use.at->flow != Flow::kBranch;
    };
    const FunctionCode* code = stub != 0 ? program_.CodeAt(stub) : nullptr;
    const Instruction* first = code != nullptr ? code->At(stub) : nullptr;
    const bool usable = first != nullptr && first->hazard == Hazard::kNone;
    return usable && std::ranges::all_of(uses_, leads_there) ? stub : 0;
  }

  void Add(uint64_t address, internal::SiteRole role, Moment moment) {
    adder_.AddExactly(
        {.address = address, .role = role, .moment = moment, .exact = true, .import = symbol_});
  }

  SiteAdder& adder_;
  Program& program_;
  const std::string_view symbol_;
  std::vector<Use> uses_;
  uint64_t stub_ = 0;
};

absl::Status NoImport(Program& program, const spec::Place& place, bool any_import) {
  if (!any_import) {
    return NotFound("UNKNOWN_FUNCTION",
                    fmt::format("{} calls no shared library\n  if it is linked statically, name "
                                "its own functions",
                                program.title()));
  }
  const std::string_view library = ImportedFrom(place).value_or("");
  return NotFound(
      "UNKNOWN_FUNCTION",
      fmt::format("{} has no call of {} in {}\n  `nm -Du` lists what it imports", program.title(),
                  Quoted(place.function), library.empty() ? "a shared library" : Quoted(library)));
}

}  // namespace

std::optional<std::string_view> ImportedFrom(const spec::Place& place) {
  const std::string_view source = place.source;
  if (place.kind != Kind::kEntry && place.kind != Kind::kReturn) return std::nullopt;
  if (source == "plt") return "";
  const bool of_library = source.starts_with("plt/") && !spec::LooksLikeSource(source.substr(4));
  return of_library ? std::optional(source.substr(4)) : std::nullopt;
}

absl::StatusOr<std::vector<Placement>> PlaceImports(
    Program& program, const spec::Place& place, bool one_probe,
    const std::function<bool(std::string_view symbol)>& wanted) {
  if (program.kernel()) {
    return InvalidArgument("UNKNOWN_FUNCTION",
                           "the kernel calls no shared library\n  name a program with -x, -p or "
                           "-- COMMAND");
  }
  const NameQuery exact(place.function, NameQuery::Mode::kName, false);
  const NameQuery glob(place.function, NameQuery::Mode::kGlob, false);
  const auto candidates = CandidatesIn(program);
  std::map<std::string, Placement> by_name;
  size_t sites = 0;
  for (const auto& [symbol, addresses] : candidates) {
    const std::string name = Demangle(symbol);
    const bool by_glob = glob.Score(name) != 0 && !IsAmong(kOfRuntime, symbol);
    if (!(symbol == place.function || exact.Score(name) != 0 || by_glob) || !wanted(symbol))
      continue;
    Placement& placement = by_name[one_probe ? "" : name];
    placement.function = placement.sites.empty() || !one_probe ? name : "";
    sites -= placement.sites.size();
    SiteAdder adder(program, placement, true);
    ImportPlacer placer(adder, symbol, addresses);
    if (place.kind == Kind::kEntry) {
      placer.PlaceEntries();
    } else {
      placer.PlaceReturns();
    }
    if ((sites += placement.sites.size()) > kMaxSites) {
      return LimitExceeded(
          fmt::format("{} has more sites than the limit of {} for one spec\n  name fewer functions",
                      Quoted(spec::Spell(place)), kMaxSites));
    }
  }
  if (by_name.empty()) return NoImport(program, place, !candidates.empty());
  std::vector<Placement> placements;
  for (auto& [name, placement] : by_name) {
    if (std::ranges::any_of(placement.sites, MakesEvent))
      placements.push_back(std::move(placement));
  }
  if (!placements.empty()) return placements;
  return FailedPrecondition(
      "CANNOT_PROBE",
      fmt::format("cannot probe {}: {}\n  name the library itself with -x",
                  Quoted(spec::Spell(place)),
                  place.kind == Kind::kReturn ? "no call of it returns to " + program.title()
                                              : "none of its calls can take a probe"));
}

}  // namespace tracerd::symbols
