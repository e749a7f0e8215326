#include "client/host_streams.h"

#include <algorithm>
#include <set>

#include "client/to_wire.h"
#include "lib/base/text.h"

namespace tracerd::client::internal {
namespace {

using namespace std::chrono_literals;

// These two are for a daemon that answers keep-alives and does nothing else.
constexpr auto kLongestOpening = 60s;  // after another host was ready
constexpr auto kLongestSilence = 20s;  // once its summary is due

constexpr auto kTick = 100ms;
constexpr auto kHeartbeatPeriod = 1s;
constexpr size_t kRoomBytes = 256 << 20;
constexpr size_t kLeastRoomBytes = 4 << 20;  // for each host
constexpr size_t kMostRoomBytes = 64 << 20;

Time Now() { return std::chrono::system_clock::now(); }

absl::Status Stalled() {
  return Error(absl::StatusCode::kDeadlineExceeded, "NO_ANSWER", "tracerd has stopped answering");
}

}  // namespace

HostStreams::HostStreams(const std::vector<std::shared_ptr<Connection>>& connections,
                         const v1::SubscribeRequest& request)
    : request_(request), parts_(connections.size()) {
  for (size_t i = 0; i < parts_.size(); ++i) {
    parts_[i].host = connections[i]->remote()->address;
    parts_[i].stream = std::make_shared<RemoteStream>(connections[i], request);
  }
}

HostStreams::~HostStreams() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = absl::CancelledError();
  }
  taken_.notify_all();
  for (const Part& part : parts_) part.stream->Interrupt();
}

void HostStreams::ForEach(const std::function<void(Part&)>& work,
                          const std::function<void()>& meanwhile) {
  std::vector<std::jthread> threads;
  threads.reserve(parts_.size());
  for (Part& part : parts_) threads.emplace_back([&work, &part] { work(part); });
  if (meanwhile) meanwhile();
}

absl::StatusOr<v1::Ready> HostStreams::Open() {
  // All connect first, so that a dead host does not use up the others' duration.
  ForEach([](Part& part) { part.opened = part.stream->connection().Connect(); });
  std::vector<v1::Ready> readies(parts_.size());
  size_t ready = 0, answered = 0;
  const auto open = [&](Part& part) {
    const absl::StatusOr<v1::Ready> one = part.opened.ok() ? part.stream->Open() : part.opened;
    const std::scoped_lock lock(mutex_);
    part.opened = !one.ok() && part.given_up ? Stalled() : one.status();
    if (one.ok()) {
      readies[&part - parts_.data()] = *one;
      part.reader.emplace(part.stream);
      ++ready;
    }
    ++answered;
    arrived_.notify_all();
  };
  ForEach(open, [&] {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return ready != 0 || answered == parts_.size(); });
    if (arrived_.wait_for(lock, kLongestOpening, [&] { return answered == parts_.size(); })) return;
    for (Part& part : parts_) {
      part.given_up = !part.reader;
      if (part.given_up) part.stream->Interrupt();
    }
  });
  if (ready == 0) return Refusal();

  v1::Ready all;
  std::set<std::string> named;
  for (const v1::Ready& one : readies) {
    if (all.probes().empty()) *all.mutable_probes() = one.probes();
    for (const std::string& event : one.events()) {
      if (named.insert(event).second) all.add_events(event);
    }
  }
  if (request_.has_duration()) {
    over_at_ = Clock::now() + std::chrono::seconds(request_.duration().seconds()) +
               parts_[0].stream->connection().remote()->linger;
  }
  return all;
}

absl::Status HostStreams::Refusal() const {
  const absl::Status& first = parts_[0].opened;
  if (parts_.size() == 1) return first;
  if (std::ranges::all_of(parts_, [&](const Part& part) { return part.opened == first; })) {
    return WithContext(first, "on every host");
  }
  std::string message = "no host has begun the stream";
  for (const Part& part : parts_) message += "\n  " + part.host + ": " + MessageOf(part.opened);
  return Error(first.code(), ReasonOf(first), message);
}

