import base64
import gzip
import json
import re
import shutil

import networkx as nx
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import coterie
from coterie.report import page as page_module
from coterie.report import payload as payload_module
from coterie.report.page import report_html, write_report

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


def payload_of(html):
    packed = re.search(r'id="payload"[^>]*>([^<]*)<', html)[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def links_of(payload):
    ids, steps = payload["nodes"]["id"], iter(payload["links"]["step"])
    return {
        frozenset([ids[node], ids[other]])
        for node, count in enumerate(payload["links"]["count"])
        for other in node + np.cumsum([next(steps) for _ in range(count)], dtype=int)
    }


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def show(browser, tmp_path):
    """Open a model's report. It must raise no error or dialog, and ask for no other file."""
    page, path, faults = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))

    def opened(model):
        write_report(model, path)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    page.close()
    assert not faults


def test_the_page_holds_every_node_and_link_of_a_small_network(karate):
    payload = payload_of(report_html(karate.model))
    nodes = payload["nodes"]
    assert dict(zip(nodes["id"], nodes["community"], strict=True)) == {
        str(node): karate[node] for node in karate
    }
    assert links_of(payload) == {frozenset(map(str, e)) for e in nx.karate_club_graph().edges}


def test_unused_columns_and_folders_stay_out(staff, tmp_path):
    html = report_html(staff.model)
    everything = html + json.dumps(payload_of(html), ensure_ascii=False)
    assert "Zoë 7" in everything and "confidential" not in everything
    (tmp_path / "ties.csv").write_text("source,target\na,b\nb,a\nb,c\n")
    html = report_html(coterie.detect(tmp_path / "ties.csv").model)
    assert "ties.csv: 1 record" in html and tmp_path.name not in html


def test_the_same_data_gives_the_same_page():
    edges = [(f"n{a}", f"n{b}") for a, b in nx.les_miserables_graph().edges]
    turned = [(b, a) for a, b in reversed(edges)]
    assert report_html(coterie.detect(edges).model) == report_html(coterie.detect(turned).model)


def test_a_network_too_large_keeps_its_central_nodes_and_true_links(monkeypatch):
    monkeypatch.setattr(payload_module, "MOST_BYTES", 90_000)
    monkeypatch.setattr(payload_module, "MOST_LINKS", 1_500)
    rng = np.random.default_rng(0)
    graph = nx.relabel_nodes(nx.barabasi_albert_graph(4000, 2, 0), lambda _: rng.bytes(24).hex())
    found = coterie.detect(graph)
    html = report_html(found.model)
    payload = payload_of(html)
    assert len(html) < 90_000 + 70_000 and not payload["links"]["complete"]
    assert 1_000 < len(payload["nodes"]["id"]) < 4_000
    central = {node for each in found.summary().communities for node in each.central}
    assert central <= set(payload["nodes"]["id"])
    assert len(links := links_of(payload)) == 1_500
    assert all(graph.has_edge(*link) for link in links)


def test_a_failure_leaves_the_old_file(karate, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(coterie.InputError, match="cannot be written"):
        karate.report(tmp_path / "no such folder" / "report.html")
    monkeypatch.setattr(page_module, "packed_payload", interrupt)
    with pytest.raises(KeyboardInterrupt):
        karate.report(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_open_a_community_then_a_member_then_go_back(show, staff):
    page = show(staff.model)
    expect(page.locator("#map .community")).to_have_count(3)
    page.click(f'#map a[href="#community={staff[100]}"]')
    expect(page.locator("#map .node")).to_have_count(40)
    expect(page.locator("#panel")).to_contain_text("role = pilot 100%, overall 33%")
    page.click('#map a[href^="#node=100&"]')
    expect(page.locator(".selection h2")).to_have_text("Zoë 100")
    page.go_back()
    expect(page.locator(".selection")).to_have_count(0)
    page.click("#back")
    expect(page.locator("#map .dot")).to_have_count(120)


def test_search_finds_a_node_by_name_whatever_the_case_and_accents(show, staff):
    page = show(staff.model)
    page.fill("#search", "ZOE 11")
    expect(page.locator("#panel h3")).to_have_text("11 nodes found")
    page.press("#search", "Enter")
    expect(page.locator(".selection h2")).to_have_text("Zoë 11")
    expect(page.locator("#map circle.chosen")).to_have_count(1)
    page.fill("#search", "nobody")
    expect(page.locator("#panel")).to_have_text("No node found")


def test_the_least_certain_node_comes_first_and_opens(show, karate):
    page = show(karate.model)
    page.click("#uncertain a >> nth=0")
    least = karate.nodes[karate.confidence.argmin()]
    expect(page.locator(".selection h2")).to_have_text(str(least))
    expect(page.locator(".selection .row")).to_have_count(nx.karate_club_graph().degree[least])


def test_users_text_stays_text(show, awkward):
    page = show(awkward.model)
    for name in [
        "R&D <1>",
        "</script>",
        "=1+1",
        "bell\\x07",
        "\\x1b[2J<img src=x onerror=alert(1)>",
    ]:
        page.locator("#uncertain").get_by_text(name).click()
        expect(page.locator(".selection h2")).to_have_text(name)
    expect(page.locator("#panel")).to_contain_text("<i>\\x1b = </table>")
    assert page.locator("img, b, i").count() == 0


def test_layers_front_changes_and_unassigned_nodes_are_shown(show, updated):
    page = show(updated)
    expect(page.locator("#layers tbody tr").first).to_contain_text(re.compile(r"work\s+0.750"))
    expect(page.locator("#front circle")).to_have_count(3)
    expect(page.locator("#front .nearest")).to_contain_text("4 communities")
    expect(page.locator("#changes")).to_contain_text("Community 3 split, and gave rise to 9")
    expect(page.locator("header")).to_contain_text("refit is advised")
    page.locator("#changes").get_by_text("23").click()
    expect(page.locator(".selection")).to_contain_text("Unassigned")


def test_a_network_without_links_still_has_a_page(show):
    page = show(coterie.detect(nx.empty_graph(3)).model)
    expect(page.locator("#panel .row")).to_have_count(3)
    expect(page.locator("#legend")).to_contain_text("no communities")


def test_two_thousand_communities_can_be_zoomed_dragged_and_searched(show):
    found = coterie.detect(nx.ring_of_cliques(2000, 4), resolution=300)
    page = show(found.model)
    discs = page.locator("#map .community")
    expect(discs).to_have_count(2000)
    for _ in range(3):
        page.click("#zoom-in")
    expect(page.locator("#map text").first).to_be_attached()
    # The map is redrawn on the next frame, so this waits; it fails if the count never falls.
    expect(discs.nth(599)).not_to_be_attached()
    page.mouse.move(400, 400)
    page.mouse.down()
    page.mouse.move(500, 450)
    page.mouse.up()
    assert "#" not in page.url  # a drag opens nothing
    page.fill("#search", "7777")
    page.press("#search", "Enter")
    expect(page.locator(".selection")).to_contain_text(f"Community {found[7777]} ")
