#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "client/profile/fold.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/profiles/formats.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr int kRowHeight = 17;
constexpr int kTopMargin = 58;
constexpr int kBottomMargin = 26;
// A tenth of a pixel, on a wide screen. It bounds the size of the file.
constexpr double kLeastShare = 1.0 / 20'000;

// A frame is an <svg> element, which clips its own label. So the picture is right at any width, and
// also where scripts do not run.
constexpr std::string_view kHead = R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{0}" font-family="sans-serif" font-size="12">
<style>
#frames svg, .button {{ cursor: pointer }}
#frames rect {{ stroke: white }}
#frames svg:hover rect {{ stroke: black }}
#frames .outer {{ opacity: 0.5 }}
#frames .found rect {{ fill: #d98cf0 }}
.hidden {{ display: none }}
.button {{ fill: #1a56b0 }}
</style>
<rect width="100%" height="100%" fill="white"/>
<text x="50%" y="22" text-anchor="middle" font-size="16">{1}</text>
<text id="reset" class="button hidden" x="1%" y="44">Reset zoom (Esc)</text>
<text id="search" class="button" x="99%" y="44" text-anchor="end">Search (/)</text>
<text id="detail" x="1%" y="{2}"></text>
<text id="matched" x="50%" y="44" text-anchor="middle"></text>
<svg id="frames" x="1%" width="98%">
)svg";

constexpr std::string_view kTail = R"svg(</svg>
<script><![CDATA[
(() => {
  const byId = id => document.getElementById(id);
  const frames = [...byId('frames').children].map(node => ({
    node, x: parseFloat(node.getAttribute('x')), width: parseFloat(node.getAttribute('width')),
    y: +node.getAttribute('y'), name: node.querySelector('text').textContent}));
  const frameAt = event => frames.find(frame => frame.node === event.target.closest('svg'));
  const slack = 1e-5;
  const covers = (a, b) => a.x <= b.x + slack && a.x + a.width >= b.x + b.width - slack;

  function zoom(chosen) {
    const view = chosen || {x: 0, width: 100, y: Infinity};
    for (const frame of frames) {
      const outer = frame.y > view.y && covers(frame, view);
      const inner = frame.y <= view.y && covers(view, frame);
      frame.node.classList.toggle('hidden', !outer && !inner);
      frame.node.classList.toggle('outer', outer);
      frame.node.setAttribute('x', (inner ? 100 * (frame.x - view.x) / view.width : 0) + '%');
      frame.node.setAttribute('width', (inner ? 100 * frame.width / view.width : 100) + '%');
    }
    byId('reset').classList.toggle('hidden', !chosen);
  }

  function search(text) {
    let matches = name => name.includes(text);
    try {
      const pattern = new RegExp(text);
      matches = name => name.includes(text) || pattern.test(name);
    } catch (error) {
      // Then it is plain text.
    }
    // Frames come before those above them, from left to right, so each share is counted once.
    let share = 0, end = 0;
    for (const frame of frames) {
      const found = frame.node.classList.toggle('found', Boolean(text) && matches(frame.name));
      if (found && frame.x >= end - slack) [share, end] = [share + frame.width, frame.x + frame.width];
    }
    byId('matched').textContent = text ? `${text}: ${share.toFixed(1)}%` : '';
  }

  const ask = () => search(prompt('A name, or a regular expression') || '');
  byId('search').addEventListener('click', ask);
  byId('reset').addEventListener('click', () => zoom());
  byId('frames').addEventListener('click', event => zoom(frameAt(event)));
  byId('frames').addEventListener('mouseover', event => {
    byId('detail').textContent = event.target.closest('svg').querySelector('title').textContent;
  });
  window.addEventListener('keydown', event => {
    if (event.key === 'Escape') [zoom(), search('')];
    if (event.key === '/') [event.preventDefault(), ask()];
  });
})();
]]></script>
</svg>
)svg";

