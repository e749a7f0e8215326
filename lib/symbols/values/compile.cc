#include "lib/symbols/values/compile.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/event/schema.h"
#include "lib/symbols/values/common_type.h"
#include "lib/symbols/values/conversion.h"
#include "lib/symbols/values/fields.h"
#include "lib/symbols/values/plan_builder.h"

namespace tracerd::symbols {
namespace values {
namespace {

struct Effort {
  Reach reach;
  bool spare_bytes = false;
};

// What is given up, in turn, until a site's plan is within the limits.
constexpr Effort kEfforts[] = {{{2, kDefaultElements}, true},
                               {{1, kDefaultElements}, true},
                               {{0, kDefaultElements}, true},
                               {{0, kDefaultElements}},
                               {{0, 32}},
                               {{0, 16}},
                               {{0, 8}},
                               {{0, 4}}};

bool TakesAt(const FieldRequest& field, internal::SiteRole role) {
  return SuppliesValues(role) &&
         (role == internal::SITE_ROLE_ENTRY) == (field.origin == internal::FIELD_ORIGIN_ENTRY);
}

// A goroutine's stack moves, so its frames are told apart by their distance from its top.
void AddKey(Scope& scope, PlanBuilder& builder) {
  constexpr uint64_t kStackTopInGoroutine = 8;
  Graph& graph = scope.graph();
  const Term entry_sp = graph.Offset(scope.frame().Cfa(), -sizeof(uint64_t));
  if (scope.signature().convention() != arch::Convention::kGoRegisters)
    return builder.SetKey(graph.Constant(0), entry_sp);
  const Term goroutine = graph.Register(arch::Register::kR14);
  const Term top = graph.Load(graph.Offset(goroutine, kStackTopInGoroutine), sizeof(uint64_t));
  builder.SetKey(goroutine, graph.Binary(internal::OPERATION_SUBTRACT, top, entry_sp));
}

class Compiler {
 public:
  Compiler(const FileContext& file, std::span<const ProbeSite> sites, const ValueOptions& options)
      : program_(file), sites_(sites), options_(options) {}

  absl::StatusOr<ProbeValues> Compile(std::span<const spec::Argument> arguments) {
    const bool returns = std::ranges::any_of(sites_, [](const ProbeSite& site) {
      return site.role == internal::SITE_ROLE_ENTRY || IsReturning(site.context.moment);
    });
    ASSIGN_OR_RETURN(fields_, ListFields(program_, sites_, arguments, returns));
    RETURN_IF_ERROR(FindTypes());
    absl::Status status = PlanSites();
    while (!status.ok() && LeaveOutLargest()) status = PlanSites();
    RETURN_IF_ERROR(status);
    const bool paired = std::ranges::any_of(fields_, [](const FieldRequest& field) {
      return field.origin != internal::FIELD_ORIGIN_SITE;
    });
    for (FieldRequest& field : fields_) {
      v1::Field& shown = result_.fields.emplace_back();
      shown.set_name(field.argument.name);
      *shown.mutable_type() = std::move(field.type);
      if (paired) result_.origins.push_back(field.origin);
    }
    return std::move(result_);
  }

 private:
  void Note(std::string note) {
    if (std::ranges::count(result_.notes, note) == 0) result_.notes.push_back(std::move(note));
  }

  void NoteLeftOut(const FieldRequest& field) {
    Note(
        fmt::format("{} is left out, as it would pass the limits on what one hit captures; ask for "
                    "a part of it",
                    Quoted(field.argument.name)));
  }

