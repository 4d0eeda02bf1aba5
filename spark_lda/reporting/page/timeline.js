// A topic's share along dates or numbers. Where there are no documents, there is no line.

const DAY = 864e5, PERIOD_DAYS = { day: 1, week: 7, month: 30.4, quarter: 91.3, year: 365.25 };
const dateText = (time, parts) => new Date(time).toLocaleDateString("en-GB", { timeZone: "UTC", ...parts });
const monthText = (time) => new Date(time).toLocaleDateString("en", { timeZone: "UTC", month: "short" });

// When a period such as 2024-03-31, 2024-W13 or 2024-Q1 starts.
function startOf(group) {
  const [, year, unit, number] = /^(\d{4})-([WQ])(\d+)$/.exec(group) ?? [];
  if (unit === "Q") return Date.UTC(year, 3 * number - 3);
  if (unit !== "W") return /^\d/.test(group) ? Date.parse(group) : NaN;
  const fourth = new Date(Date.UTC(year, 0, 4)); // It is always in the first week.
  return +fourth + DAY * (7 * (number - 1) - ((fourth.getUTCDay() + 6) % 7));
}

// The points of a column that lie on its axis, each with its place `at`.
function placed(topic, column) {
  const { period } = data.columns[column];
  return pointsOf(topic, column).flatMap((point) => {
    const at = period ? startOf(point.group) : Number(point.group);
    const group = period === "week" ? `Week of ${dateText(at, { dateStyle: "medium" })}` : point.group;
    return isNaN(at) ? [] : [{ ...point, at, group }];
  });
}

// The multiples of the first of the `steps` that has at most `most` of them in the range.
function multiples(from, to, most, steps) {
  const step = steps.find((own) => (to - from) / own < most) ?? steps.at(-1), first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, n) => +((first + n) * step).toPrecision(12));
}

// A tick is [its place, its label, the year under that].
function numberTicks(from, to, most) {
  const power = 10 ** Math.floor(Math.log10((to - from || 1) / most));
  const least = Number.isInteger(from) && Number.isInteger(to) ? 1 : 0;
  const steps = [1, 2, 5, 10, 20].map((times) => Math.max(least, times * power));
  return multiples(from, to, most, steps).map((value) => [value, String(value)]);
}

function dateTicks(from, to, most, period) {
  const year = (time) => new Date(time).getUTCFullYear();
  if (to - from < 62 * DAY && PERIOD_DAYS[period] <= 7) {
    const times = multiples(0, (to - from) / DAY, most, [1, 2, 7, 14, 28]).map((days) => from + days * DAY);
    return times.map((time) => [time, `${new Date(time).getUTCDate()} ${monthText(time)}`, year(time)]);
  }
  const month = (time) => 12 * year(time) + new Date(time).getUTCMonth();
  const steps = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400].filter((n) => 31 * n >= PERIOD_DAYS[period]);
  const months = multiples(month(from - 1) + 1, month(to), most, steps);
  const times = months.map((number) => Date.UTC(Math.floor(number / 12), number % 12));
  const areYears = months.every((number) => number % 12 === 0);
  return times.map((time) => (areYears ? [time, String(year(time))] : [time, monthText(time), year(time)]));
}

// The stretches with no gap in them. Numbers have a gap where they skip their usual step.
function stretches(points, period) {
  const steps = points.slice(1).map((point, n) => point.at - points[n].at);
  const usual = period ? DAY * PERIOD_DAYS[period] : steps.toSorted((a, b) => a - b)[(steps.length - 1) >> 1];
  const found = [];
  points.forEach((point, n) => (n && steps[n - 1] < 1.5 * usual ? found.at(-1).push(point) : found.push([point])));
  return found;
}

function timeline(points, period) {
  if (!points.length) return null;
  const from = points[0].at, to = points.at(-1).at, top = highest(points);
  return chart("timeline", points.map(pointText).join("; "), (width) => {
    const left = 44, right = width - 4, base = 150;
    const x = (at) => left + 16 + (right - left - 36) * (to > from ? (at - from) / (to - from) : 0.5);
    const y = (share) => base - ((base - 10) * share) / top;
    const ticks = (period ? dateTicks : numberTicks)(from, to, (right - left) / 48, period);
    const levels = multiples(0, top, 4, [1e-4, 1e-3, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]);
    return [base + 38, [
      ...levels.flatMap((share) => [
        shape("line", { x1: left, x2: right, y1: y(share), y2: y(share), class: "rule" }),
        shape("text", { x: left - 4, y: y(share) + 4, class: "level" }, `${+(100 * share).toFixed(2)}%`),
      ]),
      ...ticks.flatMap(([at, label, year], n) => [
        shape("line", { x1: x(at), x2: x(at), y1: base, y2: base + 5, class: "mark" }),
        shape("text", { x: x(at), y: base + 18, class: "tick" }, label),
        ...(year === ticks[n - 1]?.[2] ? [] : [shape("text", { x: x(at), y: base + 33, class: "year" }, year)]),
      ]),
      ...points.filter(({ low }) => low !== null).map(({ at, low, high }) =>
        shape("line", { x1: x(at), x2: x(at), y1: y(low), y2: y(high), class: "range" })),
      ...stretches(points, period).map((stretch) =>
        shape("polyline", { points: stretch.map(({ at, mean }) => `${x(at)},${y(mean)}`).join(" ") })),
      ...points.map((point) =>
        shape("circle", { cx: x(point.at), cy: y(point.mean), r: 3 }, shape("title", {}, pointText(point)))),
    ]];
  });
}
