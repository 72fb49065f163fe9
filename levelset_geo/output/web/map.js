"use strict";
// Hands the data of interactive.py to Leaflet, and keeps the list beside the map in step with it.
const PAPER = ["640px", "460px"];
const SMALLEST = 8; // pixels; a smaller range is marked by a dot
const MOST_LABELS = 200;
const LABEL_SIZE = 11; // pixels, as in map.css
const BUTTONS = 45; // pixels that the zoom buttons cover on the left
const FADED = 0.3; // the opacity of the other ranges, while one is chosen
const levels = all(".level");
const canvas = byId("canvas");
const isInReport = canvas.closest("main") !== null;
const map = L.map(canvas, {
  crs: data.inDegrees ? L.CRS.EPSG3857 : L.CRS.Simple,
  minZoom: data.inDegrees ? 0 : -17,
  maxZoom: data.inDegrees ? 24 : 8,
  zoomSnap: 0.25,
  fadeAnimation: false,
  attributionControl: false,
  trackResize: false,
  scrollWheelZoom: !isInReport, // the wheel scrolls a report until its map is chosen
});
if (isInReport) map.on({ focus: () => map.scrollWheelZoom.enable(), blur: () => map.scrollWheelZoom.disable() });
L.control.scale({ imperial: false, maxWidth: 140 }).addTo(map);
for (const [west, south, east, north] of data.frames) {
  L.rectangle([[south, west], [north, east]], { color: "#aab1ba", weight: 1, fill: false, interactive: false }).addTo(map);
}
const labels = L.layerGroup().addTo(map);
const shown = () => groups.filter((group) => group.found && group.tick.checked);
let chosen = null;
const isFaded = (group) => chosen !== null && group.id !== chosen.id;
const described = []; // the shapes of layers.js that a click tells of
const labellers = []; // what it names before the ranges

// Reading the data

function sums(differences, width, unit) {
  const values = Float64Array.from(differences);
  for (let i = width; i < values.length; i++) values[i] += values[i - width];
  return values.map((value) => value * unit);
}

function latLngs(steps, unit) {
  const xy = sums(steps, 2, unit);
  return Array.from({ length: xy.length / 2 }, (_, i) => L.latLng(xy[2 * i + 1], xy[2 * i]));
}

function ringsOf({ steps, ringSizes }, unit) {
  const points = latLngs(steps, unit);
  let end = 0;
  return ringSizes.map((size) => points.slice(end, (end += size)));
}

function addOutlines(group) {
  // `main` is the box round the range without its stray pieces.
  const main = L.latLngBounds(latLngs(group.main, group.step)).pad(0.01);
  group.bounds = L.latLngBounds([]);
  for (const outline of group.outlines.toReversed()) {
    const rings = ringsOf(outline, group.step);
    outline.layer = L.polygon(rings, {
      dashArray: group.isDoubtful ? "5 4" : null,
      smoothFactor: 0.4,
    });
    for (const ring of rings) {
      const box = L.latLngBounds(ring);
      if (!main.intersects(box)) {
        group.hasStrays = true;
        continue;
      }
      const span = map.project(box.getNorthEast(), 0).distanceTo(map.project(box.getSouthWest(), 0));
      group.bounds.extend(box);
      if (span > (group.largest?.span ?? 0)) group.largest = { ring, box, span };
    }
  }
  if (!group.largest) return;
  group.ends = [1, -1].map((up) => group.largest.ring.reduce((a, b) => (up * a.lat > up * b.lat ? a : b)));
  const style = { radius: 4, color: "#fff", weight: 1, fillOpacity: 1 };
  group.marker = L.circleMarker(group.largest.box.getCenter(), style);
}

function addFixes(group) {
  const { steps, seconds, degrees } = group.fixes;
  group.places = latLngs(steps, group.step);
  group.degrees = data.inDegrees ? group.places : latLngs(degrees, 1e-5);
  group.times = sums(seconds, 1, 1000);
  group.points = group.places.map((place) => map.project(place, 0));
  group.reach = L.bounds(group.points);
  const near = group.marker ? group.bounds.pad(0.5) : L.latLngBounds(group.places);
  group.isFar = group.places.map((place) => !near.contains(place));
}

// The fixes, as tiles of dots

// Calls back with each fix that is shown within a box of the map's plane at zoom 0.
function eachFix(box, visit) {
  if (!byId("fixes")?.checked) return;
  const [from, to] = [byId("from")?.valueAsNumber, byId("to")?.valueAsNumber + 86_400_000];
  const anyTime = Number.isNaN(from) && Number.isNaN(to);
  for (const group of shown()) {
    if (!group.points.length || (box && !box.intersects(group.reach))) continue;
    group.points.forEach((point, i) => {
      const time = group.times[i];
      if (!anyTime && byId("from") && (time === undefined || time < from || time >= to)) return;
      if (!box || box.contains(point)) visit(group, i);
    });
  }
}

