#include "lib/symbols/values/scope.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/symbols/values/access.h"
#include "lib/symbols/values/dwarf_expression.h"
#include "lib/symbols/values/globals.h"
#include "lib/symbols/values/sdt_operands.h"

namespace tracerd::symbols::values {

using Kind = Variable::Kind;

namespace {

// Go splits a small struct into its members. If only one is left, it gives that member's place as
// the place of the whole, and does not say which it is.
bool IsUnmarkedPart(Dwarf_Die variable, const Type& type) {
  constexpr uint64_t kMaxSplitBytes = 32;
  return type.size <= kMaxSplitBytes && ShapeOf(type).scalars.size() > 1 &&
         HasLocationList(variable) && !HasPieces(*die::Attribute(variable, DW_AT_location));
}

// clang 14 forgets to load a spilled register on which it goes on to compute, and so describes a
// number as a function of the slot's address.
bool IsComputedFromStackAddress(const Frame& frame, const Object& object) {
  const Graph& graph = frame.graph();
  if (!object.type->IsInteger() || object.location.pieces.size() != 1 ||
      object.location.pieces[0].in_memory)
    return false;
  Term term = object.location.pieces[0].term;
  while (graph[term].kind == Graph::Node::Kind::kOperation && graph[term].operands.size() == 2)
    term = graph[term].operands[0];
  return graph[term].kind == Graph::Node::Kind::kRegister && graph.IsValid(term) &&
         graph[term].value != static_cast<uint64_t>(arch::Register::kIp);
}

}  // namespace

Scope::Scope(Program& program, const SiteContext& site, Reach reach)
    : program_(program),
      site_(site),
      graph_(program.file.kernel, reach.elements),
      frame_(program, site, graph_, reach.callers),
      signature_(frame_),
      variables_(LocalsAt(site)) {
  // Go moves a parameter whose address is kept to the heap, as a local of the same name.
  if (site.moment == Moment::kEntry || IsReturning(site.moment)) {
    std::erase_if(variables_, [&](const Variable& local) {
      return local.boxed &&
             std::ranges::count(signature_.variables(), local.name, &Variable::name) != 0;
    });
  }
  // BTF says nothing of a function's body.
  if (FunctionOf(site) || site.moment != Moment::kBody) {
    variables_.insert(variables_.end(), signature_.variables().begin(),
                      signature_.variables().end());
  }
  std::erase_if(variables_, [](const Variable& variable) { return variable.name.empty(); });
  std::stable_partition(variables_.begin(), variables_.end(),
                        [](const Variable& variable) { return !variable.declared_later; });
  if (!site.sdt_operands) return;
  operands_ = SdtOperands(frame_, *site.sdt_operands);
  for (Variable& variable : variables_) {
    if (variable.kind == Kind::kParameter) variable.kind = Kind::kLocal;
  }
  for (size_t i = 0; i < operands_.size(); ++i) {
    variables_.insert(
        variables_.begin() + static_cast<ptrdiff_t>(i),
        {.name = fmt::format("arg{}", i + 1), .kind = Kind::kParameter, .position = i});
  }
}

const Variable* Scope::FindVariable(const std::string& name) const {
  const auto found = std::ranges::find(variables_, name, &Variable::name);
  return found == variables_.end() ? nullptr : &*found;
}

absl::StatusOr<std::vector<Variable>> Scope::Visible() const {
  const bool described = signature_.known() && (FunctionOf(site_) || site_.moment != Moment::kBody);
  if (!described && !site_.sdt_operands) return NoDebugData("the variables");
  std::vector<Variable> visible;
  for (const Variable& variable : variables_) {
    // Compilers make up variables such as Go's ".dict" and C's "__func__".
    const bool made_up =
        variable.name.starts_with('.') ||
        (variable.kind != Kind::kParameter && die::Flag(*variable.entry, DW_AT_artificial));
    if (!made_up && !variable.declared_later && FindVariable(variable.name) == &variable) {
      visible.push_back(variable);
    }
  }
  std::stable_partition(visible.begin(), visible.end(),
                        [](const Variable& variable) { return variable.kind == Kind::kParameter; });
  return visible;
}

Location Scope::LocateInBody(const Variable& variable) {
  if (variable.kind == Kind::kStatic) return LocateVariable(frame_, *variable.entry);
  if (variable.declared_later || IsReturning(site_.moment))
    return Nowhere(graph_, v1::MISSING_REASON_NOT_IN_SCOPE);
  const std::optional<Dwarf_Attribute> attribute = die::Attribute(*variable.entry, DW_AT_location);
  if (!attribute) return LocateVariable(frame_, *variable.entry);
  const bool arriving = site_.moment == Moment::kInlinedEntry && variable.kind == Kind::kParameter;
  const std::optional<DwarfExpression> expression =
      (arriving ? FirstExpressionAt : ExpressionAt)(*attribute, frame_.pc());
  if (!expression) return {};
  Location location = Locate(frame_, *expression);
  if (die::IsLocationList(*attribute)) return location;
  // One place for a whole function holds only once the prologue has run.
  if (site_.moment == Moment::kEntry && variable.kind != Kind::kParameter) {
    const auto constant = [&](const Piece& piece) {
      return graph_.ConstantOf(piece.term).has_value();
    };
    return std::ranges::all_of(location.pieces, constant)
               ? location
               : Nowhere(graph_, v1::MISSING_REASON_NOT_IN_SCOPE);
  }
  if (!UsesStack(*expression) || IsInCallersFrame(frame_, location)) return location;
  if (!in_prologue_) in_prologue_ = IsInPrologue(site_);
  return *in_prologue_ ? Nowhere(graph_, v1::MISSING_REASON_NOT_IN_SCOPE) : location;
}

Object Scope::ObjectOf(const Variable& variable) {
  if (variable.kind == Kind::kParameter && site_.sdt_operands) return operands_[variable.position];
  if (variable.kind == Kind::kParameter && site_.moment == Moment::kEntry)
    return signature_.Arriving(variable);
  if (variable.kind == Kind::kResult && IsReturning(site_.moment))
    return signature_.Returned(variable);
  if (!variable.entry)
    return {signature_.TypeOf(variable), Nowhere(graph_, v1::MISSING_REASON_NOT_IN_SCOPE)};
  Object object{program_.TypesIn(signature_.language()).TypeOf(*variable.entry),
                LocateInBody(variable)};
  if (signature_.language() == die::Language::kGo) {
    object.location =
        IsUnmarkedPart(*variable.entry, *object.type) ? Location{} : Repadded(graph_, object);
  }
  if (signature_.from_clang() && IsComputedFromStackAddress(frame_, object)) object.location = {};
  return variable.boxed && object.type->kind == Type::Kind::kPointer ? Pointee(graph_, object)
                                                                     : object;
}

std::optional<Object> Scope::MemberOfThis(const std::string& name) {
  const Variable* self = FindVariable("this");
  if (self == nullptr || signature_.language() != die::Language::kCpp) return std::nullopt;
  const absl::StatusOr<Object> member = MemberOf(graph_, ObjectOf(*self), name);
  return member.ok() ? std::optional(*member) : std::nullopt;
}

bool Scope::ComesFromCaller(const std::string& name) {
  const Variable* variable = FindVariable(name);
  return variable != nullptr ? variable->kind == Kind::kParameter : MemberOfThis(name).has_value();
}

absl::StatusOr<Object> Scope::Find(const std::string& name) {
  const Variable* variable = FindVariable(name);
  if (variable != nullptr && variable->kind == Kind::kLocal && IsReturning(site_.moment)) {
    return InvalidArgument("LOCAL_AT_RETURN",
                           fmt::format("{} is a local, which is gone when the function returns\n"
                                       "  probe the line of the return statement instead",
                                       Quoted(name)));
  }
  if (variable != nullptr && !variable->declared_later) return ObjectOf(*variable);
  if (std::optional<Object> member = MemberOfThis(name)) return *std::move(member);
  if (std::optional<Object> global = FindGlobal(frame_, signature_.language(), name))
    return *std::move(global);
  if (variable != nullptr) return ObjectOf(*variable);
  return NoVariable(name);
}

absl::Status Scope::NoDebugData(std::string_view wanted) const {
  const FileContext& file = program_.file;
  std::string message = fmt::format("cannot find {} at {}: ", wanted, site_.description);
  if (signature_.known()) {
    message += "BTF describes only a function's entry and return";
  } else {
    message += file.dwarf != nullptr || file.kernel_btf != nullptr
                   ? "the debug data does not describe this code"
                   : "there is no debug data";
  }
  if (!file.missing_debug_hint.empty())
    message.append("\n  ").append(Trim(file.missing_debug_hint));
  return FailedPrecondition(
      "NO_DEBUG_DATA", message + "\n  raw arguments, such as %di or +8(%si):string, need none");
}

absl::Status Scope::NoVariable(const std::string& name) const {
  const absl::StatusOr<std::vector<Variable>> visible = Visible();
  if (!visible.ok()) return NoDebugData(Quoted(name));
  std::vector<std::string> names;
  for (const Variable& variable : *visible) names.push_back(variable.name);
  std::vector<std::string> candidates = names;
  if (!site_.scopes.empty()) {
    for (std::string& global : program_.search.NamesIn(site_.scopes.back(), false))
      candidates.push_back(std::move(global));
  }
  const std::string near = DidYouMean(name, candidates);
  std::string message = fmt::format("no variable {} at {}{}", Quoted(name), site_.description,
                                    near.empty() ? "\n " : near);
  message += names.empty() ? " There are no parameters or locals here"
                           : " Available here: " + Printable(Join(names, ", "));
  if (site_.scopes.empty() && !program_.file.missing_debug_hint.empty()) {
    message.append("\n  ").append(Trim(program_.file.missing_debug_hint));
  }
  return NotFound("NO_SUCH_VARIABLE", message);
}

absl::StatusOr<Object> Scope::RawArgument(size_t number) {
  if (site_.moment == Moment::kBody || site_.moment == Moment::kInlinedEntry) {
    return InvalidArgument(
        "NOT_AT_ENTRY",
        fmt::format("$arg{} is only known at a function's entry, and {} is not one\n"
                    "  name a register instead, such as %di",
                    number, site_.description));
  }
  const std::span<const arch::Register> registers =
      arch::ParameterRegisters(signature_.convention());
  if (number <= registers.size())
    return Object{RawType(), InWord(graph_.Register(registers[number - 1]))};
  return Object{
      RawType(),
      InWord(graph_.Load(graph_.Offset(frame_.Cfa(), 8 * (number - 1 - registers.size())), 8))};
}

absl::StatusOr<Object> Scope::Argument(size_t number) {
  size_t count = operands_.size();
  if (site_.sdt_operands) {
    if (number <= count) return operands_[number - 1];
  } else {
    if (!Visible().ok()) return RawArgument(number);
    for (const Variable& variable : signature_.variables()) {
      if (variable.kind == Kind::kParameter && ++count == number) return ObjectOf(variable);
    }
  }
  return NotFound("NO_SUCH_VARIABLE",
                  fmt::format("no $arg{} at {}, which has {} argument{}", number, site_.description,
                              count, count == 1 ? "" : "s"));
}

absl::StatusOr<Object> Scope::Returned() {
  if (!IsReturning(site_.moment)) {
    return InvalidArgument("NOT_A_RETURN", "$retval is only known at a return; probe FUNC%return");
  }
  if (!signature_.known()) {
    return Object{RawType(), site_.moment == Moment::kTailJump
                                 ? Nowhere(graph_, v1::MISSING_REASON_TAIL_CALL)
                                 : InWord(graph_.Register(arch::Register::kAx))};
  }
  if (std::optional<Object> result = signature_.Returned()) return *std::move(result);
  return InvalidArgument(
      "NO_RESULT",
      fmt::format("no $retval at {}: the debug data says that the function returns nothing\n"
                  "  leave it out, or read the register with %ax",
                  site_.description));
}

absl::StatusOr<TypePtr> Scope::FindType(const std::string& name) {
  if (TypePtr type = BuiltInType(name)) return type;
  const std::optional<Dwarf_Die> unit =
      site_.scopes.empty() ? std::nullopt : std::optional(site_.scopes.back());
  if (const std::optional<Dwarf_Die> entry = program_.search.FindType(name, unit)) {
    return program_.TypesIn(signature_.language()).Load(entry);
  }
  if (TypePtr type = program_.btf.FindType(name)) return type;
  if (program_.file.dwarf == nullptr && program_.file.kernel_btf == nullptr)
    return NoDebugData("the type " + Quoted(name));
  const std::string near =
      unit ? DidYouMean(name.substr(name.rfind(' ') + 1), program_.search.NamesIn(*unit, true))
           : "";
  return NotFound(
      "NO_SUCH_TYPE",
      "no type " + Quoted(name) + " in the debug data" +
          (near.empty() ? "\n  compilers describe only the types that a program uses" : near));
}

}  // namespace tracerd::symbols::values
