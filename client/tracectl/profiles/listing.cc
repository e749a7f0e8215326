#include "client/tracectl/profiles/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "client/profile/fold.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/output/field_formatter.h"
#include "client/tracectl/output/json.h"
#include "client/tracectl/output/output.h"
#include "client/tracectl/output/table.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using profile::Key;
using profile::Profile;
using profile::RankedRow;
using profile::Series;
using profile::TreeNode;

// Below this, samples are mostly noise. Other events are exact, and all are shown.
constexpr double kLeastShareOfSamples = 0.005;
constexpr size_t kDeepestIndent = 60;

// In the order of Key.
std::vector<std::string> KeyNames() {
  return {"comm", "pid", "tid", "module", "file", "function", "line"};
}

absl::StatusOr<double> ParseShare(std::string_view text) {
  double percent = -1;
  const char* last = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  const bool whole = std::from_chars(text.data(), last, percent).ptr == last;
  if (whole && percent >= 0 && percent <= 100) return percent / 100;
  return InvalidArgument("USAGE", Quoted(text) + " is not a share from 0% to 100%");
}

// What is listed of one series.
struct Listing {
  Listing(const Profile& profile, uint32_t index, const ListingSettings& settings)
      : series(profile.series()[index]),
        keys(settings.keys.empty() ? std::vector{Key::kFunction} : settings.keys),
        rows(Rank(profile, index, keys, settings.by_children)) {
    // With its module, a name tells which function or file is meant.
    const auto in_module = [](Key key) { return key > Key::kModule; };
    if (std::ranges::any_of(keys, in_module) && std::ranges::count(keys, Key::kModule) == 0) {
      keys.push_back(Key::kModule);
    }
    has_children = settings.has_callers && std::ranges::any_of(rows, [](const RankedRow& row) {
                     return row.children.count != row.self.count;
                   });
    if (rows.size() > settings.limit) rows.resize(settings.limit);
    if (settings.tree == TreeForm::kNone) return;
    tree = MakeTree(
        profile, index,
        {.inverted = settings.tree == TreeForm::kCallers,
         .least_share = settings.least_share.value_or(series.sampled ? kLeastShareOfSamples : 0)});
  }

  double ShareOf(const profile::Amount& amount) const {
    return static_cast<double>(amount.weight) /
           static_cast<double>(std::max<uint64_t>(series.total.weight, 1));
  }

  std::string_view Noun() const {
    return series.sampled ? "sample" : series.role == client::CallRole::kEntry ? "call" : "event";
  }

  const Series& series;
  std::vector<Key> keys;
  std::vector<RankedRow> rows;
  std::vector<TreeNode> tree;
  bool has_children = false;
};

std::string Heading(std::string_view word) {
  std::string heading(word);
  for (char& c : heading) c = static_cast<char>(std::toupper(c));
  return heading;
}

std::string Cell(const RankedRow& row, Key key) {
  const std::string host = row.thread.host.empty() ? "" : std::string(row.thread.host) + " ";
  switch (key) {
    case Key::kComm:
      return std::string(row.thread.comm);
    case Key::kPid:
      return fmt::format("{}{}", host, row.thread.pid);
    case Key::kTid:
      return fmt::format("{}{}/{}", host, row.thread.pid, row.thread.tid);
    case Key::kModule:
      return std::string(profile::BaseName(row.frame.module));
    case Key::kFile:
      return std::string(row.frame.file);
    case Key::kFunction:
      return std::string(row.frame.function);
    case Key::kLine:
      if (row.frame.line == 0) return "";
      return fmt::format("{}:{}", profile::BaseName(row.frame.file), row.frame.line);
  }
  return "";
}

std::string TableText(const Listing& listing) {
  const auto numbers = [&](std::string self, std::string children, std::string count) {
    return listing.has_children ? Row{std::move(self), std::move(children), std::move(count)}
                                : Row{std::move(self), std::move(count)};
  };
  std::vector<Row> rows = {numbers("SELF", "CHILDREN", Heading(listing.Noun()) + "S")};
  const size_t number_columns = rows[0].size();
  for (const Key key : listing.keys)
    rows[0].push_back(Heading(KeyNames()[static_cast<size_t>(key)]));
  for (const RankedRow& row : listing.rows) {
    rows.push_back(numbers(FormatShare(listing.ShareOf(row.self)),
                           FormatShare(listing.ShareOf(row.children)),
                           std::to_string(row.self.count)));
    for (const Key key : listing.keys) rows.back().push_back(OrDash(Cell(row, key)));
  }
  AlignRight(rows, number_columns);
  return FormatTable(rows);
}

std::string TreeText(const Listing& listing, TreeForm form) {
  if (std::ranges::all_of(listing.tree, [](const TreeNode& node) { return node.depth == 0; })) {
    return "";
  }
  const std::string counted = Heading(listing.Noun()) + "S";
  const bool down = form == TreeForm::kCallees;
  std::vector<Row> rows = {down ? Row{"CHILDREN", "SELF", counted, "CALL TREE"}
                                : Row{"SHARE", counted, "FUNCTION AND ITS CALLERS"}};
  for (const TreeNode& node : listing.tree) {
    const std::string total = FormatShare(listing.ShareOf(node.total));
    const std::string name =
        fmt::format("{:{}}{}{}", "", 2 * std::min<size_t>(node.depth, kDeepestIndent),
                    node.depth > kDeepestIndent ? fmt::format("[{}] ", node.depth) : "", node.name);
    if (!down) {
      rows.push_back({total, std::to_string(node.total.count), name});
    } else if (node.self.count == 0) {
      rows.push_back({total, "-", "-", name});
    } else {
      rows.push_back(
          {total, FormatShare(listing.ShareOf(node.self)), std::to_string(node.self.count), name});
    }
  }
  AlignRight(rows, rows[0].size() - 1);
  return "\n" + FormatTable(rows);
}

