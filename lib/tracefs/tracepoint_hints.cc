// Reads a tracepoint's `print fmt` through libtraceevent, to learn how its fields are shown.

#include <event-parse.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>

#include "lib/base/text.h"
#include "lib/tracefs/tracepoint.h"

namespace tracerd::tracefs {
namespace {

// A name that the kernel left unresolved, as it does some enumerators, has no number.
std::optional<int64_t> NumberIn(const char* text) {
  char* end = nullptr;
  const uint64_t value = text != nullptr ? std::strtoull(text, &end, 0) : 0;
  if (end == text) return std::nullopt;
  return static_cast<int64_t>(value);
}

// The scalar field that `argument` shows, looking through casts, and through a mask if `masked`.
v1::Type* FieldOf(const tep_print_arg* argument, bool masked, event::Fields& fields) {
  if (argument == nullptr) return nullptr;
  if (argument->type == TEP_PRINT_TYPE) return FieldOf(argument->typecast.item, masked, fields);
  if (argument->type == TEP_PRINT_OP && masked && std::string_view(argument->op.op) == "&") {
    return FieldOf(argument->op.left, masked, fields);
  }
  if (argument->type != TEP_PRINT_FIELD) return nullptr;
  for (v1::Field& field : fields) {
    if (field.name() == argument->field.name && event::IsScalar(field.type().kind())) {
      return field.mutable_type();
    }
  }
  return nullptr;
}

void AddName(std::string_view name, int64_t value, v1::Type& type) {
  v1::NamedValue& named = *type.add_names();
  named.set_name(ToUtf8(name));
  named.set_value(value);
}

void SetNames(v1::Type* type, v1::Display display, const tep_print_flag_sym* names) {
  if (type == nullptr || type->names_size() > 0) return;
  for (; names != nullptr; names = names->next) {
    const auto value = NumberIn(names->value);
    if (value && names->str != nullptr) AddName(names->str, *value, *type);
  }
  if (type->names_size() > 0) type->set_display(display);
}

void AddNames(const tep_print_arg* argument, event::Fields& fields) {
  if (argument == nullptr) return;
  if (argument->type == TEP_PRINT_FLAGS) {
    SetNames(FieldOf(argument->flags.field, true, fields), v1::DISPLAY_FLAGS,
             argument->flags.flags);
  } else if (argument->type == TEP_PRINT_SYMBOL) {
    SetNames(FieldOf(argument->symbol.field, false, fields), v1::DISPLAY_SYMBOLIC,
             argument->symbol.symbols);
  } else if (argument->type == TEP_PRINT_OP) {
    const tep_print_arg* left = argument->op.left;
    const tep_print_arg* right = argument->op.right;
    AddNames(left, fields);
    AddNames(right, fields);
    // `flags ? __print_flags(flags, ...) : "NONE"` names the absence of flags.
    if (std::string_view(argument->op.op) != ":" || left == nullptr || right == nullptr) return;
    if (left->type != TEP_PRINT_FLAGS || right->type != TEP_PRINT_ATOM) return;
    v1::Type* type = FieldOf(left->flags.field, true, fields);
    const std::string_view none = right->atom.atom;
    if (type != nullptr && type->names_size() > 0 && !none.empty()) AddName(none, 0, *type);
  }
}

void ApplyConversion(std::string_view conversion, v1::Type* type) {
  if (type == nullptr || type->display() != v1::DISPLAY_UNSPECIFIED) return;
  const bool symbol = conversion.size() > 1 && conversion[0] == 'p' &&
                      std::string_view("SsFfB").find(conversion[1]) != std::string_view::npos;
  if (symbol && type->size() == sizeof(uint64_t)) {
    type->set_display(v1::DISPLAY_KERNEL_SYMBOL);
  } else if (conversion[0] == 'x' || conversion[0] == 'X' || conversion[0] == 'p') {
    type->set_display(v1::DISPLAY_HEX);
  }
}

// Walks the conversions of a printf format and its arguments in step.
void AddConversions(const tep_print_fmt& print, event::Fields& fields) {
  std::string_view rest = print.format != nullptr ? print.format : "";
  const tep_print_arg* argument = print.args;
  for (size_t at = rest.find('%'); at != std::string_view::npos; at = rest.find('%')) {
    const size_t letter = rest.find_first_not_of("#0123456789-+ .*hlLzjt", at + 1);
    if (letter == std::string_view::npos) return;
    if (rest[letter] != '%') {
      for (const char modifier : rest.substr(at, letter - at)) {
        if (modifier == '*' && argument != nullptr) argument = argument->next;
      }
      if (argument == nullptr) return;
      ApplyConversion(rest.substr(letter, 2), FieldOf(argument, false, fields));
      argument = argument->next;
    }
    rest.remove_prefix(letter + 1);
  }
}

}  // namespace

void AddDisplayHints(const Format& format, event::Fields& fields) {
  static std::mutex mutex;  // libtraceevent's tokenizer keeps its state in globals
  const std::scoped_lock lock(mutex);
  tep_set_loglevel(TEP_LOG_NONE);
  const std::unique_ptr<tep_handle, decltype(&tep_free)> handle(tep_alloc(), &tep_free);
  tep_event* parsed = nullptr;
  if (handle == nullptr ||
      tep_parse_format(handle.get(), &parsed, format.text.data(), format.text.size(), "any") != 0) {
    return;  // hints are a courtesy, and the values are right without them
  }
  for (const auto* argument = parsed->print_fmt.args; argument != nullptr;
       argument = argument->next) {
    AddNames(argument, fields);
  }
  // The kernel prints every argument of a system call in hexadecimal, sizes and descriptors too.
  if (format.Find("__syscall_nr") == nullptr) AddConversions(parsed->print_fmt, fields);
}

}  // namespace tracerd::tracefs
