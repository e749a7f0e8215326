#include "lib/symbols/values/variables.h"

#include <algorithm>
#include <set>

#include "lib/base/text.h"

namespace tracerd::symbols::values {
namespace {

using Kind = Variable::Kind;

bool IsFunction(Dwarf_Die entry) {
  return die::Tag(entry) == DW_TAG_subprogram || die::Tag(entry) == DW_TAG_inlined_subroutine;
}

std::vector<Dwarf_Die> ChildrenWithTag(Dwarf_Die scope, int tag) {
  std::vector<Dwarf_Die> found;
  for (const Dwarf_Die child : die::Children(scope)) {
    if (die::Tag(child) == tag) found.push_back(child);
    if (die::Tag(child) != DW_TAG_GNU_formal_parameter_pack) continue;
    for (const Dwarf_Die packed : die::Children(child)) {
      if (die::Tag(packed) == tag) found.push_back(packed);
    }
  }
  return found;
}

// A copy of a scope lists only what the optimiser left, in any order. Its origin lists all.
std::vector<Dwarf_Die> DeclaredIn(Dwarf_Die scope, int tag) {
  std::vector<Dwarf_Die> own = ChildrenWithTag(scope, tag);
  const Dwarf_Die origin = die::Origin(scope);
  if (origin.addr == scope.addr) return own;
  std::vector<Dwarf_Die> all;
  for (const Dwarf_Die declared : ChildrenWithTag(origin, tag)) {
    const auto copy = std::ranges::find_if(own, [&](Dwarf_Die entry) {
      return die::Origin(entry).addr == declared.addr ||
             (!die::Name(entry).empty() && die::Name(entry) == die::Name(declared));
    });
    if (copy != own.end()) {
      all.push_back(*copy);
      own.erase(copy);
    } else if (!die::Flag(declared, DW_AT_artificial) || die::Name(declared) == "this") {
      all.push_back(declared);
    }
  }
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

Variable Describe(Dwarf_Die entry, Kind kind) {
  Variable variable{ToUtf8(die::Name(entry)), kind, entry};
  variable.boxed = variable.name.starts_with('&');
  // Go calls a result without a name "~r0".
  if (variable.boxed || variable.name.starts_with('~')) variable.name.erase(0, 1);
  return variable;
}

bool IsStatic(Dwarf_Die variable) {
  std::optional<Dwarf_Attribute> location = die::Attribute(variable, DW_AT_location);
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (!location || die::IsLocationList(*location) ||
      dwarf_getlocation(&*location, &ops, &count) != 0 || count == 0) {
    return false;
  }
  const uint8_t first = ops[0].atom;
  const uint8_t last = ops[count - 1].atom;
  return first == DW_OP_addr || first == DW_OP_addrx || first == DW_OP_GNU_addr_index ||
         last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address;
}

// Whether variables move about in a scope, or other functions are mixed into it.
bool ShowsOptimizer(Dwarf_Die scope, int depth = 0) {
  constexpr int kMaxNesting = 64;
  return depth > kMaxNesting || std::ranges::any_of(die::Children(scope), [&](Dwarf_Die child) {
           return die::Tag(child) == DW_TAG_inlined_subroutine || HasLocationList(child) ||
                  (die::Tag(child) == DW_TAG_lexical_block && ShowsOptimizer(child, depth + 1));
         });
}

// The site's line, where the code follows the order of the source; or zero.
uint64_t OrderlyLine(const SiteContext& site, Dwarf_Die function) {
  if (!site.frame || site.frame->addr != function.addr || ShowsOptimizer(function)) return 0;
  Dwarf_Die unit = die::Unit(function);
  Dwarf_Line* row = dwarf_getsrc_die(&unit, site.address);
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  const char* own_file = dwarf_decl_file(&function);
  int line = 0;
  if (file == nullptr || dwarf_lineno(row, &line) != 0) return 0;
  if (own_file != nullptr && std::string_view(file) != own_file) return 0;
  return std::cmp_less(line, die::Number(function, DW_AT_decl_line).value_or(0)) ? 0 : line;
}

}  // namespace

bool HasLocationList(Dwarf_Die variable) {
  const std::optional<Dwarf_Attribute> location = die::Attribute(variable, DW_AT_location);
  return location && die::IsLocationList(*location);
}

std::optional<Dwarf_Die> FunctionOf(const SiteContext& site) {
  const auto found = std::ranges::find_if(site.scopes, IsFunction);
  return found == site.scopes.end() ? std::nullopt : std::optional(*found);
}

std::vector<Variable> ParametersOf(Dwarf_Die function) {
  std::vector<Variable> variables;
  std::set<std::string> results;
  size_t parameters = 0;
  for (const Dwarf_Die entry : DeclaredIn(function, DW_TAG_formal_parameter)) {
    const bool result = die::Flag(entry, DW_AT_variable_parameter);
    Variable variable = Describe(entry, result ? Kind::kResult : Kind::kParameter);
    variable.position = result ? results.size() : parameters++;
    // Go lists a result twice in a function that defers.
    if (!result || results.insert(variable.name).second) variables.push_back(std::move(variable));
  }
  return variables;
}

std::vector<Variable> LocalsAt(const SiteContext& site) {
  std::vector<Variable> locals;
  const std::optional<Dwarf_Die> function = FunctionOf(site);
  if (!function) return locals;
  const uint64_t line = OrderlyLine(site, *function);
  bool outside = false;
  for (const Dwarf_Die scope : site.scopes) {
    if (!IsFunction(scope) && die::Tag(scope) != DW_TAG_lexical_block) continue;
    for (const Dwarf_Die entry : DeclaredIn(scope, DW_TAG_variable)) {
      Variable local = Describe(entry, IsStatic(entry) ? Kind::kStatic : Kind::kLocal);
      if (local.name.empty() || die::HasOwn(die::Origin(entry), DW_AT_declaration)) continue;
      // The frame of a function around a lambda is not this one.
      if (outside && local.kind != Kind::kStatic) continue;
      local.declared_later =
          local.kind == Kind::kLocal && line != 0 && die::Number(entry, DW_AT_decl_line) > line;
      locals.push_back(std::move(local));
    }
    outside |= IsFunction(scope);
  }
  return locals;
}

bool IsInPrologue(const SiteContext& site) {
  // No prologue is this long, so most sites need no line table.
  constexpr uint64_t kMaxPrologueBytes = 512;
  const std::optional<uint64_t> entry = site.frame ? die::EntryAddress(*site.frame) : std::nullopt;
  if (!entry || site.address - *entry > kMaxPrologueBytes) return false;
  Dwarf_Die function = *site.frame;
  Dwarf_Die unit = die::Unit(function);
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &lines, &count) != 0) return site.address == *entry;
  std::optional<uint64_t> second_row;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(lines, i);
    Dwarf_Addr address = 0;
    bool marked = false;
    if (dwarf_lineaddr(row, &address) != 0 || address < *entry) continue;
    if (address - *entry > kMaxPrologueBytes || dwarf_haspc(&function, address) <= 0) break;
    if (dwarf_lineprologueend(row, &marked) == 0 && marked) return site.address < address;
    if (!second_row && address > *entry) second_row = address;
  }
  return site.address < second_row.value_or(*entry + 1);
}

}  // namespace tracerd::symbols::values
