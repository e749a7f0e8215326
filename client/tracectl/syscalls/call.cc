#include "client/tracectl/syscalls/call.h"

#include <algorithm>

#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// The texts follow these.
constexpr auto kOtherFields =
    std::to_array<std::string_view>({"name", "number", "result", "duration", "new_fds", "arg0",
                                     "arg1", "arg2", "arg3", "arg4", "arg5"});
enum Field : uint8_t { kName, kNumber, kResult, kDuration, kNewFds, kArguments };

}  // namespace

std::string SystemCall::Name() const {
  return signature != nullptr ? std::string(signature->name) : "syscall_" + std::to_string(number);
}

absl::StatusOr<SystemCallReader> SystemCallReader::Create(const client::Schema& schema) {
  std::vector<std::string_view> names(kOtherFields.begin(), kOtherFields.end());
  names.insert(names.end(), kTextFields.begin(), kTextFields.end());
  SystemCallReader reader;
  for (const std::string_view name : names) {
    const auto field = std::ranges::find(schema.fields, name, &client::Field::name);
    if (field == schema.fields.end()) {
      return FailedPrecondition("UNKNOWN_FIELD",
                                Quoted(schema.probe) + " has no field " + Quoted(name) +
                                    "\n  use the tracectl of the daemon's version");
    }
    reader.fields_.push_back(field - schema.fields.begin());
  }
  return reader;
}

SystemCall SystemCallReader::Read(const client::Event& event) const {
  const auto field = [&](size_t index) { return event.field(fields_[index]); };
  SystemCall call{.number = field(kNumber).AsInt().value_or(-1),
                  .signature = syscalls::FindSignature(field(kName).AsInt().value_or(-1)),
                  .result = field(kResult).AsInt(),
                  .duration_ns = field(kDuration).AsUint()};
  if (field(kArguments).missing() == client::MissingReason::kNone) {
    auto& arguments = call.arguments.emplace();
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = field(kArguments + i).bits();
  }
  if (const client::Value pair = field(kNewFds); pair.size() == 2) {
    call.new_fds = {static_cast<int>(pair[0].bits()), static_cast<int>(pair[1].bits())};
  }
  for (size_t i = 0; i < call.texts.size(); ++i) {
    const client::Value text = field(kOtherFields.size() + i);
    call.texts[i] = {text.bytes(), text.truncated(), text.missing()};
  }
  return call;
}

}  // namespace tracerd::tracectl
