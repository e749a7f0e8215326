#include "client/tracectl/completion.h"

#include <algorithm>
#include <optional>
#include <set>

#include "client/tracectl/candidates.h"
#include "client/tracectl/command_line.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/options.h"

namespace tracerd::tracectl {
namespace {

using Names = std::vector<std::string>;

constexpr char kFiles[] = ":files\n";

const Option* FindOption(const std::vector<Option>& options, std::string_view name) {
  for (const Option& option : options) {
    if (std::ranges::count(Split(option.names, ','), name) != 0) return &option;
  }
  return nullptr;
}

std::string Lines(const Names& candidates, const std::string& typed, const std::string& prefix) {
  std::string lines;
  for (const std::string& name : std::set(candidates.begin(), candidates.end())) {
    // A name from a program's symbols may hold anything.
    if (name.starts_with(typed) && Printable(name) == name) lines += prefix + name + "\n";
  }
  return lines;
}

// Reads a line that need not be valid, as far as it can.
class Completer {
 public:
  explicit Completer(std::span<const Verb> verbs) : verbs_(verbs) {
    line_.invocation = NewInvocation();
    options_ = CommonOptions(line_.invocation, help_);
    heeded_ = options_ + ScopeOptions(line_.scope) +
              std::vector<Option>{{"--recorder", "", "", Store(line_.recorder, Verbatim)},
                                  {"--input", "", "", Append(line_.recordings)}};
  }

  void Read(const std::string& word) {
    if (awaited_) return Heed(*std::exchange(awaited_, std::nullopt), word);
    if (in_tail_ || word.size() < 2 || word[0] != '-') return ReadWord(word);
    in_tail_ = word == "--";
    const bool is_long = word[1] == '-';
    const size_t name_end = std::min(is_long ? word.find('=') : 2, word.size());
    const Option* option = FindOption(options_, word.substr(0, name_end));
    if (option == nullptr || option->value_name.empty()) return;
    if (name_end < word.size()) return Heed(*option, word.substr(name_end + (is_long ? 1 : 0)));
    awaited_ = *option;
  }

  std::string Complete(const std::string& typed) {
    for (const Option& option : heeded_) {
      if (option.finish) option.finish(line_.invocation).IgnoreError();
    }
    if (awaited_) return CompleteValue(*awaited_, typed, "");
    if (in_tail_ && verb_ != nullptr && verb_->takes_command) return kFiles;
    if (!in_tail_ && typed.starts_with('-')) return CompleteOption(typed);
    if (verb_ == nullptr) {
      Names names;
      for (const Verb& verb : verbs_) names.push_back(verb.name);
      return unknown_verb_ ? "" : Lines(names, typed, "");
    }
    if (line_.invocation.words.size() >= verb_->words.most) return "";
    return Lines(Candidates(verb_->words.completes, typed, line_), typed, "");
  }

 private:
  void ReadWord(const std::string& word) {
    if (verb_ != nullptr || unknown_verb_) return line_.invocation.words.push_back(word);
    if (word == "help") return;
    const auto verb = std::ranges::find(verbs_, word, &Verb::name);
    unknown_verb_ = verb == verbs_.end();
    if (unknown_verb_) return;
    verb_ = &*verb;
    options_ = verb_->options + options_;
  }

  void Heed(const Option& option, const std::string& value) {
    const Option* heeded = FindOption(heeded_, Split(option.names, ',').back());
    if (heeded != nullptr && !value.empty()) heeded->set(value).IgnoreError();
  }

  std::string CompleteOption(const std::string& typed) const {
    if (const size_t equals = typed.find('='); equals != typed.npos) {
      const Option* option = FindOption(options_, typed.substr(0, equals));
      if (option == nullptr) return "";
      return CompleteValue(*option, typed.substr(equals + 1), typed.substr(0, equals + 1));
    }
    Names names;
    if (verb_ == nullptr) names.emplace_back("--version");
    for (const Option& option : options_) {
      for (const std::string_view name : Split(option.names, ',')) names.emplace_back(name);
    }
    return Lines(names, typed, "");
  }

  // The name that help gives to a value says what it is.
  std::string CompleteValue(const Option& option, const std::string& typed,
                            const std::string& prefix) const {
    const std::string& kind = option.value_name;
    for (const char* file : {"FILE", "PATH", "DIR", "VMLINUX", "MODULE"}) {
      if (kind == file) return kFiles;
    }
    if (kind == "RECORDER")
      return Lines(Candidates(Completes::kRecorders, typed, line_), typed, prefix);
    if (kind == "EVENT") return Lines(Candidates(Completes::kEvents, typed, line_), typed, prefix);
    if (kind == "DETAILS") {
      const size_t last = typed.rfind(',') + 1;
      return Lines(DetailNames(), typed.substr(last), prefix + typed.substr(0, last));
    }
    Names choices;
    for (const std::string_view choice : Split(kind, '|')) {
      if (choice[0] < 'A' || choice[0] > 'Z') choices.emplace_back(choice);
    }
    return Lines(choices, typed, prefix);
  }

  const std::span<const Verb> verbs_;
  LineSoFar line_;
  bool help_ = false;
  std::vector<Option> options_;
  std::vector<Option> heeded_;  // those that bear on the candidates; they store into `line_`
  const Verb* verb_ = nullptr;
  bool unknown_verb_ = false;
  bool in_tail_ = false;           // after "--"
  std::optional<Option> awaited_;  // its value is the next word
};

}  // namespace

std::string Complete(std::vector<std::string> words, std::span<const Verb> verbs) {
  if (words.empty()) words.emplace_back();
  Completer completer(verbs);
  for (size_t i = 0; i + 1 < words.size(); ++i) completer.Read(words[i]);
  return completer.Complete(words.back());
}

}  // namespace tracerd::tracectl
