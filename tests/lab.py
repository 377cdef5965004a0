"""A real JupyterLab on this machine, and a real browser that talks to nothing else."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

PATIENCE = int(os.environ.get("BROWSER_PATIENCE", 120))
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
    "docmanager-extension/plugin": {"autosave": True, "autosaveInterval": 2},
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
IS_IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"


def installed(program):
    if not (path := shutil.which(program)):
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse(f"{program} is not installed, so the table has NOT been tested in it")
    return path


@contextlib.contextmanager
def serving(home, notebook):
    """The address of a notebook in the folder `home`."""
    for name, values in LAB_SETTINGS.items():
        path = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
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
            found = json.loads(details.read_text())
            yield f"{found['url']}lab/tree/{notebook}?token={found['token']}"
        finally:
            server.terminate()


def chromium(playwright):
    return playwright.chromium.launch(executable_path=installed("chromium"), args=CHROMIUM_FLAGS)


def open_page(browser, address, **settings):
    page = browser.new_page(**{"viewport": {"width": 1000, "height": 800}, **settings})
    page.set_default_timeout(PATIENCE * 1000)
    expect.set_options(timeout=PATIENCE * 1000)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(address)
    wait_for_kernel(page)
    return page


def wait_for_kernel(page):
    page.wait_for_function(IS_IDLE, polling=200)
    page.locator("#jupyterlab-splash").wait_for(state="detached")


def command(page, name, **arguments):
    page.evaluate(
        "async (call) => void await jupyterapp.commands.execute(...call)", [name, arguments]
    )


def wait_for_autosave(page):
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty", polling=200)


@contextlib.contextmanager
def saves_held_back(page):
    """Whatever happens in here has not reached the notebook's file when the page reloads."""
    page.route(
        "**/api/contents/**",
        lambda route: None if route.request.method == "PUT" else route.continue_(),
    )
    yield
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    wait_for_kernel(page)


def run_cell(page, index):
    """Gives the widget that the cell shows."""
    page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {index}")
    command(page, "notebook:run-cell")
    return page.locator(".jp-Cell").nth(index).locator(".jk-root")
