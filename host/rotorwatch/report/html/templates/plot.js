"use strict";
// Draws one chart of charts.py on a canvas. zoom.js tells it what to show.

const LEFT = 38, RIGHT = 2, AXIS = 20, LANE_GAP = 6, LANE_LABEL = 17;
const STYLES = {
  main: { colour: "line", width: 1.4 },
  area: { colour: "line", width: 1.4, filled: true },
  dots: { colour: "line", radius: 2.6 },
  faint: { colour: "faint", width: 3 },
  dashed: { colour: "ink", width: 1.2, dashes: [5, 4] },
  rotor: { colour: "over-image", width: 1, dashes: [2, 3] },
  "bad-rotor": { colour: "over-image", width: 2, dashes: [7, 4] },
  faulty: { colour: "yellow-ink", width: 1.6, dashes: [7, 5], boundary: true },
  failure: { colour: "red-ink", width: 2, dashes: [12, 3, 2, 3], boundary: true },
};

function floats(base64, offset = 0) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  return Float64Array.from(new Float32Array(bytes.buffer), (value) => value + offset);
}

function firstFrom(values, target) {
  let low = 0, high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < target) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The samples in view, and one more on each side so that a line reaches the edge.
function inView(line, [from, to]) {
  return [Math.max(firstFrom(line.x, from) - 1, 0), Math.min(firstFrom(line.x, to) + 1, line.x.length)];
}

function roundTicks(from, to, most, unit = 0) {
  const rough = Math.max((to - from) / most / (unit || 1), unit ? 1 : 0);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => decade * factor >= rough) * (unit || 1);
  const first = Math.ceil(from / step), count = Math.floor(to / step) - first + 1;
  return Array.from({ length: Math.max(count, 0) }, (_, index) => (first + index) * step);
}

const figures = (value, digits = 3) => String(Number(value.toPrecision(digits)));
const AXES = {
  seconds: { pitch: 52, unit: 0, label: (x) => `${Number(x.toFixed(2))} s`, narrowest: 0.1 },
  count: { pitch: 45, unit: 1, label: (x) => x.toFixed(0), narrowest: 2 },
  date: { pitch: 80, unit: 86400, label: (x) => new Date(x * 1000).toISOString().slice(0, 10), narrowest: 86400 },
};

class Plot {
  constructor(canvas, chart, group) {
    Object.assign(this, { canvas, chart, group, pen: canvas.getContext("2d") });
    for (const lane of chart.lanes) {
      lane.lines = lane.lines.filter((line) => line.x).map((line) => ({
        ...STYLES[line.style], name: line.name, x: floats(line.x, group.range[0]), y: floats(line.y),
      }));
    }
    const count = chart.lanes.length;
    this.laneHeight = chart.image ? 220 : count === 1 ? 150 : count <= 3 ? 92 : 68;
    this.height = count * (this.laneHeight + LANE_GAP) + AXIS;
    canvas.style.height = `${this.height}px`;
    if (chart.image) {
      this.image = new Image();
      this.image.onload = () => group.redraw();
      this.image.src = `data:image/png;base64,${chart.image.png}`;
    }
  }

  get span() { return this.canvas.clientWidth - LEFT - RIGHT; }

  // Where a pointer is, from 0 at the left end of the plot to 1 at the right.
  shareAt(event) { return (event.clientX - this.canvas.getBoundingClientRect().left - LEFT) / this.span; }

  colour(name) { return this.theme.getPropertyValue(`--${name}`); }

  scaled(y) { return this.chart.log ? Math.log2(y) : y; }

  yRange() {
    if (this.image) return this.chart.image.y;
    let low = Math.min(...this.chart.include), high = Math.max(...this.chart.include);
    for (const line of this.chart.lanes.flatMap((lane) => lane.lines)) {
      const [first, last] = inView(line, this.group.view);
      for (let index = first; index < last; index++) {
        if (line.y[index] < low) low = line.y[index];
        if (line.y[index] > high) high = line.y[index];
      }
    }
    if (low > high) return [0, 1];
    [low, high] = [this.scaled(low), this.scaled(high)];
    const margin = Math.max((high - low) * 0.07, Math.abs(high) * 0.002) || 1;
    return [low - margin, high + margin];
  }

  draw() {
    const { canvas, pen, chart } = this, [from, to] = this.group.view, span = this.span;
    const density = devicePixelRatio;
    canvas.width = canvas.clientWidth * density;
    canvas.height = this.height * density;
    pen.scale(density, density);
    this.theme = getComputedStyle(canvas);
    pen.textBaseline = "middle";
    pen.lineJoin = "bevel";
    this.left = (x) => LEFT + ((x - from) / (to - from)) * span;
    const xTicks = roundTicks(from, to, Math.max(span / this.group.axis.pitch, 3), this.group.axis.unit);
    const yRange = this.yRange();
    chart.lanes.forEach((lane, row) => this.drawLane(lane, LANE_GAP + row * (this.laneHeight + LANE_GAP), yRange, xTicks));
    for (const x of xTicks) {
      const left = this.left(x);
      this.text(this.group.axis.label(x), left, this.height - AXIS / 2 + 1, left > LEFT + span - this.group.axis.pitch / 3 ? "right" : "center");
    }
  }

