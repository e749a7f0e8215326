// Reduces a stream of any rate to what a browser can draw: some of its events, and for each second
// exact figures of all of them. docs/web.md describes the records.
//
// Its only clock is the stream's, so a daemon that says nothing gives no tick, and not a false
// zero.

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/profile/profile.h"
#include "client/tracectl/output/event_formatter.h"
#include "client/web/field_figures.h"
#include "tracerd/client/stream.h"

namespace tracerd::web {

// Lets a burst through whole, and after that so many events in each quarter of a second.
class Allowance {
 public:
  Allowance(int64_t burst, int64_t each_quarter)
      : burst_(burst), each_quarter_(each_quarter), left_(burst) {}

  bool HasRoom(client::Time now);
  void Take() { --left_; }

 private:
  int64_t burst_;
  int64_t each_quarter_;
  int64_t left_;
  int64_t quarter_ = 0;
};

// Serves one stream.
class Digest {
 public:
  Digest();
  Digest(const Digest&) = delete;
  Digest& operator=(const Digest&) = delete;

  // Appends what there is to say after `message`, as lines of JSON.
  void Add(const client::Message& message, std::string& lines);

 private:
  struct Probe {
    // Its own, so that a busy probe does not crowd out a rare one.
    Allowance allowance{500, 50};
    uint64_t count = 0;  // in the open second
  };
  // What is worked out once for a schema.
  struct Source {
    Probe* probe = nullptr;
    std::vector<std::pair<size_t, FieldFigures*>> numbers;  // by the field's index
  };

  void Take(const client::Batch& batch);
  void Take(const client::Heartbeat& heartbeat) { Advance(heartbeat.time); }
  void Take(const client::Lost& lost);
  void Take(const client::Gap& gap);
  void Take(const client::Notice& notice);
  void Take(const client::Summary& summary);
  void Take(const auto&) {}

  const Source& SourceOf(const client::Schema& schema);
  // Counts the event, and says whether it is sent too.
  bool Admit(const client::Event& event);
  // Closes the seconds before `now`.
  void Advance(client::Time now);
  void WriteSkipped();
  void WriteTick();

  const std::unique_ptr<tracectl::EventFormatter> formatter_;
  tracectl::TextBuffer out_;
  Allowance allowance_{1000, 250};
  uint64_t skipped_ = 0;  // since that was last told

  std::map<std::string, Probe> probes_;
  std::map<std::pair<std::string, std::string>, FieldFigures> figures_;  // by probe and field
  uint64_t fields_omitted_ = 0;
  std::map<uint32_t, Source> sources_;        // by the schema's id
  std::vector<const Source*> batch_sources_;  // by Event::schema_index()

  std::optional<client::Time> second_;  // the start of the one that is open
  uint64_t lost_ = 0;
  std::optional<profile::Profile> profile_;
};

}  // namespace tracerd::web
