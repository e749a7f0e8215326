#include "lib/symbols/values/signature.h"

#include <algorithm>

#include "lib/symbols/values/dropped_results.h"
#include "lib/symbols/values/dwarf_expression.h"

namespace tracerd::symbols::values {
namespace {

using arch::Convention;
using arch::Placement;

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// The suffixes of the copies whose parameters an optimiser has changed.
bool IsClone(std::string_view symbol) {
  return std::ranges::any_of(
      std::array{".isra", ".constprop", ".part", ".cold", ".specialized", ".argelim", ".argprom"},
      [&](std::string_view suffix) { return Contains(symbol, suffix); });
}

// The bytes of `endbr64` and `call __fentry__`, which keep every register. gcc starts its location
// lists after them.
uint64_t TracingStubBytes(std::string_view code) {
  constexpr uint64_t kCallBytes = 5;
  const uint64_t skipped = code.starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;
  return code.substr(skipped).starts_with('\xe8') ? skipped + kCallBytes : 0;
}

std::vector<arch::ValueShape> ShapesOf(const std::vector<TypePtr>& types) {
  std::vector<arch::ValueShape> shapes;
  shapes.reserve(types.size());
  for (const TypePtr& type : types) shapes.push_back(ShapeOf(*type));
  return shapes;
}

// The register that holds the first bits of a location as they are.
std::optional<arch::Register> FirstRegister(const Graph& graph, const Location& location) {
  if (location.pieces.empty() || location.pieces[0].in_memory) return std::nullopt;
  const Graph::Node& node = graph[location.pieces[0].term];
  if (node.kind != Graph::Node::Kind::kRegister) return std::nullopt;
  return static_cast<arch::Register>(node.value);
}

}  // namespace

Signature::Signature(const Frame& frame)
    : frame_(frame), graph_(frame.graph()), function_(FunctionOf(frame.site())) {
  if (frame.program().file.go) convention_ = Convention::kGoRegisters;
  if (function_) {
    ReadDwarf(*function_);
  } else {
    ReadBtf();
  }
  if (frame.site().symbol.ends_with(".abi0")) convention_ = Convention::kGoStack;
}

void Signature::ReadDwarf(Dwarf_Die function) {
  // With link-time optimisation the function's own unit is not that of its source.
  Dwarf_Die unit = die::Unit(die::Origin(function));
  if (dwarf_srclang(&unit) < 0) unit = die::Unit(function);
  const std::string_view producer = die::String(unit, DW_AT_producer);
  language_ = die::LanguageOf(unit);
  known_ = language_ != die::Language::kAssembly;
  clang_ = Contains(producer, "clang");
  convention_ = language_ == die::Language::kRust ? Convention::kRust : Convention::kSystemV;
  if (language_ == die::Language::kGo) {
    convention_ = Contains(producer, "regabi") ? Convention::kGoRegisters : Convention::kGoStack;
  }
  DwarfTypes& types = frame_.program().TypesIn(language_);
  variables_ = ParametersOf(function);
  for (const Variable& variable : variables_) {
    const TypePtr type = types.TypeOf(*variable.entry);
    (variable.kind == Variable::Kind::kResult ? results_ : parameters_)
        .push_back(variable.boxed && type->target ? type->target() : type);
  }
  const TypePtr result = types.TypeOf(function);
  if (result->kind != Type::Kind::kVoid) results_.push_back(result);
}

void Signature::ReadBtf() {
  const std::optional<Prototype> prototype =
      frame_.program().btf.FindFunction(frame_.site().symbol);
  if (!prototype || IsClone(frame_.site().symbol)) return;
  known_ = true;
  for (const auto& [name, type] : prototype->parameters) {
    variables_.push_back(
        {.name = name, .kind = Variable::Kind::kParameter, .position = parameters_.size()});
    parameters_.push_back(type);
  }
  if (prototype->result->kind != Type::Kind::kVoid) results_.push_back(prototype->result);
}

TypePtr Signature::TypeOf(const Variable& variable) const {
  return (variable.kind == Variable::Kind::kResult ? results_ : parameters_)[variable.position];
}

arch::CallLayout Signature::LayOut() const {
  const std::vector<arch::ValueShape> shapes = ShapesOf(parameters_);
  arch::CallLayout layout = arch::LayOutCall(convention_, shapes, ShapesOf(results_));
  // Before version 18, clang splits an __int128 between the last register and the stack, and does
  // not align it there.
  bool unsettled = false;
  for (size_t i = 0; clang_ && i < shapes.size(); ++i) {
    unsettled |= layout.parameters[i].kind == Placement::Kind::kStack && !shapes[i].aggregate &&
                 shapes[i].size == 16 && !shapes[i].scalars.empty() &&
                 shapes[i].scalars[0].kind == arch::ValueShape::Class::kInteger;
    if (unsettled) layout.parameters[i] = {};
  }
  return layout;
}

Location Signature::Place(const Placement& placement) const {
  if (placement.kind == Placement::Kind::kUnknown)
    return Nowhere(graph_, v1::MISSING_REASON_UNSUPPORTED);
  Location location;
  if (placement.kind == Placement::Kind::kStack) {
    location = InMemory(graph_.Offset(frame_.Cfa(), placement.stack_offset));
  }
  uint64_t done = 0;
  for (const Placement::Part& part : placement.parts) {
    if (part.offset > done) {
      location.pieces.push_back({.bits = 8 * (part.offset - done),
                                 .term = graph_.Missing(v1::MISSING_REASON_OPTIMIZED_OUT)});
    }
    location.pieces.push_back({.bits = 8 * part.size,
                               .term = part.vector
                                           ? graph_.Missing(v1::MISSING_REASON_VECTOR_REGISTER)
                                           : graph_.Register(part.reg)});
    done = part.offset + part.size;
  }
  return placement.indirect ? InMemory(ReadBits(graph_, location, 64)) : location;
}

// What DWARF says of this very address, rather than of the function as a whole.
std::optional<Location> Signature::Described(Dwarf_Die parameter) const {
  const std::optional<Dwarf_Attribute> attribute = die::Attribute(parameter, DW_AT_location);
  if (!attribute) {
    if (!die::Attribute(parameter, DW_AT_const_value)) return std::nullopt;
    return LocateVariable(frame_, parameter);
  }
  std::optional<DwarfExpression> expression = FirstExpressionAt(*attribute, frame_.pc());
  if (!expression && graph_.kernel()) {
    expression = FirstExpressionAt(
        *attribute, frame_.pc() + TracingStubBytes(frame_.program().image.CodeAt(frame_.pc())));
  }
  if (!expression) return std::nullopt;
  const Location location = Locate(frame_, *expression);
  const bool listed = die::IsLocationList(*attribute);
  if (!listed && UsesStack(*expression)) return std::nullopt;
  for (const Piece& piece : location.pieces) {
    const Graph::Direct place = graph_.Peel(piece.term);
    const Graph::Direct caller = graph_.Peel(frame_.Cfa());
    if (piece.in_memory && place.base == caller.base && place.offset < caller.offset)
      return std::nullopt;
  }
  // A `register` parameter is moved to its own register by the prologue.
  const std::optional<arch::Register> reg = FirstRegister(graph_, location);
  if (!listed && reg && std::ranges::count(arch::ParameterRegisters(convention_), *reg) == 0)
    return std::nullopt;
  return location;
}

bool Signature::FollowsConvention(const arch::CallLayout& layout) const {
  if (!function_) return true;
  if (language_ != die::Language::kGo && IsClone(frame_.site().symbol)) return false;
  if (die::Number(*function_, DW_AT_calling_convention).value_or(DW_CC_normal) != DW_CC_normal)
    return false;
  return std::ranges::all_of(variables_, [&](const Variable& parameter) {
    if (parameter.kind != Variable::Kind::kParameter) return true;
    // LLVM drops the parameters that a function does not use, and keeps its name.
    if (!die::Attribute(*parameter.entry, DW_AT_location)) {
      return !clang_ ||
             (language_ != die::Language::kRust && die::Flag(*function_, DW_AT_external));
    }
    const Placement& placement = layout.parameters[parameter.position];
    if (placement.kind == Placement::Kind::kUnknown) return true;
    if (const std::optional<Location> described = Described(*parameter.entry)) {
      const std::optional<arch::Register> reg = FirstRegister(graph_, *described);
      return !reg || placement.indirect || reg == FirstRegister(graph_, Place(placement));
    }
    // Microsoft's convention, which gcc does not mark, stores registers in the caller's frame.
    return clang_ || language_ == die::Language::kGo || placement.kind == Placement::Kind::kStack ||
           !IsInCallersFrame(frame_, LocateVariable(frame_, *parameter.entry));
  });
}

Object Signature::Arriving(const Variable& parameter) const {
  const TypePtr type = TypeOf(parameter);
  const std::optional<Location> described =
      parameter.entry && !parameter.boxed ? Described(*parameter.entry) : std::nullopt;
  const auto absent = [&](const Piece& piece) {
    return graph_.ReasonOf(piece.term) == v1::MISSING_REASON_OPTIMIZED_OUT;
  };
  const bool whole =
      described && !described->pieces.empty() && std::ranges::none_of(described->pieces, absent);
  // Go's pieces leave out a struct's padding, which puts its later members in the wrong place.
  const bool go = language_ == die::Language::kGo;
  if (whole && !go) return {type, *described};
  const arch::CallLayout layout = LayOut();
  const Placement& placement = layout.parameters[parameter.position];
  const bool located = !parameter.entry || die::Attribute(*parameter.entry, DW_AT_location);
  // LLVM's callers leave anything in the register of a parameter that is not used.
  const bool passed = !clang_ || (located && !HasLocationList(*parameter.entry));
  if (passed && placement.kind != Placement::Kind::kUnknown && FollowsConvention(layout)) {
    return {type, Place(placement)};
  }
  if (described) return {type, *described};
  if (!located || (parameter.entry && HasLocationList(*parameter.entry))) return {type};
  if (parameter.entry && !clang_ && IsClone(frame_.site().symbol)) {
    const Location location = LocateVariable(frame_, *parameter.entry);
    if (IsInCallersFrame(frame_, location)) return {type, location};
  }
  return {type, Nowhere(graph_, v1::MISSING_REASON_UNSUPPORTED)};
}

Location Signature::ResultLocation(const arch::CallLayout& layout, size_t index) const {
  if (frame_.site().moment == Moment::kTailJump)
    return Nowhere(graph_, v1::MISSING_REASON_TAIL_CALL);
  if (function_ && die::Number(*function_, DW_AT_calling_convention) == DW_CC_nocall) return {};
  const std::optional<Dwarf_Die>& code = frame_.site().frame;
  const Placement& placement = layout.results[index];
  const bool in_vectors =
      !placement.parts.empty() && std::ranges::all_of(placement.parts, &Placement::Part::vector);
  if (code && !in_vectors && MayHaveDroppedResult(frame_.program(), *code, frame_.site().symbol))
    return {};
  return Place(placement);
}

Object Signature::Returned(const Variable& result) const {
  return {TypeOf(result), ResultLocation(LayOut(), result.position)};
}

std::optional<Object> Signature::Returned() const {
  if (results_.empty()) return std::nullopt;
  const arch::CallLayout layout = LayOut();
  if (results_.size() == 1) return Object{results_[0], ResultLocation(layout, 0)};
  Type all{.kind = Type::Kind::kStruct};
  Location location;
  for (const Variable& result : variables_) {
    if (result.kind != Variable::Kind::kResult) continue;
    const TypePtr type = TypeOf(result);
    all.members.push_back({result.name, type, 8 * all.size});
    all.size += type->size;
    Append(graph_, ResultLocation(layout, result.position), 8 * type->size, location);
  }
  return Object{Share(std::move(all)), location};
}

}  // namespace tracerd::symbols::values
