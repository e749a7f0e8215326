#include "client/tracectl/sampling_options.h"

#include <fmt/format.h>

#include "client/tracectl/option_values.h"

namespace tracerd::tracectl {

std::vector<Option> SamplingOptions(std::optional<client::Sampling>& sampling) {
  using client::Sampling;
  const auto rate = [&sampling](uint64_t Sampling::*member, const char* what) {
    return [&sampling, member, what](const std::string& text) -> absl::Status {
      Sampling next = sampling.value_or(Sampling());
      ASSIGN_OR_RETURN(next.*member, ParsePositive(text, what));
      if (next.frequency_hz != 0 && next.period != 0) {
        return InvalidArgument("USAGE", "-F and --period are two ways to say the rate; use one");
      }
      sampling = next;
      return absl::OkStatus();
    };
  };
  const auto add_registers = [&sampling](const std::string&) {
    sampling = sampling.value_or(Sampling());
    sampling->registers = true;
    return absl::OkStatus();
  };
  return {{"-F,--frequency", "HZ", "Sample this often a second; by default cycles, or cpu-clock",
           rate(&Sampling::frequency_hz, "a frequency")},
          {"--period", "N", "Sample every Nth occurrence, or nanosecond of a clock",
           rate(&Sampling::period, "a period")},
          {"--regs", "", "Add the registers to each sample", add_registers}};
}

absl::Status CheckEventsAreNamed(std::string_view verb, std::string_view usage,
                                 const Invocation& invocation, const client::Subscription& wanted) {
  if (!invocation.words.empty() || wanted.sampling) return absl::OkStatus();
  return InvalidArgument(
      "USAGE",
      fmt::format("{0} needs {1}, or -F HZ to sample\n  see 'tracectl {0} --help'", verb, usage));
}

}  // namespace tracerd::tracectl
