#include "lib/tracefs/fetch_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/arch/registers.h"
#include "lib/plan/limits.h"

namespace tracerd::tracefs {
namespace {

using internal::Capture;

constexpr size_t kMaxExpressionLength = 63;
constexpr uint32_t kLocatorBytes = 4;

// `extra` is added to the last offset. No `+u` is needed: on x86-64 the kernel tells a program's
// memory from its own by the address.
std::string SourceOf(const Capture& capture, uint32_t extra = 0) {
  if (capture.has_thread_name()) return "$comm";
  std::string text;
  if (capture.has_cpu_register()) {
    text = fmt::format("%{}", KernelName(static_cast<arch::Register>(capture.cpu_register())));
  }
  for (int i = 0; i < capture.offsets_size(); ++i) {
    const uint64_t offset =
        static_cast<uint64_t>(capture.offsets(i)) + (i + 1 == capture.offsets_size() ? extra : 0);
    if (!text.empty()) {
      text = fmt::format("{:+}({})", static_cast<int64_t>(offset), text);
    } else if (capture.has_address()) {
      text = fmt::format("@{:#x}", capture.address() + offset);
    } else {
      text = fmt::format("@{}{:+}", capture.kernel_symbol(), static_cast<int64_t>(offset));
    }
  }
  return text;
}

void AddBlock(const Capture& capture, int index, std::vector<FetchArgument>& blocks) {
  for (uint32_t done = 0; done < capture.size();) {
    const uint32_t unit = capture.size() - done >= capture.unit() ? capture.unit() : 1;
    const uint32_t count = std::min<uint32_t>((capture.size() - done) / unit, plan::kUnitsPerRead);
    blocks.push_back({fmt::format("m{}", blocks.size()), SourceOf(capture, done),
                      fmt::format("x{}[{}]", 8 * unit, count), unit * count, index});
    done += unit * count;
  }
}

// The kernel stores texts in this order, and one that is too long takes the room of those after it.
int RankOf(const Capture& capture) {
  if (capture.has_thread_name()) return 0;
  return capture.shape() == internal::SHAPE_WITNESS ? 1 : 2;
}

// A witness is a `symstr`: the one type that takes a bounded amount of room if its word can be
// read, and none if it cannot.
std::vector<FetchArgument> TextsOf(const internal::FetchPlan& plan) {
  std::vector<FetchArgument> texts;
  for (int i = 0; i < plan.captures_size(); ++i) {
    const Capture& capture = plan.captures(i);
    if (capture.shape() == internal::SHAPE_TEXT || capture.shape() == internal::SHAPE_WITNESS) {
      texts.push_back({"", SourceOf(capture),
                       capture.shape() == internal::SHAPE_TEXT ? "string" : "symstr", kLocatorBytes,
                       i});
    }
  }
  std::ranges::stable_sort(texts, {},
                           [&](const auto& text) { return RankOf(plan.captures(text.capture)); });
  if (!texts.empty()) texts.push_back({"", "$comm", "string", kLocatorBytes});
  for (size_t i = 0; i < texts.size(); ++i) texts[i].name = fmt::format("t{}", i);
  return texts;
}

absl::Status CheckLengths(const std::vector<FetchArgument>& arguments) {
  for (const FetchArgument& argument : arguments) {
    if (argument.source.size() + 1 + argument.type.size() > kMaxExpressionLength) {
      return LimitExceeded(fmt::format(
          "the way to a value, {}:{}, passes the kernel's limit of {} characters on pointer depth; "
          "start from a nearer variable",
          argument.source, argument.type, kMaxExpressionLength));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FetchArguments> ToFetchArguments(const internal::FetchPlan& plan) {
  FetchArguments arguments{.texts = TextsOf(plan)};
  std::map<std::string, int> words_of_type;
  for (int i = 0; i < plan.captures_size(); ++i) {
    const Capture& capture = plan.captures(i);
    if (capture.shape() == internal::SHAPE_BLOCK) AddBlock(capture, i, arguments.blocks);
    if (capture.shape() != internal::SHAPE_WORD) continue;
    const std::string type =
        fmt::format("{}{}", capture.is_signed() ? 's' : 'u', 8 * capture.size());
    arguments.words.push_back({fmt::format("{}_{}", type, words_of_type[type]++), SourceOf(capture),
                               type, capture.size(), i});
  }
  RETURN_IF_ERROR(CheckLengths(arguments.words));
  RETURN_IF_ERROR(CheckLengths(arguments.blocks));
  RETURN_IF_ERROR(CheckLengths(arguments.texts));
  return arguments;
}

}  // namespace tracerd::tracefs
