// A replay to step through.

const MOST_ODDS = 3;

function viewer(model, el) {
  const { root, log, redraw, onKey, send, stop } = shell(model, el, "Replay");
  const { names, steps } = model.get("scene");
  const set = (name, value) => {
    send();
    model.set(name, value);
    model.save_changes();
  };
  const go = (step) => set("step", Math.max(0, Math.min(step, steps)));
  const moves = {
    Home: ["First move", "«", () => go(0)],
    ArrowLeft: ["Previous move", "‹", () => go(model.get("step") - 1)],
    ArrowRight: ["Next move", "›", () => go(model.get("step") + 1)],
    End: ["Last move", "»", () => go(steps)],
  };
  const slider = h("input.slider", { type: "range", min: 0, max: steps, "aria-label": "Move", input: () => go(Number(slider.value)) });
  const seats = h(
    "select.tool",
    { "aria-label": "Seen from", change: () => set("seat", seats.value === "" ? null : Number(seats.value)) },
    h("option", { value: "" }, "All cards up"),
    names.map((name, seat) => h("option", { value: seat }, `Seen by ${name}`)),
  );
  const fact = h("span.fact.score");
  const arrows = Object.entries(moves).map(([key, [label, sign, click]]) =>
    button("tool.arrow", key, { click, title: label, "aria-label": label }, sign),
  );
  redraw({ header: [h("b.title", {}, model.get("scene").game), fact, seats], status: [arrows, slider] });

  function row({ step, lines, moves: made, words }, isCurrent) {
    const chances = made.map(({ name, probabilities }) => percent(probabilities[name]));
    return h(
      ".row",
      { click: () => go(step), "aria-current": isCurrent && "step" },
      h(".odds", { title: "The mover's probability of each choice" }, chances.slice(0, MOST_ODDS).join(" "), chances.length > MOST_ODDS && " …"),
      lines.map(sentence),
      isCurrent && made.map(({ name, probabilities }) => bars(probabilities, name, 3)),
      words.map((text) => h("blockquote.words", {}, text)),
    );
  }

  function draw() {
    const scene = model.get("scene");
    root.dataset.step = scene.step;
    slider.value = model.get("step");
    seats.value = model.get("seat") ?? "";
    fact.textContent = [gameOf(scene).progress(scene.view), `Move ${scene.step} of ${steps}`].filter(Boolean).join(". ");
    redraw({ stage: gameOf(scene).felt(scene, scene.view), log: scene.rows.map((each) => row(each, each.step === scene.step)) });
    const current = log.querySelector("[aria-current]");
    log.scrollTop = current ? current.offsetTop - Math.max(log.clientHeight - current.offsetHeight, 0) / 2 : 0;
  }

  // The list of seats keeps ↑ and ↓, and gives up the keys that step.
  onKey((event) => {
    if (!(event.key in moves)) return false;
    moves[event.key][2]();
    return true;
  });
  draw();
  return { listeners: { "change:scene": draw }, stop };
}

