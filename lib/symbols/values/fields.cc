#include "lib/symbols/values/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/symbols/values/call.h"

namespace tracerd::symbols::values {
namespace {

using spec::Expression;
using Kind = Expression::Kind;

void Visit(const Expression& expression, const std::function<void(const Expression&)>& visit) {
  visit(expression);
  for (const Expression& operand : expression.operands) Visit(operand, visit);
}

// As in perf: the last member, or else the variable. Empty for a raw argument.
std::string OwnName(const Expression& expression) {
  switch (expression.kind) {
    case Kind::kVariable:
    case Kind::kMember:
    case Kind::kArrow: {
      const std::string name = expression.name.substr(expression.name.rfind(':') + 1);
      return name[0] >= '0' && name[0] <= '9' ? "_" + name : name;
    }
    case Kind::kDereference:
    case Kind::kAddressOf:
    case Kind::kIndex:
    case Kind::kSlice:
    case Kind::kCast:
      return OwnName(expression.operands[0]);
    case Kind::kArgument:
      return fmt::format("arg{}", expression.number);
    case Kind::kDuration:
      return "duration";
    case Kind::kCall:
      return "call";
    default:
      return "";
  }
}

void NameFields(std::vector<FieldRequest>& fields) {
  std::set<std::string> taken;
  for (const FieldRequest& field : fields) taken.insert(field.argument.name);
  for (size_t i = 0; i < fields.size(); ++i) {
    std::string& name = fields[i].argument.name;
    if (!name.empty()) continue;
    std::string own = OwnName(fields[i].argument.value);
    if (own.empty()) own = fmt::format("arg{}", i + 1);
    name = own;
    for (int n = 2; !taken.insert(name).second; ++n) name = fmt::format("{}_{}", own, n);
  }
}

// The variables of all sites. Fails only if none of them is described.
absl::StatusOr<std::vector<std::string>> VariableNames(Program& program,
                                                       std::span<const ProbeSite> sites,
                                                       bool locals) {
  std::vector<std::string> names;
  std::optional<absl::Status> outcome;
  for (const ProbeSite& site : sites) {
    if (!SuppliesValues(site.role)) continue;
    const absl::StatusOr<std::vector<Variable>> visible =
        Scope(program, site.context, {}).Visible();
    if (!outcome || visible.ok()) outcome = visible.status();
    for (const Variable& variable : visible.value_or(std::vector<Variable>())) {
      const bool wanted = locals || variable.kind == Variable::Kind::kParameter;
      if (wanted && std::ranges::count(names, variable.name) == 0) names.push_back(variable.name);
    }
  }
  RETURN_IF_ERROR(outcome.value_or(absl::OkStatus()));
  return names;
}

absl::Status SetOrigins(Program& program, std::span<const ProbeSite> sites,
                        std::vector<FieldRequest>& fields) {
  for (const ProbeSite& site : sites) {
    if (site.role != internal::SITE_ROLE_ENTRY) continue;
    Scope scope(program, site.context, {});
    for (FieldRequest& field : fields) {
      const Sources sources = SourcesOf(scope, field.argument);
      if (sources.entry && sources.exit) {
        return InvalidArgument(
            "MIXED_MOMENTS",
            fmt::format("{} needs both the entry and the return, but a parameter and all that it "
                        "points to are captured at the entry\n"
                        "  probe a line before the function returns, or one in its caller",
                        Quoted(Spell(field.argument))));
      }
      if (sources.entry) field.origin = internal::FIELD_ORIGIN_ENTRY;
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool SuppliesValues(internal::SiteRole role) {
  return role == internal::SITE_ROLE_HIT || role == internal::SITE_ROLE_ENTRY ||
         role == internal::SITE_ROLE_RETURN || role == internal::SITE_ROLE_TAIL_RETURN;
}

void ForEachPart(const spec::Argument& argument,
                 const std::function<void(const Expression&)>& visit) {
  Visit(argument.value, visit);
  if (argument.conversion.length) Visit(*argument.conversion.length, visit);
}

Sources SourcesOf(Scope& scope, const spec::Argument& argument) {
  Sources sources;
  ForEachPart(argument, [&](const Expression& part) {
    if (part.kind == Kind::kVariable) {
      const Variable* variable = scope.FindVariable(part.name);
      const bool result = variable != nullptr && variable->kind == Variable::Kind::kResult;
      (scope.ComesFromCaller(part.name) ? sources.entry
       : result                         ? sources.exit
                                        : sources.global) = true;
    }
    sources.entry |= part.kind == Kind::kArgument || spec::IsWildcard(part);
    sources.exit |= part.kind == Kind::kReturned || part.kind == Kind::kRegister ||
                    part.kind == Kind::kStack || part.kind == Kind::kStackEntry;
    sources.global |= part.kind == Kind::kSymbol || part.kind == Kind::kFileOffset;
  });
  return sources;
}

absl::StatusOr<std::vector<FieldRequest>> ListFields(Program& program,
                                                     std::span<const ProbeSite> sites,
                                                     std::span<const spec::Argument> arguments,
                                                     bool returns) {
  // As in perf, a marker shows its operands unless the spec asks for something else.
  const spec::Argument operands{.value = {Kind::kParameters}};
  if (arguments.empty() && !sites.empty() && sites[0].context.sdt_operands)
    arguments = {&operands, 1};
  std::set<std::string> listed;
  for (const spec::Argument& argument : arguments) {
    listed.insert(argument.name.empty() && argument.value.kind == Kind::kVariable
                      ? argument.value.name
                      : argument.name);
  }
  std::vector<FieldRequest> fields;
  for (const spec::Argument& argument : arguments) {
    if (argument.value.kind == Kind::kDuration) {
      if (!returns)
        return InvalidArgument("NOT_A_RETURN",
                               "$duration is only known at a return; probe FUNC%return");
      fields.push_back({.argument = argument, .origin = internal::FIELD_ORIGIN_DURATION});
    } else if (argument.value.kind == Kind::kCall) {
      fields.push_back({argument});
      ASSIGN_OR_RETURN(std::vector<FieldRequest> more, FieldsOfCall(program, sites, returns));
      for (FieldRequest& field : more) {
        if (listed.insert(field.argument.name).second) fields.push_back(std::move(field));
      }
    } else if (!spec::IsWildcard(argument.value)) {
      fields.push_back({argument});
    } else {
      ASSIGN_OR_RETURN(
          const std::vector<std::string> names,
          VariableNames(program, sites, argument.value.kind == Kind::kVariables && !returns));
      for (const std::string& name : names) {
        if (listed.insert(name).second) fields.push_back({{name, {Kind::kVariable, name}}, true});
      }
    }
  }
  if (fields.size() > spec::kMaxFields) {
    return LimitExceeded(
        fmt::format("the {} variables here pass the limit of {} fields; name those that you want",
                    fields.size(), spec::kMaxFields));
  }
  RETURN_IF_ERROR(SetOrigins(program, sites, fields));
  NameFields(fields);
  return fields;
}

}  // namespace tracerd::symbols::values
