#include "tests/unit/values/model_kernel.h"

#include <cstring>

#include "lib/base/bytes.h"
#include "lib/base/text.h"

namespace tracerd {
namespace {

std::optional<uint64_t> ValueOf(const ModelMachine& machine, const std::string& source);

bool IsMemory(const std::string& source) { return source[0] != '%' && source[0] != '\\'; }

std::optional<uint64_t> AddressOf(const ModelMachine& machine, const std::string& source) {
  if (source[0] == '@') return std::stoull(source.substr(1), nullptr, 0);
  const size_t open = source.find('(');
  const auto base = ValueOf(machine, source.substr(open + 1, source.size() - open - 2));
  return base ? std::optional(*base + std::stoll(source)) : std::nullopt;
}

std::optional<uint64_t> ValueOf(const ModelMachine& machine, const std::string& source) {
  if (source[0] == '\\') return std::stoull(source.substr(1));
  if (source[0] == '%') {
    return machine.registers[static_cast<size_t>(arch::ParseRegister(source.substr(1))->whole)];
  }
  const std::optional<uint64_t> address = AddressOf(machine, source);
  return address ? machine.Read(*address, 8) : std::nullopt;
}

// Appends the string, if it can be read, and returns its locator.
uint32_t StoreString(const ModelMachine& machine, const std::string& source, std::string& record) {
  constexpr uint32_t kRestOfRoom = 5;
  const auto start = static_cast<uint32_t>(record.size());
  std::string text = "name";
  if (source != "$comm") {
    const std::optional<uint64_t> address = AddressOf(machine, source);
    if (!address) return kRestOfRoom << 16 | start;
    if (!machine.Read(*address, 1)) return start;
    const std::string_view rest =
        std::string_view(machine.memory).substr(*address - ModelMachine::kStart);
    text = UpToNul(rest);
    if (text.size() == rest.size()) return start;
  }
  record.append(text).push_back('\0');
  return (text.size() + 1) << 16 | start;
}

}  // namespace

std::optional<uint64_t> ModelMachine::Read(uint64_t address, size_t size) const {
  if (address - kStart > memory.size() - size) return std::nullopt;
  return LoadUnsigned(&memory[address - kStart], size);
}

ModelProbe::ModelProbe(std::string_view definition) {
  for (const std::string_view word : Split(definition.substr(definition.find(' ')), ' ')) {
    const size_t equals = word.find('=');
    const size_t colon = word.rfind(':');
    const std::string type(word.substr(colon + 1));
    Argument argument{std::string(word.substr(equals + 1, colon - equals - 1)), 0, size_, 4};
    if (type != "string") {
      argument.unit = std::stoi(type.substr(1)) / 8;
      argument.size =
          argument.unit * (type.ends_with(']') ? std::stoi(type.substr(type.find('[') + 1)) : 1);
    }
    format_.fields.push_back({.name = std::string(word.substr(0, equals)),
                              .offset = size_,
                              .size = argument.size,
                              .is_signed = type[0] == 's'});
    size_ += argument.size;
    arguments_.push_back(argument);
  }
}

std::string ModelProbe::Hit(const ModelMachine& machine) const {
  std::string record(size_, '\x5a');
  for (const auto& [source, unit, offset, size] : arguments_) {
    if (unit == 0) {
      const uint32_t locator = StoreString(machine, source, record);
      std::memcpy(&record[offset], &locator, size);
    } else if (!IsMemory(source)) {
      const uint64_t value = *ValueOf(machine, source);
      std::memcpy(&record[offset], &value, size);
    } else if (const std::optional<uint64_t> address = AddressOf(machine, source)) {
      for (uint32_t done = 0; done < size; done += unit) {
        const uint64_t value = machine.Read(*address + done, unit).value_or(0);
        std::memcpy(&record[offset + done], &value, unit);
      }
    }
  }
  return record;
}

}  // namespace tracerd