const Dots = L.GridLayer.extend({
  createTile({ x, y, z }) {
    const [side, scale, sharp] = [256, 2 ** z, 2];
    const tile = element("canvas", { width: sharp * side, height: sharp * side });
    const pen = tile.getContext("2d");
    const corner = L.point(x, y).multiplyBy(side);
    const box = L.bounds(corner.subtract([6, 6]).divideBy(scale), corner.add([side + 6, side + 6]).divideBy(scale));
    let [current, size] = [];
    pen.scale(sharp, sharp);
    eachFix(box, (group, i) => {
      if (group !== current) {
        current = group;
        pen.fillStyle = pen.strokeStyle = `color-mix(in srgb, ${group.shade} 60%, black)`;
        size = Math.max(0.8, Math.min(5, pixelsAcross(group, z) / Math.sqrt(group.points.length) / 5));
      }
      const [left, top] = [group.points[i].x * scale - corner.x, group.points[i].y * scale - corner.y];
      const isRinged = group.isFar[i] && pixelsAcross(group, z) < 150;
      pen.globalAlpha = (group.isFar[i] ? 1 : 0.6) * (isFaded(group) ? FADED : 1);
      if (size < 2 && !group.isFar[i]) return pen.fillRect(left - size / 2, top - size / 2, size, size);
      pen.beginPath();
      pen.arc(left, top, isRinged ? 2.2 : Math.max(size / 2, 1.5 * group.isFar[i]), 0, 2 * Math.PI);
      pen[isRinged ? "stroke" : "fill"]();
    });
    return tile;
  },
});
map.createPane("fixes");
const dots = new Dots({ pane: "fixes", minZoom: -20, maxZoom: 24, updateWhenZooming: false, keepBuffer: 1 });

function sayWhatIsDrawn() {
  const sum = (of) => shown().reduce((total, group) => total + of(group), 0);
  const words = [`${count(shown().length)} of ${count(groups.length)} ranges are drawn`];
  if (byId("fixes")?.checked) {
    let drawn = 0;
    eachFix(null, () => drawn++);
    const [fixes, held, far] = [sum((g) => g.count), sum((g) => g.points.length), sum((g) => g.fixes.withheld)];
    const dates = ["from", "to"].filter((end) => byId(end)?.value).map((end) => ` ${end} ${byId(end).value}`);
    words.push(`, with ${count(drawn)} of their ${count(fixes)} fixes`);
    if (dates.length) words.push(`: those${dates.join("")} (UTC). The outlines are of all dates`);
    if (held + far < fixes) words.push(". The page holds an even sample of the fixes, and the farthest");
    if (far) words.push(`. It withholds ${count(far)} far from their range`);
  }
  if (shown().some((group) => group.isDoubtful)) words.push(". A dashed outline may not be a home range");
  if (shown().some((group) => group.hasStrays || group.isStray)) words.push(". Far pieces with few fixes may lie out of view");
  byId("drawn").textContent = words.join("") + ".";
}

// The outlines and their names

const pixelsAcross = (group, zoom) => (group.largest ? group.largest.span * 2 ** zoom : SMALLEST);

const ruler = element("canvas").getContext("2d");
ruler.font = `${LABEL_SIZE}px ${getComputedStyle(canvas).fontFamily}`;

function placeMarks() {
  const [size, visible, origin] = [map.getSize(), new Set(shown()), canvas.getBoundingClientRect()];
  const taken = all(".leaflet-control", canvas).map((control) => {
    const { left, top, right, bottom } = control.getBoundingClientRect();
    return L.bounds([left - origin.left, top - origin.top], [right - origin.left, bottom - origin.top]);
  });
  labels.clearLayers();

  // Above a shape or else below it, where the name is whole and covers no other.
  function addLabel(name, colour, top, bottom) {
    if (taken.length >= MOST_LABELS) return;
    const half = L.point(ruler.measureText(name).width / 2 + 2, LABEL_SIZE * 0.7);
    for (const [end, up] of [[top, -1], [bottom, 1]]) {
      const at = map.latLngToContainerPoint(end).add([0, up * (half.y + 2)]);
      if (at.x < 0 || at.x > size.x) continue;
      at.x = Math.min(Math.max(at.x, half.x), size.x - half.x);
      const room = L.bounds(at.subtract(half), at.add(half));
      if (!L.bounds([-1, 0], size.add([1, 0])).contains(room) || taken.some((other) => other.overlaps(room))) continue;
      taken.push(room);
      const html = element("span", { className: "name" }, name);
      html.style.color = colour;
      const icon = L.divIcon({ html, className: "label", iconSize: [0, 0] });
      return L.marker(map.containerPointToLatLng(at), { icon, interactive: false, keyboard: false }).addTo(labels);
    }
  }

  for (const group of groups) group.isFramed = false;
  for (const label of labellers) label(addLabel);
  for (const group of new Set([chosen ?? groups[0], ...groups])) {
    if (!group.marker) continue;
    const isSmall = visible.has(group) && pixelsAcross(group, map.getZoom()) < SMALLEST;
    map[isSmall ? "addLayer" : "removeLayer"](group.marker.setStyle({ fillColor: group.shade }));
    if (!visible.has(group) || group.isFramed) continue;
    addLabel(nameOf(group), `color-mix(in srgb, ${group.shade} 60%, black)`, ...group.ends);
  }
}

