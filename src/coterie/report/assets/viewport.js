// Panning, zooming and tips. A scene is drawn in pixels, so that labels keep their size.

const svg = document.getElementById("map");
const tip = document.getElementById("tip");
const MARGIN = { side: 24, top: 34, bottom: 50 };
const view = { scene: null, zoom: 1, x: 0, y: 0, pending: false };

function shape(parent, tag, attributes = {}) {
  const element = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

function redraw() {
  view.pending = false;
  if (!view.scene) return;
  const { clientWidth: width, clientHeight: height } = svg;
  const [left, top, right, bottom] = view.scene.bounds;
  const tall = height - MARGIN.top - MARGIN.bottom;
  const scale = view.zoom * Math.min((width - 2 * MARGIN.side) / (right - left), tall / (bottom - top));
  if (!(scale > 0)) return;
  const middle = [width / 2 + view.x, MARGIN.top + tall / 2 + view.y];
  svg.replaceChildren();
  view.scene.draw({
    root: shape(svg, "g"),
    scale,
    width,
    height,
    at: (x, y) => [middle[0] + scale * (x - (left + right) / 2), middle[1] + scale * (y - (top + bottom) / 2)],
    shows: ([x, y], radius) => x > -radius && y > -radius && x < width + radius && y < height + radius,
  });
}

function redrawSoon() {
  if (!view.pending) requestAnimationFrame(redraw);
  view.pending = true;
}

function showScene(scene) {
  if (scene.key !== view.scene?.key) Object.assign(view, { zoom: 1, x: 0, y: 0 });
  view.scene = scene;
  tip.hidden = true;
  document.getElementById("legend").textContent = scene.legend;
  redraw();
}

/** Zoom about a point, given in pixels from the middle of the map. */
function zoomBy(factor, x = 0, y = 0) {
  const zoom = Math.min(60, Math.max(1, view.zoom * factor));
  const grown = zoom / view.zoom;
  Object.assign(view, { zoom, x: x + (view.x - x) * grown, y: y + (view.y - y) * grown });
  if (zoom === 1) Object.assign(view, { x: 0, y: 0 });
  redrawSoon();
}

document.getElementById("zoom-in").onclick = () => zoomBy(1.6);
document.getElementById("zoom-out").onclick = () => zoomBy(1 / 1.6);
document.getElementById("zoom-fit").onclick = () => zoomBy(0);
new ResizeObserver(redrawSoon).observe(svg);

svg.addEventListener("wheel", (event) => {
  if (view.zoom === 1 && event.deltaY > 0) return; // nothing to zoom out of: scroll the page
  event.preventDefault();
  const box = svg.getBoundingClientRect();
  const factor = Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002));
  zoomBy(factor, event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2);
}, { passive: false });

let drag = null;
svg.addEventListener("dragstart", (event) => event.preventDefault());
svg.addEventListener("pointerdown", (event) => {
  if (event.button === 0) drag = { x: event.clientX, y: event.clientY, shift: null };
});
svg.addEventListener("pointermove", (event) => {
  if (!drag) return showTip(event);
  const shift = [event.clientX - drag.x, event.clientY - drag.y];
  if (!drag.shift && Math.hypot(...shift) < 5) return;
  svg.setPointerCapture(event.pointerId); // which also keeps the drag from ending in a click
  drag.shift = shift;
  svg.firstChild.setAttribute("transform", `translate(${shift})`);
});
for (const ending of ["pointerup", "pointercancel"]) {
  addEventListener(ending, () => {
    if (drag?.shift) {
      Object.assign(view, { x: view.x + drag.shift[0], y: view.y + drag.shift[1] });
      redrawSoon();
    }
    drag = null;
  });
}
svg.addEventListener("pointerleave", () => (tip.hidden = true));

function showTip(event) {
  const text = event.target.closest("a")?.getAttribute("aria-label");
  tip.hidden = !text;
  if (!text) return;
  const box = svg.getBoundingClientRect();
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX - box.x + 14, box.width - tip.offsetWidth - 4))}px`;
  tip.style.top = `${Math.min(event.clientY - box.y + 16, box.height - tip.offsetHeight - 4)}px`;
}
