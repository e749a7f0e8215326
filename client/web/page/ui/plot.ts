// A time series chart in the page's colours, with uncovered time shaded and a legend that has figures.

import uPlot from "uplot";
import { clock } from "../model/format";
import type { Uncovered } from "../model/history";
import { h, refill } from "./dom";

const HEIGHT = 150;

export interface Series {
  label: string;
  /** The name of a CSS variable. */
  colour: string;
  values: (number | null)[];
}

export interface Picture {
  /** Seconds since 1970, one for each value. */
  times: number[];
  series: Series[];
  gaps: Uncovered[];
  format: (value: number) => string;
}

const css = (name: string) =>
  getComputedStyle(document.documentElement).getPropertyValue(name).trim();

export class Plot {
  private readonly canvas = h("div", { class: "plot", "aria-hidden": "true" });
  private readonly legend = h("div", { class: "legend" });
  readonly element = h("div", {}, this.canvas, this.legend);
  private plot?: uPlot;
  private picture: Picture = { times: [], series: [], gaps: [], format: String };
  private shape = "";

  constructor() {
    new ResizeObserver(() => this.plot?.setSize(this.size)).observe(this.canvas);
    new MutationObserver(() => this.draw(this.picture)).observe(document.documentElement, {
      attributeFilter: ["data-theme"],
    });
  }

  draw(picture: Picture): void {
    this.picture = picture;
    const data: uPlot.AlignedData = [
      picture.times,
      ...picture.series.map((series) => series.values),
    ];
    const shape = JSON.stringify([
      document.documentElement.dataset.theme,
      picture.series.map((series) => series.colour),
    ]);
    if (this.plot && shape === this.shape) {
      this.plot.setData(data);
    } else {
      this.plot?.destroy();
      this.plot = new uPlot(this.options(), data, this.canvas);
      this.shape = shape;
    }
    this.drawLegend();
  }

  private get size() {
    return { width: Math.max(100, this.canvas.clientWidth), height: HEIGHT };
  }

  private options(): uPlot.Options {
    const axis: uPlot.Axis = {
      stroke: css("--muted"),
      font: `11px ${css("--sans")}`,
      ticks: { show: false },
      grid: { stroke: css("--grid"), width: 1 },
    };
    const lines = this.picture.series.map(({ colour }): uPlot.Series => {
      const stroke = css(colour);
      // A value between two empty seconds has no line, and needs a point to be seen.
      const filter = (plot: uPlot, index: number) => {
        const values = Array.from(plot.data[index] ?? []);
        return values.flatMap((value, i) =>
          value != null && values[i - 1] == null && values[i + 1] == null ? [i] : [],
        );
      };
      return {
        stroke,
        width: 1.5,
        fill: `${stroke}12`,
        points: { show: false, filter, size: 5, fill: stroke },
      };
    });
    return {
      ...this.size,
      padding: [8, 26, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, sync: { key: "watch" } },
      scales: {
        y: {
          range: (_: uPlot, min: number | null, max: number | null) => [
            Math.min(0, 1.1 * (min ?? 0)),
            Math.max(1, 1.1 * (max ?? 0)),
          ],
        },
      },
      axes: [
        { ...axis, size: 24, space: 90, values: (_, times) => times.map(clock) },
        { ...axis, size: 60, space: 28, values: (_, values) => values.map(this.picture.format) },
      ],
      series: [{}, ...lines],
      hooks: { drawClear: [(plot) => this.shadeGaps(plot)], setCursor: [() => this.drawLegend()] },
    };
  }

  private shadeGaps(plot: uPlot): void {
    const { left, top, width, height } = plot.bbox;
    const x = (time: number) =>
      Math.max(left, Math.min(left + width, plot.valToPos(time, "x", true)));
    plot.ctx.save();
    plot.ctx.fillStyle = css("--gap");
    for (const { from, to = Infinity } of this.picture.gaps)
      plot.ctx.fillRect(x(from), top, x(to) - x(from), height);
    plot.ctx.restore();
  }

  /** The figures under the pointer, or else the latest. */
  private drawLegend(): void {
    const { times, series, format, gaps } = this.picture;
    let at = this.plot?.cursor.idx ?? times.length - 1;
    if (this.plot?.cursor.idx == null)
      while (at > 0 && series.every(({ values }) => values[at] == null)) at--;
    const entries = series.map(({ label, colour, values }) => ({
      label,
      colour,
      text: values[at] == null ? "–" : format(values[at] ?? 0),
    }));
    if (gaps.some(({ to = Infinity }) => to > (times[0] ?? 0)))
      entries.push({ label: "not covered", colour: "--gap", text: "" });
    const time = times[at];
    refill(this.legend, [entries, time], () => [
      ...entries.map(({ label, colour, text }) => {
        const swatch = h("i");
        swatch.style.background = `var(${colour})`;
        return h(
          "span",
          { "data-series": label },
          swatch,
          h("span", { class: "muted" }, label),
          h("b", {}, text),
        );
      }),
      time !== undefined && h("span", { class: "muted when" }, clock(time)),
    ]);
  }
}
