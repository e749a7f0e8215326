#include "lib/tracefs/probe_texts.h"

#include "lib/base/bytes.h"

namespace tracerd::tracefs {
namespace {

using State = plan::Text::State;

struct Locator {
  uint16_t offset;
  uint16_t length;  // with the NUL
};

plan::Text ReadText(std::string_view record, Locator locator, bool last_to_fit) {
  if (locator.length == 0 || size_t{locator.offset} + locator.length > record.size()) return {};
  const std::string_view bytes = UpToNul(record.substr(locator.offset, locator.length));
  if (bytes.size() == locator.length) return {};
  return {bytes, last_to_fit ? State::kCut : State::kWhole};
}

}  // namespace

void ReadTexts(std::string_view record, std::span<const TextSlot> slots,
               std::span<plan::Text> texts) {
  const auto locate = [&](const TextSlot& slot) { return Load<Locator>(&record[slot.locator]); };
  const Locator end = locate(slots.back());
  for (size_t i = 0; i < texts.size(); ++i) {
    const Locator own = locate(slots[i]);
    const Locator next = locate(slots[i + 1]);
    // After a fault on the way, a locator covers whatever is stored next. What was really stored
    // moves the next one along.
    if (next.offset <= own.offset) {
      texts[i] = {.state =
                      end.length == 0 && own.offset == end.offset ? State::kNoRoom : State::kFault};
    } else if (slots[i].witness) {
      texts[i] = {.state = State::kWhole};
    } else {
      texts[i] = ReadText(record, own, end.length == 0 && next.offset == end.offset);
    }
  }
}

}  // namespace tracerd::tracefs
