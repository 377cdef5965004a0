// A table to play at.

// Two clicks closer than this many milliseconds are a double click, and one move.
const DOUBLE_CLICK = 250;

function table(model, el) {
  const { root, main, stage, log, redraw, scrollLog, onKey, send, stop } = shell(model, el, "Card table");
  const game = gameOf(model.get("scene"));
  const keys = `Arrows move and Enter chooses. ${game.keys ?? ""} Space skips the pauses. Other keys are underlined.`;
  // `picks` are moves that no other seat sees, held back until the move that ends them.
  let scene, frame, picks, timer, isWaiting, wantsHint, isLeaving;
  let lastClick = {};
  const rulebook = () => [...model.get("scene").rulebook.map((text) => h(".rule", {}, text)), h(".rule.on", {}, keys)];
  // The rules lie over the felt and take the focus, so that the usual keys scroll them.
  const rules = h(".rules", { tabindex: 0, role: "region", "aria-label": "Rules", hidden: true }, rulebook());
  main.append(rules);

  const isSettled = () => frame === scene.frames.length - 1 && !isWaiting;
  const isOver = () => scene.frames[frame].view.to_act === null;

  function commit(message) {
    clearTimeout(timer);
    [isWaiting, isLeaving] = [true, false];
    send({ serial: scene.serial, ...message });
    draw();
  }

  function receive(fromStart) {
    scene = model.get("scene");
    [picks, isWaiting, wantsHint, isLeaving] = [[], false, false, false];
    show(fromStart && model.get("pace") ? 0 : scene.frames.length - 1);
  }

  function show(number) {
    clearTimeout(timer);
    frame = number;
    if (!isSettled() && !isWaiting) {
      const pause = game.pause?.(scene.frames[frame].view) ?? 1;
      timer = setTimeout(() => show(frame + 1), 1000 * pause * model.get("pace"));
    }
    draw(true);
  }

  function setPicks(moves) {
    picks = moves;
    if (wantsHint) send({ serial: scene.serial, hint: picks });
    draw();
  }

  function hint() {
    const answer = model.get("hint");
    const isCurrent = answer.serial === scene.serial && String(answer.picks) === String(picks);
    return wantsHint && isSettled() && isCurrent ? answer : null;
  }

  function moveButton(kind, move, attributes, ...children) {
    const chance = hint()?.probabilities[move];
    const click = () => commit({ play: [...picks, move] });
    const badge = chance >= 0.005 && h("span.chance", {}, percent(chance));
    const disabled = !isSettled() || !scene.legal.includes(move);
    return button(kind, move, { click, disabled, ...attributes }, children, badge);
  }

  function outcome(view) {
    if (!view.winners.length) return "The game is a draw.";
    if (view.winners.includes(scene.seat)) return view.winners.length > 1 ? "You share the win!" : "You win!";
    const winners = new Intl.ListFormat("en-GB").format(view.winners.map((seat) => scene.names[seat]));
    return `${game.verdict?.(view) ?? ""}${winners} ${view.winners.length > 1 ? "win" : "wins"}.`;
  }

  const deal = () => commit({ deal: true });
  function setLeaving(value) {
    isLeaving = value;
    draw();
  }

  function toggleRules() {
    stage.inert = rules.hidden;
    rules.hidden = !rules.hidden;
    (rules.hidden ? root : rules).focus({ preventScroll: true });
    if (!rules.hidden) rules.scrollIntoView({ block: "nearest" });
    draw();
  }

  function status(turn) {
    const { view } = turn;
    const isStuck = isSettled() && !isOver() && !scene.legal.length;
    if (isStuck) return [scene.problem, button("tool", "retry", { click: () => commit({ play: [] }) }, "Ask again")];
    if (scene.problem) return scene.problem;
    if (isOver()) return outcome(view);
    if (isSettled()) return game.instruction(turn);
    return view.to_act === scene.seat ? "…" : `${scene.names[view.to_act]} is to play.`;
  }

  function header(view) {
    if (isLeaving) {
      return [
        h("b.title", {}, scene.game),
        h("span.question", {}, "Give up this game? It counts as lost."),
        h(".tools", {}, button("tool", "leave", { click: deal }, "Give up"), button("tool", "deal", { click: () => setLeaving(false) }, "Play on")),
      ];
    }
    const { won = 0, lost = 0, drawn = 0 } = scene.results;
    // The score has the game's result already, so it waits for the last frame.
    const score = `Won ${won}, lost ${lost}${drawn ? `, drawn ${drawn}` : ""}`;
    const toggleHint = () => {
      wantsHint = !wantsHint;
      setPicks(picks);
    };
    const isInPlay = scene.legal.length > 0;
    return [
      h("b.title", {}, scene.game),
      h("span.fact", {}, game.progress(view)),
      h("span.fact.score", {}, (isSettled() || isInPlay) && score),
      h(
        ".tools",
        {},
        scene.coach && button("tool", "hint", { key: "h", click: toggleHint, disabled: !(isSettled() && isInPlay), "aria-pressed": String(wantsHint) }, underlined("Hint")),
        button("tool", "rules", { key: "r", click: toggleRules, "aria-pressed": String(!rules.hidden) }, underlined("Rules")),
        button("tool", "deal", { click: isInPlay ? () => setLeaving(true) : deal, disabled: isWaiting }, "New game"),
      ),
    ];
  }

  function draw(isNewFrame = false) {
    const { view, untold } = scene.frames[frame];
    const turn = { scene, view, picks, setPicks, isSettled: isSettled(), button: moveButton };
    const advice = hint();
    const told = scene.log.slice(0, Math.max(scene.log.length - untold, 0));
    const expects = advice?.value != null && `It expects a return of ${advice.value.toFixed(2)}.`;
    const hand = isOver() && !view.hand?.length ? h(".result", {}, outcome(view)) : game.hand?.(turn);
    const again = button("action.primary", "again", { key: "n", click: deal }, underlined("New game"));
    const controls = isOver() ? again : isSettled() && scene.legal.length > 0 && game.controls(turn);
    root.dataset.state = !isSettled() ? "busy" : isOver() ? "over" : "turn";
    root.dataset.serial = scene.serial;
    root.toggleAttribute("data-moving", isNewFrame);
    redraw({
      header: header(view),
      stage: game.felt(scene, view, { hand, controls }),
      status: status(turn),
      log: told.length ? told.map(sentence) : rulebook(),
      aside: advice && [h("b", {}, `${scene.coach} would choose`), bars(advice.probabilities), expects],
    });
    scrollLog(() => (told.length ? log.scrollHeight : 0));
  }

  // The kernel can answer between two quick clicks, and put another button under the pointer.
  function dropStrayClick(event) {
    const click = { id: event.target.closest("button")?.dataset.id, time: event.timeStamp };
    const isStray = event.detail > 1 && (click.id !== lastClick.id || click.time - lastClick.time < DOUBLE_CLICK);
    if (isStray) event.stopPropagation();
    else lastClick = click;
  }
  root.addEventListener("click", dropStrayClick, true);

  /** Undo the latest thing begun, if there is one. */
  function cancel() {
    if (isLeaving) setLeaving(false);
    else if (!rules.hidden) toggleRules();
    else if (isSettled() && picks.length) setPicks([]);
    else return false;
    return true;
  }

  onKey((event) => {
    const key = event.key.toLowerCase();
    if (key === "escape") return event.repeat || cancel();
    if (event.target === rules && key !== "r") return false;
    const step = { arrowleft: -1, arrowup: -1, arrowright: 1, arrowdown: 1 }[key];
    const buttons = [...root.querySelectorAll("button:enabled")].filter((node) => !node.closest("[inert]"));
    if (step) {
      const moves = buttons.filter((node) => node.closest(isLeaving ? ".jk-header" : ".jk-felt"));
      const place = moves.indexOf(event.target);
      moves.at(place < 0 ? Math.min(step, 0) : (place + step) % moves.length)?.focus();
      return true;
    }
    if (event.repeat && key !== "tab") return true;
    if (key === " " && (event.target === root || !isSettled())) {
      show(scene.frames.length - 1);
      return true;
    }
    const pressed = buttons.find((node) => node.getAttribute("aria-keyshortcuts") === key);
    pressed?.click();
    return Boolean(pressed);
  });
  receive(false);
  send();
  return {
    listeners: { "change:scene": () => receive(true), "change:hint": () => draw() },
    stop: () => [clearTimeout(timer), stop()],
  };
}
