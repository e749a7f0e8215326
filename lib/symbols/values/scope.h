// What the names in an argument mean at one site.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/symbols/values/frame.h"
#include "lib/symbols/values/location.h"
#include "lib/symbols/values/signature.h"

namespace tracerd::symbols::values {

inline bool IsReturning(Moment moment) {
  return moment == Moment::kLeaving || moment == Moment::kTailJump ||
         moment == Moment::kAfterReturn;
}

// How far a site's values may reach. Less is tried when a plan passes a limit.
struct Reach {
  int callers = 0;         // frames in which an entry value is looked for
  uint32_t elements = 64;  // that a variable index covers
};

class Scope {
 public:
  Scope(Program& program, const SiteContext& site, Reach reach);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  Graph& graph() { return graph_; }
  const Frame& frame() const { return frame_; }
  const Signature& signature() const { return signature_; }

  // The parameters, then the locals that nothing hides. At an SDT marker its operands, named "arg1"
  // and so on, are the parameters.
  absl::StatusOr<std::vector<Variable>> Visible() const;

  // Whether the name is that of a parameter, or of a member of `this`.
  bool ComesFromCaller(const std::string& name);

  // The parameter or local of that name, or null.
  const Variable* FindVariable(const std::string& name) const;

  absl::StatusOr<Object> Find(const std::string& name);
  Object ObjectOf(const Variable& variable);

  // `$argN` and `$retval`.
  absl::StatusOr<Object> Argument(size_t number);
  absl::StatusOr<Object> Returned();

  absl::StatusOr<TypePtr> FindType(const std::string& name);

 private:
  Location LocateInBody(const Variable& variable);
  std::optional<Object> MemberOfThis(const std::string& name);
  absl::StatusOr<Object> RawArgument(size_t number);
  absl::Status NoDebugData(std::string_view wanted) const;
  absl::Status NoVariable(const std::string& name) const;

  Program& program_;
  const SiteContext& site_;
  Graph graph_;
  Frame frame_;
  Signature signature_;
  std::vector<Object> operands_;
  std::vector<Variable> variables_;  // the first of a name hides the rest
  std::optional<bool> in_prologue_;
};

}  // namespace tracerd::symbols::values
