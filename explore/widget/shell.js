// What the table and the viewer share. Only anywidget's own interface is used.

const PATIENCE = 2000;
const PULSE = 4000;
const SILENCE = "The kernel does not answer. If it is busy, wait. If it was restarted, run the cell again.";

/** A button that `key` presses too. `id` lets it keep the focus when it is drawn again. */
function button(kind, id, attributes, ...children) {
  const { key, ...others } = attributes;
  return h(`button.${kind}`, { type: "button", "data-id": id, "aria-keyshortcuts": key, ...others }, children);
}

const underlined = (label) => h("span", {}, h("u", {}, label[0]), label.slice(1));
const rankKey = (rank) => (rank === "10" ? "t" : rank.toLowerCase());

/** The parts of the widget that stay, so that focus, scrolling and a drag survive a move. */
function shell(model, el, label) {
  const parts = { header: h(".header"), stage: h(".stage"), log: h(".log"), aside: h(".aside") };
  const status = h(".status", { role: "status" });
  const keys = h(".keys", {}, h("span.off", {}, "Click here to use the keyboard"), h("span.on", {}, "The keyboard is on"));
  const root = h(
    ".root",
    { tabindex: 0, role: "group", "aria-label": label, "data-lm-suppress-shortcuts": "true" },
    parts.header,
    h(
      ".body",
      {},
      h(".main", {}, h(".silence", { role: "alert" }, SILENCE), parts.stage, status),
      h(".side", {}, h(".panel", {}, parts.log, parts.aside, keys)),
    ),
  );
  el.append(root);
  function redraw(contents) {
    const focused = root.getRootNode().activeElement;
    const hadFocus = root.contains(focused);
    for (const [name, nodes] of Object.entries(contents)) {
      (parts[name] ?? status).replaceChildren(...[nodes].flat(2).filter(Boolean));
    }
    if (hadFocus && !focused.isConnected) {
      const same = [...root.querySelectorAll("button:enabled")].find((node) => node.dataset.id === focused.dataset.id);
      (same ?? root).focus({ preventScroll: true });
    }
  }
  function onKey(handle) {
    root.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (handle(event)) event.preventDefault();
      event.stopPropagation();
    });
  }

  // A restarted kernel tells a widget nothing, so a living one acknowledges every message,
  // and is asked now and then while the widget is in view.
  let timer;
  function heard() {
    clearTimeout(timer);
    timer = null;
    root.removeAttribute("data-silent");
  }
  function send(message = {}) {
    timer ??= setTimeout(() => root.setAttribute("data-silent", ""), PATIENCE);
    try {
      model.send({ page: performance.timeOrigin, ...message });
    } catch {
      root.setAttribute("data-silent", "");
    }
  }
  function pulse() {
    const { top, bottom } = root.getBoundingClientRect();
    if (!timer && !document.hidden && bottom > 0 && top < innerHeight) check();
  }
  function stop() {
    clearInterval(pulses);
    model.off("msg:custom", heard);
  }
  const check = () => root.dataset.state === "busy" || send();
  const pulses = setInterval(pulse, PULSE);
  model.on("msg:custom", heard);
  for (const name of ["pointerenter", "focus"]) root.addEventListener(name, check);
  return { root, log: parts.log, redraw, onKey, send, stop };
}

export default {
  render({ model, el }) {
    const { listeners, stop } = { table, viewer }[model.get("scene").kind](model, el);
    for (const [event, listener] of Object.entries(listeners)) model.on(event, listener);
    return () => {
      stop();
      for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
    };
  },
};
