"""The table's and the viewer's scripts on a bare page, at the widths of a phone and a notebook.

With SCREENSHOTS set to a folder, it saves pictures there.
"""

import dataclasses
import itertools
import json
import os
from pathlib import Path

import lab
import pytest
from playwright.sync_api import sync_playwright

from jugurk.envs import agurk, jug
from jugurk.envs.core.cards import CARD_NAMES
from jugurk.explore import Table, Viewer, record
from jugurk.explore.widget.scenes import SCRIPT, STYLE

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("width", [360, 620])]
RENDER = """async ([script, state]) => {
  const module = await import(URL.createObjectURL(new Blob([script], {type: "text/javascript"})));
  const values = JSON.parse(state), listeners = {};
  const on = (event, listener) => (listeners[event] = listener);
  const model = {get: (name) => values[name], on, send: () => listeners["msg:custom"]()};
  module.default.render({model, el: document.body});
}"""
BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright, lab.chromium(playwright) as browser:
        yield browser.new_page(reduced_motion="reduce")


def show(page, width, widget):
    page.set_viewport_size({"width": width, "height": 640})
    page.set_content(f"<!doctype html><style>body {{ margin: 0 }} {STYLE}</style>")
    page.evaluate(RENDER, [SCRIPT, json.dumps(widget.get_state())])


def check_fit(page, name):
    width = page.viewport_size["width"]
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    felt = page.locator(".jk-felt").bounding_box()
    for box in page.locator(".jk-felt :is(button, .jk-card, .jk-plate)").evaluate_all(BOXES):
        assert felt["x"] <= box["left"] <= box["right"] <= felt["x"] + felt["width"]


def overlap(one, other):
    sides = (("left", "right"), ("top", "bottom"))
    return all(one[low] < other[high] and other[low] < one[high] for low, high in sides)


def test_each_of_two_dozen_picked_cards_shows_its_tag(page, width):
    table = Table(jug.Rules(variant="hide"), "random", seed=1)
    (frame,), cards = table.scene["frames"], CARD_NAMES[:24]
    frame["view"]["hand"], table.scene["legal"] = cards, [f"pick {card}" for card in cards]
    show(page, width, table)
    page.evaluate("for (let n = 0; n < 24; n++) document.querySelectorAll('.jk-held')[n].click()")
    check_fit(page, "hide")
    assert page.locator(".jk-held .jk-tag").all_inner_texts() == ["lay"] + ["hide"] * 23
    tags = page.locator(".jk-held .jk-tag").evaluate_all(BOXES)
    cards = page.locator(".jk-held .jk-card").evaluate_all(BOXES)
    for (tag, _), (_, later_card) in itertools.combinations(zip(tags, cards, strict=True), 2):
        assert not overlap(tag, later_card)


@pytest.mark.parametrize("rules", [jug.Rules(players=5), agurk.Rules(players=8)])
def test_a_full_table_fits(page, width, rules):
    show(page, width, Table(rules, "heuristic", seat=rules.players - 1, seed=1))
    check_fit(page, rules.game)


def test_long_names_keep_their_ends(page, width):
    replay = record("heuristic", "heuristic", agurk.Rules(rounds=1))
    names = tuple(f"league-with-a-long-history-seed-{seed}a" for seed in range(4))
    show(page, width, Viewer(dataclasses.replace(replay, players=names), step=7))
    check_fit(page, "names")
    for name in page.locator(".jk-who").all():
        (whole,), (end,) = (part.evaluate_all(BOXES) for part in (name, name.locator("* + *")))
        assert whole["left"] <= end["left"] < end["right"] <= whole["right"] + 0.5
    captions = page.locator(".jk-caption .jk-who").evaluate_all(BOXES)
    assert not any(itertools.starmap(overlap, itertools.combinations(captions, 2)))
    assert set(page.locator(".jk-who * + *").all_inner_texts()) == {f"d-{n}a" for n in range(4)}