std::string Xml(std::string_view text) {
  const std::string printable = Printable(text);
  std::string escaped;
  for (size_t i = 0; i < printable.size(); ++i) {
    const std::string_view rest = std::string_view(printable).substr(i);
    // U+FFFE and U+FFFF are UTF-8, but no characters of XML.
    if (rest.starts_with("\xef\xbf\xbe") || rest.starts_with("\xef\xbf\xbf")) {
      escaped += "\xef\xbf\xbd";
      i += 2;
    } else if (const char c = rest[0]; c == '<' || c == '>' || c == '&') {
      escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

// A function has the same colour everywhere: warm in a program, blue in the kernel.
std::string ColourOf(const profile::TreeNode& node) {
  if (node.frame == nullptr) return "#d4d4d4";
  uint32_t hash = 0;
  for (const unsigned char c : node.name) hash = hash * 31 + c;
  const uint32_t a = hash % 25, b = hash / 25 % 80;
  if (node.frame->kernel) return fmt::format("#{:02x}{:02x}f0", 130 + 2 * a, 175 + b / 2);
  return fmt::format("#{:02x}{:02x}{:02x}", 230 + a, 135 + b, 80 + a);
}

struct Box {
  profile::TreeNode node;
  double left = 0;  // these two in percent
  double width = 0;
  std::string title;
};

void AddBoxes(const profile::Profile& profile, uint32_t index, std::string_view name, double left,
              double width, std::vector<Box>& boxes) {
  const profile::Series& series = profile.series()[index];
  std::vector<profile::TreeNode> nodes =
      MakeTree(profile, index, {.by_comm = true, .by_name = true, .least_share = kLeastShare});
  for (profile::TreeNode& node : nodes) ++node.depth;
  nodes.insert(nodes.begin(), {.name = name, .total = series.total});
  std::vector<double> next = {left};  // where the next box of each depth begins
  for (const profile::TreeNode& node : nodes) {
    const double share = static_cast<double>(node.total.weight) /
                         static_cast<double>(std::max<uint64_t>(series.total.weight, 1));
    const double start = next[node.depth];
    next.resize(node.depth + 2);
    next[node.depth] = start + share * width;
    next[node.depth + 1] = start;
    boxes.push_back(
        {node, start, share * width,
         fmt::format("{} ({}, {:.2f}%)", node.name,
                     Count(node.total.count, series.sampled ? "sample" : "event"), 100 * share)});
  }
}

}  // namespace

std::string FlameGraph(const profile::Profile& profile, bool complete) {
  // The weights of different series do not compare, so each gets the same width.
  const std::vector<uint32_t> shown = profile.ShownSeries();
  std::vector<std::string> names;
  names.reserve(shown.size());
  std::vector<Box> boxes;
  for (const uint32_t index : shown) {
    const double width = 100.0 / static_cast<double>(shown.size());
    const double left = width * static_cast<double>(names.size());
    AddBoxes(profile, index, names.emplace_back(profile.series()[index].Name()), left, width,
             boxes);
  }
  uint32_t rows = 0;
  for (const Box& box : boxes) rows = std::max(rows, box.node.depth + 1);
  const uint32_t bottom = kTopMargin + rows * kRowHeight;
  const std::string title = (names.empty() ? "No events" : "Flame graph of " + Join(names, ", ")) +
                            (complete ? "" : " (incomplete: some events are missing)");
  std::string svg = fmt::format(kHead, bottom + kBottomMargin, Xml(title), bottom + kRowHeight);
  for (const Box& box : boxes) {
    svg += fmt::format(
        R"(<svg x="{:.6f}%" y="{}" width="{:.6f}%" height="{}"><title>{}</title>)"
        R"(<rect width="100%" height="100%" fill="{}"/><text x="3" y="12">{}</text></svg>)"
        "\n",
        box.left, bottom - (box.node.depth + 1) * kRowHeight, box.width, kRowHeight, Xml(box.title),
        ColourOf(box.node), Xml(box.node.name));
  }
  return svg.append(kTail);
}

}  // namespace tracerd::tracectl
