// The words for the library's enums, taken from the API so that the two cannot differ.

#include <map>

#include "absl/strings/ascii.h"
#include "lib/event/schema.h"
#include "tracerd/client/metric.h"
#include "tracerd/client/recorder.h"
#include "tracerd/client/subscription.h"
#include "tracerd/v1/metric.pb.h"
#include "tracerd/v1/recorder.pb.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client {
namespace {

// LOSS_STAGE_RING is "ring", and LOSS_STAGE_UNSPECIFIED is "none".
std::map<int, std::string> WordsOf(const google::protobuf::EnumDescriptor& descriptor) {
  const size_t prefix = descriptor.value(0)->name().rfind('_') + 1;
  std::map<int, std::string> words = {{0, "none"}};
  for (int i = 1; i < descriptor.value_count(); ++i) {
    const auto& value = *descriptor.value(i);
    words[value.number()] = absl::AsciiStrToLower(value.name().substr(prefix));
  }
  return words;
}

template <typename Wire, typename Enum>
std::string_view WordFor(Enum value) {
  static const auto kWords = WordsOf(*google::protobuf::GetEnumDescriptor<Wire>());
  const auto found = kWords.find(static_cast<int>(value));
  return found == kWords.end() ? std::string_view("unknown") : found->second;
}

}  // namespace

std::string_view Name(Kind kind) { return WordFor<v1::Kind>(kind); }
std::string_view Name(EventKind kind) { return WordFor<v1::EventKind>(kind); }
std::string_view Name(ProbeState state) { return WordFor<v1::ProbeState>(state); }
std::string_view Name(Change change) { return WordFor<v1::Change>(change); }
std::string_view Name(Detail detail) { return WordFor<v1::Detail>(detail); }
std::string_view Name(LossStage stage) { return WordFor<v1::LossStage>(stage); }
std::string_view Name(EndReason reason) { return WordFor<v1::EndReason>(reason); }
std::string_view Name(StackCut cut) { return WordFor<v1::StackCut>(cut); }
std::string_view Name(Lifetime lifetime) { return WordFor<v1::Lifetime>(lifetime); }
std::string_view Name(RecorderState state) { return WordFor<v1::RecorderState>(state); }
std::string_view Name(MetricState state) { return WordFor<v1::MetricState>(state); }
std::string_view Name(SnapshotKind kind) { return WordFor<v1::SnapshotKind>(kind); }

std::string_view Name(MissingReason reason) {
  if (reason == MissingReason::kNone) return "none";
  return event::MissingReasonName(static_cast<int>(reason));
}

}  // namespace tracerd::client