  // A field is refused only if no site has it. Where some do, it is missing at the rest.
  absl::Status FindTypes() {
    std::vector<absl::Status> errors(fields_.size());
    for (const ProbeSite& site : sites_) {
      if (!SuppliesValues(site.role) || fields_.empty()) continue;
      Scope scope(program_, site.context, {});
      for (size_t i = 0; i < fields_.size(); ++i) {
        if (!TakesAt(fields_[i], site.role)) continue;
        const absl::StatusOr<Value> value = ValueOfArgument(scope, fields_[i].argument);
        errors[i].Update(value.status());
        if (value.ok()) MergeType(value->type, site, fields_[i]);
      }
    }
    const auto untyped = [](const FieldRequest& field) {
      return field.type.kind() == v1::KIND_UNSPECIFIED;
    };
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (!untyped(fields_[i])) continue;
      if (!fields_[i].implied) RETURN_IF_ERROR(errors[i]);
      if (!errors[i].ok()) NoteLeftOut(fields_[i]);
    }
    std::erase_if(fields_, untyped);
    return absl::OkStatus();
  }

  void MergeType(const v1::Type& type, const ProbeSite& site, FieldRequest& field) {
    if (field.type.kind() == v1::KIND_UNSPECIFIED) {
      field.type = type;
    } else if (std::optional<v1::Type> common = CommonType(field.type, type)) {
      field.type = *std::move(common);
    } else if (conflicts_.insert(field.argument.name).second) {
      Note(
          fmt::format("{} is missing where its type is unlike that at the first site, as at {}; "
                      "probe those copies by themselves",
                      Quoted(field.argument.name), site.context.description));
    }
  }

  absl::StatusOr<SiteValues> PlanSite(const ProbeSite& site, const Effort& effort) {
    SiteValues values;
    Scope scope(program_, site.context, effort.reach);
    Graph& graph = scope.graph();
    PlanBuilder builder(graph, {options_.unbounded_strings, effort.spare_bytes});
    for (const FieldRequest& field :
         SuppliesValues(site.role) ? std::span(fields_) : std::span<FieldRequest>()) {
      if (!TakesAt(field, site.role) || field.origin == internal::FIELD_ORIGIN_DURATION) {
        builder.Add(MissingValue(graph, field.type, v1::MISSING_REASON_ENTRY_NOT_SEEN));
        continue;
      }
      absl::StatusOr<Value> value = ValueOfArgument(scope, field.argument);
      // A variable that `$vars` found at one site does not stand for a global at another.
      const bool absent =
          !value.ok() || (field.implied && scope.FindVariable(field.argument.name) == nullptr);
      const auto reason =
          builder.Add(absent ? MissingValue(graph, field.type, v1::MISSING_REASON_NOT_IN_SCOPE)
                             : Conform(graph, *std::move(value), field.type));
      if (reason) values.unavailable[field.argument.name] = *reason;
    }
    if (site.role != internal::SITE_ROLE_HIT) AddKey(scope, builder);
    if (graph.overflowed()) {
      return LimitExceeded(
          "the values pass the limit on steps of computation; use fewer variable indexes");
    }
    ASSIGN_OR_RETURN(values.plan, builder.Finish());
    return values;
  }

  absl::Status PlanSites() {
    result_.sites.assign(sites_.size(), {});
    uint32_t reach = kDefaultElements;
    // What `$vars` implies gives way before an index that the spec names does.
    const bool implied = std::ranges::any_of(fields_, &FieldRequest::implied);
    for (size_t i = 0; i < sites_.size(); ++i) {
      const internal::SiteRole role = sites_[i].role;
      if (role == internal::SITE_ROLE_REPEAT || role == internal::SITE_ROLE_NO_REPEAT) continue;
      absl::StatusOr<SiteValues> values;
      for (const Effort& effort : kEfforts) {
        if (implied && effort.reach.elements < kDefaultElements) break;
        values = PlanSite(sites_[i], effort);
        if (!values.ok()) continue;
        reach = std::min(reach, effort.reach.elements);
        break;
      }
      ASSIGN_OR_RETURN(result_.sites[i], std::move(values));
    }
    if (reach < kDefaultElements) {
      Note(
          fmt::format("a variable index reaches only {} elements here, to stay within the limits "
                      "on what one hit captures",
                      reach));
    }
    return absl::OkStatus();
  }