std::vector<std::string> HostStreams::hosts() const {
  std::vector<std::string> names;
  for (const Part& part : parts_) {
    if (part.opened.ok()) names.push_back(part.host);
  }
  return names;
}

absl::Status HostStreams::RecordTo(int fd, const std::string& host,
                                   const v1::RecordingHeader& header) {
  for (Part& part : parts_) {
    const bool meant = part.host == host || (host.empty() && parts_.size() == 1);
    if (meant && part.reader) return part.reader->RecordTo(fd, header);
  }
  return InvalidArgument("UNKNOWN_HOST", "a recording is of one of the stream's hosts, and " +
                                             Quoted(host) + " is none of them");
}

void HostStreams::Start() {
  merger_.emplace(parts_.size(), request_.count(),
                  std::clamp(kRoomBytes / parts_.size(), kLeastRoomBytes, kMostRoomBytes),
                  Clock::now());
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (parts_[i].reader) {
      pumps_.emplace_back([this, i] { Pump(i); });
    } else {
      Conclude(i, {.host = parts_[i].host, .failure = parts_[i].opened});
    }
  }
}

void HostStreams::Pump(size_t index) {
  Part& part = parts_[index];
  Summary seen{.host = part.host};
  std::unique_lock lock(mutex_);
  while (closed_.ok()) {
    part.reading = true;
    lock.unlock();
    absl::StatusOr<Message> message = part.reader->Read();
    const bool is_last = !message.ok() || std::holds_alternative<Summary>(*message);
    if (is_last) part.reader.reset();
    lock.lock();
    part.reading = false;
    arrived_.notify_all();
    if (!message.ok()) {
      seen.failure = part.given_up ? Stalled() : message.status();
      // If the host is not at fault, the caller has closed a client or a recording has broken.
      if (!part.given_up && !ReasonOf(seen.failure).starts_with("BAD_"))
        closed_.Update(seen.failure);
    }
    if (is_last) return Conclude(index, message.ok() ? std::get<Summary>(*message) : seen);
    if (const auto* batch = std::get_if<Batch>(&*message)) seen.delivered += batch->size();
    if (const auto* lost = std::get_if<Lost>(&*message)) seen.lost += lost->count;
    merger_->Push(index, *std::move(message), Clock::now());
    taken_.wait(lock, [&] { return !closed_.ok() || !merger_->full(index); });
  }
  lock.unlock();
  part.reader.reset();
}

void HostStreams::Conclude(size_t index, Summary summary) {
  if (!summary.failure.ok()) {
    merger_->Push(index,
                  Notice{.time = Now(),
                         .code = "host_failed",
                         .message = MessageOf(summary.failure),
                         .host = summary.host},
                  Clock::now());
  }
  merger_->Push(index, std::move(summary), Clock::now());
}

absl::StatusOr<Message> HostStreams::Next() {
  std::unique_lock lock(mutex_);
  if (!merger_) Start();
  for (const Clock::time_point start = Clock::now();; arrived_.wait_for(lock, kTick)) {
    RETURN_IF_ERROR(closed_);
    const Clock::time_point now = Clock::now();
    std::optional<Message> message = merger_->Pop(now);
    taken_.notify_all();
    if (merger_->reached_count() && !stopper_.joinable())
      stopper_ = std::jthread([this] { Stop(); });
    if (message) return *std::move(message);
    // Only a reader that has waited knows that the silence is not of its own making.
    if (now - start < kHeartbeatPeriod) continue;
    GiveUpOnSilent(now);
    return Heartbeat{Now()};
  }
}

void HostStreams::GiveUpOnSilent(Clock::time_point now) {
  if (!over_at_) return;
  for (size_t i = 0; i < parts_.size(); ++i) {
    Part& part = parts_[i];
    if (part.reading && now - std::max(*over_at_, merger_->last_heard(i)) >= kLongestSilence) {
      part.given_up = true;
      part.stream->Interrupt();
    }
  }
}

void HostStreams::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    over_at_ = std::min(over_at_.value_or(Clock::time_point::max()), Clock::now());
  }
  ForEach([](Part& part) { part.stream->Stop(); });
}

}  // namespace tracerd::client::internal
