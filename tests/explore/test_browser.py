"""The widgets in headless Chromium, on a JupyterLab that the test starts.

With SCREENSHOTS set to a folder, it saves pictures there; docs/images/table.png is one.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 240
SCREENSHOTS = os.environ.get("SCREENSHOTS")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAB_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
]
LAB_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
MARKUP = "<img src=x class=made>"
CELLS = {
    "imports": f"""
from jugurk import agents, explore
from jugurk.envs import agurk, jug
marked_up = agents.make("random", jug.Rules())
marked_up.name = {MARKUP!r}
""",
    "jug": "explore.Table(jug.Rules(), seed=33, pace=0)",
    "agurk": 'explore.Table(agurk.Rules(limit=12), "heuristic", seed=2, pace=0.01)',
    "keys": "explore.Table(jug.Rules(max_cards=2), marked_up, seed=5, pace=0)",
    "viewer": 'explore.Viewer(explore.record("heuristic", marked_up, jug.Rules(), seed=1))',
}
# The strip of a card that its neighbour leaves free.
CORNER = {"x": 10, "y": 24}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The address of a notebook that holds CELLS."""
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is missing")
    home = tmp_path_factory.mktemp("lab")
    for name, values in LAB_SETTINGS.items():
        path = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, home / "tables.ipynb")
    folders = {f"JUPYTER_{name.upper()}_DIR": home / name for name in ("config", "data", "runtime")}
    environment = {**os.environ, **folders, "IPYTHONDIR": home / "ipython"}
    command = [sys.executable, "-m", "jupyterlab", *LAB_FLAGS]
    with subprocess.Popen(command, cwd=home, env=environment) as server:
        try:
            details = home / f"runtime/jpserver-{server.pid}.json"
            deadline = time.monotonic() + PATIENCE
            while not (details.exists() and details.read_text().endswith("}")):
                assert server.poll() is None, "JupyterLab stopped"
                assert time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            yield "{url}lab/tree/tables.ipynb?token={token}".format(
                **json.loads(details.read_text())
            )
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def page(lab):
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(
            viewport={"width": 1500, "height": 900},
            reduced_motion="reduce",
            device_scale_factor=2 if SCREENSHOTS else 1,
        )
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        page.goto(lab)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".jk-root")).to_have_count(len(CELLS) - 1)
        yield page
        browser.close()


def widget(page, cell):
    return page.locator(".jk-root").nth(list(CELLS).index(cell) - 1)


def move(table, act):
    """Make a move, and wait until the other seats have made theirs."""
    serial = int(table.get_attribute("data-serial"))
    act()
    ready = f'[data-serial="{serial + 1}"]:not([data-state="busy"])'
    table.and_(table.page.locator(ready)).wait_for()


def offered(table):
    return table.locator(".jk-felt button:enabled").evaluate_all(
        "nodes => nodes.map(node => node.dataset.id)"
    )


def photograph(table, name):
    if SCREENSHOTS:
        table.screenshot(path=Path(SCREENSHOTS) / f"{name}.png")


def test_a_whole_game_of_jug_by_clicks(page):
    table = widget(page, "jug")
    move(table, table.get_by_role("button", name="Draw").click)
    expect(table.locator(".jk-held")).to_have_count(6)
    while table.get_attribute("data-state") == "turn":
        if "accept" in offered(table):
            assert offered(table) == ["accept", "JUG", "FLERE KORT"]
            table.get_by_role("button", name="Hint").click()
            expect(table.locator(".jk-aside")).to_contain_text("It expects a return of")
            photograph(table, f"jug-{table.get_attribute('data-serial')}")
            move(table, table.locator('[data-id="FLERE KORT"]').click)
        else:
            assert not table.locator(".jk-say").count()
            table.locator(".jk-held").first.click(position=CORNER)
            assert "draw" not in offered(table)
            move(table, table.locator('[data-id="say 9"]').click)
    expect(table.locator(".jk-log")).to_contain_text("You say 9 of")
    expect(table.locator(".jk-log")).to_contain_text("You call FLERE KORT: ")
    photograph(table, "jug-over")
    winner = table.locator("[data-winner] b").inner_text()
    expect(table.get_by_role("status")).to_contain_text(f"{winner} win", ignore_case=True)
    move(table, table.locator('[data-id="again"]').click)
    score = "Won 1, lost 0" if winner == "you" else "Won 0, lost 1"
    expect(table.locator(".jk-score")).to_have_text(score)


def test_a_whole_game_of_agurk_by_clicks(page):
    table, was_restricted = widget(page, "agurk"), False
    table.get_by_role("button", name="Hint").click()
    expect(table.locator(".jk-aside")).to_contain_text("heuristic would choose")
    while table.get_attribute("data-state") == "turn":
        was_restricted |= table.locator(".jk-held:disabled").count() > 0
        move(table, table.locator(".jk-held:enabled").last.click)
    assert was_restricted
    expect(table.locator(".jk-log")).to_contain_text("the Agurk.")
    expect(table.locator("[data-agurk]")).to_have_count(1)


def test_playing_by_keyboard_leaves_the_notebook_alone(page):
    table = widget(page, "keys")
    table.focus()
    for _ in range(2):
        move(table, lambda: page.keyboard.press("d"))
    for key in ("ArrowRight", "Enter", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert sum(name.startswith("pick") for name in offered(table)) == 2
    move(table, lambda: page.keyboard.press("t"))
    expect(table.locator(".jk-log")).to_contain_text("You say 10 of clubs")
    expect(table.locator(".jk-log")).to_contain_text("SEVERAL: J♣ ")
    page.keyboard.press("r")
    expect(table.locator(".jk-log")).to_contain_text("name the suit")
    # To JupyterLab, "d d" deletes a cell and "r" makes it raw.
    expect(page.locator(".jp-CodeCell")).to_have_count(len(CELLS))


def test_the_viewer_steps_and_turns_cards_down(page):
    viewer = widget(page, "viewer")
    expect(viewer.locator(".jk-far .jk-card:not(.jk-back)")).to_have_count(5)
    viewer.get_by_role("button", name="Next move").click()
    expect(viewer).to_have_attribute("data-step", "1")
    expect(viewer.locator("[aria-current] .jk-bar[data-chosen]").first).to_contain_text("%")
    viewer.get_by_role("combobox").select_option("0")
    expect(viewer.locator(".jk-far .jk-card:not(.jk-back)")).to_have_count(0)
    viewer.press("End")
    expect(viewer.locator("[aria-current]")).to_contain_text("wins.")
    photograph(viewer, "viewer")


def test_a_name_stays_text(page):
    for cell in ("keys", "viewer"):
        expect(widget(page, cell).locator(".jk-far b")).to_have_text(MARKUP)
    assert not page.locator("img.made").count()


def test_the_table_follows_the_theme(page):
    table = widget(page, "agurk")
    expect(table).to_have_css("background-color", "rgb(250, 248, 243)")
    page.evaluate(
        "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    )
    expect(table).to_have_css("background-color", "rgb(28, 31, 34)")
    photograph(table, "dark")
