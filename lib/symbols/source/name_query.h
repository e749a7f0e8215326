// Compares the name in a spec with the names of functions.

#pragma once

#include <string>
#include <string_view>

#include "lib/symbols/source/names.h"

namespace tracerd::symbols {

// A query may leave out leading namespaces or packages, template arguments and the signature. The
// less it leaves out of a name, the higher that name scores, so every name can be asked for alone.
class NameQuery {
 public:
  enum class Mode { kName, kGlob };

  NameQuery(std::string_view text, Mode mode, bool go);

  const std::string& text() const { return text_; }
  bool qualified() const { return parsed_.parts.size() > 1; }
  bool is_glob() const { return mode_ == Mode::kGlob; }

  // A quick test of a mangled or unqualified name: false if its full name cannot match.
  bool MayMatch(std::string_view name) const { return name.find(needle_) != std::string::npos; }

  // The same for a name that is all there is to it, as in C.
  bool MatchesPlain(std::string_view name) const {
    return is_glob() || go_ ? Score(name) != 0 : name == text_;
  }

  // Zero if the full, demangled name does not match.
  int Score(std::string_view name) const;

 private:
  int ScoreGlob(std::string_view name) const;
  int ScoreGo(std::string_view name) const;
  int ScoreQualified(std::string_view name) const;

  std::string text_;
  Mode mode_;
  bool go_;
  QualifiedName parsed_;
  std::string needle_;
};

}  // namespace tracerd::symbols
