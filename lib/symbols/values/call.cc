#include "lib/symbols/values/call.h"

#include <algorithm>
#include <string>
#include <utility>

#include "lib/symbols/values/conversion.h"
#include "lib/symbols/values/prototypes.h"

namespace tracerd::symbols::values {
namespace {

using Kind = spec::Expression::Kind;

constexpr uint64_t kWordBytes = 8;
constexpr uint64_t kStackTopInGoroutine = 8;

Value Address(Term term) { return ScalarValue(v1::KIND_POINTER, kWordBytes, term); }

Value WayIn(Graph& graph, const SiteContext& site) {
  enum Way { kCall, kInlined, kJump };
  const bool jumps = !site.import.empty() && site.moment == Moment::kEntry;
  const Way way = site.moment == Moment::kInlinedEntry ? kInlined : jumps ? kJump : kCall;
  Value value = ScalarValue(v1::KIND_ENUM, 1, graph.Constant(way));
  for (const char* name : {"call", "inlined", "jump"}) {
    const int number = value.type.names_size();
    v1::NamedValue* named = value.type.add_names();
    named->set_name(name);
    named->set_value(number);
  }
  return value;
}

// A pointer to characters that may be written is as often a buffer that has yet to be filled.
spec::Conversion ConversionFor(const Type& type) {
  const bool text = type.kind == Type::Kind::kPointer && type.name == "const char *";
  return {.kind = text ? spec::Conversion::Kind::kString : spec::Conversion::Kind::kNone};
}

absl::StatusOr<std::vector<FieldRequest>> FieldsOfImport(std::span<const ProbeSite> sites,
                                                         bool returns) {
  const std::string& import = sites[0].context.import;
  const bool one_function = std::ranges::all_of(
      sites, [&](const ProbeSite& site) { return site.context.import == import; });
  const LibraryPrototype prototype = PrototypeOf(one_function ? import : "");
  ASSIGN_OR_RETURN(std::vector<spec::Argument> arguments,
                   spec::ParseArguments(returns ? prototype.result : prototype.parameters, 0,
                                        spec::Separator::kSpace));
  std::vector<FieldRequest> fields;
  fields.reserve(arguments.size());
  for (spec::Argument& argument : arguments) fields.push_back({std::move(argument)});
  return fields;
}

}  // namespace

Value CallValue(Scope& scope) {
  Graph& graph = scope.graph();
  const SiteContext& site = scope.frame().site();
  const Term entry_sp = graph.Offset(scope.frame().Cfa(), -kWordBytes);
  Term frame = entry_sp;
  Term stack = graph.Constant(0);
  // A goroutine's stack moves, so its frames are measured from its top.
  if (scope.signature().convention() == arch::Convention::kGoRegisters) {
    stack = graph.Register(arch::Register::kR14);
    frame = graph.Binary(internal::OPERATION_SUBTRACT, entry_sp,
                         graph.Load(graph.Offset(stack, kStackTopInGoroutine), kWordBytes));
  }
  Value call;
  call.type.set_kind(v1::KIND_STRUCT);
  call.type.set_source_name("$call");
  AddMember(Address(frame), "frame", call);
  AddMember(Address(stack), "stack", call);
  if (IsReturning(site.moment)) return call;
  AddMember(Address(site.moment == Moment::kCalling ? graph.Register(arch::Register::kIp)
                                                    : graph.Load(entry_sp, kWordBytes)),
            "caller", call);
  AddMember(WayIn(graph, site), "by", call);
  return call;
}

absl::StatusOr<std::vector<FieldRequest>> FieldsOfCall(Program& program,
                                                       std::span<const ProbeSite> sites,
                                                       bool returns) {
  if (!sites.empty() && !sites[0].context.import.empty()) return FieldsOfImport(sites, returns);
  std::vector<FieldRequest> fields;
  for (const ProbeSite& site : sites) {
    if (!SuppliesValues(site.role) || site.role == internal::SITE_ROLE_ENTRY) continue;
    Scope scope(program, site.context, {});
    if (returns) {
      const spec::Argument result{"retval", {Kind::kReturned}};
      if (!scope.signature().known() || !ValueOfArgument(scope, result).ok()) continue;
      return std::vector<FieldRequest>{{result}};
    }
    for (const Variable& variable : scope.Visible().value_or(std::vector<Variable>())) {
      const auto same = [&](const FieldRequest& field) {
        return field.argument.name == variable.name;
      };
      if (variable.kind != Variable::Kind::kParameter || std::ranges::any_of(fields, same))
        continue;
      fields.push_back({{variable.name,
                         {Kind::kVariable, variable.name},
                         ConversionFor(*scope.ObjectOf(variable).type)},
                        true});
    }
  }
  return fields;
}

}  // namespace tracerd::symbols::values
