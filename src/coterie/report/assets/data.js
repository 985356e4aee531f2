// Unpacking the payload. A node is its place in the listing: by community, most central first.

const UNSURE = 60; // confidence, in percent, below which a node is drawn hollow
const SPOT_UNIT = 250;

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function records(columns) {
  const keys = Object.keys(columns);
  return columns[keys[0]].map((_, at) => Object.fromEntries(keys.map((key) => [key, columns[key][at]])));
}

function adjacency({ count, step }) {
  const neighbours = new Map();
  const add = (from, to) => neighbours.get(from)?.push(to) ?? neighbours.set(from, [to]);
  let at = 0;
  count.forEach((links, node) => {
    for (let other = node, left = links; left > 0; left--) {
      other += step[at++];
      add(node, other);
      add(other, node);
    }
  });
  return (node) => neighbours.get(node) ?? [];
}

const data = await unpack(document.getElementById("payload").textContent);
const nodes = data.nodes;
const neighboursOf = adjacency(data.links);
const mapped = records(data.communities);
const ties = records(data.ties);

// Communities that are not on the map, and the unassigned nodes, have only an id and a listing.
const communities = new Map(mapped.map((community) => [community.id, community]));
let firstSpot = 0;
for (const community of mapped) {
  Object.assign(community, { colour: data.palette[community.colour], firstSpot, ties: [], listed: 0 });
  firstSpot += community.drawn;
}
for (const tie of ties) mapped[tie.source].ties.push(tie);
nodes.community.forEach((id, node) => {
  if (!communities.has(id)) communities.set(id, { id, listed: 0, drawn: 0, ties: [], traits: [] });
  const community = communities.get(id);
  community.first ??= node;
  community.listed++;
});
for (const community of mapped) community.drawn = Math.min(community.drawn, community.listed);

const communityOf = (node) => communities.get(nodes.community[node]);
const nameOf = (node) => nodes.name[node] || nodes.id[node];
const hasEvidence = (node) => nodes.confidence[node] >= 0;
const membersOf = (community, most = Infinity) =>
  Array.from({ length: Math.min(most, community.listed) }, (_, rank) => community.first + rank);
const centralNames = (community, most) => membersOf(community, most).map(nameOf).join(", ");
const titleOf = (community) => (community.id < 0 ? "Unassigned" : `Community ${community.id}`);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const confidenceOf = (node) =>
  hasEvidence(node) ? `confidence ${(nodes.confidence[node] / 100).toFixed(2)}` : "no evidence";
const communityLink = (community) => `#community=${community.id}`;
// The place tells apart ids that look the same once shortened.
const nodeLink = (node) => `#node=${encodeURIComponent(nodes.id[node])}&at=${node}`;

/** Where a drawn member lies in its community's unit disc. */
function spotOf(node) {
  const community = communityOf(node);
  const at = community.firstSpot + node - community.first;
  return [data.spots.x[at] / SPOT_UNIT, data.spots.y[at] / SPOT_UNIT];
}

const folded = (text) => text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");
let searchable;

/** The nodes whose id or name holds the text: exact matches, then those that begin with it. */
function findNodes(text) {
  searchable ??= nodes.id.map((id, node) => folded(`\n${id}\n${nodes.name[node] ?? ""}\n`));
  const needle = folded(text);
  const [start, whole, tiers] = [`\n${needle}`, `\n${needle}\n`, [[], [], []]];
  searchable.forEach((entry, node) => {
    if (entry.includes(needle)) tiers[entry.includes(whole) ? 0 : entry.includes(start) ? 1 : 2].push(node);
  });
  return tiers.flat();
}
