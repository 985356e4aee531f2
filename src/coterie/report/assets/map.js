// The two scenes: all communities with their ties, and one community with its members.

const MOST_LINES = 8000;
const MOST_LABELS = 150;
const RIM = 1.16; // where an open community's neighbours sit

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const shortened = (text, most) => (text.length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

/** Draw segments as a few paths: enough of them for crossings to darken, few enough to be quick. */
function drawLines(canvas, segments, attributes) {
  const stride = Math.ceil(segments.length / MOST_LINES);
  const paths = [];
  for (let at = 0; at < segments.length; at += stride) {
    const [from, to] = segments[at].map((point) => point.map((value) => value.toFixed(1)));
    (paths[(at / stride) % 12] ??= []).push(`M${from}L${to}`);
  }
  for (const path of paths) shape(canvas.root, "path", { d: path.join(""), ...attributes });
}

const lineOpacity = (count) => clamp(11 / Math.sqrt(count), 0.12, 0.65);

function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.6 * green + 0.1 * blue > 105 ? "#000" : "#fff";
}

/** Return a function that writes a label, on a coloured `ground` or not, unless it would cover another. */
function labeller(canvas) {
  const boxes = [];
  return (text, [x, y], strong = false, ground = null) => {
    const half = text.length * (strong ? 4.1 : 3.4) + 2;
    const covers = ([atX, atY, width]) => Math.abs(atX - x) < width + half && Math.abs(atY - y) < 14;
    if (boxes.length >= MOST_LABELS || !canvas.shows([x, y], 0) || boxes.some(covers)) return false;
    boxes.push([x, y, half]);
    const style = ground ? `stroke: none; fill: ${inkOn(ground)}` : "";
    shape(canvas.root, "text", { x, y: y + 4, style, class: strong ? "strong" : "" }).textContent = text;
    return true;
  };
}

function drawDisc(canvas, community, [cx, cy], r, opacity = 1) {
  const about = [centralNames(community, 3), ...community.traits.slice(0, 2).map(([label]) => label)];
  const label = [`${titleOf(community)}: ${counted(community.size, "node")}`, ...about].join("\n");
  // The list beside the map serves the keyboard better than thousands of discs would.
  const link = shape(canvas.root, "a", { href: communityLink(community), "aria-label": label, tabindex: -1 });
  shape(link, "circle", { cx, cy, r, class: "community", fill: community.colour, "fill-opacity": opacity });
}

/** How a node looks: larger with more links, and hollow if its community is in doubt. */
function nodeLook(node, [cx, cy], room, mostLinks) {
  const { colour } = communityOf(node);
  const r = Math.max(1, room * (0.5 + 0.5 * Math.sqrt(nodes.degree[node] / mostLinks)));
  if (nodes.confidence[node] >= UNSURE) return { cx, cy, r, fill: colour };
  return { cx, cy, r: 0.85 * r, fill: "var(--card)", stroke: colour, "stroke-width": clamp(r / 3, 0.8, 2.5) };
}

const mostLinksAmong = (members) => members.reduce((most, node) => Math.max(most, nodes.degree[node]), 1);

/** The links among the nodes that `points` places, each once. */
function linksAmong(points, wanted = () => true) {
  return [...points].flatMap(([node, point]) =>
    neighboursOf(node)
      .filter((other) => other > node && points.has(other) && wanted(node, other))
      .map((other) => [point, points.get(other)]),
  );
}

function drawTies(canvas) {
  const busy = clamp(8 / Math.sqrt(mapped.length), 0.22, 1);
  const byWidth = new Map();
  for (const tie of ties.filter(({ drawn }) => drawn)) {
    const ends = [mapped[tie.source], mapped[tie.target]];
    const widest = Math.min(11, canvas.scale * Math.min(...ends.map(({ radius }) => radius)));
    const width = Math.max(0.5, Math.round(2 * Math.min(widest, 11 * (tie.strength / 1000) ** 0.7)) / 2);
    if (!byWidth.has(width)) byWidth.set(width, []);
    byWidth.get(width).push(ends.map(({ x, y }) => canvas.at(x, y)));
  }
  for (const [width, segments] of byWidth) {
    drawLines(canvas, segments, { "stroke-width": width, opacity: 0.4 * busy });
  }
}

function drawAllMembers(canvas) {
  const points = new Map();
  for (const community of mapped) {
    for (const node of membersOf(community, community.drawn)) {
      const [x, y] = spotOf(node);
      points.set(node, canvas.at(community.x + community.radius * x, community.y + community.radius * y));
    }
  }
  const together = (node, other) => nodes.community[node] === nodes.community[other];
  const [inside, between] = [linksAmong(points, together), linksAmong(points, (...ends) => !together(...ends))];
  const opacity = lineOpacity(inside.length + between.length);
  drawLines(canvas, between, { opacity: 0.7 * opacity, "stroke-width": 0.8 });
  drawLines(canvas, inside, { opacity });
  const mostLinks = mostLinksAmong([...points.keys()]);
  return [...points].map(([node, point]) => {
    const { radius, drawn } = communityOf(node);
    const look = nodeLook(node, point, Math.min(13, (0.38 * canvas.scale * radius) / Math.sqrt(drawn)), mostLinks);
    shape(canvas.root, "circle", { ...look, class: "dot" });
    return [node, look];
  });
}

const underneath = ({ cx, cy, r }) => [cx, cy + r + 8];

/** A number under a community's id would only confuse, so such a name gives way to the size. */
function captionOf(community) {
  const caption = community.traits[0]?.[0] ?? centralNames(community, 1);
  return /\p{L}/u.test(caption) ? caption : counted(community.size, "node");
}

