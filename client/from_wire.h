// The API's messages as the library's plain structs.

#pragma once

#include <string>
#include <vector>

#include "tracerd/client/daemon.h"
#include "tracerd/client/event.h"
#include "tracerd/client/recording.h"
#include "tracerd/client/source.h"
#include "tracerd/v1/recording.pb.h"
#include "tracerd/v1/source.pb.h"
#include "tracerd/v1/status.pb.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client::internal {

inline std::string FromWire(const std::string& text) { return text; }
Time FromWire(const google::protobuf::Timestamp& wire);
std::chrono::nanoseconds FromWire(const google::protobuf::Duration& wire);

NamedValue FromWire(const v1::NamedValue& wire);
Type FromWire(const v1::Type& wire);
Field FromWire(const v1::Field& wire);
Schema FromWire(const v1::Schema& wire);
Ancestor FromWire(const v1::Ancestor& wire);
Task FromWire(const v1::Task& wire);

Scope FromWire(const v1::Scope& wire);
Load FromWire(const v1::Load& wire);
Site FromWire(const v1::Site& wire);
UncoveredSite FromWire(const v1::UncoveredSite& wire);
Probe FromWire(const v1::Probe& wire);
AddedProbe FromWire(const v1::AddedProbe& wire);
EventInfo FromWire(const v1::EventInfo& wire);

Function FromWire(const v1::FunctionInfo& wire);
SourceLine FromWire(const v1::SourceLine& wire);
Listing FromWire(const v1::Listing& wire);
Variable FromWire(const v1::VariableInfo& wire);
SiteVariables FromWire(const v1::SiteVariables& wire);

Target FromWire(const v1::Target& wire);
Budget FromWire(const v1::Budget& wire);
Subscription FromWire(const v1::SubscribeRequest& wire);
Lost FromWire(const v1::Lost& wire);
Gap FromWire(const v1::Gap& wire);
Notice FromWire(const v1::Notice& wire);
Summary FromWire(const v1::Summary& wire);
StreamInfo FromWire(const v1::StreamInfo& wire);
Feature FromWire(const v1::Feature& wire);
DaemonStatus FromWire(const v1::GetStatusResponse& wire);

Trigger FromWire(const v1::Trigger& wire);
RecorderSpec FromWire(const v1::RecorderSpec& wire);
Recorder FromWire(const v1::Recorder& wire);
Firing FromWire(const v1::Firing& wire);
Snapshot FromWire(const v1::Snapshot& wire);
RecordingInfo FromWire(const v1::RecordingHeader& wire);

template <typename Wire>
auto FromWire(const google::protobuf::RepeatedPtrField<Wire>& wires) {
  std::vector<decltype(FromWire(wires[0]))> result;
  result.reserve(wires.size());
  for (const Wire& wire : wires) result.push_back(FromWire(wire));
  return result;
}

}  // namespace tracerd::client::internal
