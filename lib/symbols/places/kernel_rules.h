// The places in a kernel or module where kprobes refuses to go.

#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "lib/symbols/files/binary.h"
#include "lib/symbols/places/function_code.h"

namespace tracerd::symbols {

// One refused site would cost a probe all its others, so they are left out beforehand.
class KernelRules {
 public:
  explicit KernelRules(Binary& binary);

  // Why an address cannot be probed, if that is known. `code` holds it, or is null.
  std::optional<std::string_view> Refusal(uint64_t address, const FunctionCode* code) const;

  // Whether an address lies in a part of the kernel that takes no probes at all.
  bool IsForbidden(uint64_t address) const;

  // Whether the function was built without ftrace's hook. Most kernels refuse those too.
  bool IsUntraceable(const FunctionCode& code) const;

  // The address of `_text`, from which any other can be counted. Zero in a module.
  uint64_t text() const { return text_; }

 private:
  struct Forbidden {
    AddressRange range;
    std::string_view reason;
  };

  uint64_t text_ = 0;
  uint64_t ftrace_hook_ = 0;
  std::vector<Forbidden> forbidden_;
  std::set<uint64_t> blacklisted_;
  std::set<uint64_t> patched_;
};

}  // namespace tracerd::symbols
