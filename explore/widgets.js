// The two widgets: a table to play at, and a viewer for replays.

const ROUND_PAUSE = 1.8;
const MOST_ODDS = 3;
const KEYS = "Arrows move and Enter chooses. A rank's key (T for 10) plays or announces it; other keys are underlined.";

/** A button that `key` presses too. `id` lets it keep the focus when it is drawn again. */
function button(kind, id, attributes, ...children) {
  const { key, ...others } = attributes;
  return h(`button.${kind}`, { type: "button", "data-id": id, "aria-keyshortcuts": key, ...others }, children);
}

const underlined = (label) => h("span", {}, h("u", {}, label[0]), label.slice(1));
const rankKey = (rank) => (rank === "10" ? "t" : rank.toLowerCase());

/** The parts of the widget that stay, so that focus, scrolling and a drag survive a move. */
function shell(el, label) {
  const parts = { header: h(".header"), stage: h(".stage"), log: h(".log"), aside: h(".aside") };
  const status = h(".status", { role: "status" });
  const root = h(
    ".root",
    { tabindex: 0, role: "group", "aria-label": label, "data-lm-suppress-shortcuts": "true" },
    parts.header,
    h(".body", {}, h(".main", {}, parts.stage, status), h(".side", {}, h(".panel", {}, parts.log, parts.aside))),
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
  return { root, log: parts.log, redraw, onKey };
}

function table(model, el) {
  const { root, log, redraw, onKey } = shell(el, "Card table");
  let scene, frame, picks, timer, isWaiting, wantsHint;
  let showsRules = false;

  const isSettled = () => frame === scene.frames.length - 1 && !isWaiting;
  const pickMoves = () => picks.map((card) => `pick ${card}`);
  const send = (message) => model.send({ serial: scene.serial, ...message });

  function commit(message) {
    isWaiting = true;
    send(message);
    draw();
  }

  function receive(fromStart) {
    scene = model.get("scene");
    [picks, isWaiting, wantsHint] = [[], false, false];
    show(fromStart && model.get("pace") ? 0 : scene.frames.length - 1);
  }

  function show(number) {
    clearTimeout(timer);
    frame = number;
    if (!isSettled() && !isWaiting) {
      const pause = scene.frames[frame].view.event === "round" ? ROUND_PAUSE : 1;
      timer = setTimeout(() => show(frame + 1), 1000 * pause * model.get("pace"));
    }
    draw(true);
  }

  function setPicks(cards) {
    picks = cards;
    if (wantsHint) send({ hint: pickMoves() });
    draw();
  }

  function hint() {
    const answer = model.get("hint");
    const isCurrent = answer.serial === scene.serial && String(answer.picks) === String(pickMoves());
    return wantsHint && isSettled() && isCurrent ? answer : null;
  }

  /** What may be done now, given the picks that have not been sent yet. */
  function offered() {
    if (!isSettled()) return new Set();
    if (!picks.length) return new Set(scene.legal);
    const hasRoom = picks.length < (scene.rules.max_cards ?? Infinity);
    const more = scene.legal.filter((move) => hasRoom && move.startsWith("pick "));
    return new Set([...more, ...RANKS.map((rank) => `say ${rank}`)]);
  }

  function moveButton(kind, move, attributes, ...children) {
    const chance = hint()?.probabilities[move];
    const click = () => commit({ play: [...pickMoves(), move] });
    const badge = chance >= 0.005 && h("span.chance", {}, percent(chance));
    return button(kind, move, { click, disabled: !offered().has(move), ...attributes }, children, badge);
  }

  function jugHand(view) {
    const held = (card) => {
      const isPicked = picks.includes(card);
      const click = () => setPicks(isPicked ? picks.filter((other) => other !== card) : [...picks, card]);
      const picked = isPicked && { disabled: !isSettled() };
      return moveButton("held", `pick ${card}`, { click, "aria-pressed": String(isPicked), ...picked }, cardFace(card));
    };
    return fan("large", view.hand.map(held));
  }

  // Suits never matter and a move is a rank, so equal cards share a button.
  function agurkHand(view) {
    const held = ([rank, cards]) =>
      moveButton("held", `play ${rank}`, { key: rankKey(rank) }, cards.toReversed().map((card) => cardFace(card)));
    return h(".ranks", { "data-choosing": isSettled() }, [...Map.groupBy(view.hand, rankOf)].map(held));
  }

  function controls(view) {
    if (view.to_act === null) return button("action.primary", "again", { key: "n", click: deal }, underlined("New game"));
    if (scene.game !== "jug" || !isSettled()) return null;
    const action = (move) =>
      moveButton("action", move, { key: move[0].toLowerCase() }, underlined(move[0].toUpperCase() + move.slice(1)));
    if (view.answering) return scene.legal.map(action);
    if (!picks.length) return offered().has("draw") && action("draw");
    const claim = (rank) => {
      const card = rank + view.face_up.at(-1);
      const marks = { key: rankKey(rank), "aria-label": `say ${inWords(card)}`, "data-true": card === picks[0] };
      return moveButton("say", `say ${rank}`, marks, cardName(card));
    };
    return RANKS.map(claim);
  }

  function instruction(view) {
    if (scene.problem) return scene.problem;
    if (view.to_act === null) return outcome(view);
    if (!isSettled()) return view.to_act === view.seat ? "…" : `${scene.names[view.to_act]} is to play.`;
    if (scene.game === "agurk") {
      if (!view.to_match) return "Your lead: play any card.";
      const canMatch = view.hand.some((card) => RANKS.indexOf(rankOf(card)) >= RANKS.indexOf(view.to_match));
      return canMatch ? `Your turn: match the ${view.to_match} or go higher.` : "Nothing matches, so play your lowest.";
    }
    if (view.answering) return `${scene.names[view.lay.seat]} says ${inWords(view.lay.claim)}. Do you believe it?`;
    if (picks.length) return `Now say which of the ${view.suit} it is. You may lie.`;
    return `Your turn: pick ${scene.rules.max_cards === 1 ? "a card" : "a card, or several,"} to lay face down.`;
  }

  function outcome(view) {
    if (!view.winners.length) return "The game is a draw.";
    if (view.winners.includes(view.seat)) return view.winners.length > 1 ? "You share the win!" : "You win!";
    const winners = view.winners.map((seat) => scene.names[seat]);
    const agurk = view.agurks?.includes(view.seat) ? "You are the Agurk. " : "";
    return `${agurk}${new Intl.ListFormat("en-GB").format(winners)} ${winners.length > 1 ? "win" : "wins"}.`;
  }

  function deal() {
    clearTimeout(timer);
    commit({ deal: true });
  }

  function header(view) {
    const { won = 0, lost = 0, drawn = 0 } = scene.results;
    // The score has the game's result already, so it waits for the last frame.
    const score = `Won ${won}, lost ${lost}${drawn ? `, drawn ${drawn}` : ""}`;
    const toggleHint = () => {
      wantsHint = !wantsHint;
      setPicks(picks);
    };
    const toggleRules = () => {
      showsRules = !showsRules;
      draw();
    };
    const hasTurn = isSettled() && scene.legal.length > 0;
    return [
      h("b.title", {}, scene.game),
      h("span.fact", {}, progress(scene, view)),
      h("span.fact.score", {}, (isSettled() || scene.legal.length > 0) && score),
      button("tool", "hint", { key: "h", click: toggleHint, disabled: !hasTurn, "aria-pressed": String(wantsHint) }, underlined("Hint")),
      button("tool", "rules", { key: "r", click: toggleRules, "aria-pressed": String(showsRules) }, underlined("Rules")),
      button("tool", "deal", { click: deal, disabled: isWaiting }, "New game"),
    ];
  }

  function draw(isNewFrame = false) {
    const { view, untold } = scene.frames[frame];
    const advice = hint();
    const told = scene.log.slice(0, Math.max(scene.log.length - untold, 0));
    const expects = advice?.value != null && `It expects a return of ${advice.value.toFixed(2)}.`;
    const result = view.to_act === null && !view.hand.length && h(".result", {}, outcome(view));
    const hand = result || (scene.game === "jug" ? jugHand : agurkHand)(view);
    root.dataset.state = !isSettled() ? "busy" : view.to_act === null ? "over" : "turn";
    root.dataset.serial = scene.serial;
    root.toggleAttribute("data-moving", isNewFrame);
    redraw({
      header: header(view),
      stage: felt(scene, view, hand, h(".controls", {}, controls(view))),
      status: instruction(view),
      log:
        showsRules || !told.length
          ? [...scene.rulebook, KEYS].map((text) => h(".rule", {}, text))
          : told.map(sentence),
      aside: advice && [h("b", {}, `${scene.coach} would choose`), bars(advice.probabilities), expects],
    });
    log.scrollTop = showsRules || !told.length ? 0 : log.scrollHeight;
  }

  onKey((event) => {
    const key = event.key.toLowerCase();
    const step = { arrowleft: -1, arrowup: -1, arrowright: 1, arrowdown: 1 }[key];
    const buttons = [...root.querySelectorAll("button:enabled")];
    if (step) {
      const moves = buttons.filter((node) => node.closest(".jk-felt"));
      const place = moves.indexOf(event.target);
      moves.at(place < 0 ? Math.min(step, 0) : (place + step) % moves.length)?.focus();
      return true;
    }
    if (key === "escape" && isSettled()) setPicks([]);
    if (key === " " && event.target === root) {
      show(scene.frames.length - 1);
      return true;
    }
    const pressed = buttons.find((node) => node.getAttribute("aria-keyshortcuts") === key);
    if (!event.repeat) pressed?.click();
    return Boolean(pressed);
  });
  const listeners = { "change:scene": () => receive(true), "change:hint": () => draw() };
  receive(false);
  return { listeners, stop: () => clearTimeout(timer) };
}

function viewer(model, el) {
  const { root, log, redraw, onKey } = shell(el, "Replay");
  const { names, steps } = model.get("scene");
  const set = (name, value) => {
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

  function row({ step, lines, moves: made }, isCurrent) {
    const chances = made.map(({ name, probabilities }) => percent(probabilities[name]));
    return h(
      ".row",
      { click: () => go(step), "aria-current": isCurrent && "step" },
      h(".odds", { title: "The mover's probability of each choice" }, chances.slice(0, MOST_ODDS).join(" "), chances.length > MOST_ODDS && " …"),
      lines.map(sentence),
      isCurrent && made.map(({ name, probabilities }) => bars(probabilities, name, 3)),
    );
  }

  function draw() {
    const scene = model.get("scene");
    root.dataset.step = scene.step;
    slider.value = model.get("step");
    seats.value = scene.view.seat ?? "";
    fact.textContent = `${progress(scene, scene.view)}. Move ${scene.step} of ${steps}`;
    redraw({ stage: felt(scene, scene.view), log: scene.rows.map((each) => row(each, each.step === scene.step)) });
    const current = log.querySelector("[aria-current]");
    log.scrollTop = current ? current.offsetTop - (log.clientHeight - current.offsetHeight) / 2 : 0;
  }

  onKey((event) => {
    if (event.target === seats || !(event.key in moves)) return false;
    moves[event.key][2]();
    return true;
  });
  draw();
  return { listeners: { "change:scene": draw }, stop: () => {} };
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