JsonObject WithAmounts(JsonObject object, const Listing& listing, const profile::Amount& self,
                       const profile::Amount& children) {
  return object.Add("self", self.count)
      .Add("children", children.count)
      .Add("self_share", listing.ShareOf(self))
      .Add("children_share", listing.ShareOf(children));
}

JsonObject RowJson(const Listing& listing, const RankedRow& row) {
  const auto has = [&](Key key) { return std::ranges::count(listing.keys, key) != 0; };
  JsonObject object;
  if (has(Key::kComm)) object.Add("comm", row.thread.comm);
  object.AddIfSet("host", row.thread.host);
  if (has(Key::kPid) || has(Key::kTid)) object.Add("pid", row.thread.pid);
  if (has(Key::kTid)) object.Add("tid", row.thread.tid);
  object.AddIfSet("function", row.frame.function)
      .AddIfSet("file", row.frame.file)
      .AddIfSet("line", row.frame.line)
      .AddIfSet("module", row.frame.module);
  return WithAmounts(object, listing, row.self, row.children);
}

}  // namespace

std::vector<Option> TableOptions(ListingSettings& settings) {
  return {
      ListOption("--sort", "KEY",
                 "Rows by any of comm,pid,tid,module,file,function,line (function)", settings.keys,
                 [](std::string_view text) { return ParseEnum<Key>(text, KeyNames()); }),
      Flag("--children", "Order the rows by what is in and below them", settings.by_children),
      {"--limit", "N", "Only the first N rows", Store(settings.limit, ParseCount)}};
}

std::vector<Option> TreeOptions(ListingSettings& settings) {
  const auto parse_form = [](std::string_view text) {
    return ParseEnum<TreeForm>(text, {"none", "callees", "callers"});
  };
  return {{"--tree", "callees|callers|none", "What the call tree has below a function (callees)",
           Store(settings.tree, parse_form)},
          {"--min-share", "SHARE", "Leave smaller branches out of the tree (0.5% of samples)",
           Store(settings.least_share, ParseShare)}};
}

std::string ListingText(const Profile& profile, const ListingSettings& settings) {
  std::string text;
  for (const uint32_t index : profile.ShownSeries()) {
    const Listing listing(profile, index, settings);
    const Series& series = listing.series;
    text += fmt::format("{}{} of {}", text.empty() ? "" : "\n",
                        Count(series.total.count, listing.Noun()),
                        series.events.size() == 1 ? Printable(series.Name())
                                                  : Count(series.events.size(), "probe"));
    if (series.weighs_time) {
      text += ", standing for " + FormatDuration(series.total.weight);
    } else if (series.total.weight != series.total.count) {
      text += ", standing for " + Count(series.total.weight, "event");
    }
    text += "\n" + TableText(listing) + TreeText(listing, settings.tree);
  }
  return text;
}

std::string ListingRecords(const Profile& profile, const ListingSettings& settings, bool final) {
  std::string lines;
  for (const uint32_t index : profile.ShownSeries()) {
    const Listing listing(profile, index, settings);
    const auto row_json = [&](const RankedRow& row) { return RowJson(listing, row); };
    const auto node_json = [&](const TreeNode& node) {
      return WithAmounts(JsonObject().Add("function", node.name).Add("depth", node.depth), listing,
                         node.self, node.total);
    };
    lines +=
        JsonObject("profile")
            .Add("event", listing.series.Name())
            .Add("from", profile.from())
            .Add("to", profile.to())
            .Add("final", final)
            .Add("count", listing.series.total.count)
            .Add(listing.series.weighs_time ? "weight_ns" : "weight", listing.series.total.weight)
            .Add("rows", Map(listing.rows, row_json))
            .AddIfSet("tree", Map(listing.tree, node_json))
            .Line();
  }
  return lines;
}

void SayShortcomings(const Profile& profile, const client::Summary& summary) {
  if (summary.stacks_dropped != 0) {
    Say(fmt::format(
        "{} given up under load, so outer functions have too small a share\n  ask for fewer "
        "events, a smaller --stack-size or a larger --ring-size",
        Count(summary.stacks_dropped, "stack")));
  }
  if (summary.stacks_cut != 0) {
    Say(fmt::format(
        "{} cut, so outer functions have too small a share\n  'tracectl script' gives each one's "
        "cause; a large stack needs a larger --stack-size",
        Count(summary.stacks_cut, "stack")));
  }
  if (profile.overflowed() == 0) return;
  Say(
      fmt::format("there are too many different stacks, so [other] stands for {}\n  select fewer "
                  "events, processes or time",
                  Count(profile.overflowed(), "event")));
}

}  // namespace tracerd::tracectl
