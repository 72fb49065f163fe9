"use strict";
// What only a map with coordinates has: a basemap, the layers of backdrop/web.py, and the frames of far sites.
const SITE_WIDTH = 0.35; // of the map; a site that is wider on the screen loses its frame
const boundsOf = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);
for (const [pane, zIndex] of Object.entries({ coasts: 210, pictures: 220, context: 230, places: 460 })) {
  map.createPane(pane).style.zIndex = zIndex;
}
if (data.basemap) L.tileLayer(data.basemap.url, { maxNativeZoom: data.basemap.deepest, maxZoom: 24 }).addTo(map);
const credit = element("div", { id: "credit" });
Object.assign(L.control({ position: "bottomright" }), { onAdd: () => credit }).addTo(map);

function drawShape(shape, pane) {
  const options = { fillRule: "nonzero", smoothFactor: 0.5, ...shape.style, pane, interactive: Boolean(shape.text) };
  const rings = ringsOf(shape, shape.step);
  const dots = () => L.featureGroup(rings.map(([at]) => L.circleMarker(at, { radius: 3, ...options, fillOpacity: 1 })));
  const drawn = [dots, () => L.polyline(rings, options), () => L.polygon(rings, options)][shape.dimension]();
  if (shape.text) described.push({ text: shape.text, paths: drawn.getLayers?.() ?? [drawn] });
  return drawn;
}

function key(colour, name) {
  const patch = element("i");
  patch.style.background = colour;
  return [patch, element("span", { className: "name" }, name)];
}

for (const layer of data.layers) {
  const { pane, opacity, images = [], keys = {} } = layer;
  layer.drawn = L.layerGroup([
    ...images.map(({ url, box }) => L.imageOverlay(url, boundsOf(box), { pane, opacity })),
    ...layer.shapes.map((shape) => drawShape(shape, pane)),
  ]);
  layer.tick = element("input", { type: "checkbox", checked: layer.isOn, autocomplete: "off", onchange: showLayers });
  const classes = Object.entries(keys).map(([name, colour]) => element("small", {}, ...key(colour, name)));
  byId("layers").append(element("li", {}, element("label", {}, layer.tick, ...key(layer.colour, layer.name)), ...classes));
}

const frames = L.layerGroup().addTo(map);

function showLayers() {
  const credits = [data.basemap?.attribution];
  for (const layer of data.layers) {
    const isOn = layer.tick.checked && map.getZoom() <= (layer.deepest ?? Infinity);
    map[isOn ? "addLayer" : "removeLayer"](layer.drawn);
    if (isOn) credits.push(layer.credit);
  }
  credit.textContent = credits.filter(Boolean).join(". ");
}

// Round each site that has a range in view, a frame with its number. A click on it zooms there.
function frameSites(addLabel) {
  frames.clearLayers();
  const visible = new Set(shown());
  data.sites.forEach((site, at) => {
    const own = site.map((index) => groups[index]).filter((group) => visible.has(group));
    if (!own.length) return;
    const corners = [around(own).getNorthWest(), around(own).getSouthEast()];
    const [low, high] = corners.map((corner, i) => map.latLngToContainerPoint(corner).add(i ? [7, 7] : [-7, -7]));
    if (high.distanceTo(low) > SITE_WIDTH * map.getSize().x) return;
    const box = L.latLngBounds([low, high].map((point) => map.containerPointToLatLng(point)));
    const style = { color: "#1d2530", weight: 1, fillOpacity: 0, className: "site", bubblingMouseEvents: false };
    L.rectangle(box, style).on("click", () => frame(around(own))).addTo(frames);
    const sides = ["getNorth", "getSouth"].map((side) => L.latLng(box[side](), box.getCenter().lng));
    addLabel(`Site ${at + 1}`, "#1d2530", ...sides);
    for (const group of own) group.isFramed = true;
  });
}

labellers.push(frameSites);
map.on("zoomend", showLayers);
addEventListener("pageshow", () => setTimeout(showLayers));
showLayers();
byId("site")?.addEventListener("change", ({ target }) => {
  const site = data.sites[target.value];
  frame(site ? around(site.map((index) => groups[index])) : firstView());
});
