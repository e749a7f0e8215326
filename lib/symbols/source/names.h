// The names of functions: from what the linker calls them to what people call them.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd::symbols {

// What a compiler made of a function, going by the suffix of its symbol.
enum class Piece {
  kWhole,      // the function or a clone of it, such as f.isra.0
  kPart,       // f.part.0: the rest of f, which its first statements call
  kCold,       // f.cold: seldom run blocks, which f jumps to
  kResumed,    // f.resume, f.destroy: the lines of a coroutine that run after it was suspended
  kNotCalled,  // f.resolver and the like, which no call of f goes through
};

struct SymbolName {
  std::string_view stem;  // without the suffixes
  Piece piece = Piece::kWhole;
};

SymbolName SplitSymbol(std::string_view symbol, bool go);

bool IsMangled(std::string_view symbol);

// "net::Conn::send(int) const" or "shop::Cart::add". Any other name comes back unchanged.
std::string Demangle(std::string_view stem);

// The demangled symbol, with its suffixes.
std::string ReadableSymbol(std::string_view symbol, bool go);

struct QualifiedName {
  std::vector<std::string> parts;         // between "::"
  std::optional<std::string> parameters;  // between the last parentheses
  std::string qualifiers;                 // after them
};

// Drops what people leave out: anonymous and inline namespaces, and ABI tags.
QualifiedName ParseQualifiedName(std::string_view name);

// The name up to its parameter list.
std::string_view WithoutSignature(std::string_view name);

// Splits at each `separator` that is outside all brackets.
std::vector<std::string_view> SplitOutsideBrackets(std::string_view text,
                                                   std::string_view separator);

// One spelling for a list of C++ types: "const char *, unsigned" gives "char const*,unsigned int".
// `loose` also drops namespaces and the default arguments of the standard templates.
std::string CanonicalTypes(std::string_view types, bool loose);

}  // namespace tracerd::symbols