// The periods of an animal that is chosen, or alone on the map, each take their own colour.
function chooseColours() {
  const animals = new Set(shown().map((group) => group.id));
  const alone = chosen?.id ?? (animals.size === 1 ? [...animals][0] : null);
  for (const group of groups) {
    const byPeriod = group.periodColour && (byId("colour").value === "period" || group.id === alone);
    group.shade = byPeriod ? group.periodColour : group.colour;
    group.item.style.setProperty("--colour", group.shade);
  }
}

function refresh() {
  const listed = groups.filter((group) => group.found);
  const ticked = shown().length;
  if (!shown().includes(chosen)) chosen = null;
  Object.assign(byId("all"), { checked: ticked === listed.length, indeterminate: 0 < ticked && ticked < listed.length });
  chooseColours();
  // The chosen range comes last, and so lies on top.
  for (const group of [...groups.filter((each) => each !== chosen), ...(chosen ? [chosen] : [])]) {
    const opacity = isFaded(group) ? FADED : 1;
    const style = { color: group.shade, weight: group === chosen ? 3 : 1.3, opacity, fillOpacity: opacity * data.fillOpacity };
    group.item.hidden = !group.found;
    group.button.ariaCurrent = group === chosen ? "true" : null;
    for (let i = levels.length - 1; i >= 0; i--) {
      const { layer, lines } = group.outlines[i];
      const isOn = group.found && group.tick.checked && levels[i].checked;
      if (isOn) layer.setStyle(style).addTo(map).bringToFront();
      else layer.remove();
      for (const line of lines) line.hidden = !levels[i].checked;
    }
  }
  map.closePopup();
  dots.redraw();
  placeMarks();
  sayWhatIsDrawn();
}

// The view

let framed = null;
const viewNow = () => `${map.getZoom()} ${map.getPixelBounds().min}`;

function frame(bounds, padding = 22) {
  if (!bounds.isValid()) return;
  const margins = { paddingTopLeft: [padding && padding + BUTTONS, padding], paddingBottomRight: [padding, padding] };
  map.fitBounds(bounds, { animate: false, ...margins, maxZoom: map.getMaxZoom() - 2 });
  framed = { bounds, padding, view: viewNow() };
}

const around = (some) => some.reduce((bounds, group) => bounds.extend(group.bounds), L.latLngBounds([]));

// The ranges that are shown, without those far from every site, unless there are no others.
function firstView() {
  const near = shown().filter((group) => !group.isStray);
  return around(near.length ? near : shown());
}

// Shows the same area at a new size.
function resize([width, height] = ["", ""]) {
  const { bounds, padding } = framed?.view === viewNow() ? framed : { bounds: map.getBounds(), padding: 0 };
  const before = map.getSize();
  Object.assign(canvas.style, { width, height, flex: width && "none" });
  map.invalidateSize({ pan: false });
  if (!map.getSize().equals(before)) frame(bounds, padding);
}

function choose(group = null) {
  chosen = group;
  refresh();
}

// What a click tells

function describeFix(group, i) {
  const time = group.times[i] === undefined ? "No time" : new Date(group.times[i]).toISOString();
  const lines = [time.replace(/T(.*)\.\d+Z/, data.isPrivate ? " (UTC)" : " $1 UTC")];
  const [degrees, { lat, lng }] = [group.degrees[i], group.places[i]];
  if (degrees) lines.push(`Latitude ${degrees.lat.toFixed(5)}, longitude ${L.Util.wrapNum(degrees.lng, [-180, 180]).toFixed(5)}`);
  else if (!data.isPrivate) lines.push(`x ${+lng.toFixed(2)} m, y ${+lat.toFixed(2)} m`);
  return element("p", {}, element("strong", { className: "name" }, `Fix of ${nameOf(group)}`), `\n${lines.join("\n")}`);
}

