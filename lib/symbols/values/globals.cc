#include "lib/symbols/values/globals.h"

#include "lib/base/bytes.h"
#include "lib/symbols/values/dwarf_expression.h"
#include "lib/symbols/values/variables.h"

namespace tracerd::symbols::values {
namespace {

std::optional<DataSymbol> FindSymbol(const FileContext& file, const std::string& name) {
  return file.find_data_symbol ? file.find_data_symbol(name) : std::nullopt;
}

std::optional<Term> ThroughSlot(const Frame& frame, std::optional<uint64_t> address,
                                std::string_view name) {
  if (frame.graph().kernel()) return std::nullopt;
  const std::optional<uint64_t> slot = frame.program().image.SlotOf(address, name);
  if (!slot) return std::nullopt;
  return frame.graph().Load(frame.FileAddress(*slot), sizeof(uint64_t));
}

bool HasValue(Dwarf_Die variable) {
  return die::Attribute(variable, DW_AT_location) || die::Attribute(variable, DW_AT_const_value);
}

Location LocateDefined(const Frame& frame, Dwarf_Die variable) {
  Graph& graph = frame.graph();
  Location location = LocateVariable(frame, variable);
  const std::optional<Term> address = AddressOf(location, 1);
  if (!address || !die::Flag(variable, DW_AT_external)) return location;
  const Graph::Direct place = graph.Peel(*address);
  if (place.base != graph.Register(arch::Register::kIp)) return location;
  const std::optional<Term> moved = ThroughSlot(frame, frame.site().address + place.offset, "");
  return moved ? InMemory(*moved) : location;
}

std::optional<Dwarf_Die> FindEntry(const Frame& frame, const std::string& name) {
  Program& program = frame.program();
  const SiteContext& site = frame.site();
  const std::optional<Dwarf_Die> near =
      site.scopes.empty() ? std::nullopt
                          : program.search.FindInUnit(name, site.scopes.back(), FunctionOf(site));
  if (near && (HasValue(*near) || !die::Flag(*near, DW_AT_external))) return near;
  // Searching all of a kernel takes seconds, which a slip of the finger should not cost.
  if (program.file.kernel && !FindSymbol(program.file, name)) return near;
  const std::optional<Dwarf_Die> far =
      program.search.FindAnywhere(near ? "::" + die::QualifiedName(*near) : name);
  if (!near && !far && FindSymbol(program.file, name)) return program.search.FindDeclaration(name);
  return far && (!near || die::Flag(*far, DW_AT_external)) ? far : near;
}

}  // namespace

std::optional<Term> AddressOfSymbol(const Frame& frame, const std::string& name) {
  const std::optional<DataSymbol> symbol = FindSymbol(frame.program().file, name);
  if (!symbol) return ThroughSlot(frame, std::nullopt, name);
  return ThroughSlot(frame, symbol->address, "").value_or(frame.FileAddress(symbol->address));
}

std::optional<Object> FindGlobal(const Frame& frame, die::Language language,
                                 const std::string& name) {
  const std::optional<Dwarf_Die> entry = FindEntry(frame, name);
  if (!entry) {
    const std::optional<DataSymbol> symbol = FindSymbol(frame.program().file, name);
    if (!symbol || symbol->size == 0) return std::nullopt;
    return Object{IsScalarSize(symbol->size) ? RawType(symbol->size)
                                             : ArrayOf(IntegerType(1, false), symbol->size),
                  InMemory(*AddressOfSymbol(frame, name))};
  }
  const TypePtr type = frame.program().TypesIn(language).TypeOf(*entry);
  if (HasValue(*entry) || !die::Flag(*entry, DW_AT_external))
    return Object{type, LocateDefined(frame, *entry)};
  const std::string_view linkage_name = die::String(*entry, DW_AT_linkage_name);
  const std::optional<Term> address =
      AddressOfSymbol(frame, std::string(linkage_name.empty() ? die::Name(*entry) : linkage_name));
  return Object{type, address ? InMemory(*address) : Location{}};
}

}  // namespace tracerd::symbols::values
