#include "daemon/rpc/session.h"

#include "lib/event/timestamp.h"

namespace tracerd::rpc {
namespace {

using pipeline::Message;

constexpr std::chrono::milliseconds kPatience(100);
constexpr int kPatiencesPerHeartbeat = 10;
constexpr size_t kMaxRowBatchBytes = size_t{1} << 20;

v1::SubscribeResponse MakeHeartbeat() {
  v1::SubscribeResponse message;
  *message.mutable_heartbeat()->mutable_time() = event::ToTimestamp(WallNs());
  return message;
}

}  // namespace

void Session::Start(Opened opened, std::string token, uint64_t journal_bytes) {
  opened_ = std::move(opened);
  token_ = std::move(token);
  if (!token_.empty()) journal_.emplace(journal_bytes);
}

// Rows are made on the subscriber's own thread, so that they cost the others nothing.
Message Session::Pull() {
  if (converted_.empty()) {
    Message message = opened_.stream->Next(kPatience);
    if (message != nullptr && (message->has_ready() || message->has_summary())) {
      auto amended = std::make_shared<v1::SubscribeResponse>(*message);
      opened_.amend(*amended);
      return amended;
    }
    if (message == nullptr || request.encoding() == v1::ENCODING_COLUMNS) return message;
    if (message->has_schema()) converter_.AddSchema(message->schema());
    if (!message->has_batch()) return message;
    for (v1::Batch& batch : converter_.Convert(message->batch(), kMaxRowBatchBytes)) {
      auto rows = std::make_shared<v1::SubscribeResponse>();
      *rows->mutable_batch() = std::move(batch);
      converted_.push_back(std::move(rows));
    }
    if (converted_.empty()) return nullptr;
  }
  Message message = std::move(converted_.front());
  converted_.pop_front();
  return message;
}

bool Session::IsServedBy(const Link& link) const {
  const std::scoped_lock lock(mutex_);
  return link_ == &link;
}

bool Session::Pump(const Link& link, Cursor cursor) {
  for (int quiet = 0; IsServedBy(link);) {
    std::unique_lock lock(reading_);
    std::optional<v1::SubscribeResponse> own = journal_ ? journal_->Next(cursor) : std::nullopt;
    const Message shared = own ? nullptr : Pull();
    if (shared != nullptr && journal_) {
      journal_->Add(shared);
      continue;
    }
    lock.unlock();
    const v1::SubscribeResponse* message = own ? &*own : shared.get();
    if (message == nullptr) {
      if (++quiet % kPatiencesPerHeartbeat == 0 ? !link.send(MakeHeartbeat()) : link.is_gone())
        break;
      continue;
    }
    quiet = 0;
    const bool sent = link.send(*message);
    if (!sent || message->has_summary()) return sent;
  }
  return false;
}

absl::StatusOr<bool> Session::Serve(const Link& link, std::optional<Cursor> cursor) {
  {
    const std::scoped_lock lock(mutex_);
    if (link_ != nullptr) link_->cut();
    link_ = &link;
    detached_ns_.reset();
  }
  absl::StatusOr<bool> finished = false;
  if (std::unique_lock lock(reading_); cursor && !journal_->Knows(*cursor)) {
    finished = InvalidArgument("BAD_CURSOR", "the stream never had that cursor");
  }
  if (finished.ok() && (!cursor || link.send(MakeHeartbeat()))) {
    finished = Pump(link, cursor.value_or(Cursor{token_}));
  }
  const std::scoped_lock lock(mutex_);
  if (link_ == &link) {
    link_ = nullptr;
    detached_ns_ = MonotonicNs();
  }
  return finished;
}

std::optional<uint64_t> Session::detached_ns() const {
  const std::scoped_lock lock(mutex_);
  return detached_ns_;
}

}  // namespace tracerd::rpc
