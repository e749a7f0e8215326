// Types and function prototypes from the kernel's BTF.

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/symbols/values/type.h"

struct btf;

namespace tracerd::symbols::values {

struct Prototype {
  std::vector<std::pair<std::string, TypePtr>> parameters;
  TypePtr result;
};

// The types that it returns must not outlive it.
class BtfTypes {
 public:
  // `data` may be null, and then nothing is found.
  explicit BtfTypes(const btf* data) : btf_(data) {}

  // Nothing, too, if several functions have the name and their prototypes differ.
  std::optional<Prototype> FindFunction(const std::string& name);

  // A type such as "struct file" or "loff_t", or null.
  TypePtr FindType(std::string_view name);

 private:
  std::vector<uint32_t> FindAll(std::string_view name, int kind) const;
  std::string NameAt(uint32_t offset) const;
  std::string Spell(uint32_t id, int depth = 0) const;
  TypePtr Load(uint32_t id);
  Type Build(uint32_t id);
  Type BuildEnum(uint32_t id) const;
  Type BuildRecord(uint32_t id);

  const btf* btf_;
  std::map<uint32_t, TypePtr> loaded_;
  int depth_ = 0;
};

}  // namespace tracerd::symbols::values
