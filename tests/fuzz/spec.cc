// Input: a probe spec, or a range of lines.

#include "lib/base/text.h"
#include "lib/spec/probe.h"
#include "tests/fuzz/target.h"

namespace tracerd::fuzz {

std::vector<const google::protobuf::Message*> PartTypes() { return {nullptr}; }

bool Run(const Parts& parts) {
  spec::ParseLineRange(parts[0]).IgnoreError();
  const absl::StatusOr<spec::Probe> probe = spec::ParseProbe(parts[0]);
  if (!probe.ok()) {
    const std::string message = MessageOf(probe.status());
    Require(IsUtf8(message) && message.find('\x1b') == std::string::npos, "an error is plain text");
    return false;
  }
  const std::string spelling = spec::Spell(*probe);
  const absl::StatusOr<spec::Probe> again = spec::ParseProbe(spelling);
  Require(again.ok() && *again == *probe, "the standard spelling means the same: " + spelling);
  const std::string name = spec::DefaultName(probe->place, probe->place.function);
  Require(spec::ParseProbe(name + "=f").ok(), "this is a name: " + name);
  return true;
}

}  // namespace tracerd::fuzz