function overviewScene() {
  const edge = (axis, side) => side * Math.max(...mapped.map((disc) => side * disc[axis] + disc.radius));
  const { detailed } = data;
  const lines = detailed ? "Dots are nodes, hollow where unsure." : "Area shows size, and lines the strongest ties.";
  return {
    key: "all",
    bounds: mapped.length ? [edge("x", -1), edge("y", -1), edge("x", 1), edge("y", 1)] : [-1, -1, 1, 1],
    legend: mapped.length ? `Each disc is a community: click to open it. ${lines}` : "There are no communities to draw.",
    draw(canvas) {
      const discs = mapped
        .map((community) => [community, canvas.at(community.x, community.y), canvas.scale * community.radius])
        .filter(([, point, radius]) => canvas.shows(point, radius));
      if (!detailed) drawTies(canvas);
      for (const disc of discs) drawDisc(canvas, ...disc, detailed ? 0.14 : 1);
      const dots = detailed ? drawAllMembers(canvas) : [];
      const label = labeller(canvas);
      for (const [community, [x, y], radius] of discs) {
        if (detailed) {
          if (radius > 9) label(`${community.id}`, [x, y - radius], true);
        } else if (radius > 38) {
          label(`${community.id}`, [x, y - 8], true, community.colour);
          label(shortened(captionOf(community), Math.floor(radius / 3.6)), [x, y + 9], false, community.colour);
        } else if (radius > 3 + 3.5 * `${community.id}`.length) {
          label(`${community.id}`, [x, y], radius > 18, community.colour);
        }
      }
      const named = dots.filter(([, look]) => look.r >= 5.5).sort(([, one], [, other]) => other.r - one.r);
      for (const [node, look] of named) label(shortened(nameOf(node), 18), underneath(look));
    },
  };
}

/** Places on the rim for the strongest ties, each as near as can be to its bearing on the map. */
function rimOf(community) {
  const SLOTS = 20;
  const taken = new Set();
  return community.ties.map((tie) => {
    const other = mapped[tie.target];
    const wanted = Math.round((Math.atan2(other.y - community.y, other.x - community.x) / Math.PI / 2) * SLOTS);
    const slot = [0, 1, -1, 2, -2, 3, -3, 4].map((by) => (wanted + by + SLOTS) % SLOTS).find((at) => !taken.has(at));
    taken.add(slot);
    const angle = (2 * Math.PI * slot) / SLOTS;
    return { other, share: tie.share, x: RIM * Math.cos(angle), y: RIM * Math.sin(angle) };
  });
}

function communityScene(community, chosen) {
  const members = membersOf(community, community.drawn);
  const rim = rimOf(community);
  const reach = rim.length ? RIM + 0.07 : 1;
  const part = community.drawn < community.size ? `The ${community.drawn} most central of ${counted(community.size, "member")}. ` : "";
  return {
    key: community.id,
    bounds: [-reach, -reach, reach, reach],
    legend: `${part}Larger nodes have more links; hollow ones are unsure.${rim.length ? " Tied communities are on the rim." : ""}`,
    draw(canvas) {
      const [cx, cy] = canvas.at(0, 0);
      shape(canvas.root, "circle", { cx, cy, r: canvas.scale, fill: community.colour, opacity: 0.08 });
      const points = new Map(members.map((node) => [node, canvas.at(...spotOf(node))]));
      const outside = new Map(rim.map(({ other, x, y }) => [other.id, canvas.at(x, y)]));
      const segmentsOf = (node, endOf) =>
        [...new Set(neighboursOf(node).map(endOf))].filter(Boolean).map((end) => [points.get(node), end]);
      const toRim = (other) => outside.get(nodes.community[other]);
      const focus = points.has(chosen) ? new Set([chosen, ...neighboursOf(chosen)]) : null;

      const [inner, leaving] = [linksAmong(points), members.flatMap((node) => segmentsOf(node, toRim))];
      const opacity = lineOpacity(inner.length + leaving.length) * (focus ? 0.5 : 1);
      if (leaving.length < 150) drawLines(canvas, leaving, { opacity: 0.8 * opacity, "stroke-dasharray": "2 4" });
      drawLines(canvas, inner, { opacity });
      if (focus) {
        const own = segmentsOf(chosen, (other) => points.get(other) ?? toRim(other));
        drawLines(canvas, own, { class: "chosen", opacity: clamp(4 / Math.sqrt(own.length), 0.3, 0.8), "stroke-width": 1.3 });
      }

      for (const { other, share } of rim) drawDisc(canvas, other, outside.get(other.id), 13 + Math.sqrt(share));
      const room = Math.min(15, (0.44 * canvas.scale) / Math.sqrt(members.length * view.zoom));
      const mostLinks = mostLinksAmong(members);
      const looks = new Map(members.map((node) => [node, nodeLook(node, points.get(node), room, mostLinks)]));
      for (const [node, look] of looks) {
        const about = `${nameOf(node)}\n${counted(nodes.degree[node], "link")}, ${confidenceOf(node)}`;
        const link = shape(canvas.root, "a", { href: nodeLink(node), "aria-label": about, tabindex: -1 });
        const state = node === chosen ? "chosen" : focus && !focus.has(node) ? "faded" : "";
        shape(link, "circle", { ...look, class: `node ${state}` });
      }

      const label = labeller(canvas);
      for (const { other } of rim) label(`${other.id}`, outside.get(other.id), true, other.colour);
      let allowed = members.length <= 80 ? 80 : 25 * view.zoom;
      for (const node of focus ?? members) {
        if (allowed < 1 || !looks.has(node)) continue;
        allowed -= label(shortened(nameOf(node), 24), underneath(looks.get(node)), node === chosen);
      }
    },
  };
}
