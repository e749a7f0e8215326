// A subscription that the daemon keeps up with no client attached: what recorders and metrics have
// in common. Its thread reads the stream, and subscribes again whenever that breaks off.

#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "daemon/recorders/roster.h"
#include "daemon/subscriptions/hub.h"

namespace tracerd::recorders {

// Thread-safe. The destructor of a derived class must call Stop().
class Tap {
 public:
  enum class State { kWaiting, kRunning, kEnded };

  struct Standing {
    State state = State::kWaiting;
    std::string reason;  // why it waits or has ended
    std::vector<std::string> events;
    v1::Summary totals;
    event::Details details;
    std::set<std::string> event_words;
  };

  virtual ~Tap() = default;

  // Subscribes with the definition as it was given. On failure, it can still be started.
  absl::Status Subscribe() { return Open(request_); }

  // Starts its thread, which subscribes if need be.
  void Start();

  // Waits for the first attempt to subscribe.
  void AwaitAttempt();

  // Returns once the events up to now have been taken, and Finish() has run.
  void Stop(v1::EndReason reason);

  // Breaks its stream off if its owner's rights no longer cover that. Returns whether it did.
  bool Review();

  // Returns once every event up to now has been taken and sealed.
  void CatchUp();

  // The same, where Hub::Flush() has just been called.
  void AwaitQueue();

  Standing standing() const;

 protected:
  // `noun` is "recorder" or "metric". `stored` is the definition as the state folder has it.
  template <typename Stored>
  Tap(const std::string& noun, const Stored& stored, subscriptions::Hub& hub)
      : hub_(hub),
        title_("the " + noun + " " + stored.spec().name()),
        gap_reason_(noun + "_waiting"),
        request_(stored.spec().subscription()),
        process_identity_(stored.process_identity()),
        roster_({stored.event_words().begin(), stored.event_words().end()}, stored.subscribed()) {
    standing_.event_words = roster_.event_words();
    standing_.totals.set_complete(true);
  }

  // What its owner's rights now allow, or why they do not. May narrow the request.
  virtual absl::StatusOr<probes::Caller> Authorize(v1::SubscribeRequest& request) = 0;
  // Without `is_whole`, the request lacks the words that name nothing at present.
  virtual absl::StatusOr<subscriptions::Settings> Prepare(const v1::SubscribeRequest& request,
                                                          const probes::Caller& caller,
                                                          bool is_whole) = 0;

  // The thread calls these. Take() gets all but `ready` and `summary`.
  virtual void Take(const pipeline::Message& message) = 0;
  // The events up to that time by CLOCK_MONOTONIC have been taken. It is 0 if nothing is known.
  virtual void Reach(uint64_t /*time_ns*/) {}
  // What has been taken must now be readable. The stream that follows may be another.
  virtual void Seal() {}
  virtual void Finish(v1::EndReason /*reason*/) {}

  subscriptions::Hub& hub() const { return hub_; }

 private:
  absl::Status Open(v1::SubscribeRequest request);
  bool Reopen();
  v1::Summary Pump(subscriptions::Subscriber& subscriber);
  void Pass(const pipeline::Message& message);
  void OpenGap(const std::string& probe);
  void MarkGap(bool open);
  void Run();

  subscriptions::Hub& hub_;
  const std::string title_;
  const std::string gap_reason_;
  const v1::SubscribeRequest request_;
  const std::string process_identity_;

  // These belong to the thread.
  Roster roster_;
  std::map<std::string, v1::Gap> open_gaps_;  // by probe

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<subscriptions::Subscriber> subscriber_;
  Standing standing_;  // with the account of the streams that have ended
  uint64_t catch_ups_asked_ = 0;
  uint64_t catch_ups_done_ = 0;
  bool attempted_ = false;
  std::optional<v1::EndReason> stopping_;

  std::thread thread_;
};

}  // namespace tracerd::recorders