  // Roughly the bytes that a value of the type takes in a record.
  static size_t Weight(const v1::Type& type) {
    size_t weight = event::HasMembers(type.kind()) ? 0
                    : event::IsScalar(type.kind()) ? sizeof(uint64_t)
                                                   : kDefaultBytes;
    for (const v1::Field& member : type.members()) weight += Weight(member.type());
    return weight;
  }

  bool LeaveOutLargest() {
    const auto largest = std::ranges::max_element(fields_, {}, [](const FieldRequest& field) {
      return std::pair(field.implied, Weight(field.type));
    });
    if (largest == fields_.end() || !largest->implied) return false;
    NoteLeftOut(*largest);
    fields_.erase(largest);
    return true;
  }

  Program program_;
  std::span<const ProbeSite> sites_;
  ValueOptions options_;
  std::vector<FieldRequest> fields_;
  std::set<std::string> conflicts_;
  ProbeValues result_;
};

v1::MissingReason WhyUnreadable(Scope& scope, const Object& object) {
  const absl::StatusOr<Value> value = Show(scope.graph(), object);
  const std::optional<v1::MissingReason> reason = value.ok()
                                                      ? PlanBuilder(scope.graph(), {}).Add(*value)
                                                      : WhyNowhere(scope.graph(), object.location);
  return reason.value_or(v1::MISSING_REASON_UNSPECIFIED);
}

}  // namespace
}  // namespace values

absl::StatusOr<ProbeValues> CompileValues(const FileContext& file, std::span<const ProbeSite> sites,
                                          std::span<const spec::Argument> arguments,
                                          const ValueOptions& options) {
  return values::Compiler(file, sites, options).Compile(arguments);
}

DebugDataNeed NeedForDebugData(std::span<const spec::Argument> arguments) {
  using Kind = spec::Expression::Kind;
  DebugDataNeed need = DebugDataNeed::kNone;
  for (const spec::Argument& argument : arguments) {
    values::ForEachPart(argument, [&](const spec::Expression& part) {
      if (part.kind == Kind::kVariable || spec::IsWildcard(part) ||
          (part.kind == Kind::kCast && !values::BuiltInType(part.name))) {
        need = DebugDataNeed::kRequired;
      } else if (part.kind == Kind::kReturned || part.kind == Kind::kArgument ||
                 part.kind == Kind::kCall) {
        need = std::max(need, DebugDataNeed::kHelpful);
      }
    });
  }
  return need;
}

ReturnNeeds NeedsOfReturn(const FileContext& file, const SiteContext& entry,
                          std::span<const spec::Argument> arguments) {
  values::Program program(file);
  values::Scope scope(program, entry, {});
  ReturnNeeds needs;
  for (const spec::Argument& argument : arguments) {
    const values::Sources sources = values::SourcesOf(scope, argument);
    needs.entry_sites |= sources.entry || argument.value.kind == spec::Expression::Kind::kDuration;
    needs.return_instructions |= sources.global && !sources.entry;
  }
  return needs;
}

absl::StatusOr<std::vector<v1::VariableInfo>> VariablesAt(const FileContext& file,
                                                          const SiteContext& site) {
  values::Program program(file);
  values::Scope scope(program, site, values::kEfforts[0].reach);
  ASSIGN_OR_RETURN(const std::vector<values::Variable> visible, scope.Visible());
  std::vector<v1::VariableInfo> listed;
  for (const values::Variable& variable : visible) {
    const values::Object object = scope.ObjectOf(variable);
    v1::VariableInfo& info = listed.emplace_back();
    info.set_name(variable.name);
    info.set_type(ToUtf8(object.type->name));
    info.set_parameter(variable.kind == values::Variable::Kind::kParameter);
    info.set_missing(values::WhyUnreadable(scope, object));
  }
  return listed;
}

}  // namespace tracerd::symbols
