#include "client/tracectl/manual.h"

#include <fmt/format.h>

#include "absl/strings/str_replace.h"
#include "client/tracectl/command_line.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr std::string_view kPage = R"(.TH TRACECTL 1 "" "tracerd {}" "User Commands"
.nh
.ad l
.SH NAME
tracectl \- trace places in programs and in the kernel
.SH SYNOPSIS
.B tracectl
[\fB\-\-socket\fR \fIPATH\fR | \fB\-\-host\fR \fIHOST:PORT\fR...] \fIVERB\fR [\fIOPTIONS\fR] ...
.SH DESCRIPTION
Name a place in a program or the kernel, and see every hit with its values.
.B tracectl
is the command line of
.BR tracerd (8).
With no socket named and no daemon running, a verb that needs no lasting state starts a private
daemon, which ends with it.
.SH OPTIONS
These may come before the verb or after it.
{}.SH VERBS
{}.SH EXIT STATUS
That of the \fICOMMAND\fR, where there is one.
Otherwise 0, or 124 if \fB\-\-duration\fR ran out before \fB\-\-count\fR.
A failure of tracectl's own is 125.
.SH ENVIRONMENT
.TP
.B TRACECTL_SOCKET
The daemon's socket, unless \fB\-\-socket\fR names one.
.TP
.BR TRACECTL_CERT ", " TRACECTL_KEY ", " TRACECTL_CA
The files with which remote daemons are reached, unless options name them.
.SH SEE ALSO
.BR tracerd (8)
)";

// Text that roff prints as it is, so that an example can be pasted into a shell.
std::string Escaped(std::string_view text) {
  return "\\&" + absl::StrReplaceAll(std::string(text), {{"\\", "\\e"},
                                                         {"-", "\\-"},
                                                         {"'", "\\(aq"},
                                                         {"\"", "\\(dq"},
                                                         {"`", "\\(ga"},
                                                         {"~", "\\(ti"},
                                                         {"^", "\\(ha"}});
}

std::string OptionList(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    const std::string names = fmt::format("{}", fmt::join(Split(option.names, ','), ", "));
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", Escaped(names),
                        Escaped(option.value_name), Escaped(option.help));
  }
  return text;
}

// Indented lines are examples and syntax. The others are sentences.
std::string Notes(std::string_view notes) {
  std::string text;
  bool in_paragraph = false;
  for (const std::string_view line : Split(notes, '\n')) {
    if (line.starts_with(' ')) {
      text += ".RS 4\n.EX\n" + Escaped(Trim(line)) + "\n.EE\n.RE\n";
      in_paragraph = false;
      continue;
    }
    if (!std::exchange(in_paragraph, true) || line == "Examples:") text += ".PP\n";
    text += Escaped(line) + "\n";
  }
  return text;
}

}  // namespace

std::string Manual(std::span<const Verb> verbs) {
  std::string sections;
  for (const Verb& verb : verbs) {
    sections += fmt::format(".SS {}\n\\fB{}\\fR\n.PP\n{}.\n{}{}", Escaped(verb.name),
                            Escaped(UsageOf(verb)), Escaped(verb.summary), OptionList(verb.options),
                            Notes(verb.notes));
  }
  Invocation unused;
  bool help = false;
  return fmt::format(kPage, TRACERD_VERSION, OptionList(CommonOptions(unused, help)), sections);
}

}  // namespace tracerd::tracectl
