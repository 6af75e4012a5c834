// Success by tag as a radar chart. Series differ in dash as well as colour.

const RADAR_RADIUS = 110;
const DASHES = ["none", "7 4", "2 4", "10 3 2 3", "1 7", "14 5"];

function radar({ by, rows, axes, shapes: series, caption }) {
  if (axes.length < 3) return null;

  const at = (turn, share) => {
    const angle = (2 * Math.PI * turn) / axes.length;
    return [Math.sin(angle) * RADAR_RADIUS * share, -Math.cos(angle) * RADAR_RADIUS * share];
  };
  const ring = (share) => svg("polygon", { class: "grid", points: axes.map((_, turn) => at(turn, share)).join(" ") });
  const axis = ([row, name], turn) => {
    const [[x2, y2], [x, y]] = [at(turn, 1), at(turn, 1.12)];
    const anchor = Math.abs(x) < 1 ? "middle" : x > 0 ? "start" : "end";
    return [
      svg("line", { class: "grid", x2, y2 }),
      svg("g", {}, svg("title", {}, rows[row][0]), svg("text", { x, y: y + 4, "text-anchor": anchor }, name)),
    ];
  };
  const present = series.filter((one) => !one.past);
  const look = (one) => {
    const place = present.indexOf(one) % DASHES.length;
    return one.past
      ? { class: "series past", "stroke-dasharray": "4 4" }
      : { class: `series s${place}`, "stroke-dasharray": DASHES[place] };
  };
  const shape = (one) => {
    const points = axes.map(([row], turn) => one.cells[row] && at(turn, one.cells[row].value));
    if (points.every(Boolean)) return svg("polygon", { ...look(one), points: points.join(" ") });
    // A line across an axis with no figure would read as a value, so the shape is left open there.
    return points.map((point, turn) => {
      const next = points[(turn + 1) % points.length];
      return point && [svg("circle", { ...look(one), cx: point[0], cy: point[1], r: 1.5 }), next && svg("polyline", { ...look(one), points: `${point} ${next}` })];
    });
  };
  const key = (one) =>
    el("span", svg("svg", { width: 30, height: 8, "aria-hidden": true }, svg("line", { ...look(one), x2: 30, y1: 4, y2: 4 })), one.name);

  const label = `Success by ${by.toLowerCase()}. The table beside it has the figures.`;
  return el(
    "figure.radar",
    svg(
      "svg",
      { viewBox: "-245 -140 490 280", role: "img", "aria-label": label },
      [0.25, 0.5, 0.75, 1].map(ring),
      axes.map(axis),
      series.map(shape),
      [0.5, 1].map((share) => svg("text", { class: "tick", x: 4, y: 12 - RADAR_RADIUS * share }, `${share * 100}%`)),
    ),
    el("figcaption", series.map(key), caption && el("span.faint", caption)),
  );
}
