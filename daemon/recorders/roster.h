// Keeps a recorder's words in step with the daemon's probes, which can go and come back.

#pragma once

#include <set>
#include <string>
#include <vector>

#include "daemon/subscriptions/hub.h"

namespace tracerd::recorders {

// Belongs to one thread.
class Roster {
 public:
  // `event_words` have named events before, and so are never read as specs.
  explicit Roster(std::set<std::string> event_words) : event_words_(std::move(event_words)) {}

  // Takes out of the request the words that name nothing at present, unless that is all of them.
  void Narrow(v1::SubscribeRequest& request, const probes::Caller& caller, subscriptions::Hub& hub);

  // Says what the narrowed request has come to.
  void Settle(const v1::SubscribeRequest& request, const subscriptions::Settings& settings);

  // Whether a word now names a probe that the stream lacks.
  bool HasNews(subscriptions::Hub& hub) const;

  const std::set<std::string>& event_words() const { return event_words_; }
  const std::vector<std::string>& absent() const { return absent_; }

 private:
  std::set<std::string> event_words_;
  std::vector<std::string> absent_;
  probes::Caller caller_;
  std::set<std::weak_ptr<probes::Probe>, std::owner_less<>> probes_;
};

}  // namespace tracerd::recorders
