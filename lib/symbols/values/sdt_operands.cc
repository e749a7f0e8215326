#include "lib/symbols/values/sdt_operands.h"

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/spec/argument_scanner.h"

namespace tracerd::symbols::values {
namespace {

Term Unsupported(const Frame& frame) {
  return frame.graph().Missing(v1::MISSING_REASON_UNSUPPORTED);
}

Term RegisterValue(const Frame& frame, std::string_view name) {
  Graph& graph = frame.graph();
  if (name.starts_with("%xmm") || name.starts_with("%ymm") || name.starts_with("%st")) {
    return graph.Missing(v1::MISSING_REASON_VECTOR_REGISTER);
  }
  const auto part =
      name.starts_with('%') ? arch::ParseAssemblerRegister(name.substr(1)) : std::nullopt;
  if (!part) return Unsupported(frame);
  const Term shifted =
      graph.Binary(internal::OPERATION_SHIFT_RIGHT, graph.Register(part->whole), 8 * part->offset);
  return graph.Extend(shifted, 8 * part->size, false);
}

// A sum of numbers and symbols, such as "8+table" or "-16".
Term Sum(const Frame& frame, std::string_view text) {
  Graph& graph = frame.graph();
  const FileContext& file = frame.program().file;
  Term sum = graph.Constant(0);
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of("+-", 1));
    text.remove_prefix(part.size());
    spec::ArgumentScanner scanner(part, 0);
    if (const absl::StatusOr<int64_t> number = scanner.TakeNumber();
        number.ok() && scanner.AtEnd()) {
      sum = graph.Offset(sum, *number);
      continue;
    }
    const auto symbol =
        file.find_data_symbol ? file.find_data_symbol(part.substr(part[0] == '+')) : std::nullopt;
    if (!symbol) return Unsupported(frame);
    sum = graph.Binary(internal::OPERATION_ADD, frame.FileAddress(symbol->address), sum);
  }
  return sum;
}

// "DISPLACEMENT(BASE,INDEX,SCALE)", of which any part may be left out.
Term Address(const Frame& frame, std::string_view text) {
  Graph& graph = frame.graph();
  if (text.starts_with("%fs:")) return graph.Missing(v1::MISSING_REASON_THREAD_LOCAL);
  const size_t open = text.find('(');
  Term address = Sum(frame, text.substr(0, open));
  if (open == std::string_view::npos) return address;
  if (!text.ends_with(')')) return Unsupported(frame);
  text = text.substr(open + 1, text.size() - open - 2);
  const auto next = [&] {
    const std::string_view part = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return Trim(part);
  };
  const std::string_view base = next();
  // "symbol(%rip)" means the symbol's address.
  if (base == "%rip") return graph.ConstantOf(address) ? Unsupported(frame) : address;
  if (!base.empty())
    address = graph.Binary(internal::OPERATION_ADD, address, RegisterValue(frame, base));
  const std::string_view index = next();
  if (index.empty()) return address;
  const std::optional<uint64_t> scale = text.empty() ? 1 : ParseInteger<uint64_t>(next());
  if (!scale) return Unsupported(frame);
  return graph.Binary(
      internal::OPERATION_ADD, address,
      graph.Binary(internal::OPERATION_MULTIPLY, RegisterValue(frame, index), *scale));
}

// The size in bytes, with a '-' before it for a signed number, or an 'f' after it for a float.
TypePtr TypeOfSize(std::string_view text) {
  const bool is_signed = text.starts_with('-');
  const bool is_float = text.ends_with('f');
  text.remove_prefix(is_signed);
  text.remove_suffix(is_float);
  const uint64_t size = ParseInteger<uint64_t>(text).value_or(0);
  if (is_float)
    return size == 4 || size == 8 ? BuiltInType(size == 4 ? "float" : "double") : nullptr;
  return IsScalarSize(size) ? IntegerType(size, is_signed) : nullptr;
}

Object Operand(const Frame& frame, std::string_view text) {
  const size_t at = text.find('@');
  const TypePtr type =
      at == std::string_view::npos ? IntegerType(8, true) : TypeOfSize(text.substr(0, at));
  if (at != std::string_view::npos) text.remove_prefix(at + 1);
  if (!type || text.empty()) return {RawType(), InWord(Unsupported(frame))};
  if (text.starts_with('$')) return {type, InWord(Sum(frame, text.substr(1)))};
  if (text.starts_with('%') && text.find(':') == std::string_view::npos) {
    return {type, InWord(RegisterValue(frame, text))};
  }
  return {type, InMemory(Address(frame, text))};
}

}  // namespace

std::vector<Object> SdtOperands(const Frame& frame, std::string_view operands) {
  std::vector<Object> objects;
  size_t start = 0;
  bool enclosed = false;
  for (size_t end = 0; end <= operands.size(); ++end) {
    const char c = end < operands.size() ? operands[end] : ' ';
    enclosed = (enclosed || c == '(') && c != ')' && end < operands.size();
    if (c != ' ' || enclosed) continue;
    if (end > start) objects.push_back(Operand(frame, operands.substr(start, end - start)));
    start = end + 1;
  }
  return objects;
}

}  // namespace tracerd::symbols::values
