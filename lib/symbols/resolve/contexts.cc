#include "lib/symbols/resolve/contexts.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/symbols/places/cheap_sites.h"
#include "lib/symbols/source/entries.h"
#include "lib/symbols/source/names.h"

namespace tracerd::symbols {
namespace {

struct Anchor {
  std::string_view symbol;
  uint64_t offset = 0;
};

// An address as its distance from a symbol that the kernel cannot mistake for another.
std::optional<Anchor> AnchorOf(Program& program, uint64_t address) {
  const bool has_addresses = program.identity().has_addresses;
  const uint64_t text = program.kernel_rules().text();
  if (program.module().empty() && has_addresses && text != 0) {
    return address >= text ? std::optional(Anchor{"_text", address - text}) : std::nullopt;
  }
  const ElfFile* elf = program.binary().elf();
  const std::span<const Symbol> code = program.symbols().code();
  for (auto at = std::ranges::upper_bound(code, address, {}, &Symbol::address);
       at != code.begin();) {
    --at;
    if (elf != nullptr && !elf->SectionHolding(address).Holds(at->address)) break;
    if (program.symbols().CountNamed(at->name) == 1) return Anchor{at->name, address - at->address};
    if (!has_addresses) break;
  }
  return std::nullopt;
}

std::optional<std::string> KernelDataName(Catalog& catalog, Program& program, uint64_t address) {
  std::optional<Anchor> anchor;
  if (program.module().empty() && program.identity().has_addresses) {
    anchor = AnchorOf(program, address);
  } else if (const Symbol* symbol = program.symbols().DataHolding(address)) {
    // A fetch cannot name a module, and takes the first symbol of that name in any.
    const auto running = catalog.RunningSymbols();
    if (running.ok() && (*running)->CountNamed(symbol->name) <= 1) {
      anchor = {symbol->name, address - symbol->address};
    }
  }
  if (!anchor) return std::nullopt;
  if (anchor->offset == 0) return std::string(anchor->symbol);
  return fmt::format("{}+{}", anchor->symbol, anchor->offset);
}

SourcePosition PositionOf(Program& program, const Site& site) {
  if (site.position.line != 0) return site.position;
  const std::optional<Dwarf_Die> frame = program.index().FrameAt(site.address);
  return frame ? program.OutlineOf(*frame).PositionAt(site.address) : SourcePosition{};
}

std::vector<Dwarf_Die> ScopesOf(Program& program, const Site& site) {
  const DebugCopy& copy = *site.copy;
  std::vector<Dwarf_Die> scopes;
  const auto add = [&](const std::vector<Dwarf_Die>& more) {
    scopes.insert(scopes.end(), more.begin(), more.end());
  };
  if (site.function != 0) {
    add({copy.die});
  } else {
    const Instance* instance = &program.OutlineOf(copy.frame).InstanceOf(copy.die);
    for (; instance != nullptr; instance = site.sees_callers ? instance->parent : nullptr) {
      add(Outline::BlocksAt(*instance, site.address));
    }
  }
  const DebugFunction* function = program.index().FunctionOf(copy.die);
  if (function == nullptr || !function->plain) add(DeclaringScopes(copy.die));
  add({UnitOf(copy.die)});
  return scopes;
}

std::string_view RoleOf(const Site& site) {
  if (!site.import.empty() && site.role != internal::SITE_ROLE_REPEAT) {
    return site.moment == Moment::kAfterReturn ? "return" : "call";
  }
  switch (site.role) {
    case internal::SITE_ROLE_ENTRY:
      return "entry";
    case internal::SITE_ROLE_RETURN:
      return site.retprobe                      ? "on return"
             : site.moment == Moment::kTailJump ? "tail call"
                                                : "return";
    case internal::SITE_ROLE_TAIL_JUMP:
      return "tail call";
    case internal::SITE_ROLE_TAIL_RETURN:
      return "return from a tail call";
    case internal::SITE_ROLE_REPEAT:
    case internal::SITE_ROLE_NO_REPEAT:
      return "same call";
    default:
      return "";
  }
}

}  // namespace

FileContext FileContextOf(Catalog& catalog, Program& program, bool with_hint) {
  Binary& binary = program.binary();
  const ElfFile* elf = binary.elf();
  FileContext file{.kernel = program.kernel(),
                   .go = program.go(),
                   .elf = elf != nullptr ? elf->handle() : nullptr,
                   .dwarf = binary.dwarf(),
                   .eh_frame = binary.eh_frame(),
                   .debug_frame = binary.debug_frame()};
  if (program.kernel() && file.dwarf == nullptr) file.kernel_btf = program.kernel_types();
  if (with_hint) file.missing_debug_hint = program.DebugAdvice();
  file.find_data_symbol = [&program](std::string_view name) -> std::optional<DataSymbol> {
    const Symbol* symbol = program.symbols().Named(name);
    if (symbol == nullptr || (!symbol->global && program.symbols().CountNamed(name) > 1)) {
      return std::nullopt;
    }
    return DataSymbol{symbol->address, symbol->size};
  };
  file.address_of_offset = [elf](uint64_t offset) {
    return elf != nullptr ? elf->AddressOf(offset) : std::nullopt;
  };
  file.kernel_address_name = [&catalog, &program](uint64_t address) {
    return program.kernel() ? KernelDataName(catalog, program, address) : std::nullopt;
  };
  return file;
}

SiteContext SiteContextOf(Program& program, const Site& site) {
  SiteContext context{.address = site.address,
                      .moment = site.moment,
                      .description = program.LocationOf(site.address)};
  if (const Symbol* symbol = program.symbols().Holding(site.address)) context.symbol = symbol->name;
  if (const SourcePosition position = PositionOf(program, site); position.line != 0) {
    context.description +=
        fmt::format(" ({}:{})", Printable(BaseName(position.file)), position.line);
  }
  if (site.copy) {
    context.scopes = ScopesOf(program, site);
    context.frame = site.copy->frame;
  }
  if (site.marker) context.sdt_operands = site.marker->operands;
  context.import = site.import;
  return context;
}

v1::Site DescribeSite(Program& program, SourceFinder& sources, const Site& site) {
  v1::Site described;
  described.set_location(program.LocationOf(site.address));
  if (program.identity().has_addresses) described.set_address(site.address);
  const SourcePosition position = PositionOf(program, site);
  described.set_source_file(ToUtf8(position.file));
  described.set_line(position.line);
  if (const SourceText* text = sources.Find(position.file, false)) {
    described.set_source_text(std::string(text->Line(position.line)));
  }
  described.set_cheap(IsEmulated(program, site.address));
  described.set_inlined(site.copy && site.copy->inlined());
  described.set_role(std::string(RoleOf(site)));
  if (!program.kernel()) {
    described.set_file_offset(program.binary().elf()->OffsetOf(site.address).value_or(0));
  }
  if (site.marker && program.binary().elf()->IsMappedTwice(site.marker->semaphore)) {
    described.set_missed_semaphore(site.marker->semaphore);
  }
  return described;
}

absl::StatusOr<internal::ResolvedSite> AddressSite(Program& program, const Site& site) {
  internal::ResolvedSite resolved;
  resolved.set_role(site.role);
  resolved.set_retprobe(site.retprobe);
  if (program.kernel()) {
    const std::optional<Anchor> anchor = AnchorOf(program, site.address);
    if (!anchor || !IsUtf8(anchor->symbol)) {
      return FailedPrecondition(
          "CANNOT_PROBE", fmt::format("{} has several functions called {}, and nothing that tells "
                                      "them apart\n  name its debug file with -k or -m",
                                      program.title(), program.LocationOf(site.address)));
    }
    resolved.set_kernel_module(ToUtf8(program.module()));
    resolved.set_kernel_symbol(std::string(anchor->symbol));
    resolved.set_kernel_offset(anchor->offset);
    return resolved;
  }
  const ElfFile& elf = *program.binary().elf();
  const std::optional<uint64_t> offset = elf.OffsetOf(site.address);
  // Instructions were read by section, and the loader maps by segment.
  if (!offset || elf.BytesAt(site.address).data() != elf.bytes().data() + *offset) {
    return DamagedFile(program.binary().location().path, "its sections and segments disagree");
  }
  resolved.set_file_offset(*offset);
  if (site.marker && site.marker->semaphore != 0) {
    resolved.set_semaphore_offset(elf.OffsetOf(site.marker->semaphore).value_or(0));
  }
  return resolved;
}

}  // namespace tracerd::symbols
