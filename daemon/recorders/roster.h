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
  // A word keeps the meaning that it first had. If the recorder has `subscribed` before, that is an
  // event for `event_words`, and a spec for the others.
  Roster(std::set<std::string> event_words, bool subscribed)
      : event_words_(std::move(event_words)), subscribed_(subscribed) {}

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
  bool subscribed_;
  std::vector<std::string> absent_;
  probes::Caller caller_;
  std::set<std::weak_ptr<probes::Probe>, std::owner_less<>> probes_;
};

}  // namespace tracerd::recorders
