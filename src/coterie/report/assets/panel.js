// The lists beside the map. Users' text enters the page only as text nodes.

const panel = document.getElementById("panel");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const heading = (text) => element("h3", {}, text);
const note = (text) => element("p", { className: "note" }, text);

function badge(community) {
  const made = element("span", { className: "badge" }, community.id < 0 ? "none" : `${community.id}`);
  made.style.borderColor = community.colour ?? "";
  return made;
}

function row(href, mark, main, detail, figure) {
  const what = element("span", { className: "what" }, element("span", {}, main), detail && element("small", {}, detail));
  return element("a", { className: "row", href, title: main }, mark, what, element("small", {}, figure));
}

function communityRow(community, figure = counted(community.size ?? community.listed, "node")) {
  const traits = community.traits.slice(0, 3).map(([label]) => label).join(" · ");
  return row(communityLink(community), badge(community), centralNames(community, 3), traits, figure);
}

function nodeRow(node, marked = true) {
  const id = marked && nameOf(node) !== nodes.id[node] && `id ${nodes.id[node]}`;
  const figure = `${counted(nodes.degree[node], "link")} · ${confidenceOf(node)}`;
  return row(nodeLink(node), marked && badge(communityOf(node)), nameOf(node), id, marked ? confidenceOf(node) : figure);
}

/** A list that starts with a few rows, and doubles on request. */
function growingList(items, rowOf, first = 50) {
  const [rows, more] = [element("div", {}), element("button", {})];
  more.onclick = () => {
    const shown = rows.childElementCount;
    for (const item of items.slice(shown, shown + clamp(shown, first, 2000))) rows.append(rowOf(item));
    more.hidden = rows.childElementCount >= items.length;
    more.textContent = `Show more (${(items.length - rows.childElementCount).toLocaleString("en")} left)`;
  };
  more.onclick();
  return element("div", {}, rows, more);
}

function fillPanel(...parts) {
  panel.replaceChildren(...parts.filter(Boolean));
  panel.scrollTop = 0;
}

const section = (title, items, rowOf, first) => (items.length ? [heading(title), growingList(items, rowOf, first)] : []);

function showOverviewPanel() {
  const others = [...communities.values()].filter(({ size, id }) => !size && id >= 0);
  const [lone, small] = [false, true].map((wanted) => others.filter(({ first }) => hasEvidence(first) === wanted));
  fillPanel(
    ...section("Communities and central members", mapped, (community) => communityRow(community), 100),
    ...section("Too small for the map", small, (community) => communityRow(community), 10),
    ...section("Alone, without evidence", lone, ({ first }) => nodeRow(first), 10),
    ...section("Unassigned", communities.has(-1) ? membersOf(communities.get(-1)) : [], nodeRow, 10),
  );
}

function showSearchPanel(text) {
  const found = findNodes(text);
  const partial = nodes.id.length < data.total;
  fillPanel(
    heading(found.length ? `${counted(found.length, "node")} found` : "No node found"),
    found.length > 0 && growingList(found, nodeRow),
    partial && note(`To stay small, this page holds only the most central ${counted(nodes.id.length, "node")}.`),
  );
}

function nodeCard(node) {
  const neighbours = neighboursOf(node);
  const id = nameOf(node) === nodes.id[node] ? "" : `id ${nodes.id[node]} · `;
  const community = communityOf(node);
  return element(
    "div",
    { className: "selection" },
    element("h2", {}, nameOf(node)),
    note(`${id}${titleOf(community)} · ${confidenceOf(node)} · ${counted(nodes.degree[node], "link")}`),
    community.drawn > 0 && node - community.first >= community.drawn && note("It is not among the central members drawn."),
    ...section("Linked to", neighbours, nodeRow, 8),
    !data.links.complete && neighbours.length < nodes.degree[node] && note(`This page holds ${neighbours.length} of its links.`),
  );
}

function showCommunityPanel(community, chosen) {
  const size = community.size ?? community.listed;
  const conductance = community.conductance == null ? "" : ` · conductance ${community.conductance.toFixed(3)}`;
  const trait = ([label, comparison]) => element("p", { className: "trait" }, label, " ", element("small", {}, comparison));
  fillPanel(
    chosen >= 0 && nodeCard(chosen),
    element("h2", {}, badge(community), titleOf(community)),
    note(counted(size, "node") + conductance),
    ...section("Set apart by", community.traits, trait),
    ...section("Members, most central first", membersOf(community), (node) => nodeRow(node, false), 12),
    community.listed < size && note(`This page holds ${community.listed.toLocaleString("en")} of them.`),
    ...section("Share of its outside links", community.ties, (tie) => communityRow(mapped[tie.target], `${tie.share || "<1"}%`)),
  );
}
