#include "daemon/pipeline/call_table.h"

#include <algorithm>

namespace tracerd::pipeline {

CallTable::Call& CallTable::Open(uint32_t pid, Key key, uint64_t time_ns) {
  if (free_.empty() && pool_.size() >= kMaxOpenCalls) EraseOlderHalf();
  const auto [entry, is_new] = processes_[pid].try_emplace(key);
  if (is_new) {
    if (free_.empty()) {
      free_.push_back(pool_.size());
      pool_.emplace_back();
    }
    entry->second = free_.back();
    free_.pop_back();
    pool_[entry->second].entry_ns = 0;
  }
  Call& call = pool_[entry->second];
  call.touched_ns = time_ns;
  return call;
}

void CallTable::EraseOlderHalf() {
  std::vector<uint64_t> times;
  times.reserve(pool_.size());
  for (const Call& call : pool_) times.push_back(call.touched_ns);
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::nth_element(times.begin(), middle, times.end());
  for (auto& [pid, calls] : processes_) {
    absl::erase_if(calls, [&](const auto& entry) {
      const bool old = pool_[entry.second].touched_ns <= *middle;
      if (old) free_.push_back(entry.second);
      return old;
    });
  }
}

void CallTable::Enter(uint32_t pid, const tracefs::ProbeHit& hit, uint64_t time_ns) {
  Call& call = Open(pid, {hit.key.stack, hit.key.frame}, time_ns);
  call.entry_ns = time_ns;
  call.jumped = false;
  call.cells.assign(hit.cells.begin(), hit.cells.end());
  call.bytes.clear();
  for (size_t i = 0; i < origins_.size(); ++i) {
    if (origins_[i] != internal::FIELD_ORIGIN_ENTRY || call.cells[i].missing()) {
      call.cells[i].bytes = {};
    }
    call.bytes.append(call.cells[i].bytes);
  }
}

void CallTable::Jump(uint32_t pid, const tracefs::FrameKey& key, uint64_t time_ns) {
  Open(pid, {key.stack, key.frame}, time_ns).jumped = true;
}

bool CallTable::HasJumped(uint32_t pid, const tracefs::FrameKey& key) const {
  const auto calls = processes_.find(pid);
  if (calls == processes_.end()) return false;
  const auto found = calls->second.find(Key{key.stack, key.frame});
  return found != calls->second.end() && pool_[found->second].jumped;
}

void CallTable::Return(uint32_t pid, tracefs::ProbeHit& hit, uint64_t time_ns) {
  const Call* call = nullptr;
  if (const auto calls = processes_.find(pid); calls != processes_.end()) {
    if (const auto found = calls->second.extract(Key{hit.key.stack, hit.key.frame})) {
      free_.push_back(found.mapped());
      if (pool_[found.mapped()].entry_ns > trusted_after_ns_) call = &pool_[found.mapped()];
    }
  }
  size_t offset = 0;
  for (size_t i = 0; i < origins_.size(); ++i) {
    event::Cell& cell = hit.cells[i];
    if (origins_[i] == internal::FIELD_ORIGIN_SITE) continue;
    if (call == nullptr) {
      cell = {.status = v1::MISSING_REASON_ENTRY_NOT_SEEN};
    } else if (origins_[i] == internal::FIELD_ORIGIN_DURATION) {
      cell = {.bits = time_ns - call->entry_ns};
    } else {
      cell = call->cells[i];
      cell.bytes = std::string_view(call->bytes).substr(offset, cell.bytes.size());
      offset += cell.bytes.size();
    }
  }
}

uint64_t CallTable::Distrust(uint64_t until_ns) {
  trusted_after_ns_ = std::max(trusted_after_ns_, until_ns);
  uint64_t jumped = 0;
  for (const auto& [pid, calls] : processes_) {
    for (const auto& [key, index] : calls) {
      jumped += pool_[index].jumped ? 1 : 0;
      free_.push_back(index);
    }
  }
  processes_.clear();
  return jumped;
}

void CallTable::CopyProcess(uint32_t parent_pid, uint32_t child_pid) {
  EraseProcess(child_pid);
  const auto parent = processes_.find(parent_pid);
  if (parent == processes_.end()) return;
  // Opening a call can move both the pool and the maps.
  std::vector<std::pair<Key, Call>> copies;
  for (const auto& [key, index] : parent->second) copies.emplace_back(key, pool_[index]);
  for (const auto& [key, call] : copies) Open(child_pid, key, call.touched_ns) = call;
}

void CallTable::EraseProcess(uint32_t pid) {
  const auto calls = processes_.extract(pid);
  if (!calls) return;
  for (const auto& [key, index] : calls.mapped()) free_.push_back(index);
}

}  // namespace tracerd::pipeline