function heading(group) {
  const verdict = element("span", { className: `verdict ${group.isDoubtful ? "doubt" : ""}` }, group.verdict);
  return [element("strong", { className: "name" }, nameOf(group)), " ", verdict];
}

map.on("click", ({ latlng, originalEvent: { clientX, clientY, pointerType } }) => {
  const at = map.project(latlng, 0);
  let least = (pointerType === "touch" ? 14 : 7) / 2 ** map.getZoom();
  let fix = null;
  eachFix(L.bounds(at.subtract([least, least]), at.add([least, least])), (group, i) => {
    const distance = group.points[i].distanceTo(at);
    if (distance <= least) [least, fix] = [distance, { group, i }];
  });
  const under = new Set(document.elementsFromPoint(clientX, clientY));
  const hits = shown().flatMap((group) => {
    const outline = group.outlines.find(({ layer }) => under.has(layer.getElement()));
    return outline || under.has(group.marker?.getElement()) ? { group, ...(outline ?? group.outlines.at(-1)) } : [];
  });
  const picked = fix?.group ?? (hits.find(({ group }) => group === chosen) ?? hits[0])?.group ?? null;
  hits.sort((a, b) => (b.group === picked) - (a.group === picked));
  const content = hits.map(({ group, text, coverage }) =>
    element("p", {}, ...heading(group), `\n${text}`, group.count ? `, with ${coverage}% of its ${count(group.count)} fixes` : ""),
  );
  if (fix) content.unshift(describeFix(fix.group, fix.i));
  for (const { text, paths } of described) {
    if (paths.some((path) => under.has(path.getElement()))) content.push(element("p", {}, text));
  }
  if (picked !== chosen) choose(picked);
  if (!content.length) return;
  const options = { maxHeight: 180, minWidth: 250, maxWidth: 280, autoPanPaddingTopLeft: [52, 5] };
  map.openPopup(element("div", {}, ...content), fix ? fix.group.places[fix.i] : latlng, options);
  if (!isInReport && innerWidth > 700) chosen?.item.scrollIntoView({ block: "nearest" });
});

// The list

function addItem(group) {
  const line = (outline) => element("small", {}, outline.text);
  for (const outline of group.outlines) outline.lines = [line(outline), line(outline)];
  const traits = group.traits?.map((pair) => pair.join(": ")).join(", ");
  const why = [traits && `${traits}.`, group.message].filter(Boolean).join(" ");
  const entry = (copy) => [...heading(group), ...group.outlines.map((outline) => outline.lines[copy])];
  group.tick = element("input", { type: "checkbox", checked: true, autocomplete: "off", onchange: refresh, ariaLabel: `Show ${nameOf(group)}` });
  group.button = element("button", {}, ...entry(0), element("small", { className: "why" }, why));
  group.button.onclick = () => {
    group.tick.checked = true;
    frame(group.bounds);
    choose(group);
  };
  group.item = element("li", {}, group.tick, group.button, element("div", { className: "swatch" }, ...entry(1)));
  byId("groups").append(group.item);
}

map.setView([0, 0], 0);
for (const group of groups) {
  Object.assign(group, { found: true, shade: group.colour });
  addOutlines(group);
  if (group.fixes) addFixes(group);
  addItem(group);
}
frame(firstView());
if (byId("fixes")) dots.addTo(map);
map.on("moveend", placeMarks);
search.listeners.push(() => {
  frame(firstView());
  refresh();
});
for (const control of all(".controls input, #colour")) control.onchange = refresh;
byId("all").onchange = ({ target }) => {
  for (const group of groups) if (group.found) group.tick.checked = target.checked;
  refresh();
};
byId("to-ranges").onclick = () => {
  frame(firstView());
  choose();
};
byId("to-fixes")?.addEventListener("click", () => {
  const bounds = around(shown());
  eachFix(null, (group, i) => bounds.extend(group.places[i]));
  frame(bounds);
  choose();
});
if (byId("from")) {
  const ends = groups.flatMap(({ times }) => (times.length ? [times[0], times.at(-1)] : [])).sort((a, b) => a - b);
  const [min, max] = [ends[0], ends.at(-1)].map((time) => new Date(time).toISOString().slice(0, 10));
  for (const end of ["from", "to"]) Object.assign(byId(end), { min, max });
}
addEventListener("pageshow", () => setTimeout(refresh)); // after Back, a browser may restore controls unannounced
addEventListener("beforeprint", () => resize(PAPER));
addEventListener("afterprint", () => resize());
new ResizeObserver(() => canvas.style.width || resize()).observe(canvas); // a frame has no size until it is shown