  drawLane(lane, top, [low, high], xTicks) {
    const { pen, group, span, laneHeight } = this, bottom = top + laneHeight;
    const room = laneHeight - (lane.label ? LANE_LABEL : 0);
    const up = (y) => bottom - ((this.scaled(y) - low) / (high - low)) * room;
    const tries = [1, 1.5, 2.5].map((more) => roundTicks(low, high, (more * room) / 26, this.chart.log ? 1 : 0));
    const ticks = tries.find((ticks) => ticks.length > 1) ?? tries[0];
    const yTicks = this.chart.log ? ticks.map((power) => 2 ** power) : ticks;
    for (const y of yTicks) this.text(figures(y, this.chart.log ? 2 : 4), LEFT - 5, up(y), "right");
    pen.save();
    pen.beginPath();
    pen.roundRect(LEFT, top, span, laneHeight, 5);
    pen.clip();
    this.fill("lane", LEFT, top, span, laneHeight);
    if (lane.stressed) this.fill("yellow", LEFT, top, span, laneHeight, 0.2);
    for (const y of yTicks) this.fill("rule", LEFT, Math.round(up(y)), span, 1);
    for (const x of xTicks) this.fill("rule", Math.round(this.left(x)), top, 1, laneHeight);
    if (this.image?.complete) {
      const [start, end] = this.chart.image.x.map(this.left);
      pen.drawImage(this.image, start, top, end - start, laneHeight);
    }
    const { lines } = lane;
    for (const line of lines) this.drawLine(line, up, Math.min(up(0), bottom));
    for (const x of group.marks) {
      for (let y = top; y < bottom; y += 5) this.fill(this.image ? "faint" : "ink", this.left(x), y, 1, 2);
    }
    for (const line of lines.filter((line) => line.boundary)) {
      const y = line.y[Math.min(firstFrom(line.x, group.view[0]), line.x.length - 1)];
      this.text(line.name, LEFT + 6, up(y) + (up(y) < top + 16 ? 10 : -9), "left", line.colour, true);
    }
    if (lane.label) this.text(lane.label, LEFT + 6, top + 10, "left", lane.stressed ? "ink" : "quiet", true);
    this.drawPointer(lines, top);
    pen.restore();
  }

  drawLine(line, up, base) {
    const { pen } = this, [first, last] = inView(line, this.group.view);
    pen.strokeStyle = pen.fillStyle = this.colour(line.colour);
    pen.lineWidth = line.width;
    pen.setLineDash(line.dashes ?? []);
    for (let start = first, end; start < last; start = end + 1) {
      for (end = start; end < last && !Number.isNaN(line.y[end]); end++);
      const radius = line.radius ?? (end - start === 1 ? 1.5 : 0);
      pen.beginPath();
      for (let index = start; index < end; index++) {
        const x = this.left(line.x[index]), y = up(line.y[index]);
        if (radius) { pen.moveTo(x, y); pen.arc(x, y, radius, 0, 2 * Math.PI); }
        else pen.lineTo(x, y);
      }
      if (radius) { pen.fill(); continue; }
      pen.stroke();
      if (line.filled) {
        pen.lineTo(this.left(line.x[end - 1]), base);
        pen.lineTo(this.left(line.x[start]), base);
        pen.globalAlpha = 0.16;
        pen.fill();
        pen.globalAlpha = 1;
      }
    }
  }

  drawPointer(lines, top) {
    const { cursor, selection, axis } = this.group;
    if (selection) {
      const [start, end] = selection.map(this.left);
      this.fill("line", start, top, end - start, this.laneHeight, 0.25);
    }
    if (cursor === null) return;
    this.fill("quiet", this.left(cursor), top, 1, this.laneHeight);
    const line = lines.find((line) => line.colour === "line");
    const value = line ? valueAt(line, cursor) : NaN;
    const reading = Number.isNaN(value) ? "" : `: ${figures(value)} ${this.chart.unit}`;
    this.text(axis.label(cursor) + reading, LEFT + this.span - 6, top + 10, "right", "ink", true);
  }

  fill(colour, x, y, width, height, opacity = 1) {
    Object.assign(this.pen, { fillStyle: this.colour(colour), globalAlpha: opacity });
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  text(words, x, y, textAlign, colour = "quiet", isLabel = false) {
    const { pen } = this, font = `${isLabel ? "600 12px" : "11px"} ${this.theme.fontFamily}`;
    Object.assign(pen, { font, textAlign, fillStyle: this.colour(colour) });
    if (isLabel) {
      Object.assign(pen, { strokeStyle: this.colour("lane"), lineWidth: 3 });
      pen.setLineDash([]);
      pen.strokeText(words, x, y);
    }
    pen.fillText(words, x, y);
  }
}

// The nearest sample's value; NaN in a gap and beyond the ends.
function valueAt({ x, y }, at) {
  const after = firstFrom(x, at);
  if (after === 0 || after === x.length || Number.isNaN(y[after])) return NaN;
  return y[at - x[after - 1] < x[after] - at ? after - 1 : after];
}
