// Joins a fuzz target to libFuzzer. It changes a message field by field, since most changes to its
// text would only give a syntax error. Debian 12 has no libprotobuf-mutator.

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <memory>
#include <random>

#include "lib/base/text.h"
#include "tests/fuzz/target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tracerd::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using Random = std::minstd_rand;

std::string Changed(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

// Most numbers are indexes or sizes, and get furthest when they are small.
template <typename T>
T Changed(T number, Random& random) {
  if (random() % 2 == 0) return static_cast<T>(random() % 10);
  LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&number), sizeof number, sizeof number);
  return number;
}

// Sets the field, or with an `index` from 0 that element, or else adds an element.
void ChangeValue(Message& message, const FieldDescriptor* field, int index, Random& random) {
  const Reflection& access = *message.GetReflection();
  const auto change = [&](auto get, auto set, auto get_element, auto set_element, auto add,
                          auto changed) {
    if (!field->is_repeated()) {
      (access.*set)(&message, field, changed((access.*get)(message, field)));
    } else if (index >= 0) {
      (access.*set_element)(&message, field, index,
                            changed((access.*get_element)(message, field, index)));
    } else {
      (access.*add)(&message, field, changed(decltype((access.*get)(message, field)){}));
    }
  };
  const auto number = [&](auto old) { return Changed(old, random); };
  const auto text = [&](const std::string& old) {
    return field->type() == FieldDescriptor::TYPE_BYTES ? Changed(old) : ToUtf8(Changed(old));
  };
  const auto enumerator = [&](int) -> int {
    return static_cast<int>(random() % (field->enum_type()->value_count() + 1));
  };
#define TRACERD_CHANGE(type, Name, changed)                                                       \
  case FieldDescriptor::CPPTYPE_##type:                                                           \
    return change(&Reflection::Get##Name, &Reflection::Set##Name, &Reflection::GetRepeated##Name, \
                  &Reflection::SetRepeated##Name, &Reflection::Add##Name, changed)
  switch (field->cpp_type()) {
    TRACERD_CHANGE(INT32, Int32, number);
    TRACERD_CHANGE(INT64, Int64, number);
    TRACERD_CHANGE(UINT32, UInt32, number);
    TRACERD_CHANGE(UINT64, UInt64, number);
    TRACERD_CHANGE(FLOAT, Float, number);
    TRACERD_CHANGE(DOUBLE, Double, number);
    TRACERD_CHANGE(BOOL, Bool, std::logical_not());
    TRACERD_CHANGE(ENUM, EnumValue, enumerator);
    TRACERD_CHANGE(STRING, String, text);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (!field->is_repeated()) {
        access.MutableMessage(&message, field);
      } else if (Message* added = access.AddMessage(&message, field); index >= 0) {
        added->CopyFrom(access.GetRepeatedMessage(message, field, index));
      }
  }
#undef TRACERD_CHANGE
}

void Collect(Message& message, std::vector<Message*>& all) {
  if (message.GetDescriptor()->field_count() > 0) all.push_back(&message);
  const Reflection& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) Collect(*access.MutableMessage(&message, field), all);
    for (int i = 0; field->is_repeated() && i < access.FieldSize(message, field); ++i) {
      Collect(*access.MutableRepeatedMessage(&message, field, i), all);
    }
  }
}

void ChangeOneField(Message& root, Random& random) {
  std::vector<Message*> all;
  Collect(root, all);
  Message& message = *all[random() % all.size()];
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const Reflection& access = *message.GetReflection();
  const FieldDescriptor* field =
      message.GetDescriptor()->field(below(message.GetDescriptor()->field_count()));
  const int size = field->is_repeated() ? access.FieldSize(message, field) : 0;
  if (below(8) != 0) {
    ChangeValue(message, field, below(size + 1) - 1, random);
  } else if (size == 0) {
    access.ClearField(&message, field);
  } else {
    access.SwapElements(&message, field, below(size), size - 1);
    if (below(2) == 0) access.RemoveLast(&message, field);
  }
}

std::string ChangedInput(std::string_view input, Random random) {
  Parts parts = SplitInput(input);
  const size_t chosen = random() % parts.size();
  if (const Message* type = PartTypes()[chosen]) {
    const std::unique_ptr<Message> message(type->New());
    if (!ParseText(parts[chosen], *message)) message->Clear();
    ChangeOneField(*message, random);
    parts[chosen] = message->ShortDebugString();
  } else {
    parts[chosen] = Changed(parts[chosen]);
  }
  return Join(parts, kSeparator);
}

}  // namespace
}  // namespace tracerd::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  const std::string changed = tracerd::fuzz::ChangedInput({reinterpret_cast<char*>(data), size},
                                                          tracerd::fuzz::Random(seed));
  if (changed.size() > max_size) return size;
  std::ranges::copy(changed, data);
  return changed.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tracerd::fuzz::Run(tracerd::fuzz::SplitInput({reinterpret_cast<const char*>(data), size}));
  return 0;
}
