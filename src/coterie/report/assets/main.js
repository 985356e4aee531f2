// The address says what is open, so the back button works and a view can be linked to.

const search = document.getElementById("search");

function opened() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const [id, at] = [asked.get("node"), Number(asked.get("at"))];
  const node = nodes.id[at] === id ? at : nodes.id.indexOf(id);
  const community = node >= 0 ? communityOf(node) : communities.get(parseInt(asked.get("community")));
  return { community, node, absent: node < 0 ? id : null };
}

function showPanel() {
  const { community, node, absent } = opened();
  const text = search.value.trim() || absent;
  if (text) showSearchPanel(text);
  else if (community) showCommunityPanel(community, node);
  else showOverviewPanel();
}

function show() {
  const { community, node } = opened();
  search.value = "";
  document.getElementById("back").hidden = !community;
  showScene(community?.drawn ? communityScene(community, node) : overviewScene());
  showPanel();
}

addEventListener("hashchange", show);
addEventListener("click", (event) => {
  const href = event.target.closest?.("a")?.getAttribute("href");
  if (!href) return;
  if (href === location.hash) show();
  document.getElementById("explorer").scrollIntoView({ block: "nearest" });
});
addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target === search && search.value.trim()) panel.querySelector("a")?.click();
  if (key === "Escape" && !search.value && opened().community) location.hash = "all";
});
search.addEventListener("input", showPanel);
show();
document.body.dataset.ready = "";
