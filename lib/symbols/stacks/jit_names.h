// The functions that a runtime has compiled, as it lists them in perf-PID.map: a line of
// "START SIZE name" for each, with hexadecimal numbers.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tracerd::symbols {

class JitNames {
 public:
  // Reads what has been appended since the last call, or all of a file that was written anew.
  void Update(int fd);

  // A later line wins over those that it overlaps.
  void AddLine(std::string_view line);

  // Empty if none holds it.
  std::string_view At(uint64_t address) const;

  size_t size() const { return functions_.size(); }

 private:
  struct Function {
    uint64_t end;
    std::string name;
  };

  std::map<uint64_t, Function> functions_;  // by start
  uint64_t read_bytes_ = 0;
  std::string tail_;  // the last bytes that were read
};

}  // namespace tracerd::symbols
